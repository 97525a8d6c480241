//! From a pipeline file to a graph that can run.
//!
//! Loading reads no data and writes nothing. It goes on past a mistake, so that one pass finds
//! them all; a graph with a mistake in it is never run.

mod app;
mod class;
mod cluster;
mod columns;
mod common;
mod connector;
mod file;
mod habits;
mod hooks;
mod hosted;
mod inspect;
mod mapping;
mod schema;
mod sink;
mod source;
mod sql;
mod steps;
mod tuning;
mod wiring;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use app::{FileKeys, Provider, Push};
pub use cluster::{Cluster, Shard, Tasks};
pub(crate) use cluster::{ClusterFlags, Job};
use common::Common;
pub(crate) use common::{Catalog, Purpose};
pub use common::{Event, Occasion, Target};
use habits::Habits;
use headrace_engine::{Epilogues, Error, ErrorKind, Graph, Report, Result, RunOptions};
use headrace_oaa::PushOptions;
use hosted::Hosted;
pub use hosted::{Class, HookPhase, Host, Modules, NEXT_IS_HOSTED, Segment, Stepwise};
pub(crate) use schema::json_schema;
use serde::de::DeserializeOwned;
pub(crate) use tuning::Tuning;
use wiring::Wiring;

use crate::diagnostics::{Diagnostics, Mistakes};
use crate::env::Env;
use crate::registry::Factory;
use crate::yaml::{self, Allowance, Entry, Node, Section, Value};
use crate::{Registry, Scope};

/// Each node has threads of its own.
const MOST_NODES: usize = 1000;

pub(crate) struct Pipeline {
    graph: Graph,
    tuning: RunOptions,
    env: Env,
    places: inspect::Places,
    pub(crate) log_level: Option<tracing::Level>,
    provider: Option<Provider>,
    datasources: Vec<String>,
    /// With modules, `graph` has only the sinks and stand-ins for the sources.
    hosted: Option<(Arc<dyn Modules>, Hosted)>,
    /// What is no mistake in the file, such as a failure of `PRE_RUN`. It is `run` that reports it.
    failure: Option<Error>,
}

impl Pipeline {
    /// Calls the `PRE_RUN` hooks on the way, unless the purpose is a check. What `push` sets beats the file's `run_params`.
    pub(crate) fn load_for(
        purpose: Purpose,
        path: &Path,
        registry: &Registry,
        push: &PushOptions,
    ) -> Result<Self, Mistakes> {
        Self::load_with(purpose, path, registry, push, &[])
    }

    /// `variables` beat all others.
    fn load_with(
        purpose: Purpose,
        path: &Path,
        registry: &Registry,
        push: &PushOptions,
        variables: &[(String, String)],
    ) -> Result<Self, Mistakes> {
        let directory = path.parent().unwrap_or(Path::new(""));
        let scope = Scope::new(directory, Env::load(directory));
        variables.iter().for_each(|(name, value)| scope.env.adopt(name, value));
        scope.needs_stdout.store(purpose != Purpose::Run || push.print_json == Some(true), Relaxed);
        let diagnostics = Diagnostics::default();
        let loader = Loader {
            registry,
            scope: &scope,
            diagnostics: &diagnostics,
            habits: None,
            provider: None,
            common: &Common::default(),
            source: "",
        };
        let pipeline = loader.read(path, purpose).and_then(|(tree, common, failure)| {
            let loader = Loader { common: &common, ..loader };
            let pipeline = loader.with_habits_of(&tree).build(&tree, push)?;
            Some(Self { failure: failure.or(pipeline.failure), ..pipeline })
        });
        let mistakes = diagnostics.into_errors(&scope.env.secrets());
        pipeline.filter(|_| mistakes.is_empty()).ok_or(mistakes)
    }

    /// What `options` sets beats the file's `engine` block.
    pub(crate) fn run(self, options: &RunOptions) -> Result<Report> {
        self.execute(options, None)
    }

    /// Has the modules carry out one of oaa-runner's commands other than `run`.
    pub(crate) fn command(self, name: &str) -> Result<()> {
        self.execute(&RunOptions::default(), Some(name)).map(drop)
    }

    fn execute(self, options: &RunOptions, command: Option<&str>) -> Result<Report> {
        let options = options.clone().or(&self.tuning);
        let outcome = match (self.failure, self.hosted) {
            (Some(failure), _) => Err(failure),
            (None, Some((modules, hosted))) => {
                let epilogues = Epilogues::default();
                let options = options.deferring(&epilogues);
                let run = Arc::new(Stepwise::new(hosted, self.graph, options));
                let outcome = modules.drive(run.clone(), command);
                outcome.and_then(|()| epilogues.run()).map(|()| run.report())
            }
            (None, None) if command.is_some() => Ok(Report::default()),
            (None, None) => self.graph.run(&options),
        };
        outcome.map_err(|error| without_secrets(error, &self.env))
    }
}

/// A component may quote its query or its options, and a variable may have put a secret there.
fn without_secrets(error: Error, env: &Env) -> Error {
    let text = error.to_string();
    let hidden = env.secrets().hide(&text);
    match error.kind() {
        ErrorKind::Config if hidden != text => Error::config(hidden),
        ErrorKind::Failed if hidden != text => Error::new(hidden),
        _ => error,
    }
}

/// What every part of one file is read with.
#[derive(Clone, Copy)]
struct Loader<'a> {
    registry: &'a Registry,
    scope: &'a Scope,
    diagnostics: &'a Diagnostics,
    /// Present if the file has an `app` block.
    habits: Option<Habits<'a>>,
    /// Present if that block is right.
    provider: Option<&'a Provider>,
    common: &'a Common,
    /// The source that is being built.
    source: &'a str,
}

