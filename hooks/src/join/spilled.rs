//! Joins to a right side that does not fit in memory, with the same result as the hash table.
//!
//! The right rows and the left keys are each sorted by key and read side by side. That gives a
//! copy of the right row for every match, which is sorted by the number of its left row. The left
//! rows themselves only wait, in their own order.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayBuilder, LargeBinaryBuilder};
use headrace_engine::{Batch, Context, Feed, Result};

use super::output::{Match, Output, Pieces, row_bytes};
use crate::keys::Keys;
use crate::sort::{Block, BlockStore, Sorted, Sorter, Ties, no_columns};

const NUMBER_BYTES: usize = size_of::<u64>();
/// How much of the matches is copied at a time.
const MATCH_BYTES: usize = 64 << 10;

/// The keys of the left rows, each followed by its row's number.
pub(super) struct LeftKeys {
    sorter: Sorter,
    rows: u64,
}

impl LeftKeys {
    pub(super) fn new(context: &Context) -> Self {
        Self { sorter: Sorter::new(context, Ties::KeepAll), rows: 0 }
    }

    pub(super) fn push(&mut self, keys: &Keys) -> Result<()> {
        let (mut numbered, mut entry) = (LargeBinaryBuilder::with_capacity(0, 0), Vec::new());
        for key in keys.iter().flatten() {
            if !key.is_empty() {
                key.clone_into(&mut entry);
                entry.extend_from_slice(&self.rows.to_be_bytes());
                numbered.append_value(&entry);
            }
            self.rows += 1;
        }
        self.sorter.push(Block { rows: no_columns(numbered.len())?, keys: numbered.finish() })
    }
}

/// A numbered left key's two parts.
fn split(entry: &[u8]) -> (&[u8], &[u8]) {
    entry.split_at(entry.len() - NUMBER_BYTES)
}

/// The right row of every match, in the order of the result.
pub(super) struct Matches {
    sorted: Sorted,
    block: Option<Block>,
    /// The first row of `block` that has not been sent.
    row: usize,
    left_rows_sent: u64,
}

impl Matches {
    pub(super) fn find(left: LeftKeys, mut right: Sorted, context: &Context) -> Result<Self> {
        let columns = right.columns().clone();
        let mut blocks = BlockStore::new(context);
        while let Some(block) = right.next_block()? {
            blocks.push(block)?;
        }
        drop(right);

        let mut matches = Sorter::new(context, Ties::KeepAll);
        matches.push(Block { rows: columns, keys: Keys::new_null(0) })?;
        let mut left = left.sorter.finish()?;
        let mut needed = 0..blocks.len();
        while let Some(Block { keys, .. }) = left.next_block()? {
            let last_key = split(keys.value(keys.len() - 1)).0;
            for index in needed.clone() {
                let right = blocks.get(index)?;
                match_blocks(&keys, &right, &mut matches, context)?;
                match right.keys.value(right.len() - 1).cmp(last_key) {
                    Ordering::Less => needed.start = index + 1,
                    Ordering::Equal => {}
                    Ordering::Greater => break,
                }
            }
        }
        drop((left, blocks));
        let mut sorted = matches.finish()?;
        Ok(Self { block: sorted.next_block()?, sorted, row: 0, left_rows_sent: 0 })
    }

    /// Sends the result for the next batch of left rows.
    pub(super) fn send(&mut self, left: Batch, output: Arc<Output>, feed: &mut Feed) -> Result<()> {
        let first = self.left_rows_sent;
        self.left_rows_sent += left.num_rows() as u64;
        let mut pieces = Pieces::new(output, left);
        while let Some(block) = &self.block {
            let numbers = (self.row..block.len()).map(|row| (row, number(block.keys.value(row))));
            let found = numbers.take_while(|(_, number)| *number < self.left_rows_sent);
            let found = found.map(|(row, number)| {
                self.row = row + 1;
                Match { left: (number - first) as u32, right: row as u32 }
            });
            pieces.send(&block.rows, found, feed)?;
            if self.row < block.len() {
                break;
            }
            (self.block, self.row) = (self.sorted.next_block()?, 0);
        }
        pieces.finish(self.sorted.columns(), feed)
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Gives `matches` the right row of every match between two sorted blocks, keyed by the left row.
fn match_blocks(left: &Keys, right: &Block, matches: &mut Sorter, context: &Context) -> Result<()> {
    let most_rows = MATCH_BYTES.div_ceil(row_bytes(&right.rows));
    let mut flush = |found: &mut Vec<(&[u8], u32)>| {
        context.check_running()?;
        let keys = Keys::from_iter_values(found.iter().map(|(number, _)| number));
        let rows: Vec<u32> = found.drain(..).map(|(_, row)| row).collect();
        matches.push(Block { rows: right.rows.take(&rows)?, keys })
    };
    let (mut found, mut start) = (Vec::new(), 0);
    for (key, number) in left.iter().flatten().map(split) {
        let Some(first) = (start..right.len()).find(|&row| right.keys.value(row) >= key) else {
            break;
        };
        start = first;
        for row in (first..right.len()).take_while(|&row| right.keys.value(row) == key) {
            found.push((number, row as u32));
            if found.len() == most_rows {
                flush(&mut found)?;
            }
        }
    }
    flush(&mut found)
}
