//! Runs a graph: open, set up, stream, tear down, and only then publish.

mod edge;
mod feed;
mod halt;
mod hooks;
mod lower;
mod options;
mod plan;
mod shared;
mod sinks;
mod task;
mod threads;
mod union;

use std::sync::Arc;
use std::time::Instant;

use crossbeam::channel::{Receiver, unbounded};
pub use edge::Input;
pub use feed::{Feed, Ticket};
pub(crate) use halt::{Halt, guarded};
use hooks::Lane;
use lower::{Lowered, Producer};
pub use options::{Control, RunOptions};
pub(crate) use plan::reachable;
use plan::{Plan, Role};
use shared::{Census, Event, Shared};
use sinks::SinkSlot;
use task::Task;
use threads::Threads;

use crate::report::Tally;
use crate::{Context, Graph, Report, Result, Store};

pub(crate) fn run(graph: Graph, options: &RunOptions) -> Result<Report> {
    let _span = tracing::error_span!("run").entered();
    let started = Instant::now();
    let Lowered { plan, producers, sinks, tallies, .. } = Lowered::of(graph);
    let tallies: Arc<[Tally]> = tallies.into();
    options.control.watch(tallies.clone(), started);
    let outcome = Context::new(options)
        .and_then(|context| Run::new(plan, tallies.clone(), context).execute(producers, sinks));
    options.control.stop_clock();
    outcome.map(|()| Report::of(&tallies, started.elapsed()))
}

struct Run {
    shared: Arc<Shared>,
    events: Receiver<Event>,
    hook_queues: Vec<(usize, Receiver<Option<Task>>)>,
}

impl Run {
    fn new(plan: Plan, tallies: Arc<[Tally]>, context: Context) -> Self {
        let mut hook_queues = Vec::new();
        let senders = plan.hooks.iter().enumerate().map(|(index, hook)| {
            matches!(hook.lane, Lane::Blocking(_)).then(|| {
                let (sender, receiver) = unbounded();
                hook_queues.push((index, receiver));
                sender
            })
        });
        let (event_sender, events) = unbounded();
        let shared = Shared {
            hook_queues: senders.collect(),
            // At this level the span is there for every message, so a warning can name its node.
            spans: tallies
                .iter()
                .map(|node| tracing::error_span!("node", name = node.name))
                .collect(),
            working: Census::new(event_sender.clone()),
            events: event_sender,
            plan,
            context,
            tallies,
        };
        Self { shared: Arc::new(shared), events, hook_queues }
    }

    fn execute(self, mut producers: Vec<Producer>, mut sinks: Vec<SinkSlot>) -> Result<()> {
        let Shared { plan, context, .. } = &*self.shared;
        let mut store = Store::default();
        let mut set_up = 0;
        // Hooks come first, since a `setup` may create the table or file that a source reads.
        let streamed = (plan.hooks.iter())
            .try_for_each(|hook| {
                context.check_running()?;
                self.shared.in_node(hook.node, || hook.setup(&mut store)).map(|()| set_up += 1)
            })
            .and_then(|()| self.open(&mut producers, &mut sinks))
            .and_then(|()| self.stream(producers, sinks));
        let sinks = self.tear_down(set_up, &mut store, streamed)?;
        context.halt.control.ask();
        context.check_running()?;
        self.publish(sinks)
    }

    fn open(&self, producers: &mut [Producer], sinks: &mut [SinkSlot]) -> Result<()> {
        let plan = &self.shared.plan;
        for (producer, segment) in producers.iter_mut().zip(&plan.segments) {
            if let Producer::Source(source) = producer {
                let context = self.shared.context_of(segment.node);
                self.shared.in_node(segment.node, || source.open(&context))?;
            }
        }
        for SinkSlot { node, edge, sink, .. } in sinks {
            let context = self.shared.context_of(*node);
            let encoder =
                self.shared.in_node(*node, || sink.open(&context).map(|()| sink.encoder()))?;
            plan.edges[*edge].encoder.get_or_init(|| encoder);
        }
        Ok(())
    }

    /// Moves every row, and returns the sinks prepared.
    fn stream(&self, producers: Vec<Producer>, sinks: Vec<SinkSlot>) -> Result<Vec<SinkSlot>> {
        let Shared { plan, context, tallies, .. } = &*self.shared;
        let mut threads = Threads::new(self.shared.clone());
        let started = (self.hook_queues.iter())
            .try_for_each(|(hook, queue)| threads.start_hook(*hook, queue))
            .and_then(|()| threads.start(producers, sinks));
        if let Err(error) = started {
            context.halt.fail(error.context("cannot start a thread"), None);
        }
        let sinks = threads.finish(&self.events);
        context.halt.outcome()?;
        for segment in plan.segments.iter().filter(|segment| segment.role == Role::Stage) {
            let taken = plan.edges[segment.inputs[0]].rows.get();
            tallies[segment.node].book(taken, segment.kept.get(), segment.dropped.get());
        }
        Ok(sinks)
    }

    /// Tears down the first `set_up` hooks, all of them whatever fails. The first error stands.
    fn tear_down<T>(&self, set_up: usize, store: &mut Store, mut outcome: Result<T>) -> Result<T> {
        for hook in &self.shared.plan.hooks[..set_up] {
            match (self.shared.in_node(hook.node, || hook.teardown(store)), &outcome) {
                (Ok(()), _) => {}
                (Err(error), Ok(_)) => outcome = Err(error),
                (Err(error), Err(_)) => tracing::warn!("teardown failed too: {error}"),
            }
        }
        outcome
    }

    fn publish(&self, mut sinks: Vec<SinkSlot>) -> Result<()> {
        sinks.sort_by_key(|slot| slot.sink.commits_last());
        let mut published = Vec::new();
        for SinkSlot { node, sink, .. } in &mut sinks {
            let tally = &self.shared.tallies[*node];
            self.shared.in_node(*node, || sink.commit()).inspect_err(|_| {
                if !published.is_empty() {
                    tracing::warn!("these sinks had already published: {}", published.join(", "));
                }
            })?;
            tally.finish();
            published.push(tally.name.as_str());
        }
        self.shared.context.finish()
    }
}