impl<'a> Loader<'a> {
    /// The file's tree, with includes, variables and repeats worked in; its connections and common
    /// hooks; and the failure of a `PRE_RUN` hook.
    fn read(self, path: &Path, purpose: Purpose) -> Option<(Node, Common, Option<Error>)> {
        let (env, allowance) = (&self.scope.env, Allowance::default());
        let mut written = yaml::read(path, env, &allowance, self.diagnostics)?;
        if let Value::Map(top) = &mut written.value {
            top.retain(|key, entry| !only_holds_anchors(key, entry));
        }
        self.scope.needs_stdout.fetch_or(inspect::prints_data(&written), Relaxed);
        let loader = Loader { common: &Common::start(self, &written, path)?, ..self };
        let (mut tree, failure) = common::settle_variables(loader, &written, purpose, &allowance)?;
        let is_whole = yaml::expand_repeats(&mut tree, &allowance, self.diagnostics);
        let common = is_whole.then(|| Common::read(loader, &tree))?;
        Some((tree, common, failure))
    }

    fn build(self, tree: &'a Node, flags: &PushOptions) -> Option<Pipeline> {
        let mut top = Section::open(tree, self.diagnostics)?;
        let [sources, sinks, engine] = TOP_KEYS.map(|key| top.take(key));
        common::claim_keys(&mut top);
        let keys = top.part::<FileKeys>().unwrap_or_default();
        let provider = Provider::read(self, &mut top, flags);
        top.finish();
        let loader = Loader { provider: provider.as_ref(), ..self };

        tree.walk()
            .iter()
            .filter_map(|node| node.as_text())
            .for_each(|text| self.scope.env.read_named_in(text));
        let mut wiring = Wiring::default();
        for (name, entry) in loader.definitions(sources) {
            source::add(loader, name, entry, &mut wiring);
        }
        for (name, entry) in loader.definitions(sinks) {
            sink::add(loader, name, entry, &mut wiring);
        }
        if self.habits.is_none() {
            self.check_without_app(tree, flags);
        }
        let push = loader.provider.and_then(|app| app.push(loader, wiring.feeders.clone()));
        let failure = push.as_ref().and_then(|push| Push::check(push).err());
        let datasources = push.as_ref().map(|push| push.datasources.clone()).unwrap_or_default();
        let (graph, hosted) = wiring.finish(loader, tree, push);
        let tuning = engine.and_then(|engine| yaml::typed::<Tuning>(engine, self.diagnostics));
        Some(Pipeline {
            graph,
            tuning: tuning.unwrap_or_default().into(),
            env: self.scope.env.clone(),
            places: inspect::places(tree, &self.scope.env),
            log_level: keys.log_level.map(Into::into),
            provider,
            datasources,
            hosted: self.common.modules().cloned().zip(hosted),
            failure,
        })
    }

    fn check_without_app(self, tree: &Node, flags: &PushOptions) {
        let sinks = tree.get("sinks");
        if sinks
            .is_none_or(|sinks| sinks.is_null() || sinks.as_map().is_some_and(|all| all.is_empty()))
        {
            let idle = sinks.unwrap_or(tree).error("the pipeline has no sink");
            let example = "add one, as in `sinks: {out: {input: SOURCE, path: out.parquet}}`";
            self.diagnostics.push(idle.with_help(example));
        }
        if *flags != PushOptions::default() {
            let idle = tree.error("an OAA flag is given, but the pipeline has no `app`");
            self.diagnostics.push(idle.with_help("`headrace preview` runs it without writing"));
        }
        self.common.refuse_push_hooks(self.diagnostics);
    }

    /// The entries under `sources` or `sinks`.
    fn definitions(self, node: Option<&'a Node>) -> Vec<(&'a String, &'a Entry)> {
        let section = node.and_then(|node| Section::open(node, self.diagnostics));
        let mut entries: Vec<_> = section.iter().flat_map(Section::entries).collect();
        if let Some((_, extra)) = entries.get(MOST_NODES) {
            let limit =
                format_args!("a pipeline has at most {MOST_NODES} sources and as many sinks");
            self.diagnostics.push(extra.node.error(limit));
            entries.truncate(MOST_NODES);
        }
        entries
    }

    /// What `new` makes of `config`, or `None` after reporting why it cannot.
    fn made<C: DeserializeOwned, T>(
        self,
        config: &Node,
        new: impl FnOnce(C) -> Result<T>,
    ) -> Option<T> {
        let made = new(yaml::typed(config, self.diagnostics)?);
        self.diagnostics.keep(made.map_err(|error| config.blame(&error)))
    }

    /// Makes a registered component from the `options` of `section`.
    fn registered<C: ?Sized>(self, factory: &Factory<C>, section: &mut Section) -> Option<Box<C>> {
        let blank = Node::blank(section.node.span.clone());
        let options = section.take("options").unwrap_or(&blank);
        section.keep(factory(options, self.scope, self.diagnostics)?)
    }
}

const TOP_KEYS: [&str; 3] = ["sources", "sinks", "engine"];

/// YAML has no place of its own for a value that is written only to be used through an alias.
fn only_holds_anchors(key: &str, entry: &Entry) -> bool {
    key.starts_with("x-")
        || (entry.anchored
            && !TOP_KEYS.contains(&key)
            && !common::TOP_KEYS.contains(&key)
            && !is_read_by_app(key))
}

fn is_read_by_app(key: &str) -> bool {
    let keys = [yaml::keys_of::<app::AppKeys>(), yaml::keys_of::<headrace_oaa::Guards>()];
    key == "app" || keys.iter().flatten().any(|known| known == key)
}
