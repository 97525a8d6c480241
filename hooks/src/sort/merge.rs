//! Merges sorted runs, holding one block of each. Ties go to the earlier run.
//!
//! Merging only decides which rows come next. Copying them is left to [`Picked`], on any thread.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::compute;
use headrace_engine::{Batch, Result};

use super::blocks::{Block, BlockStore};
use super::run::{Run, Ties};
use crate::keys;

pub(super) struct Merge {
    /// The next row of each run that has one, smallest first.
    heads: BinaryHeap<Head>,
    /// The blocks of each run that have not been read.
    unread: Vec<Range<usize>>,
    ties: Ties,
    last_key: Option<Vec<u8>>,
}

struct Head {
    prefix: u128,
    block: Arc<Block>,
    row: usize,
    row_bytes: usize,
    run: usize,
}

impl Head {
    fn new(block: Block, run: usize) -> Self {
        let prefix = keys::prefix(&block.keys, 0, 0);
        let row_bytes = block.data_bytes().div_ceil(block.len());
        Self { prefix, block: Arc::new(block), row: 0, row_bytes, run }
    }

    fn key(&self) -> &[u8] {
        self.block.keys.value(self.row)
    }
}

impl Ord for Head {
    /// Reversed, since the heap gives its greatest item first.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (other.prefix.cmp(&self.prefix))
            .then_with(|| other.key().cmp(self.key()).then(other.run.cmp(&self.run)))
    }
}

impl PartialOrd for Head {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head {}

impl Merge {
    pub(super) fn new(runs: &[Run], ties: Ties, store: &mut BlockStore) -> Result<Self> {
        let mut unread: Vec<_> = runs.iter().map(|run| run.blocks.clone()).collect();
        let mut heads = BinaryHeap::new();
        for (run, blocks) in unread.iter_mut().enumerate() {
            if let Some(first) = blocks.next() {
                heads.push(Head::new(store.remove(first)?, run));
            }
        }
        Ok(Self { heads, unread, ties, last_key: None })
    }

    /// The next rows, at least one, or `None` at the end.
    pub(super) fn pick(
        &mut self,
        most_rows: usize,
        most_bytes: usize,
        store: &mut BlockStore,
    ) -> Result<Option<Picked>> {
        let mut picked = Picked::default();
        let mut part_of_run = vec![None; self.unread.len()];
        while picked.rows.len() < most_rows && picked.bytes < most_bytes {
            let Some(mut head) = self.heads.peek_mut() else { break };
            if self.ties == Ties::KeepAll || is_new(head.key(), &mut self.last_key) {
                picked.push(&head, &mut part_of_run[head.run]);
            }
            // A skipped row stays in memory too, if its block has one that was picked.
            if part_of_run[head.run].is_some() {
                picked.bytes += head.row_bytes;
            }
            if head.row + 1 < head.block.len() {
                head.row += 1;
                head.prefix = keys::prefix(&head.block.keys, head.row, 0);
                continue;
            }
            part_of_run[head.run] = None;
            match self.unread[head.run].next() {
                Some(next) => *head = Head::new(store.remove(next)?, head.run),
                None => drop(PeekMut::pop(head)),
            }
        }
        Ok((!picked.rows.is_empty()).then_some(picked))
    }
}

fn is_new(key: &[u8], last_key: &mut Option<Vec<u8>>) -> bool {
    let is_new = last_key.as_deref() != Some(key);
    if is_new {
        key.clone_into(last_key.get_or_insert_default());
    }
    is_new
}

/// Rows in merged order that have not been copied together yet.
#[derive(Default)]
pub(super) struct Picked {
    /// Blocks, and the stretch of each that is used.
    parts: Vec<(Arc<Block>, Range<usize>)>,
    /// A part, and a row counted from the start of its stretch.
    rows: Vec<(usize, usize)>,
    bytes: usize,
}

impl Picked {
    fn push(&mut self, head: &Head, part: &mut Option<usize>) {
        let part = *part.get_or_insert_with(|| {
            self.parts.push((head.block.clone(), head.row..head.row));
            self.parts.len() - 1
        });
        let used = &mut self.parts[part].1;
        used.end = head.row + 1;
        self.rows.push((part, head.row - used.start));
    }

    /// About how much memory the rows take.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The rows, with the columns of the empty batch `columns`.
    pub(super) fn into_batch(mut self, columns: &Batch) -> Result<Batch> {
        let parts = self.parts.iter().map(|(block, used)| block.rows.slice(used.start, used.len()));
        let parts: Vec<_> = parts.collect();
        let parts: Vec<_> = [columns].into_iter().chain(&parts).collect();
        self.rows.iter_mut().for_each(|(part, _)| *part += 1);
        Batch::interleave(&parts, &self.rows)
    }

    /// Like [`into_batch`](Self::into_batch), with the keys.
    pub(super) fn into_block(self, columns: &Batch) -> Result<Block> {
        let parts = self.parts.iter().map(|(block, used)| block.keys.slice(used.start, used.len()));
        let parts: Vec<_> = parts.collect();
        let parts: Vec<_> = parts.iter().map(|keys| keys as &dyn Array).collect();
        let keys = compute::interleave(&parts, &self.rows)?.as_binary().clone();
        Ok(Block { rows: self.into_batch(columns)?, keys })
    }
}
