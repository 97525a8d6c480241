//! `--cluster`: tasks run the per-batch steps on their shares of the input and stage the result,
//! and the driver does the rest. Only the driver publishes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use headrace_engine::{
    Control, Epilogues, Error, Graph, Placement, Report, Result, RunOptions, Sink, Source, Staging,
};
use headrace_files::{FileSink, FileSource, Workspace};
use headrace_oaa::PushOptions;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::file::store_variables;
use super::{Pipeline, Purpose, Tuning, without_secrets};
use crate::Registry;
use crate::env::Env;
use crate::table::Table;

const PROBE: &str = "probe";
const POST_EVERY: Duration = Duration::from_millis(500);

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

/// What the command line says about a run on a cluster.
pub(crate) struct Job<'a> {
    pub(crate) file: &'a Path,
    pub(crate) flags: &'a ClusterFlags,
    pub(crate) tuning: Tuning,
    pub(crate) datasource: Option<String>,
}

/// A Ray or Dask cluster. It places the tasks, and repeats those whose worker dies.
pub trait Cluster {
    /// How many tasks it can run at once.
    fn capacity(&self) -> Result<usize>;

    /// Has every worker run [`Shard::probe`] of this shard, as JSON.
    fn probe(&self, shard: &str) -> Result<()>;

    /// Has [`Shard::run`] called for each, and passes on their reports, live ones and final ones.
    fn run(&self, shards: Vec<String>, tasks: Arc<Tasks>) -> Result<()>;
}

/// The driver's view of its tasks.
pub struct Tasks {
    control: Control,
    before: Report,
    latest: Mutex<Vec<Report>>,
}

impl Tasks {
    /// Takes the latest report of a task, as JSON. One that is run again starts from nothing.
    pub fn update(&self, task: usize, report: &str) -> Result<()> {
        let mut latest = self.latest.lock();
        *latest.get_mut(task).ok_or_else(|| Error::new("no such task"))? =
            serde_json::from_str(report)?;
        self.control.follow([&self.before].into_iter().chain(&*latest));
        Ok(())
    }

    /// True once the tasks are to be stopped.
    pub fn is_cancelled(&self) -> bool {
        self.control.is_cancelled()
    }
}

/// One task: the pipeline, and which share of it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Shard {
    file: PathBuf,
    variables: Vec<(String, String)>,
    staging: String,
    /// From the command line.
    tuning: Tuning,
    datasource: Option<String>,
    index: usize,
    count: usize,
}

impl Shard {
    fn load(&self, purpose: Purpose, registry: &Registry) -> Result<Pipeline> {
        let push = PushOptions { datasource: self.datasource.clone(), ..PushOptions::default() };
        Ok(Pipeline::load_with(purpose, &self.file, registry, &push, &self.variables)?)
    }

    /// Fails unless this process can see the pipeline, its inputs and the staging place.
    pub fn probe(&self, registry: &Registry) -> Result<()> {
        let env = self.load(Purpose::Check, registry)?.env;
        let found = Parts::new(self, &env).file(PROBE, None)?.describe();
        found.map(drop).map_err(|error| {
            error.with_help("give `--staging` a folder or a bucket that every worker shares")
        })
    }

    /// Runs this share and returns its report, as JSON. Running it again replaces its parts.
    ///
    /// Meanwhile `post` gets the report so far, on this thread. Its error stops the run.
    pub fn run(&self, registry: &Registry, post: impl Fn(String) -> Result<()>) -> Result<String> {
        let Pipeline { mut graph, tuning, env, failure, .. } = self.load(Purpose::Run, registry)?;
        failure.map_or(Ok(()), |failure| Err(without_secrets(failure, &env)))?;
        let placement = graph.place(self.index, self.count);
        let graph = graph.split(&placement, &Parts::new(self, &env))?.shard;
        // A cluster gives a task one core, and runs as many tasks as a machine has cores.
        let one_core = RunOptions::default().with_threads(1);
        let options = RunOptions::from(self.tuning).or(&tuning).or(&one_core);
        let control = options.control();
        let report = || Ok(serde_json::to_string(&placement.in_tasks(control.report()))?);
        let outcome = std::thread::scope(|scope| {
            let (done, outcome) = mpsc::channel();
            scope.spawn(move || done.send(graph.run(&options)));
            loop {
                match outcome.recv_timeout(POST_EVERY) {
                    Err(RecvTimeoutError::Timeout) => {
                        report().and_then(&post).inspect_err(|_| control.cancel())?;
                    }
                    outcome => return outcome?,
                }
            }
        });
        outcome.map_err(|error| without_secrets(error, &env)).and_then(|_| report())
    }
}

