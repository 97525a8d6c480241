//! A loaded pipeline whose sources are run piece by piece.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use headrace_engine::columns::to_text;
use headrace_engine::{
    self as engine, Batch, Control, Error, Feed, Graph, NodeReport, Reject, Report, Result,
    RunOptions, Source,
};
use headrace_oaa::{EntityStore, Feeder, Fold, Observer, Prepare, Receipt, Staged, check_payload};
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::Value as Json;

use crate::pipeline::Event;
use crate::pipeline::app::Push;
use crate::pipeline::common::Events;
use crate::pipeline::source::{Origin, Plan};
use crate::pipeline::wiring::Unbuilt;
use crate::table::Table;

/// A part of a source's steps. Each can be run once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Segment {
    /// Its own rows or those given, through `schema`, `row` and `default_fields`.
    Read,
    /// `stream_transforms`.
    Stream,
    /// The next of its built-in common hooks that work on rows.
    Filter,
    /// `field_mapping` and `hooks`.
    Mapping,
}

/// A source's finished rows and its bad ones, for the sinks to read.
#[derive(Clone, Default)]
pub(in crate::pipeline) struct Finished(Arc<Mutex<(Table, Vec<Table>)>>);

/// What the loader has made of a hosted pipeline, apart from its sinks.
pub(in crate::pipeline) struct Hosted {
    pub(in crate::pipeline) config: Json,
    pub(in crate::pipeline) events: Events,
    /// Each source's plan, and where its result goes.
    pub(in crate::pipeline) plans: IndexMap<String, (Plan, Finished)>,
    /// Every input that a source or a sink names.
    pub(in crate::pipeline) inputs: Vec<String>,
    pub(in crate::pipeline) push: Option<Push>,
}

/// The engine's side of a hosted run.
pub struct Stepwise {
    config: Json,
    events: Events,
    inputs: Vec<String>,
    options: RunOptions,
    control: Control,
    started: Instant,
    /// No lock is held while the engine runs, since the host's code may come back here.
    plans: Mutex<IndexMap<String, (Plan, Finished)>>,
    sinks: Mutex<Graph>,
    push: Mutex<Option<Push>>,
    folds: Mutex<HashMap<String, Fold>>,
    staged: Mutex<HashMap<String, Staged>>,
    accounts: Mutex<IndexMap<(bool, String), NodeReport>>,
}

impl Stepwise {
    pub(in crate::pipeline) fn new(hosted: Hosted, sinks: Graph, options: RunOptions) -> Self {
        Self {
            config: hosted.config,
            events: hosted.events,
            inputs: hosted.inputs,
            control: options.control(),
            options,
            started: Instant::now(),
            plans: hosted.plans.into(),
            sinks: sinks.into(),
            push: hosted.push.into(),
            folds: Mutex::default(),
            staged: Mutex::default(),
            accounts: Mutex::default(),
        }
    }

    /// The file as JSON, with its variables in place.
    pub fn config(&self) -> &Json {
        &self.config
    }

    /// Cancels the run, and tells whether that has happened.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// The data sources to build, and what is to become of them. `None` if there is no payload.
    pub fn push(&self) -> Option<(Vec<String>, headrace_oaa::PushOptions)> {
        let push = self.push.lock();
        push.as_ref().map(|push| (push.datasources.clone(), push.delivery.options.clone()))
    }

    /// Whether a sink reads the source, so that [`finish`](Self::finish) needs its table.
    pub fn is_written(&self, source: &str) -> bool {
        let outline = self.sinks.lock().outline();
        let mut inputs = outline.iter().flat_map(|node| &node.inputs);
        inputs.any(|input| input.strip_suffix(".rejects").unwrap_or(input) == source)
    }

    /// Tells the listeners that are not the host's. False if one wants the step skipped.
    pub fn announce(&self, event: Event, subject: &str, receipt: Option<&Receipt>) -> Result<bool> {
        match event {
            Event::PrePushOaa => self.events.before_push(subject),
            Event::PostPushOaa => self.events.after_push(subject, receipt).map(|()| true),
            _ => self.events.of_source(event, subject),
        }
    }

