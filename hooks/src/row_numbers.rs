//! Numbers the rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use headrace_engine::{BaseHook, Batch, Result, Shapes, Store};

const COLUMN: &str = "row";

/// Puts the column `row`, counted from 1, before the others, unless there is one of that name.
#[derive(Debug, Default)]
pub struct RowNumbers {
    rows_seen: AtomicI64,
}

impl BaseHook for RowNumbers {
    fn name(&self) -> &str {
        "row numbers"
    }

    fn needs_all_rows(&self) -> bool {
        true
    }

    fn in_order(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let (records, header, rows) = (batch.records(), batch.header(), batch.num_rows() as i64);
        let before = self.rows_seen.fetch_add(rows, Relaxed);
        if records.column_by_name(COLUMN).is_some() {
            return Ok(batch);
        }
        let field = Arc::new(Field::new(COLUMN, DataType::Int64, true));
        let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(before + 1..=before + rows));
        let schema = Schema::new([&[field], &records.schema_ref().fields()[..]].concat());
        let columns = [&[numbers], records.columns()].concat();
        let shapes = batch.shapes().map(|shapes| {
            let shifted = |own: &Vec<usize>| {
                [0].into_iter().chain(own.iter().map(|column| column + 1)).collect()
            };
            Shapes::new(shapes.layouts().iter().map(shifted).collect(), shapes.ids().to_vec())
        });
        batch.set_records(RecordBatch::try_new(Arc::new(schema), columns)?)?;
        batch.set_header(header);
        shapes.map_or(Ok(()), |shapes| batch.set_shapes(shapes))?;
        Ok(batch)
    }
}
