//! Changes types wherever they occur in nested columns.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, FieldRef};
use headrace_engine::{Error, Result};

use crate::fixed_schema::table_of;

/// Replaces each type in `field` that is not a list, a map or a struct with fields, depth first.
pub(crate) fn map_leaves(
    field: &FieldRef,
    change: &mut impl FnMut(&DataType) -> Result<DataType>,
) -> Result<FieldRef> {
    use DataType::*;
    let changed = match field.data_type() {
        List(item) => List(map_leaves(item, change)?),
        LargeList(item) => LargeList(map_leaves(item, change)?),
        ListView(item) => ListView(map_leaves(item, change)?),
        LargeListView(item) => LargeListView(map_leaves(item, change)?),
        FixedSizeList(item, length) => FixedSizeList(map_leaves(item, change)?, *length),
        Map(entries, is_sorted) => Map(map_leaves(entries, change)?, *is_sorted),
        Struct(fields) if !fields.is_empty() => {
            Struct(fields.iter().map(|field| map_leaves(field, change)).collect::<Result<_>>()?)
        }
        leaf => change(leaf)?,
    };
    if changed == *field.data_type() {
        return Ok(field.clone());
    }
    Ok(Arc::new(field.as_ref().clone().with_data_type(changed)))
}

/// Casts each column to the type that [`map_leaves`] gives it. A value that does not fit fails.
pub(crate) fn convert_leaves(
    records: &RecordBatch,
    mut change: impl FnMut(&DataType) -> Result<DataType>,
) -> Result<RecordBatch> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let mut columns = Vec::with_capacity(records.num_columns());
    for (field, values) in records.schema_ref().fields().iter().zip(records.columns()) {
        let named = |error: Error| error.context(format_args!("column `{}`", field.name()));
        let changed = map_leaves(field, &mut change).map_err(named)?;
        let values = match changed.data_type() {
            same if same == field.data_type() => values.clone(),
            other => cast_with_options(values, other, &strict).map_err(|e| named(e.into()))?,
        };
        columns.push((changed, values));
    }
    table_of(columns, records.num_rows())
}