    fn plan<T>(&self, source: &str, take: impl FnOnce(&mut Plan, &Finished) -> T) -> Result<T> {
        let mut plans = self.plans.lock();
        let (plan, finished) = plans
            .get_mut(source)
            .ok_or_else(|| Error::new(format_args!("no source `{source}`")))?;
        Ok(take(plan, finished))
    }

    /// Runs a segment on `input`, or for [`Segment::Read`] on the source's own rows if none is
    /// given. `side` supplies the other sources that a join reads.
    pub fn run(
        &self,
        (source, segment): (&str, Segment),
        input: Option<Box<dyn Source>>,
        side: &dyn Fn(&str) -> Result<Table>,
    ) -> Result<Table> {
        let (steps, origin, spills) = self.plan(source, |plan, _| {
            let steps = match segment {
                Segment::Read => std::mem::take(&mut plan.read),
                Segment::Stream => std::mem::take(&mut plan.stream),
                Segment::Filter => plan.filters.pop_front().unwrap_or_default(),
                Segment::Mapping => std::mem::take(&mut plan.mapping),
            };
            let origin = match &mut plan.origin {
                Origin::Outside(own) if segment == Segment::Read => {
                    Some(std::mem::replace(own, Box::new(Unbuilt)))
                }
                _ => None,
            };
            (steps, origin, plan.spills)
        })?;
        let input = input
            .or(origin)
            .ok_or_else(|| Error::new(format_args!("`{source}` has no rows of its own")))?;
        self.run_steps(source, input, steps, Table::new(spills), side)
    }

    fn run_steps(
        &self,
        source: &str,
        input: Box<dyn Source>,
        steps: engine::Node,
        output: Table,
        side: &dyn Fn(&str) -> Result<Table>,
    ) -> Result<Table> {
        let mut graph = Graph::new();
        graph.source(source, input).append(steps);
        let sides =
            graph.outline().into_iter().flat_map(|node| node.steps).flat_map(|(_, sides)| sides);
        for name in sides.collect::<indexmap::IndexSet<_>>() {
            graph.source(&name, side(&name)?);
        }
        graph.sink(source, [source], output.clone());
        let rejects = format!("{source}.rejects");
        if self.inputs.contains(&rejects) {
            let bad = Table::default();
            self.plan(source, |_, finished| finished.0.lock().1.push(bad.clone()))?;
            graph.sink(&rejects, [&rejects], bad);
        }
        self.book(graph.run(&self.options)?.nodes.into_iter().take(1));
        Ok(output)
    }

    /// Adds to each node's account. Whatever changed between two segments was the host's doing.
    fn book(&self, reports: impl Iterator<Item = NodeReport>) {
        let mut accounts = self.accounts.lock();
        for next in reports {
            let key = (next.kind == engine::NodeKind::Sink, next.name.clone());
            let Some(account) = accounts.get_mut(&key) else {
                accounts.insert(key, next);
                continue;
            };
            account.added += next.added + next.rows_in.saturating_sub(account.rows_out);
            account.dropped += next.dropped + account.rows_out.saturating_sub(next.rows_in);
            account.rejected += next.rejected;
            account.rows_out = next.rows_out;
        }
    }

    fn pushing<T>(&self, work: impl FnOnce(&mut Push) -> Result<T>) -> Result<T> {
        work(self.push.lock().as_mut().ok_or_else(|| Error::new("the pipeline has no `app`"))?)
    }

    /// Signs in to Veza, unless that is not needed.
    pub fn open_delivery(&self) -> Result<()> {
        self.pushing(|push| push.delivery.open(&self.control))
    }

    /// The data source that a source feeds, and whether its rows are links.
    pub fn feeds(&self, source: &str) -> Option<(String, bool)> {
        self.feeder(source).map(|feeder| (feeder.datasource.clone(), feeder.is_junction()))
    }

    fn feeder(&self, source: &str) -> Option<Arc<Feeder>> {
        self.push.lock().as_ref()?.feeders.iter().find(|own| own.source == source).cloned()
    }

    /// Converts a source's finished rows for its destination, if it has one.
    pub fn prepare(&self, source: &str, rows: Table) -> Result<Table> {
        let Some(feeder) = self.feeder(source) else { return Ok(rows) };
        let (mut steps, spills) =
            self.plan(source, |plan, _| (std::mem::take(&mut plan.finish), plan.spills))?;
        steps.step(Prepare(feeder));
        self.run_steps(source, Box::new(rows), steps, Table::new(spills), &no_side)
    }

