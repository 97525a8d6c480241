//! One hook's life: set up once, executed per batch with its rows accounted for, torn down once.

use std::mem::take;
use std::sync::Arc;

use parking_lot::RwLock;

use super::halt::guarded;
use super::plan::Port;
use crate::meter::Stopwatch;
use crate::report::Tally;
use crate::{BaseHook, Batch, Error, ErrorKind, Header, OnError, Reject, Result, Store};

/// The threads on which a hook's `execute` runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    Compute,
    /// This many threads of its own, or else as many as there are compute threads.
    Blocking(Option<usize>),
    Caller,
}

pub(crate) struct HookSlot {
    /// Taken at teardown. The lock makes teardown wait for the last `execute`.
    hook: RwLock<Option<Box<dyn BaseHook>>>,
    pub(crate) name: String,
    pub(crate) time: Arc<Stopwatch>,
    on_error: OnError,
    pub(crate) lane: Lane,
    pub(crate) node: usize,
    pub(crate) next: Port,
    pub(crate) rejects_are_read: bool,
}

impl HookSlot {
    pub(crate) fn new(
        hook: Box<dyn BaseHook>,
        node: usize,
        next: Port,
        rejects_are_read: bool,
    ) -> Self {
        let lane = match (hook.in_order(), hook.blocking()) {
            (true, _) => Lane::Caller,
            (false, true) => Lane::Blocking(hook.concurrency()),
            (false, false) => Lane::Compute,
        };
        let (name, on_error) = (hook.name().to_owned(), hook.on_error());
        let time = Arc::default();
        Self { hook: Some(hook).into(), name, time, on_error, lane, node, next, rejects_are_read }
    }

    /// How many batches it works on away from the compute threads.
    pub(crate) fn own_threads(&self, compute_threads: usize) -> usize {
        match self.lane {
            Lane::Compute => 0,
            Lane::Blocking(threads) => threads.unwrap_or(compute_threads).max(1),
            Lane::Caller => 1,
        }
    }

    pub(crate) fn setup(&self, store: &mut Store) -> Result<()> {
        let mut hook = self.hook.write();
        let outcome = guarded(|| hook.as_mut().map_or(Ok(()), |hook| hook.setup(store)));
        outcome.map_err(|error| error.at("in setup").in_hook(&self.name))
    }

    pub(crate) fn teardown(&self, store: &mut Store) -> Result<()> {
        let hook = self.hook.write().take();
        let outcome = guarded(|| hook.map_or(Ok(()), |mut hook| hook.teardown(store)));
        outcome.map_err(|error| error.in_hook(&self.name))
    }

    /// Runs the hook on `batch`, books what became of its rows and adds the bad ones to `rejects`.
    pub(crate) fn execute(
        &self,
        batch: Batch,
        store: &mut Store,
        rejects: &mut Vec<Reject>,
        tally: &Tally,
    ) -> Result<Batch> {
        let _span = tracing::trace_span!("hook", name = self.name).entered();
        let (rows, origins) = (batch.num_rows(), batch.origins().clone());
        let untouched = (self.on_error == OnError::Reject).then(|| batch.clone());
        let outcome = guarded(|| match &*self.hook.read() {
            Some(hook) => hook.execute(batch, store),
            None => Err(Error::interrupted()),
        });
        let mut batch = match (outcome, untouched) {
            (Ok(batch), _) => batch,
            (Err(error), Some(batch)) if error.kind() == ErrorKind::Failed => {
                self.reject_all(batch, &error)?
            }
            (Err(error), _) => {
                let error = error.in_hook(&self.name);
                return Err(origins.span().into_iter().fold(error, Error::at));
            }
        };
        batch.number_if_unknown(1, || {
            format!(
                "what `{}` made of {}",
                self.name,
                origins.span().as_deref().unwrap_or("no rows")
            )
        });
        let ledger = take(&mut batch.ledger);
        tally.book(rows, batch.num_rows() + ledger.rejects.len(), ledger.dropped);
        rejects.extend(ledger.rejects);
        Ok(batch)
    }

    fn reject_all(&self, mut batch: Batch, error: &Error) -> Result<Batch> {
        let reason = format!("hook `{}` failed: {}", self.name, error.message());
        batch.reject((0..batch.num_rows()).map(|row| (row, None, reason.clone())))?;
        // Later steps must not take the columns that the hook would have added for mistakes.
        batch.set_header(batch.header().max(Header::Varies));
        Ok(batch)
    }
}
