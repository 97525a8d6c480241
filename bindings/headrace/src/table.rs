//! Rows that are kept between two runs of a graph: in memory while the budget allows, else on disk.

use std::sync::Arc;

use headrace_engine::{Batch, BatchBuffer, Context, Error, Feed, Result, Sink, Source};
use parking_lot::Mutex;

/// As a sink it collects rows, and as a source it gives them again. Clones share the rows.
#[derive(Clone, Default)]
pub struct Table {
    batches: Arc<Mutex<Option<BatchBuffer>>>,
    is_on_disk: bool,
}

impl Table {
    pub(crate) fn new(is_on_disk: bool) -> Self {
        Self { is_on_disk, ..Self::default() }
    }

    /// An empty table to [`push`](Self::push) to outside a run.
    pub fn detached(is_on_disk: bool) -> Result<Self> {
        let mut table = Self::new(is_on_disk);
        Sink::open(&mut table, &Context::detached()?).map(|()| table)
    }

    /// Appends a batch.
    pub fn push(&self, batch: Batch) -> Result<()> {
        let mut batches = self.batches.lock();
        let batches = batches.as_mut().ok_or_else(|| Error::new("the table is not open"))?;
        if self.is_on_disk { batches.push_to_disk(&batch) } else { batches.push(batch) }.map(drop)
    }

    /// The batch at `index`, unless there are no more.
    pub fn batch(&self, index: usize) -> Result<Option<Batch>> {
        let batches = self.batches.lock();
        batches.as_ref().filter(|all| index < all.len()).map(|all| all.get(index)).transpose()
    }

    /// Every batch, in order.
    pub fn batches(&self) -> impl Iterator<Item = Result<Batch>> {
        (0..).map_while(|index| self.batch(index).transpose())
    }
}

impl Sink for Table {
    fn open(&mut self, context: &Context) -> Result<()> {
        *self.batches.lock() = Some(BatchBuffer::new(context));
        Ok(())
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.push(batch)
    }
}

impl Source for Table {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.batches().try_for_each(|batch| feed.send(batch?))
    }
}
