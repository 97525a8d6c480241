//! Drives one sink from its first batch to `prepare`, and passes on the rows that it rejects.

use std::sync::Arc;

use crossbeam::channel::{Receiver, Sender, bounded};

use super::edge::EdgeReader;
use crate::budget::Permit;
use crate::report::Tally;
use crate::{Error, Feed, Reject, Result, Sink, Source};

pub(crate) struct SinkSlot {
    pub(crate) sink: Box<dyn Sink>,
    pub(crate) node: usize,
    pub(crate) edge: usize,
    /// For a sink that rejects rows, one for each input.
    pub(crate) routes: Vec<RejectRoute>,
    inputs: usize,
    inputs_started: usize,
    /// Set when a source never ends.
    pub(crate) flushes: bool,
    /// Of the batch being written. After a failure it outlives the report of that.
    pub(crate) permit: Option<Arc<Permit>>,
}

impl SinkSlot {
    pub(crate) fn new(sink: Box<dyn Sink>, node: usize, edge: usize, inputs: usize) -> Self {
        Self {
            sink,
            node,
            edge,
            routes: Vec::new(),
            inputs,
            inputs_started: 0,
            flushes: false,
            permit: None,
        }
    }

    pub(crate) fn fill(&mut self, reader: &mut EdgeReader, tally: &Tally) -> Result<()> {
        while let Some(delivery) = reader.wait_for_next()? {
            // With one input, the number is that of some union further up.
            self.start_inputs_before((delivery.input + 1).min(self.inputs), tally)?;
            let rows = delivery.batch.num_rows();
            tally.bytes_out.add(delivery.batch.memory_size());
            self.permit = Some(delivery.permit);
            self.sink.write(delivery.batch)?;
            if self.flushes && rows > 0 {
                self.sink.flush()?;
            }
            tally.rows_out.add(rows);
            self.permit = None;
            self.route_rejects(tally)?;
        }
        self.start_inputs_before(self.inputs, tally)?;
        self.sink.prepare()?;
        self.route_rejects(tally)
    }

    fn start_inputs_before(&mut self, end: usize, tally: &Tally) -> Result<()> {
        while self.inputs_started < end {
            self.sink.start_input(self.inputs_started)?;
            self.inputs_started += 1;
            self.route_rejects(tally)?;
        }
        Ok(())
    }

    fn route_rejects(&mut self, tally: &Tally) -> Result<()> {
        let mut rejects = self.sink.take_rejects().into_iter().peekable();
        while let Some(&(input, _)) = rejects.peek() {
            let same_input = std::iter::from_fn(|| rejects.next_if(|next| next.0 == input));
            let same_input: Vec<Reject> = same_input.map(|(_, reject)| reject).collect();
            tally.reject_written(same_input.len());
            let route = self.routes.get(input);
            route.ok_or_else(|| Error::new("it rejected rows of no input"))?.send(same_input)?;
        }
        Ok(())
    }
}

/// The way from a sink to the rejects of one of its inputs.
pub(crate) struct RejectRoute {
    node: String,
    /// `None` if nothing reads those rejects.
    reader: Option<Sender<Vec<Reject>>>,
}

impl RejectRoute {
    pub(crate) fn new(node: &str) -> Self {
        Self { node: node.to_owned(), reader: None }
    }

    fn send(&self, rejects: Vec<Reject>) -> Result<()> {
        match &self.reader {
            Some(reader) => reader.send(rejects).map_err(|_| Error::interrupted()),
            None => Reject::fail_on_first(&self.node, rejects),
        }
    }
}

/// The far end of a route, which ends when the route is dropped.
pub(crate) struct LateRejects {
    node: String,
    rejects: Receiver<Vec<Reject>>,
}

impl LateRejects {
    pub(crate) fn on(route: &mut RejectRoute) -> Self {
        let (sender, rejects) = bounded(1);
        route.reader = Some(sender);
        Self { node: route.node.clone(), rejects }
    }
}

impl Source for LateRejects {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        for rejects in &self.rejects {
            feed.send(Reject::table(&self.node, &rejects)?)?;
        }
        feed.context().check_running()
    }

    /// The node's own rejects come first, and they cannot end while the sink is held up.
    fn reads_ahead(&self) -> bool {
        true
    }
}
