//! Stops every thread of a run, and remembers why.
//!
//! Batches fail in any order. Those ahead of the failed one are still worked on, so the error
//! reported is the first in the input whatever the thread count.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crossbeam::channel::{Receiver, Sender, bounded, select_biased};
use parking_lot::Mutex;

use crate::budget::Budget;
use crate::{Control, Error, ErrorKind, Result};

/// A batch's place in the order of its segment.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub(crate) segment: usize,
    pub(crate) sequence: u64,
}

impl Turn {
    fn is_before(self, other: Option<Self>) -> bool {
        other.is_some_and(|other| self.segment == other.segment && self.sequence < other.sequence)
    }
}

pub(crate) struct Halt {
    pub(crate) control: Control,
    budget: Arc<Budget>,
    stopping: AtomicBool,
    failure: Mutex<Option<(Error, Option<Turn>)>>,
    /// Never sent on: dropping it wakes everyone who selects on `stopped`.
    running: Mutex<Option<Sender<()>>>,
    stopped: Receiver<()>,
}

impl Halt {
    pub(crate) fn new(control: Control, budget: Arc<Budget>) -> Self {
        let (running, stopped) = bounded(0);
        let running = Mutex::new(Some(running));
        Self { control, budget, stopping: false.into(), failure: None.into(), running, stopped }
    }

    pub(crate) fn fail(&self, error: Error, turn: Option<Turn>) {
        let mut failure = self.failure.lock();
        let is_first = failure.as_ref().is_none_or(|(_, failed)| {
            error.kind() != ErrorKind::Interrupted && turn.is_some_and(|t| t.is_before(*failed))
        });
        if is_first {
            *failure = Some((error, turn));
        }
        self.stopping.store(true, SeqCst);
        drop(failure);
        self.running.lock().take();
        self.budget.close();
    }

    /// Fails once the run is stopping. The first thread to notice a cancellation stops the rest.
    pub(crate) fn check(&self) -> Result<()> {
        if !self.stopping.load(SeqCst) {
            if !self.control.is_cancelled() {
                return Ok(());
            }
            self.fail(Error::interrupted(), None);
        }
        Err(Error::interrupted())
    }

    /// True if the batch at `turn` can no longer change the outcome.
    pub(crate) fn abandons(&self, turn: Turn) -> bool {
        self.check().is_err()
            && !self.failure.lock().as_ref().is_some_and(|(_, failed)| turn.is_before(*failed))
    }

    /// Waits for a message, or fails when the run stops or the sender gives up.
    pub(crate) fn receive<T>(&self, receiver: &Receiver<T>) -> Result<T> {
        select_biased! {
            recv(self.stopped) -> _ => Err(Error::interrupted()),
            recv(receiver) -> message => message.map_err(|_| Error::interrupted()),
        }
    }

    /// The run's outcome so far.
    pub(crate) fn outcome(&self) -> Result<()> {
        let stopping = self.check();
        self.failure.lock().take().map_or(stopping, |(error, _)| Err(error))
    }
}

/// Runs a component's code, turning a panic into an error so that teardown still happens.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Error::new(format_args!("panicked: {}", message.unwrap_or("no message"))))
    })
}
