//! The threads that may wait: one for each source, stage and sink, and those of blocking hooks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam::channel::Receiver;

use super::edge::{EdgeReader, EdgeWriter, edge};
use super::lower::Producer;
use super::plan::Edge;
use super::shared::{Census, Event, Shared};
use super::sinks::SinkSlot;
use super::task::Task;
use crate::budget::Window;
use crate::{Feed, Input, Result};

/// How often the caller's thread looks for a cancellation that no busy thread has noticed.
const CANCEL_POLL: Duration = Duration::from_millis(20);
/// How long a stopping run waits for a source, which may be stuck reading a pipe or a socket.
const SOURCE_GRACE: Duration = Duration::from_millis(250);

pub(crate) struct Threads {
    shared: Arc<Shared>,
    reading: Arc<Census>,
    sinks: Vec<JoinHandle<SinkSlot>>,
    hook_threads: Vec<(usize, JoinHandle<()>)>,
}

impl Threads {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let reading = Census::new(shared.events.clone());
        Self { shared, reading, sinks: Vec::new(), hook_threads: Vec::new() }
    }

    pub(crate) fn start_hook(&mut self, hook: usize, queue: &Receiver<Option<Task>>) -> Result<()> {
        for _ in 0..self.shared.plan.hooks[hook].own_threads(self.shared.context.threads()) {
            let (shared, queue) = (self.shared.clone(), queue.clone());
            let serve = move || {
                while let Ok(Some(task)) = queue.recv() {
                    shared.serve(hook, task);
                }
            };
            self.hook_threads.push((hook, spawn("hook", serve)?));
        }
        Ok(())
    }

    /// Wires up the edges and starts everything at their ends.
    pub(crate) fn start(&mut self, producers: Vec<Producer>, sinks: Vec<SinkSlot>) -> Result<()> {
        let shared = self.shared.clone();
        let plan = &shared.plan;
        let readers_context = |edge: &Edge| match (edge.sink, edge.to) {
            (Some(sink), _) => shared.context_of(sink),
            (None, Some(segment)) => shared.segment_context(segment),
            (None, None) => shared.context.clone(),
        };
        let (writers, readers): (Vec<_>, Vec<_>) =
            plan.edges.iter().map(readers_context).map(edge).unzip();
        let (mut writers, mut readers) = (Handout::of(writers), Handout::of(readers));
        let windows: Vec<_> =
            (0..plan.segments.len()).map(|segment| self.window(segment)).collect();

        let mut input = |edge: usize| {
            let reader = readers.take(edge);
            match plan.is_fan_in(edge) {
                false => Ok(Input::direct(reader)),
                true if plan.must_keep_flowing(edge) => Input::spilling(reader),
                true => Ok(Input::pausing(reader, windows[plan.edges[edge].from].clone())),
            }
        };
        let inputs = plan.segments.iter().map(|s| s.inputs.iter().map(|&e| input(e)).collect());
        let inputs: Vec<Vec<Input>> = inputs.collect::<Result<_>>()?;

        for slot in sinks {
            let reader = readers.take(slot.edge);
            self.start_sink(slot, reader)?;
        }
        for (segment, (producer, inputs)) in producers.into_iter().zip(inputs).enumerate() {
            let outputs: Vec<EdgeWriter> =
                plan.segments[segment].outputs.iter().map(|&edge| writers.take(edge)).collect();
            let feed = Feed::new(shared.clone(), segment, windows[segment].clone(), outputs);
            self.start_producer(producer, inputs, feed)?;
        }
        Ok(())
    }

    /// Enough batches to keep every thread busy while one is being read and one written.
    fn window(&self, segment: usize) -> Arc<Window> {
        let Shared { plan, context, .. } = &*self.shared;
        let hooks = plan.segments[segment].hooks.iter().map(|&hook| &plan.hooks[hook]);
        let hook_threads: usize = hooks.map(|hook| hook.own_threads(context.threads())).sum();
        let meter = self.shared.segment_context(segment).meter;
        Window::new(context.budget.clone(), meter, 2 * context.threads() + hook_threads + 2)
    }

    fn start_producer(&self, producer: Producer, mut inputs: Vec<Input>, feed: Feed) -> Result<()> {
        match producer {
            Producer::Source(mut source) => {
                let busy = self.reading.enter();
                spawn("source", move || {
                    feed.drive(move |feed| source.read(feed));
                    drop(busy);
                })?
            }
            Producer::Stage(mut stage) => {
                let busy = self.shared.working.enter();
                spawn("stage", move || {
                    feed.drive(move |feed| {
                        let sides = inputs.split_off(inputs.len().min(1));
                        let outcome =
                            inputs.pop().map_or(Ok(()), |main| stage.run(main, sides, feed));
                        outcome.map_err(|error| error.in_hook(stage.name()))
                    });
                    drop(busy);
                })?
            }
        };
        Ok(())
    }

    fn start_sink(&mut self, mut slot: SinkSlot, mut reader: EdgeReader) -> Result<()> {
        let (shared, busy) = (self.shared.clone(), self.shared.working.enter());
        self.sinks.push(spawn("sink", move || {
            let tally = &shared.tallies[slot.node];
            let outcome = shared.in_node(slot.node, || slot.fill(&mut reader, tally));
            if let Err(error) = outcome {
                shared.context.halt.fail(error, None);
            }
            slot.permit = None;
            slot.routes.clear();
            drop(busy);
            slot
        })?);
        Ok(())
    }

    /// Serves in-order hooks on this thread until all work has ended, and returns the sinks.
    pub(crate) fn finish(self, events: &Receiver<Event>) -> Vec<SinkSlot> {
        let shared = &self.shared;
        let mut lines: Vec<Line> = shared.plan.hooks.iter().map(|_| Line::default()).collect();
        let mut stopped_at = None;
        loop {
            if shared.context.check_running().is_err() {
                stopped_at.get_or_insert_with(Instant::now);
                lines.iter_mut().for_each(|line| line.early.clear());
            }
            let gave_up = stopped_at.is_some_and(|at| at.elapsed() > SOURCE_GRACE);
            if (self.reading.is_idle() || gave_up) && shared.working.is_idle() {
                break;
            }
            let event =
                events.recv_timeout(CANCEL_POLL).inspect_err(|_| shared.context.halt.control.ask());
            if let Ok(Event::InOrder { hook, task }) = event {
                let line = &mut lines[hook];
                line.early.insert(task.turn().sequence, task);
                while let Some(task) = line.early.remove(&line.next) {
                    line.next += 1;
                    shared.serve(hook, *task);
                }
            }
        }
        for (hook, _) in &self.hook_threads {
            shared.hook_queues[*hook].iter().for_each(|queue| drop(queue.send(None)));
        }
        self.hook_threads.into_iter().for_each(|(_, thread)| drop(thread.join()));
        self.sinks.into_iter().filter_map(|thread| thread.join().ok()).collect()
    }
}

/// The batches that reached an in-order hook ahead of their turn.
#[derive(Default)]
struct Line {
    next: u64,
    early: BTreeMap<u64, Box<Task>>,
}

/// Items that are each taken once, by index.
struct Handout<T>(Vec<Option<T>>);

impl<T> Handout<T> {
    fn of(items: Vec<T>) -> Self {
        Self(items.into_iter().map(Some).collect())
    }

    fn take(&mut self, index: usize) -> T {
        self.0[index].take().expect("an edge has one writer and one reader")
    }
}

fn spawn<T: Send + 'static>(
    role: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    // Logs go where those of the thread that called `run` do.
    let logs = tracing::dispatcher::get_default(Clone::clone);
    let work = move || tracing::dispatcher::with_default(&logs, work);
    Ok(std::thread::Builder::new().name(format!("headrace-{role}")).spawn(work)?)
}
