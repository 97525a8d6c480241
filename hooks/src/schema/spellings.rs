//! Rows with their own keys may each spell a declared column in their own way, as `id` or `Id`.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use headrace_engine::columns::resembling;
use headrace_engine::{Batch, Result};

/// Merges the columns that stand for one of the `declared` names, so that no row escapes its checks.
pub(super) fn unify(batch: &mut Batch, declared: &[&str]) -> Result<()> {
    let (Some(shapes), schema) = (batch.shapes(), batch.records().schema()) else { return Ok(()) };
    let is_rivalled = |name: &&str| {
        let is_free = |at: &usize| {
            let found = schema.field(*at).name();
            found == name || !declared.contains(&&**found)
        };
        resembling(&schema, name).filter(is_free).count() > 1
    };
    let rivalled: Vec<_> = declared.iter().copied().filter(is_rivalled).collect();
    if rivalled.is_empty() || batch.num_rows() == 0 {
        return Ok(());
    }
    let mut members = vec![Vec::new(); shapes.layouts().len()];
    let mut places = Vec::new();
    for (row, &layout) in shapes.ids().iter().enumerate() {
        places.push((layout as usize, members[layout as usize].len()));
        members[layout as usize].push(row as u32);
    }
    let parts = shapes.layouts().iter().zip(members).map(|(layout, rows)| {
        let own = batch.take(&rows)?.records().project(layout)?;
        let mut fields = own.schema_ref().fields().to_vec();
        for name in &rivalled {
            if let [only] = resembling(own.schema_ref(), name).collect::<Vec<_>>()[..]
                && !declared.contains(&&**fields[only].name())
            {
                fields[only] = Arc::new(fields[only].as_ref().clone().with_name(*name));
            }
        }
        let (schema, count) = (Arc::new(Schema::new(fields)), Some(rows.len()));
        let options = RecordBatchOptions::new().with_row_count(count);
        Ok(Batch::new(RecordBatch::try_new_with_options(schema, own.columns().to_vec(), &options)?))
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let (merged, header) = (Batch::interleave(&Vec::from_iter(&parts), &places)?, batch.header());
    batch.set_records(merged.records().clone())?;
    batch.set_header(header);
    merged.shapes().cloned().map_or(Ok(()), |shapes| batch.set_shapes(shapes))
}
