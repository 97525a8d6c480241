//! Where a source or a stage hands its rows to the engine.

use std::mem::take;
use std::sync::{Arc, Weak};

use super::edge::EdgeWriter;
use super::halt::Turn;
use super::plan::Role;
use super::shared::Shared;
use super::task::Flight;
use crate::budget::{Permit, Window};
use crate::{Batch, Context, Error, Result};

/// Takes batches in order, and waits whenever those in flight have used up the memory budget.
pub struct Feed {
    shared: Arc<Shared>,
    context: Context,
    window: Arc<Window>,
    outputs: Vec<EdgeWriter>,
    turn: Turn,
    rows_sent: u64,
    /// Which of its inputs a union is passing on.
    pub(crate) input: usize,
    latest: Weak<Permit>,
}

/// Follows one batch down the graph.
pub struct Ticket(Weak<Permit>);

impl Ticket {
    /// True once every sink and stage has taken the batch, or the run has failed.
    pub fn is_settled(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl Feed {
    pub(crate) fn new(
        shared: Arc<Shared>,
        segment: usize,
        window: Arc<Window>,
        outputs: Vec<EdgeWriter>,
    ) -> Self {
        Self {
            context: shared.segment_context(segment),
            shared,
            window,
            outputs,
            turn: Turn { segment, sequence: 0 },
            rows_sent: 0,
            input: 0,
            latest: Weak::new(),
        }
    }

    /// The run's settings and resources.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Sends decoded rows, in several batches if there are more than `batch_rows`.
    pub fn send(&mut self, mut batch: Batch) -> Result<()> {
        batch.number_if_unknown(self.rows_sent + 1, || self.node_name().to_owned());
        self.rows_sent += batch.num_rows() as u64;
        let batch_rows = self.context().batch_rows();
        if batch.num_rows() <= batch_rows {
            return self.launch(batch.memory_size(), || Ok(batch));
        }
        for offset in (0..batch.num_rows()).step_by(batch_rows) {
            let mut part = batch.slice(offset, batch_rows);
            part.ledger = take(&mut batch.ledger);
            self.launch(part.memory_size(), || Ok(part))?;
        }
        Ok(())
    }

    /// Sends one batch, whatever its size, and returns a way to learn when it has been written.
    #[doc(hidden)]
    pub fn send_tracked(&mut self, batch: Batch) -> Result<Ticket> {
        self.send_chunk(batch.memory_size(), || Ok(batch)).map(|()| Ticket(self.latest.clone()))
    }

    /// Sends about `bytes` of undecoded input. A compute thread calls `decode`, which must not
    /// wait, and goes straight on to the hooks and the sinks' encoders.
    pub fn send_chunk(
        &mut self,
        bytes: usize,
        decode: impl FnOnce() -> Result<Batch> + Send + 'static,
    ) -> Result<()> {
        let (tallies, node, number) =
            (self.shared.tallies.clone(), self.node(), self.turn.sequence + 1);
        self.launch(bytes, move || {
            let mut batch = decode()?;
            batch.number_if_unknown(1, || format!("{}, batch {number}", tallies[node].name));
            Ok(batch)
        })
    }

    fn launch(
        &mut self,
        bytes: usize,
        decode: impl FnOnce() -> Result<Batch> + Send + 'static,
    ) -> Result<()> {
        self.context().check_running()?;
        let flight = Flight {
            turn: self.turn,
            input: self.input,
            permit: Arc::new(self.window.admit(bytes).ok_or_else(Error::interrupted)?),
            slots: self.outputs.iter().map(EdgeWriter::reserve).collect(),
            _busy: self.shared.working.enter(),
        };
        self.latest = Arc::downgrade(&flight.permit);
        self.turn.sequence += 1;
        self.shared.launch(flight, decode);
        Ok(())
    }

    /// Runs the producer, then tells the readers that the input is complete, or stops the run.
    pub(crate) fn drive(mut self, produce: impl FnOnce(&mut Self) -> Result<()>) {
        let (shared, node, meter) = (self.shared.clone(), self.node(), self.context.meter.clone());
        match meter.time(1, || shared.named(node, || produce(&mut self))) {
            Ok(()) => {
                self.outputs.iter().for_each(EdgeWriter::end);
                if shared.plan.segments[self.turn.segment].role == Role::Source {
                    shared.tallies[node].finish();
                }
            }
            Err(error) => shared.context.halt.fail(error, Some(self.turn)),
        }
    }

    fn node(&self) -> usize {
        self.shared.plan.segments[self.turn.segment].node
    }

    fn node_name(&self) -> &str {
        &self.shared.tallies[self.node()].name
    }
}
