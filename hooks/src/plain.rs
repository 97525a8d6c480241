//! Unpacks dictionaries and views in rows that are kept.
//!
//! A few rows picked from such a column hold on to all of its data, so they could be neither
//! counted against the memory budget nor spilled in small blocks.

use std::sync::Arc;

use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef};
use headrace_engine::{Batch, Result};

/// The same rows, with every column of its [`plain_type`].
pub(crate) fn unpack(mut batch: Batch) -> Result<Batch> {
    let schema = batch.records().schema();
    for (index, field) in schema.fields().iter().enumerate() {
        let plain = plain_type(field.data_type());
        if plain != *field.data_type() {
            let values = cast(batch.records().column(index), &plain)?;
            let field = field.as_ref().clone().with_data_type(plain).with_nullable(true);
            batch.convert_column(index, field, values)?;
        }
    }
    Ok(batch)
}

/// The type that holds the same values with no data shared between rows.
pub(crate) fn plain_type(data_type: &DataType) -> DataType {
    use DataType::*;
    let plain = |field: &FieldRef| {
        Arc::new(field.as_ref().clone().with_data_type(plain_type(field.data_type())))
    };
    match data_type {
        Dictionary(_, values) => plain_type(values),
        RunEndEncoded(_, values) => plain_type(values.data_type()),
        Utf8View => Utf8,
        BinaryView => Binary,
        List(item) | ListView(item) => List(plain(item)),
        LargeList(item) | LargeListView(item) => LargeList(plain(item)),
        FixedSizeList(item, length) => FixedSizeList(plain(item), *length),
        Map(entries, sorted) => Map(plain(entries), *sorted),
        Struct(fields) => Struct(fields.iter().map(plain).collect()),
        other => other.clone(),
    }
}