/// The files in the staging place.
struct Parts<'a> {
    shard: &'a Shard,
    store: Vec<(String, String)>,
}

impl<'a> Parts<'a> {
    fn new(shard: &'a Shard, env: &Env) -> Self {
        Self { shard, store: store_variables(env) }
    }

    fn file(&self, table: &str, task: Option<usize>) -> Result<FileSource> {
        let file = FileSource::new(self.path(table, task), Default::default())?;
        Ok(file.with_variables(self.store.clone()))
    }
}

impl Staging for Parts<'_> {
    fn task(&self) -> usize {
        self.shard.index
    }

    fn path(&self, table: &str, task: Option<usize>) -> String {
        let number = task.map(|task| format!("-{task}")).unwrap_or_default();
        format!("{}/{table}{number}.headrace-part", self.shard.staging)
    }

    fn sink(&self, table: &str, is_sharded: bool) -> Result<Box<dyn Sink>> {
        let path = self.path(table, is_sharded.then_some(self.task()));
        Ok(Box::new(FileSink::new(path, Default::default())?.with_variables(self.store.clone())))
    }

    fn source(&self, table: &str, is_sharded: bool) -> Result<Box<dyn Source>> {
        let tasks = 0..if is_sharded { self.shard.count } else { 1 };
        // Each part is named, not matched by a glob, so that a missing one is an error.
        let files = tasks.map(|task| self.file(table, is_sharded.then_some(task)));
        Ok(Box::new(files.collect::<Result<Vec<_>>>()?))
    }
}

impl Pipeline {
    /// Where each node would run on a cluster.
    pub(crate) fn placement(&mut self) -> Placement {
        if self.hosted.is_some() { Placement::default() } else { self.graph.place(0, 1) }
    }

    pub(crate) fn run_on_cluster(
        self,
        job: Job,
        registry: &Registry,
        options: &RunOptions,
    ) -> Result<Report> {
        let env = self.env.clone();
        self.distribute(job, registry, options).map_err(|error| without_secrets(error, &env))
    }

    fn distribute(mut self, job: Job, registry: &Registry, options: &RunOptions) -> Result<Report> {
        let Job { file, flags, tuning, datasource } = job;
        self.failure.take().map_or(Ok(()), Err)?;
        let host = registry.host.as_ref().ok_or_else(|| {
            Error::config("`--cluster` needs Python, which this program lacks")
                .with_help("install the wheel, and run the `headrace` command that comes with it")
        })?;
        let placement = self.placement();
        if placement.is_empty() {
            tracing::warn!("nothing in this pipeline can be split, so it runs on the driver");
            return self.run(options);
        }
        let cluster = host.cluster(flags.cluster.as_deref().unwrap_or_default())?;
        let file = std::path::absolute(file)?;
        let folder = file.parent().unwrap_or(&file).to_string_lossy();
        let place = flags.staging.as_deref().unwrap_or(&folder);
        let workspace = Workspace::create_in(place, Some(store_variables(&self.env)))?;
        let count = flags.shards.map_or_else(|| cluster.capacity(), |count| Ok(count.into()))?;
        let shard = Shard {
            staging: workspace.path().to_owned(),
            count: count.max(1),
            variables: self.env.in_use(),
            index: 0,
            tuning,
            datasource,
            file,
        };
        let epilogues = Epilogues::default();
        let options = options.clone().or(&self.tuning).deferring(&epilogues);
        drive(self.graph, &placement, &Parts::new(&shard, &self.env), &*cluster, &options)?;
        epilogues.run()?;
        Ok(options.control().report())
    }
}

fn drive(
    graph: Graph,
    placement: &Placement,
    parts: &Parts,
    cluster: &dyn Cluster,
    options: &RunOptions,
) -> Result<()> {
    let (mut split, mut probe) = (graph.split(placement, parts)?, Graph::new());
    probe.source(PROBE, Table::default());
    probe.sink(PROBE, [PROBE], parts.sink(PROBE, false)?);
    probe.run(&RunOptions::default())?;
    cluster.probe(&serde_json::to_string(parts.shard)?)?;

    let (control, count) = (options.control(), parts.shard.count);
    let before = std::mem::take(&mut split.before).run(options)?;
    let tasks = Tasks { control, before, latest: vec![Report::default(); count].into() };
    let tasks = Arc::new(tasks);
    let shards =
        (0..count).map(|index| serde_json::to_string(&Shard { index, ..parts.shard.clone() }));
    cluster.run(shards.collect::<Result<_, _>>()?, tasks.clone())?;

    placement.expect_agreement(&tasks.latest.lock())?;
    split.adopt_parts(&tasks.latest.lock(), parts);
    split.after.run(options).map(drop)
}
