//! `--cluster`: tasks run the per-batch steps on their shares of the input and stage the result,
//! and the driver does the rest. Only the driver has sinks, so it alone publishes.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use headrace_engine::{
    Control, Epilogues, Error, Graph, NodeKind, Placement, Report, Result, RunOptions, Sink,
    Source, Staging,
};
use headrace_files::{FileSink, FileSource};
use headrace_oaa::PushOptions;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Pipeline, Purpose, Tuning, without_secrets};
use crate::Registry;
use crate::table::Table;

const PROBE: &str = "probe";

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterFlags {
    /// Run on ray://HOST:PORT or dask://HOST:PORT, or on a local `ray` or `dask`
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) cluster: Option<String>,
    /// How many tasks share the input [default: one per worker]
    #[arg(long, value_name = "N", requires = "cluster", value_parser = clap::value_parser!(u16).range(1..))]
    shards: Option<u16>,
    /// A folder or an object store's URL that every worker reaches [default: the pipeline's folder]
    #[arg(long, value_name = "PLACE", requires = "cluster")]
    staging: Option<String>,
}

/// A Ray or Dask cluster. It places the tasks, and repeats those whose worker dies.
pub trait Cluster {
    /// How many tasks it can run at once.
    fn capacity(&self) -> Result<usize>;

    /// Has every worker run [`Shard::probe`] of this shard, as JSON.
    fn probe(&self, shard: &str) -> Result<()>;

    /// Has [`Shard::run`] called for each, and returns what those returned.
    fn run(&self, shards: Vec<String>, control: &Control) -> Result<Vec<String>>;
}

/// One task: the pipeline, and which share of it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Shard {
    file: PathBuf,
    variables: Vec<(String, String)>,
    staging: String,
    /// From the command line.
    tuning: Tuning,
    index: usize,
    count: usize,
}

/// What a task's nodes did: the name, then the rows in, added, dropped, rejected and out.
type Counts = Vec<(String, [u64; 5])>;

fn counted(node: headrace_engine::NodeReport) -> (String, [u64; 5]) {
    (node.name, [node.rows_in, node.added, node.dropped, node.rejected, node.rows_out])
}

impl Shard {
    fn load(&self, purpose: Purpose, registry: &Registry) -> Result<Pipeline> {
        Ok(Pipeline::load_with(
            purpose,
            &self.file,
            registry,
            &PushOptions::default(),
            &self.variables,
        )?)
    }

    /// Fails unless this process can see the pipeline, its inputs and the staging place.
    pub fn probe(&self, registry: &Registry) -> Result<()> {
        self.load(Purpose::Check, registry)?;
        FileSource::new(self.part(PROBE, None), Default::default())?.describe().map(drop).map_err(
            |error| {
                error.with_help("give `--staging` a folder or a bucket that every worker shares")
            },
        )
    }

    /// Runs this share, and returns its row counts as JSON. Running it again replaces its parts.
    pub fn run(&self, registry: &Registry) -> Result<String> {
        let Pipeline { mut graph, tuning, env, .. } = self.load(Purpose::Run, registry)?;
        let placement = graph.place(self.index, self.count);
        let parts = Parts { shard: self, written: Mutex::default() };
        let report =
            graph.split(&placement, &parts)?.shard.run(&RunOptions::from(self.tuning).or(&tuning));
        let nodes = report.map_err(|error| without_secrets(error, &env))?.nodes.into_iter();
        let nodes = nodes.filter(|node| {
            node.kind != NodeKind::Sink && placement.sharded_steps(&node.name).is_some()
        });
        let counts = nodes.map(counted);
        Ok(serde_json::to_string(&counts.collect::<Counts>())?)
    }

    fn part(&self, table: &str, index: Option<usize>) -> String {
        let number = index.map(|index| format!("-{index}")).unwrap_or_default();
        format!("{}/{table}{number}.headrace-part", self.staging)
    }
}

struct Parts<'a> {
    shard: &'a Shard,
    /// Every file that any part of the graph may write.
    written: Mutex<Vec<String>>,
}

impl Parts<'_> {
    fn files(&self, table: &str, is_sharded: bool) -> Vec<String> {
        match is_sharded {
            true => {
                (0..self.shard.count).map(|index| self.shard.part(table, Some(index))).collect()
            }
            false => vec![self.shard.part(table, None)],
        }
    }
}

