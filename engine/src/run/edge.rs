//! The ordered queue between a segment and a sink or stage.
//!
//! The producer queues an empty slot for each batch as it sends it, and a compute thread fills the
//! slot later. So the reader gets batches in input order with nothing to sort, and since a queued
//! batch keeps its permit, a slow reader slows the producer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;
use std::time::Instant;

use crossbeam::channel::{Receiver, Sender, bounded, unbounded};

use crate::budget::{Permit, Window};
use crate::{Batch, BatchBuffer, Context, Error, Result};

pub(crate) struct Delivery {
    pub(crate) batch: Batch,
    pub(crate) input: usize,
    pub(crate) permit: Arc<Permit>,
}

/// `None` marks the end. A queue that closes without it was cut short, which is never mistaken for
/// complete input.
type Slot = Option<Receiver<Delivery>>;

pub(crate) struct EdgeWriter(Sender<Slot>);

pub(crate) struct EdgeReader {
    slots: Receiver<Slot>,
    ended: bool,
    context: Context,
}

pub(crate) fn edge(context: Context) -> (EdgeWriter, EdgeReader) {
    let (sender, slots) = unbounded();
    (EdgeWriter(sender), EdgeReader { slots, ended: false, context })
}

// Sends fail only when the reader has gone, and then it wants nothing more.
impl EdgeWriter {
    pub(crate) fn reserve(&self) -> Sender<Delivery> {
        let (fill, slot) = bounded(1);
        let _ = self.0.send(Some(slot));
        fill
    }

    pub(crate) fn end(&self) {
        let _ = self.0.send(None);
    }
}

impl EdgeReader {
    /// The next batch, for the node's own thread, whose waiting is measured.
    pub(crate) fn wait_for_next(&mut self) -> Result<Option<Delivery>> {
        self.context.meter.clone().starved.time(|| self.next())
    }

    fn next(&mut self) -> Result<Option<Delivery>> {
        let halt = &self.context.halt;
        let slot = if self.ended { None } else { halt.receive(&self.slots)? };
        self.ended = slot.is_none();
        slot.map(|slot| halt.receive(&slot)).transpose()
    }
}

/// The batches of one of a stage's inputs, in order. An error means that the run is stopping.
pub struct Input {
    /// What happens to the rows until the stage asks for the first.
    waiting: Option<Waiting>,
    set_aside: Option<(BatchBuffer, usize)>,
    reader: Option<EdgeReader>,
}

enum Waiting {
    Paused(Arc<Window>),
    Spilling { wanted: Arc<AtomicBool>, thread: JoinHandle<Result<(BatchBuffer, EdgeReader)>> },
}

impl Input {
    /// For a stage with one input.
    pub(crate) fn direct(reader: EdgeReader) -> Self {
        Self { waiting: None, set_aside: None, reader: Some(reader) }
    }

    /// Holds up the producer until the stage gets to this input.
    pub(crate) fn pausing(reader: EdgeReader, producer: Arc<Window>) -> Self {
        producer.pause();
        Self { waiting: Some(Waiting::Paused(producer)), set_aside: None, reader: Some(reader) }
    }

    /// Sets batches aside until the stage gets to this input, so the producer never waits for it.
    pub(crate) fn spilling(mut reader: EdgeReader) -> Result<Self> {
        let wanted = Arc::new(AtomicBool::new(false));
        let is_wanted = wanted.clone();
        let thread =
            std::thread::Builder::new().name("headrace-spill".into()).spawn(move || {
                let context = reader.context.clone();
                let mut buffer = BatchBuffer::new(&context);
                while !is_wanted.load(SeqCst)
                    && let Some(delivery) = reader.next()?
                {
                    // The stage may never ask, so it cannot be left to report this.
                    if let Err(error) = buffer.push(delivery.batch) {
                        context.halt.fail(error, None);
                    }
                }
                Ok((buffer, reader))
            })?;
        Ok(Self {
            waiting: Some(Waiting::Spilling { wanted, thread }),
            set_aside: None,
            reader: None,
        })
    }

    fn read(&mut self) -> Result<Option<Batch>> {
        if let Some(thread) = self.stop_waiting() {
            let started = Instant::now();
            let (buffer, reader) = thread.join().map_err(|_| Error::new("spilling panicked"))??;
            reader.context.meter.starved.add(started.elapsed());
            (self.set_aside, self.reader) = (Some((buffer, 0)), Some(reader));
        }
        let reader = self.reader.as_mut().ok_or_else(Error::interrupted)?;
        reader.context.check_running()?;
        if let Some((buffer, next)) = &mut self.set_aside
            && *next < buffer.len()
        {
            *next += 1;
            return buffer.remove(*next - 1).map(Some);
        }
        self.set_aside = None;
        Ok(reader.wait_for_next()?.map(|delivery| delivery.batch))
    }

    fn stop_waiting(&mut self) -> Option<JoinHandle<Result<(BatchBuffer, EdgeReader)>>> {
        match self.waiting.take()? {
            Waiting::Paused(producer) => {
                producer.resume();
                None
            }
            Waiting::Spilling { wanted, thread } => {
                wanted.store(true, SeqCst);
                Some(thread)
            }
        }
    }
}

impl Iterator for Input {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.read().transpose()
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        self.stop_waiting();
    }
}
