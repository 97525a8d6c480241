//! Carries one batch down its segment's tree.
//!
//! A task never waits. At a hook that has its own threads it is handed over, and it comes back to
//! the compute threads afterwards. Every batch reaches every edge of its segment, even when it has
//! been filtered to nothing, because each edge's reader takes the batches strictly in turn.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;

use crossbeam::channel::Sender;

use super::edge::Delivery;
use super::halt::{Turn, guarded};
use super::hooks::Lane;
use super::plan::{Op, Port, Role};
use super::shared::{Busy, Event, Shared};
use crate::budget::Permit;
use crate::{Batch, Origins, Reject, Result, Store};

/// What all the branches of one batch share.
pub(crate) struct Flight {
    pub(crate) turn: Turn,
    /// Which of a union's inputs the batch is from.
    pub(crate) input: usize,
    pub(crate) permit: Arc<Permit>,
    /// The batch's place in the queue of each of the segment's edges.
    pub(crate) slots: Vec<Sender<Delivery>>,
    pub(crate) _busy: Busy,
}

pub(crate) struct Task {
    batch: Batch,
    store: Store,
    rejects: Vec<Reject>,
    /// The rows as they entered the node's part of this segment, which orders the rejects.
    entered: Origins,
    flight: Arc<Flight>,
}

impl Task {
    fn new(mut batch: Batch, flight: Arc<Flight>) -> Self {
        let rejects = take(&mut batch.ledger).rejects;
        Self { entered: batch.origins().clone(), batch, store: Store::default(), rejects, flight }
    }

    pub(crate) fn turn(&self) -> Turn {
        self.flight.turn
    }

    /// Takes out the rejects in input order, whichever step found each, so that the order does not
    /// depend on the batch size.
    fn take_rejects(&mut self) -> Vec<Reject> {
        let mut rejects = take(&mut self.rejects);
        if rejects.len() < 2 {
            return rejects;
        }
        let mut ranks: HashMap<_, _> = rejects.iter().map(|r| (r.location.clone(), None)).collect();
        for row in 0..self.entered.keys.len() {
            if let Some(rank) = ranks.get_mut(&self.entered.location(row)) {
                rank.get_or_insert(row);
            }
        }
        if ranks.values().all(Option::is_some) {
            rejects.sort_by_cached_key(|reject| ranks[&reject.location]);
        } else {
            // Some never became rows, so this is a source's own batch, in the order of its file.
            rejects.sort_by_key(|reject| reject.location.position());
        }
        rejects
    }
}

impl Shared {
    /// Decodes a batch on a compute thread and takes it from the top of its segment.
    pub(crate) fn launch(
        self: &Arc<Self>,
        flight: Flight,
        decode: impl FnOnce() -> Result<Batch> + Send + 'static,
    ) {
        let flight = Arc::new(flight);
        self.compute(flight.clone(), move |shared| {
            let segment = &shared.plan.segments[flight.turn.segment];
            let tally = &shared.tallies[segment.node];
            let batch = shared.in_parallel(segment.node, shared.context.threads(), decode)?;
            let unread = batch.ledger.rejects.len();
            segment.kept.add(batch.num_rows() + unread);
            segment.dropped.add(batch.ledger.dropped);
            if segment.role == Role::Source {
                tally.rows_in.add(unread);
            }
            shared.advance(Task::new(batch, flight), segment.root)
        });
    }

    fn compute(
        self: &Arc<Self>,
        flight: Arc<Flight>,
        work: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) {
        let shared = self.clone();
        self.context.spawn(move || shared.attempt(&flight, || work(&shared)));
    }

    /// `flight` outlives `work`, so a failure is on record before any reader sees its slot close.
    fn attempt(&self, flight: &Flight, work: impl FnOnce() -> Result<()>) {
        let halt = &self.context.halt;
        if !halt.abandons(flight.turn)
            && let Err(error) = guarded(work)
        {
            halt.fail(error, Some(flight.turn));
        }
    }

    fn advance(self: &Arc<Self>, mut task: Task, mut port: Port) -> Result<()> {
        while let Some((&last, others)) = self.plan.ports[port].split_last() {
            for &op in others {
                let branch = Task::new(task.batch.clone(), task.flight.clone());
                if let Some((branch, next)) = self.apply(op, branch)? {
                    self.advance(branch, next)?;
                }
            }
            let Some(rest) = self.apply(last, task)? else { break };
            (task, port) = rest;
        }
        Ok(())
    }