impl Staging for Parts<'_> {
    fn sink(&self, table: &str, is_sharded: bool) -> Result<Box<dyn Sink>> {
        self.written.lock().extend(self.files(table, is_sharded));
        let path = self.shard.part(table, is_sharded.then_some(self.shard.index));
        Ok(Box::new(FileSink::new(path, Default::default())?))
    }

    fn source(&self, table: &str, is_sharded: bool) -> Result<Box<dyn Source>> {
        let files = self.files(table, is_sharded).into_iter();
        let files = files.map(|path| FileSource::new(path, Default::default()));
        // Each part is named, not matched by a glob, so that a missing one is an error.
        Ok(Box::new(files.collect::<Result<Vec<_>>>()?))
    }
}

impl Pipeline {
    /// Where each node would run on a cluster.
    pub(crate) fn placement(&mut self) -> Placement {
        if self.hosted.is_some() { Placement::default() } else { self.graph.place(0, 1) }
    }

    pub(crate) fn run_on_cluster(
        mut self,
        file: &Path,
        registry: &Registry,
        (flags, tuning): (&ClusterFlags, Tuning),
        options: &RunOptions,
    ) -> Result<Report> {
        self.failure.take().map_or(Ok(()), Err)?;
        let host = registry.host.as_ref().ok_or_else(|| {
            Error::config("`--cluster` needs Python, which this program lacks")
                .with_help("install the wheel, and run the `headrace` command that comes with it")
        })?;
        let cluster = host.cluster(flags.cluster.as_deref().unwrap_or_default())?;
        let placement = self.placement();
        if placement.is_empty() {
            tracing::warn!("nothing in this pipeline can be split, so it runs on the driver");
            return self.run(options);
        }
        let (file, started) = (std::path::absolute(file)?, Instant::now());
        let place = match &flags.staging {
            Some(url) if url.contains("://") => url.trim_end_matches('/').to_owned(),
            Some(folder) => std::path::absolute(folder)?.display().to_string(),
            None => file.parent().unwrap_or(Path::new("/")).display().to_string(),
        };
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
        let shard = Shard {
            staging: format!("{place}/.headrace-staging-{now:x}-{}", std::process::id()),
            count: flags
                .shards
                .map_or_else(|| cluster.capacity(), |count| Ok(count.into()))?
                .max(1),
            variables: self.env.in_use(),
            index: 0,
            tuning,
            file,
        };
        let parts = Parts { shard: &shard, written: Mutex::default() };
        let epilogues = Epilogues::default();
        let options = options.clone().or(&self.tuning).deferring(&epilogues);
        let outcome = drive(self.graph, &placement, &parts, &*cluster, &options);
        let outcome = outcome.and_then(|report| epilogues.run().map(|()| report));
        headrace_files::remove_folder(&shard.staging, &parts.written.lock());
        let mut report = outcome.map_err(|error| without_secrets(error, &self.env))?;
        report.elapsed = started.elapsed();
        Ok(report)
    }
}

fn drive(
    graph: Graph,
    placement: &Placement,
    parts: &Parts,
    cluster: &dyn Cluster,
    options: &RunOptions,
) -> Result<Report> {
    let (split, mut probe) = (graph.split(placement, parts)?, Graph::new());
    probe.source(PROBE, Table::default());
    probe.sink(PROBE, [PROBE], parts.sink(PROBE, false)?);
    probe.run(&RunOptions::default())?;
    cluster.probe(&serde_json::to_string(parts.shard)?)?;

    let before =
        split.before.run(options)?.nodes.into_iter().filter(|node| node.kind != NodeKind::Sink);
    let mut counts: Counts = before.map(counted).collect();
    let shards = (0..parts.shard.count)
        .map(|index| serde_json::to_string(&Shard { index, ..parts.shard.clone() }));
    for answer in cluster.run(shards.collect::<Result<_, _>>()?, &options.control())? {
        counts.extend(serde_json::from_str::<Counts>(&answer)?);
    }

    let mut report = split.after.run(options)?;
    report.nodes.retain(|node| !node.name.ends_with(" (rejected earlier)"));
    for node in report.nodes.iter_mut().filter(|node| node.kind != NodeKind::Sink) {
        let own = counts.iter().filter(|(name, _)| *name == node.name).map(|(_, counts)| *counts);
        let sum = own.reduce(|a, b| std::array::from_fn(|at| a[at] + b[at]));
        let Some([rows_in, added, dropped, rejected, rows_out]) = sum else { continue };
        // Rows that nothing on the driver reads were not staged.
        node.rows_out += rows_out - node.rows_in;
        node.rows_in = rows_in;
        node.added += added;
        node.dropped += dropped;
        node.rejected += rejected;
    }
    Ok(report)
}
