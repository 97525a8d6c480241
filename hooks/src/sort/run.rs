//! Sorts as many rows as fit in memory into one run of blocks.

use std::ops::Range;

use arrow::array::Array;
use headrace_engine::Result;

use super::blocks::{Block, BlockStore};
use crate::keys::{self, Keys};

/// An entry is this many bytes of a key followed by the row's number, which keeps ties in order.
const PREFIX_BYTES: usize = 12;
const ROW_BITS: u32 = u32::BITS;

/// What becomes of rows with equal keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ties {
    KeepAll,
    KeepFirst,
}

/// Consecutive blocks of a store, whose rows are in key order. No block is empty.
#[derive(Clone)]
pub(super) struct Run {
    pub(super) blocks: Range<usize>,
    /// The memory that reading the run takes.
    pub(super) largest_block: usize,
}

impl Run {
    /// An empty run at the end of `store`.
    pub(super) fn starting_in(store: &BlockStore) -> Self {
        Self { blocks: store.len()..store.len(), largest_block: 0 }
    }

    pub(super) fn extend(&mut self, blocks: Vec<Block>, store: &mut BlockStore) -> Result<()> {
        for block in blocks {
            self.largest_block = self.largest_block.max(block.data_bytes());
            store.push(block)?;
        }
        self.blocks.end = store.len();
        Ok(())
    }
}

/// The rows of `unsorted` in key order, in blocks of about `block_bytes`.
pub(super) fn sort(unsorted: Vec<Block>, ties: Ties, block_bytes: usize) -> Result<Vec<Block>> {
    let all = Block::concat(unsorted)?;
    let mut order = stable_order(&all.keys);
    if ties == Ties::KeepFirst {
        order.dedup_by_key(|row| all.keys.value(*row as usize));
    }
    let block_rows = block_bytes.div_ceil(all.data_bytes().div_ceil(all.len()));
    order.chunks(block_rows).map(|rows| all.take(rows)).collect()
}

/// Sorts by the first bytes of the keys, then each stretch of ties by the next bytes, and so on,
/// so that every comparison is of two integers.
fn stable_order(keys: &Keys) -> Vec<u32> {
    let row_of = |entry: u128| entry as u32 as usize;
    let mut entries: Vec<u128> = (0..keys.len() as u128).collect();
    let mut unsorted = vec![(0..entries.len(), 0)];
    while let Some((range, depth)) = unsorted.pop() {
        let mut start = range.start;
        let entries = &mut entries[range];
        for entry in entries.iter_mut() {
            let row = row_of(*entry);
            *entry = keys::prefix(keys, row, depth) >> ROW_BITS << ROW_BITS | row as u128;
        }
        entries.sort_unstable();
        let depth = depth + PREFIX_BYTES;
        for tied in entries.chunk_by(|a, b| a >> ROW_BITS == b >> ROW_BITS) {
            // No key is a prefix of another, so if one of these has ended, all have.
            if tied.len() > 1 && keys.value(row_of(tied[0])).len() > depth {
                unsorted.push((start..start + tied.len(), depth));
            }
            start += tied.len();
        }
    }
    entries.into_iter().map(|entry| entry as u32).collect()
}
