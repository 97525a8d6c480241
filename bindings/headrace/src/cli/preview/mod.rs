//! `headrace preview`: runs the sources until each has given a few rows.
//!
//! The pipeline's sinks are replaced, and the run never succeeds, so nothing is published.

mod grid;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use headrace_engine::columns::to_text;
use headrace_engine::{
    BaseHook, Batch, Control, Error, ErrorKind, Graph, NodeKind, Result, RunOptions, Sink, Store,
};
use parking_lot::Mutex;

use super::{Failure, Screen, print, signals};
use crate::Registry;
use crate::pipeline::{Pipeline, Purpose};

const MOST_WARNINGS: usize = 3;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The pipeline's YAML file
    file: PathBuf,
    /// A source, or SOURCE.rejects for its bad rows [default: every source]
    source: Option<String>,
    /// How many rows to show
    #[arg(short = 'n', long, alias = "limit", value_name = "N", default_value_t = 10)]
    rows: usize,
}

impl Arguments {
    pub(super) fn execute(self, registry: &Registry, screen: &Screen) -> Result<(), Failure> {
        let mut pipeline =
            Pipeline::load_for(Purpose::Answer, &self.file, registry, &Default::default())?;
        let graph = pipeline.graph_mut();
        let names = self.source.map_or_else(|| tables(graph), |name| vec![name]);
        graph.keep_only(&names)?;
        warn_of_rejects(graph, &names);

        let control = Control::default();
        let samples = Arc::new(Mutex::new(vec![Sample::default(); names.len()]));
        for (index, name) in names.iter().enumerate() {
            let (samples, control) = (samples.clone(), control.clone());
            graph.sink(name, [name], Sampler { samples, index, rows: self.rows, control });
        }
        let options = RunOptions::default().with_control(control.clone());
        let outcome = signals::cancelling(&control, || {
            screen.bars.showing(&control, || pipeline.run(&options))
        });

        let samples = samples.lock();
        let is_whole = samples.iter().all(Sample::is_done);
        let done = names.iter().zip(&*samples).filter(|(_, sample)| sample.is_done());
        let grids = done.map(|(name, sample)| grid::render(name, &sample.batches, sample.has_more));
        let grids = grids.collect::<Result<Vec<_>>>()?;
        if !grids.is_empty() {
            print(&grids.join("\n\n"))?;
        }
        match outcome {
            Err(error) if !is_whole || error.kind() != ErrorKind::Interrupted => Err(error.into()),
            _ => Ok(()),
        }
    }
}

fn tables(graph: &Graph) -> Vec<String> {
    let tables = graph.outline().into_iter().filter(|node| node.kind != NodeKind::Sink);
    tables.map(|node| node.name).collect()
}

/// Bad rows are what a preview is for finding, so they do not stop it.
fn warn_of_rejects(graph: &mut Graph, shown: &[String]) {
    for table in tables(graph) {
        let (rejects, name) = (format!("{table}.rejects"), format!("bad row in {table}"));
        if !shown.contains(&rejects) {
            graph.transform(&name, [rejects]).hook(WarnOfFirst::default());
            graph.sink(&name, [&name], Discard);
        }
    }
}

#[derive(Clone, Default)]
struct Sample {
    batches: Vec<Batch>,
    has_more: bool,
    has_ended: bool,
}

impl Sample {
    fn is_done(&self) -> bool {
        self.has_more || self.has_ended
    }
}

/// Fills one of the samples, and stops the run once all are full.
struct Sampler {
    samples: Arc<Mutex<Vec<Sample>>>,
    index: usize,
    /// How many are still wanted.
    rows: usize,
    control: Control,
}

impl Sink for Sampler {
    fn write(&mut self, batch: Batch) -> Result<()> {
        let mut samples = self.samples.lock();
        let sample = &mut samples[self.index];
        let taken = batch.num_rows().min(self.rows);
        if taken > 0 || sample.batches.is_empty() {
            sample.batches.push(batch.slice(0, taken));
        }
        sample.has_more |= taken < batch.num_rows();
        self.rows -= taken;
        if samples.iter().all(Sample::is_done) {
            self.control.cancel();
        }
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        self.samples.lock()[self.index].has_ended = true;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        Err(Error::interrupted())
    }
}

#[derive(Default)]
struct WarnOfFirst(AtomicUsize);

impl BaseHook for WarnOfFirst {
    fn execute(&self, rejects: Batch, _: &mut Store) -> Result<Batch> {
        let schema = rejects.records().schema_ref();
        let text = |name| to_text(schema.field_with_name(name)?, rejects.column(name)?);
        let (locations, columns, reasons) = (text("location")?, text("column")?, text("reason")?);
        let wanted = MOST_WARNINGS.saturating_sub(self.0.fetch_add(rejects.num_rows(), Relaxed));
        for (row, column) in columns.iter().enumerate().take(wanted) {
            let column = column.map(|name| format!("column `{name}`: ")).unwrap_or_default();
            tracing::warn!("{}: {column}{}", locations.value(row), reasons.value(row));
        }
        Ok(rejects)
    }
}

pub(super) struct Discard;

impl Sink for Discard {
    fn write(&mut self, _: Batch) -> Result<()> {
        Ok(())
    }

    /// After the samplers, whose refusal thus comes before anything is reported as published.
    fn commits_last(&self) -> bool {
        true
    }
}
