//! Turns nulls into empty text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::compute::interleave;
use arrow::datatypes::{FieldRef, Schema};
use headrace_engine::{BaseHook, Batch, Result, Store, columns};

/// Makes every null cell `""`. A column of another type then holds mixed values.
#[derive(Debug)]
pub struct NullsToBlanks;

impl NullsToBlanks {
    /// One column with its nulls blanked, or `None` if it has none.
    pub fn column(field: &FieldRef, values: &ArrayRef) -> Result<Option<(FieldRef, ArrayRef)>> {
        let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) else {
            return Ok(None);
        };
        let given =
            RecordBatch::try_new(Arc::new(Schema::new([field.clone()])), vec![values.clone()])?;
        let blank: ArrayRef = Arc::new(StringArray::from(vec![""]));
        let blank = RecordBatch::try_from_iter_with_nullable([(field.name(), blank, true)])?;
        let parts = columns::align(&[&given, &blank])?;
        let pick = |(row, is_valid)| if is_valid { (0, row) } else { (1, 0) };
        let picks: Vec<_> = nulls.iter().enumerate().map(pick).collect();
        let filled = interleave(&[parts[0].column(0), parts[1].column(0)], &picks)?;
        Ok(Some((parts[0].schema_ref().fields()[0].clone(), filled)))
    }

    /// Blanks every column of `batch`.
    pub fn apply(batch: &mut Batch) -> Result<()> {
        let records = batch.records().clone();
        for (field, values) in records.schema_ref().fields().iter().zip(records.columns()) {
            if let Some((field, values)) = Self::column(field, values)? {
                batch.set_field(field, values)?;
            }
        }
        Ok(())
    }
}

impl BaseHook for NullsToBlanks {
    fn name(&self) -> &str {
        "nulls to blanks"
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        Self::apply(&mut batch)?;
        Ok(batch)
    }
}