    /// Defines a source's properties in `store`, and makes entities of its `prepared` rows if given.
    pub fn fold(
        &self,
        source: &str,
        prepared: Option<Table>,
        store: &mut dyn EntityStore,
    ) -> Result<()> {
        let Some(feeder) = self.feeder(source) else { return Ok(()) };
        let mut fold = self.folds.lock().remove(&feeder.datasource).unwrap_or_default();
        fold.begin(&feeder, store)?;
        match prepared {
            None => fold.skip(),
            Some(rows) => rows.batches().try_for_each(|batch| fold.add(batch?, store))?,
        }
        fold.end(store)?;
        let rejects = fold.take_rejects();
        self.folds.lock().insert(feeder.datasource.clone(), fold);
        if !self.inputs.contains(&format!("{source}.rejects")) {
            return Reject::fail_on_first(source, rejects);
        }
        if let Some(account) = self.accounts.lock().get_mut(&(false, source.to_owned())) {
            account.rejected += rejects.len() as u64;
            account.rows_out = account.rows_out.saturating_sub(rejects.len() as u64);
        }
        let bad = Table::detached(false)?;
        bad.push(Reject::table(source, &rejects)?)?;
        self.plan(source, |_, finished| finished.0.lock().1.push(bad))
    }

    /// Writes and checks the payload of a data source. `free` is called if it may now be emptied.
    pub fn stage(
        &self,
        datasource: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
        free: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let fold = self.folds.lock().remove(datasource).unwrap_or_default();
        self.pushing(|push| {
            let staged =
                push.delivery.stage(datasource, &mut (), |(), out| write(out), |()| free())?;
            check_payload(&staged).and_then(|()| push.delivery.guard(&staged, &fold))?;
            self.staged.lock().insert(datasource.to_owned(), staged);
            Ok(())
        })
    }

    /// Saves, prints and pushes what was staged.
    pub fn send(&self, datasource: &str) -> Result<Option<Receipt>> {
        let staged = self.staged.lock().remove(datasource);
        let Some(staged) = staged else { return Ok(None) };
        self.pushing(|push| push.delivery.send(&staged, &mut std::io::stdout().lock(), &|_, _| {}))
    }

    /// Runs the sinks on the sources' finished tables, and `with_payloads` the Veza sink too.
    pub fn finish(&self, tables: Vec<(String, Table)>, with_payloads: bool) -> Result<()> {
        let mut graph = std::mem::take(&mut *self.sinks.lock());
        for (source, table) in tables {
            let table = if with_payloads { self.prepare(&source, table)? } else { table };
            self.plan(&source, |_, finished| finished.0.lock().0 = table)?;
        }
        let push = with_payloads.then(|| self.push.lock().take()).flatten();
        push.into_iter().for_each(|push| push.add_to(&mut graph));
        let sinks = graph.run(&self.options)?.nodes.into_iter();
        self.book(sinks.filter(|node| node.kind == engine::NodeKind::Sink));
        Ok(())
    }

    pub(in crate::pipeline) fn report(&self) -> Report {
        let mut report = Report::default();
        report.nodes = self.accounts.lock().values().cloned().collect();
        report.elapsed = self.started.elapsed();
        report
    }
}

fn no_side(name: &str) -> Result<Table> {
    Err(Error::new(format_args!("no source `{name}`")))
}

impl Source for Finished {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let (mut rows, bad) = self.0.lock().clone();
        rows.read(feed)?;
        for batch in bad.iter().flat_map(Table::batches) {
            let batch = batch?;
            let text = |name| {
                to_text(batch.records().schema_ref().field_with_name(name)?, batch.column(name)?)
            };
            let (columns, reasons, records) = (text("column")?, text("reason")?, text("record")?);
            let rejects = columns.iter().enumerate().map(|(row, column)| {
                let reject =
                    Reject::new(batch.location(row), reasons.value(row), records.value(row));
                column.into_iter().fold(reject, Reject::in_column)
            });
            let mut bad = Batch::with_no_rows(&[]);
            bad.set_header(engine::Header::Absent);
            rejects.for_each(|reject| bad.reject_unread(reject));
            feed.send(bad)?;
        }
        Ok(())
    }
}
