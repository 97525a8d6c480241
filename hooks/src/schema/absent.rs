//! Declared columns that rows lack: they get a typed column, and the rows still lack the key.

use arrow::array::ArrayRef;
use arrow::datatypes::FieldRef;
use headrace_engine::{Batch, Result, Shapes};

/// Adds a column of nulls that no row has as a key.
pub(super) fn add_column(batch: &mut Batch, field: FieldRef, nulls: ArrayRef) -> Result<()> {
    let shapes = batch.shapes().cloned().unwrap_or_else(|| {
        let every_column = (0..batch.records().num_columns()).collect();
        Shapes::new(vec![every_column], vec![0; batch.num_rows()])
    });
    batch.set_field(field, nulls)?;
    batch.set_shapes(shapes)
}

/// Moves the declared columns that the first row lacks to just after its keys. That is where a
/// batch of one row has them, so a sink's column order does not depend on the batch size.
pub(crate) fn settle_order<'a>(
    batch: &mut Batch,
    declared: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let Some(shapes) = batch.shapes().filter(|_| batch.num_rows() > 0) else { return Ok(()) };
    let fields = batch.records().schema_ref().fields();
    let declared = declared.filter_map(|name| fields.find(name)).map(|(index, _)| index);
    let order = shapes.columns_of(0).iter().copied().chain(declared).chain(0..fields.len());
    let order: indexmap::IndexSet<usize> = order.collect();
    if order.iter().is_sorted() {
        return Ok(());
    }
    let layouts = shapes.layouts().iter();
    let layouts =
        layouts.map(|keys| keys.iter().filter_map(|key| order.get_index_of(key)).collect());
    let shapes = Shapes::new(layouts.collect(), shapes.ids().to_vec());
    let header = batch.header();
    batch.set_records(batch.records().project(&Vec::from_iter(order))?)?;
    batch.set_header(header);
    batch.set_shapes(shapes)
}