    /// Returns the task and its next port, unless it has left this thread.
    fn apply(self: &Arc<Self>, op: Op, mut task: Task) -> Result<Option<(Task, Port)>> {
        let next = match op {
            Op::Enter { node, next } => {
                self.tallies[node].rows_in.add(task.batch.num_rows());
                task.store = Store::default();
                task.entered = task.batch.origins().clone();
                next
            }
            Op::Hook { hook, next } if self.plan.hooks[hook].lane == Lane::Compute => {
                task = self.execute(hook, task)?;
                next
            }
            Op::Hook { hook, .. } => return self.hand_over(hook, task).map(|()| None),
            Op::Settle { node, next, rejects } => {
                self.settle(node, &mut task, rejects)?;
                next
            }
            Op::Leave { node, next } => {
                self.tallies[node].rows_out.add(task.batch.num_rows());
                self.tallies[node].bytes_out.add(task.batch.memory_size());
                next
            }
            Op::Forward { next } => next,
            Op::Deliver { edge } => return self.deliver(edge, task).map(|()| None),
        };
        Ok(Some((task, next)))
    }

    fn execute(&self, hook: usize, mut task: Task) -> Result<Task> {
        let hook = &self.plan.hooks[hook];
        let tally = &self.tallies[hook.node];
        let threads = match hook.own_threads(self.context.threads()) {
            0 => self.context.threads(),
            own => own,
        };
        task.batch = self.in_parallel(hook.node, threads, || {
            hook.time.time(|| hook.execute(task.batch, &mut task.store, &mut task.rejects, tally))
        })?;
        Ok(task)
    }

    fn hand_over(self: &Arc<Self>, hook: usize, mut task: Task) -> Result<()> {
        self.fail_early_on_rejects(hook, &mut task)?;
        task.flight.permit.grow_to(task.batch.memory_size());
        // A send fails only after the run has ended, when the task no longer matters.
        match &self.hook_queues[hook] {
            Some(queue) => drop(queue.send(Some(task))),
            None => drop(self.events.send(Event::InOrder { hook, task: Box::new(task) })),
        }
        Ok(())
    }

    /// Hooks with their own threads tend to have side effects, so they are spared a doomed batch.
    fn fail_early_on_rejects(self: &Arc<Self>, hook: usize, task: &mut Task) -> Result<()> {
        let hook = &self.plan.hooks[hook];
        if hook.rejects_are_read { Ok(()) } else { self.settle(hook.node, task, None) }
    }

    /// Runs a hook on the thread that it was handed to, then returns the task to the compute threads.
    pub(crate) fn serve(self: &Arc<Self>, mut hook: usize, mut task: Task) {
        self.attempt(&task.flight.clone(), || {
            task = self.execute(hook, task)?;
            while let Some(next) = self.next_on_caller(hook) {
                self.context.check_running()?;
                self.fail_early_on_rejects(next, &mut task)?;
                (hook, task) = (next, self.execute(next, task)?);
            }
            let next = self.plan.hooks[hook].next;
            self.compute(task.flight.clone(), move |shared| shared.advance(task, next));
            Ok(())
        });
    }

    /// In-order hooks that follow each other finish one batch before they see the next.
    fn next_on_caller(&self, hook: usize) -> Option<usize> {
        let on_caller = |hook: usize| self.plan.hooks[hook].lane == Lane::Caller;
        match self.plan.ports[self.plan.hooks[hook].next][..] {
            [Op::Hook { hook: next, .. }] if on_caller(hook) && on_caller(next) => Some(next),
            _ => None,
        }
    }

    fn settle(self: &Arc<Self>, node: usize, task: &mut Task, port: Option<Port>) -> Result<()> {
        let tally = &self.tallies[node];
        let rejects = task.take_rejects();
        tally.rejected.add(rejects.len());
        let Some(port) = port else {
            return Reject::fail_on_first(&tally.name, rejects);
        };
        self.advance(Task::new(Reject::table(&tally.name, &rejects)?, task.flight.clone()), port)
    }

    fn deliver(&self, edge: usize, task: Task) -> Result<()> {
        let Task { mut batch, flight, .. } = task;
        let edge = &self.plan.edges[edge];
        edge.rows.add(batch.num_rows());
        if let (Some(Some(encode)), Some(sink)) = (edge.encoder.get(), edge.sink) {
            self.in_parallel(sink, self.context.threads(), || encode(&mut batch))?;
        }
        flight.permit.grow_to(batch.memory_size());
        let delivery = Delivery { batch, input: flight.input, permit: flight.permit.clone() };
        // A reader that has gone has either failed the run or has no use for more rows.
        let _ = flight.slots[edge.slot].send(delivery);
        Ok(())
    }
}
