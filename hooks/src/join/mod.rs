//! Adds the columns of another source to the rows whose keys match.
//!
//! The right side is read first: into a hash table, or into a sorter once it outgrows the budget.
//! Either way the result has the left rows in their order, each with its matches in theirs.

mod config;
mod output;
mod side;
mod spilled;
mod table;

use std::collections::HashSet;
use std::sync::Arc;

use headrace_engine::{Batch, BatchBuffer, Context, Error, Feed, Header, Input, Result, Stage};

use self::config::How;
pub use self::config::JoinConfig;
use self::output::{Outcome, Output, Pieces, row_bytes};
use self::side::Side;
use self::spilled::{LeftKeys, Matches};
use self::table::Table;
use crate::cut::remove_columns;
use crate::sort::{AllColumns, Block, Sorted, Sorter, Ties};
use crate::{keys, plain};

/// The table is one batch, and an Arrow text column holds at most 2 GiB.
const LARGEST_TABLE: usize = 1 << 30;

/// An inner or left join to another node.
#[derive(Debug)]
pub struct Join {
    source: String,
    how: How,
    suffix: String,
    left: Side,
    right: Side,
    /// Every column that the left side has had.
    left_names: HashSet<String>,
    outcome: Arc<Outcome>,
}

enum RightRows {
    InMemory(Arc<Table>),
    Spilled(Box<Sorted>),
}

impl Join {
    /// Fails unless both sides have key columns, and as many.
    pub fn new(config: JoinConfig) -> Result<Self> {
        let (left, right) = config.keys()?;
        Ok(Self {
            left: Side::new("the left side".to_owned(), left),
            right: Side::new(format!("`{}`", config.source), right),
            source: config.source,
            how: config.how,
            suffix: config.suffix,
            left_names: HashSet::new(),
            outcome: Arc::default(),
        })
    }

    fn read_right(&mut self, input: Input, context: &Context) -> Result<RightRows> {
        let mut blocks = input.map(|batch| {
            let mut rows = plain::unpack(batch?)?;
            let columns = self.right.resolve(&rows)?;
            let keys = keys::for_joining(&rows, &columns)?;
            remove_columns(&mut rows, &columns)?;
            Ok::<_, Error>(Block { rows, keys })
        });
        let mut reservation = context.reservation();
        let (mut held, mut columns) = (Vec::new(), AllColumns::default());
        while let Some(block) = blocks.next().transpose()? {
            let gap_bytes = columns.add(&block.rows)?;
            let bytes = block.footprint() + gap_bytes + block.len() * Table::ROW_OVERHEAD;
            held.push(block);
            if reservation.bytes() + bytes > LARGEST_TABLE || !reservation.try_grow(bytes) {
                drop(reservation);
                let mut sorter = Sorter::new(context, Ties::KeepAll);
                let mut all = held.into_iter().map(Ok).chain(blocks);
                all.try_for_each(|block| sorter.push(block?))?;
                return Ok(RightRows::Spilled(Box::new(sorter.finish()?)));
            }
        }
        if held.is_empty() {
            held.push(Block { rows: columns.to_batch()?, keys: keys::Keys::new_null(0) });
        }
        let table = context.compute(|| Block::concat(held).map(|all| Table::new(all, reservation)));
        Ok(RightRows::InMemory(Arc::new(table?)))
    }

    fn note_left_names(&mut self, batch: &Batch) {
        let fields = batch.records().schema_ref().fields();
        self.left_names.extend(fields.iter().map(|field| field.name().clone()));
    }

    fn output(&self, right: &Batch) -> Result<Arc<Output>> {
        let (right, outcome) = (right.records().schema_ref(), self.outcome.clone());
        Output::new(self.how, &self.suffix, &self.left_names, right, outcome).map(Arc::new)
    }

    fn join_in_memory(&mut self, input: Input, table: &Arc<Table>, feed: &mut Feed) -> Result<()> {
        // Which right columns get the suffix depends on all the left ones, so rows wait for the
        // end unless their header is fixed.
        let mut waiting = BatchBuffer::new(feed.context());
        for batch in input {
            let batch = batch?;
            self.note_left_names(&batch);
            if batch.header() == Header::Fixed && waiting.is_empty() {
                self.probe(batch, table, feed)?;
            } else {
                waiting.push(batch)?;
            }
        }
        (0..waiting.len()).try_for_each(|index| self.probe(waiting.remove(index)?, table, feed))
    }

    fn probe(&mut self, left: Batch, table: &Arc<Table>, feed: &mut Feed) -> Result<()> {
        let columns = self.left.resolve(&left)?;
        let output = self.output(table.rows())?;
        if table.is_unique() {
            // The result is no longer than the batch, so one job does it all.
            let bytes = left.memory_size() + left.num_rows() * row_bytes(table.rows());
            let table = table.clone();
            return feed.send_chunk(bytes, move || {
                let matches = table.probe(&keys::for_joining(&left, &columns)?);
                output.combine(left, table.rows(), &matches)
            });
        }
        let find = || keys::for_joining(&left, &columns).map(|keys| table.probe(&keys));
        let matches = feed.context().compute(find)?;
        let mut pieces = Pieces::new(output, left);
        pieces.send(
            table.rows(),
            matches.into_iter().flat_map(|first| table.all_from(first)),
            feed,
        )?;
        pieces.finish(table.rows(), feed)
    }

    fn join_spilled(&mut self, input: Input, right: Sorted, feed: &mut Feed) -> Result<()> {
        let mut waiting = BatchBuffer::new(feed.context());
        let mut left_keys = LeftKeys::new(feed.context());
        for batch in input {
            let batch = batch?;
            self.note_left_names(&batch);
            left_keys.push(&keys::for_joining(&batch, &self.left.resolve(&batch)?)?)?;
            waiting.push(batch)?;
        }
        let output = self.output(right.columns())?;
        let mut matches = Matches::find(left_keys, right, feed.context())?;
        (0..waiting.len())
            .try_for_each(|index| matches.send(waiting.remove(index)?, output.clone(), feed))
    }
}

impl Stage for Join {
    fn name(&self) -> &str {
        "join"
    }

    fn side_inputs(&self) -> Vec<String> {
        vec![self.source.clone()]
    }

    fn needs_all_rows(&self) -> bool {
        false
    }

    fn rehearse(&mut self, left: Batch, mut sides: Vec<Batch>) -> Result<Option<Batch>> {
        let Some(mut right) = sides.pop() else { return Ok(None) };
        self.left.resolve(&left)?;
        let keys = self.right.resolve(&right)?;
        remove_columns(&mut right, &keys)?;
        self.note_left_names(&left);
        let output = self.output(&right);
        self.left_names.clear();
        output?.combine(left, &right, &[]).map(Some)
    }

    fn run(&mut self, input: Input, mut sides: Vec<Input>, feed: &mut Feed) -> Result<()> {
        let right = sides.pop().ok_or_else(|| Error::new("the join has no right side"))?;
        let right = self.read_right(right, feed.context())?;
        self.right.expect_seen()?;
        match right {
            RightRows::InMemory(table) => self.join_in_memory(input, &table, feed)?,
            RightRows::Spilled(sorted) => self.join_spilled(input, *sorted, feed)?,
        }
        self.left.expect_seen()?;
        self.left.warn_of_near_numbers(&self.right);
        self.right.warn_of_near_numbers(&self.left);
        let outcome = std::mem::take(&mut self.outcome);
        if self.left.has_rows() && self.right.has_rows() {
            outcome.joined_to.get_or_init(|| self.source.clone());
        }
        Ok(())
    }
}
