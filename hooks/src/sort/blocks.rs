//! Rows with their keys, and a place to keep them within the memory budget.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute;
use headrace_engine::{Batch, BatchBuffer, Context, Result};

use crate::keys::Keys;

/// About what Arrow's own structures take for a column, which is most of a tiny batch.
const COLUMN_OVERHEAD: usize = 256;

/// Rows, and the key of each.
pub(crate) struct Block {
    pub(crate) rows: Batch,
    pub(crate) keys: Keys,
}

impl Block {
    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    /// The bytes of the rows and keys.
    pub(crate) fn data_bytes(&self) -> usize {
        let offsets = self.keys.value_offsets();
        self.rows.memory_size() + size_of_val(offsets) + (offsets[self.len()] - offsets[0]) as usize
    }

    /// The bytes that it takes to keep the block as it is.
    pub(crate) fn footprint(&self) -> usize {
        self.data_bytes() + (self.rows.records().num_columns() + 2) * COLUMN_OVERHEAD
    }

    /// Joins blocks end to end, and frees them.
    pub(crate) fn concat(blocks: Vec<Self>) -> Result<Self> {
        let rows: Vec<_> = blocks.iter().map(|block| &block.rows).collect();
        let keys: Vec<_> = blocks.iter().map(|block| &block.keys as &dyn Array).collect();
        Ok(Self { rows: Batch::concat(&rows)?, keys: compute::concat(&keys)?.as_binary().clone() })
    }

    pub(super) fn take(&self, indices: &[u32]) -> Result<Self> {
        let keys = compute::take(&self.keys, &UInt32Array::from(indices.to_vec()), None)?;
        Ok(Self { rows: self.rows.take(indices)?, keys: keys.as_binary().clone() })
    }
}

/// Blocks by number: in memory while the budget allows, else on disk.
pub(crate) struct BlockStore {
    /// Each block's rows, then its keys.
    buffer: BatchBuffer,
}

impl BlockStore {
    pub(crate) fn new(context: &Context) -> Self {
        Self { buffer: BatchBuffer::new(context) }
    }

    pub(crate) fn len(&self) -> usize {
        self.buffer.len() / 2
    }

    pub(crate) fn push(&mut self, block: Block) -> Result<()> {
        let keys = RecordBatch::try_from_iter([("key", Arc::new(block.keys) as ArrayRef)])?;
        self.buffer.push(block.rows)?;
        self.buffer.push(Batch::new(keys))?;
        Ok(())
    }

    pub(crate) fn get(&self, index: usize) -> Result<Block> {
        Ok(stored(self.buffer.get(2 * index)?, &self.buffer.get(2 * index + 1)?))
    }

    /// Takes a block out and frees its memory.
    pub(super) fn remove(&mut self, index: usize) -> Result<Block> {
        Ok(stored(self.buffer.remove(2 * index)?, &self.buffer.remove(2 * index + 1)?))
    }
}

fn stored(rows: Batch, keys: &Batch) -> Block {
    Block { rows, keys: keys.records().column(0).as_binary().clone() }
}
