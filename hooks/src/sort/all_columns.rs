//! The columns of all the batches that a stage keeps.
//!
//! Every batch that the stage sends has all of them, in the order they came, so a sink's header
//! does not depend on where the rows were cut into batches and runs.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use headrace_engine::{Batch, Error, Header, Result};

/// Every row gets a cell for every column, so keys that are really data would take quadratic room.
const MOST_VARYING_COLUMNS: usize = 10_000;
/// About what a null cell takes.
const GAP_BYTES: usize = 8;

#[derive(Default)]
pub(crate) struct AllColumns(Option<Batch>);

impl AllColumns {
    /// Adds the columns of `rows`, and returns the bytes of the nulls that will fill its gaps.
    pub(crate) fn add(&mut self, rows: &Batch) -> Result<usize> {
        let all = match self.0.take() {
            None => rows.take(&[])?,
            Some(known)
                if known.records().schema_ref() == rows.records().schema_ref()
                    && known.header() == rows.header() =>
            {
                known
            }
            Some(known) => Batch::concat(&[&known, &rows.take(&[])?])?,
        };
        let columns = all.records().num_columns();
        if all.header() == Header::Absent && columns > MOST_VARYING_COLUMNS {
            let message = format!("the rows have more than {MOST_VARYING_COLUMNS} different keys");
            return Err(Error::new(message).with_help("keep those you need with `cut` first"));
        }
        self.0 = Some(all);
        Ok((columns - rows.records().num_columns()) * rows.num_rows() * GAP_BYTES)
    }

    /// True if there was no batch, not even an empty one.
    pub(crate) fn is_unknown(&self) -> bool {
        self.0.is_none()
    }

    /// A batch with these columns and no rows.
    pub(crate) fn to_batch(&self) -> Result<Batch> {
        self.0.clone().map_or_else(|| no_columns(0), Ok)
    }
}

/// Rows that have no columns, and promise none.
pub(crate) fn no_columns(rows: usize) -> Result<Batch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    let schema = Arc::new(Schema::empty());
    let mut batch = Batch::new(RecordBatch::try_new_with_options(schema, Vec::new(), &options)?);
    batch.set_header(Header::Absent);
    Ok(batch)
}
