//! What every thread of a run can see.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crossbeam::channel::Sender;
use tracing::Span;

use super::halt::guarded;
use super::plan::{Plan, Role, Segment};
use super::task::Task;
use crate::report::Tally;
use crate::{Context, Result};

pub(crate) struct Shared {
    pub(crate) plan: Plan,
    pub(crate) context: Context,
    pub(crate) tallies: Arc<[Tally]>,
    /// One for each node.
    pub(crate) spans: Vec<Span>,
    /// For each blocking hook, the queue of its threads. `None` ends one of them.
    pub(crate) hook_queues: Vec<Option<Sender<Option<Task>>>>,
    pub(crate) events: Sender<Event>,
    /// Batches in flight, stages and sinks.
    pub(crate) working: Arc<Census>,
}

/// What wakes the thread that called `run`.
pub(crate) enum Event {
    InOrder { hook: usize, task: Box<Task> },
    Idle,
}

impl Shared {
    /// The context to lend to a node's components.
    pub(crate) fn context_of(&self, node: usize) -> Context {
        self.context.metered_by(&self.tallies[node].meter)
    }

    /// The context of a segment's producer. What a relay does is not its node's work.
    pub(crate) fn segment_context(&self, segment: usize) -> Context {
        match &self.plan.segments[segment] {
            Segment { role: Role::Relay, .. } => self.context.clone(),
            Segment { node, .. } => self.context_of(*node),
        }
    }

    /// Runs a component's code, of which only one thread runs at a time, as its node's work.
    pub(crate) fn in_node<T>(&self, node: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.in_parallel(node, 1, work)
    }

    /// Like [`in_node`](Self::in_node), for code that `threads` threads can run at once.
    pub(crate) fn in_parallel<T>(
        &self,
        node: usize,
        threads: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.tallies[node].meter.time(threads, || self.named(node, work))
    }

    /// Runs a component's code under its node's name, in logs and in errors.
    pub(crate) fn named<T>(&self, node: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.spans[node].in_scope(|| guarded(work)).map_err(|e| e.in_node(&self.tallies[node].name))
    }
}

/// Counts unfinished work, and wakes the caller's thread when there is none.
pub(crate) struct Census {
    count: AtomicUsize,
    events: Sender<Event>,
}

pub(crate) struct Busy(Arc<Census>);

impl Census {
    pub(crate) fn new(events: Sender<Event>) -> Arc<Self> {
        Arc::new(Self { count: AtomicUsize::new(0), events })
    }

    pub(crate) fn enter(self: &Arc<Self>) -> Busy {
        self.count.fetch_add(1, SeqCst);
        Busy(self.clone())
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.count.load(SeqCst) == 0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        if self.0.count.fetch_sub(1, SeqCst) == 1 {
            // Nobody listens once the run has ended.
            let _ = self.0.events.send(Event::Idle);
        }
    }
}
