//! A stable external merge sort of rows by their key bytes.
//!
//! Input is sorted in runs that fit a processor's cache, several at once. Runs stay in memory while
//! the budget allows and go to disk after that. They are merged, in several passes if one block of
//! each is more than the sorter's working memory.

use std::mem::take;

use headrace_engine::{Batch, Context, Feed, Reservation, Result};
use rayon::prelude::*;

use super::all_columns::AllColumns;
use super::blocks::{Block, BlockStore};
use super::merge::Merge;
use super::run::{self, Run, Ties};

const LARGEST_RUN: usize = 8 << 20;
const SMALLEST_BLOCK: usize = 16 << 10;
const LARGEST_BLOCK: usize = 256 << 10;
/// Taken whatever the budget, since less would spill and merge a few rows at a time.
const LEAST_WORKING_BYTES: usize = 8 * SMALLEST_BLOCK;
const MOST_RUNS_MERGED: usize = 128;

/// The memory that a sorter works in, apart from the finished runs.
struct Workspace {
    bytes: usize,
    _reservation: Reservation,
}

impl Workspace {
    fn claim(context: &Context) -> Self {
        let mut reservation = context.reservation();
        let wanted = (2 * LARGEST_RUN * context.threads()).min(reservation.limit() / 2);
        // Others hold the budget. Waiting for them could deadlock, so make do with less.
        let bytes = if reservation.try_grow(wanted) { wanted } else { wanted / 4 };
        Self { bytes: bytes.max(LEAST_WORKING_BYTES), _reservation: reservation }
    }

    /// Sorting copies its input once, so half is for input.
    fn input_bytes(&self) -> usize {
        self.bytes / 2
    }

    fn block_bytes(&self) -> usize {
        (self.bytes / MOST_RUNS_MERGED).clamp(SMALLEST_BLOCK, LARGEST_BLOCK)
    }

    /// How many of the first `runs` can be merged at once.
    fn mergeable(&self, runs: &[Run]) -> usize {
        let mut needed = 0;
        let fitting = runs.iter().take(MOST_RUNS_MERGED).take_while(|run| {
            needed += run.largest_block;
            needed <= self.bytes
        });
        fitting.count().max(2).min(runs.len())
    }
}

pub(crate) struct Sorter {
    context: Context,
    workspace: Workspace,
    ties: Ties,
    columns: AllColumns,
    /// Input that is not sorted yet: a list of blocks for each run to come.
    waiting: Vec<Vec<Block>>,
    waiting_bytes: usize,
    runs: Vec<Run>,
    store: BlockStore,
}

impl Sorter {
    pub(crate) fn new(context: &Context, ties: Ties) -> Self {
        Self {
            context: context.clone(),
            workspace: Workspace::claim(context),
            ties,
            columns: AllColumns::default(),
            waiting: Vec::new(),
            waiting_bytes: 0,
            runs: Vec::new(),
            store: BlockStore::new(context),
        }
    }

    /// Adds rows without dictionaries or views.
    pub(crate) fn push(&mut self, block: Block) -> Result<()> {
        let gap_bytes = self.columns.add(&block.rows)?;
        if block.len() == 0 {
            return Ok(());
        }
        let run_bytes = self.workspace.input_bytes() / self.context.threads();
        let run_bytes = run_bytes.max(LEAST_WORKING_BYTES / 2);
        let bytes = block.footprint() + gap_bytes;
        let run_is_full = self.waiting_bytes >= self.waiting.len() * run_bytes;
        match self.waiting.last_mut() {
            Some(run) if !run_is_full => run.push(block),
            _ => self.waiting.push(vec![block]),
        }
        self.waiting_bytes += bytes;
        if self.waiting_bytes >= self.workspace.input_bytes() {
            self.sort_waiting()?;
        }
        Ok(())
    }

    fn sort_waiting(&mut self) -> Result<()> {
        let (ties, block_bytes) = (self.ties, self.workspace.block_bytes());
        let sorted = take(&mut self.waiting).into_par_iter();
        let sorted = sorted.map(|unsorted| run::sort(unsorted, ties, block_bytes));
        self.waiting_bytes = 0;
        for blocks in self.context.compute(|| sorted.collect::<Result<Vec<_>>>())? {
            let mut run = Run::starting_in(&self.store);
            run.extend(blocks, &mut self.store)?;
            self.runs.push(run);
        }
        Ok(())
    }

    /// Sends every row on in key order, or the columns alone if there are no rows.
    pub(super) fn send(self, feed: &mut Feed) -> Result<()> {
        if self.columns.is_unknown() {
            return Ok(());
        }
        if self.runs.is_empty() && self.waiting.is_empty() {
            return feed.send(self.columns.to_batch()?);
        }
        let Sorted { context, workspace, columns, mut merge, mut store } = self.finish()?;
        let (most_rows, most_bytes) = (context.batch_rows(), workspace.input_bytes());
        while let Some(picked) = merge.pick(most_rows, most_bytes, &mut store)? {
            let columns = columns.clone();
            feed.send_chunk(picked.bytes(), move || picked.into_batch(&columns))?;
        }
        Ok(())
    }

    /// The rows in key order.
    pub(crate) fn finish(mut self) -> Result<Sorted> {
        self.sort_waiting()?;
        let columns = self.columns.to_batch()?;
        while self.workspace.mergeable(&self.runs) < self.runs.len() {
            self.merge_pass(&columns)?;
        }
        let Self { context, workspace, ties, runs, mut store, .. } = self;
        let merge = Merge::new(&runs, ties, &mut store)?;
        Ok(Sorted { context, workspace, columns, merge, store })
    }

    /// Merges neighbouring runs into a new store, which lets the old one's file go.
    fn merge_pass(&mut self, columns: &Batch) -> Result<()> {
        let mut merged = BlockStore::new(&self.context);
        let runs = take(&mut self.runs);
        let mut runs = runs.as_slice();
        while !runs.is_empty() {
            let (group, rest) = runs.split_at(self.workspace.mergeable(runs));
            let mut merge = Merge::new(group, self.ties, &mut self.store)?;
            let mut run = Run::starting_in(&merged);
            let block_bytes = self.workspace.block_bytes();
            while let Some(picked) = merge.pick(usize::MAX, block_bytes, &mut self.store)? {
                self.context.check_running()?;
                run.extend(vec![picked.into_block(columns)?], &mut merged)?;
            }
            self.runs.push(run);
            runs = rest;
        }
        self.store = merged;
        Ok(())
    }
}

/// A sorter's output, to be read once.
pub(crate) struct Sorted {
    context: Context,
    workspace: Workspace,
    columns: Batch,
    merge: Merge,
    store: BlockStore,
}

impl Sorted {
    /// An empty batch with the columns that every output batch has.
    pub(crate) fn columns(&self) -> &Batch {
        &self.columns
    }

    /// The next rows, at least one, or `None` at the end.
    pub(crate) fn next_block(&mut self) -> Result<Option<Block>> {
        self.context.check_running()?;
        let picked = self.merge.pick(usize::MAX, self.workspace.block_bytes(), &mut self.store)?;
        picked.map(|picked| picked.into_block(&self.columns)).transpose()
    }
}
