//! Joins small batches, so that a selective filter does not leave a file of tiny pages.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::SchemaRef;
use headrace_engine::Result;

const SMALL_ROWS: usize = 1024;
const SMALL_BYTES: usize = 256 << 10;
/// A joined batch is this many times the size of a small one.
const GROWTH: usize = 4;

/// True for a batch that should be joined to its neighbours.
pub(crate) fn is_small(records: &RecordBatch) -> bool {
    records.num_rows() < SMALL_ROWS && batch_bytes(records) < SMALL_BYTES
}

/// The size of the array's own values, rather than of buffers that it shares.
pub(crate) fn slice_bytes(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
}

fn batch_bytes(records: &RecordBatch) -> usize {
    records.columns().iter().map(slice_bytes).sum()
}

/// Small batches that have not been written yet.
pub(crate) struct Coalescer {
    rows: BatchCoalescer,
    bytes: usize,
}

impl Coalescer {
    pub(crate) fn new(schema: SchemaRef) -> Self {
        Self { rows: BatchCoalescer::new(schema, (GROWTH + 1) * SMALL_ROWS), bytes: 0 }
    }

    /// Adds a batch that [`is_small`], and returns all the rows once there are enough.
    pub(crate) fn push(&mut self, records: RecordBatch) -> Result<Option<RecordBatch>> {
        self.bytes += batch_bytes(&records);
        self.rows.push_batch(records)?;
        let is_enough = self.rows.get_buffered_rows() >= GROWTH * SMALL_ROWS
            || self.bytes >= GROWTH * SMALL_BYTES;
        if is_enough { self.flush() } else { Ok(None) }
    }

    /// Returns the rows that are waiting, if any are.
    pub(crate) fn flush(&mut self) -> Result<Option<RecordBatch>> {
        self.bytes = 0;
        self.rows.finish_buffered_batch()?;
        Ok(self.rows.next_completed_batch())
    }
}
