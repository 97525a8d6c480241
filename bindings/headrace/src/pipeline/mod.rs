//! From a pipeline file to a graph that can run.
//!
//! Loading reads no data and writes nothing. It goes on past a mistake, so that one pass finds
//! them all; a graph with a mistake in it is never run.

mod columns;
mod common;
mod connector;
mod file;
mod habits;
mod hooks;
mod inspect;
mod sink;
mod source;
mod sql;
mod steps;
mod tuning;
mod wiring;

use std::path::Path;

use common::Common;
pub(crate) use common::{Catalog, Purpose};
pub use common::{Event, Occasion, Target};
use habits::Habits;
use headrace_engine::{Error, ErrorKind, Graph, Report, Result, RunOptions};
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
    /// Why `PRE_RUN` failed. That is no mistake in the file, so it is `run` that reports it.
    failure: Option<Error>,
}

impl Pipeline {
    /// Loads a pipeline that is about to run, and calls its `PRE_RUN` hooks on the way.
    pub(crate) fn load(path: &Path, registry: &Registry) -> Result<Self, Mistakes> {
        Self::load_for(Purpose::Run, path, registry)
    }

    pub(crate) fn load_for(
        purpose: Purpose,
        path: &Path,
        registry: &Registry,
    ) -> Result<Self, Mistakes> {
        let directory = path.parent().unwrap_or(Path::new(""));
        let scope = Scope { directory: directory.to_owned(), env: Env::load(directory) };
        let diagnostics = Diagnostics::default();
        let common = &Common::default();
        let loader = Loader {
            registry,
            scope: &scope,
            diagnostics: &diagnostics,
            habits: None,
            common,
            source: "",
        };
        let pipeline = loader.read(path, purpose).and_then(|(tree, common, failure)| {
            let loader = Loader { common: &common, ..loader };
            Some(Self { failure, ..loader.with_habits_of(&tree).build(&tree)? })
        });
        let mistakes = diagnostics.into_errors(&scope.env.secrets());
        pipeline.filter(|_| mistakes.is_empty()).ok_or(mistakes)
    }

    /// What `options` sets beats the file's `engine` block.
    pub(crate) fn run(self, options: &RunOptions) -> Result<Report> {
        let options = options.clone().or(&self.tuning);
        let outcome = self.failure.map_or_else(|| self.graph.run(&options), Err);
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
    common: &'a Common,
    /// The source whose connector is being built.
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
        let loader = Loader { common: &Common::start(self, &written), ..self };
        let (mut tree, failure) = common::settle_variables(loader, &written, purpose, &allowance)?;
        let is_whole = yaml::expand_repeats(&mut tree, &allowance, self.diagnostics);
        let common = is_whole.then(|| Common::read(loader, &tree))?;
        Some((tree, common, failure))
    }

    fn build(self, tree: &'a Node) -> Option<Pipeline> {
        let mut top = Section::open(tree, self.diagnostics)?;
        let [sources, sinks, engine] = TOP_KEYS.map(|key| top.take(key));
        common::claim_keys(&mut top);
        top.finish();
        let mut wiring = Wiring::default();
        for (name, entry) in self.definitions(sources) {
            source::add(self, name, entry, &mut wiring);
        }
        for (name, entry) in self.definitions(sinks) {
            sink::add(self, name, entry, &mut wiring);
        }
        if sinks.is_none_or(|sinks| sinks.as_map().is_some_and(|sinks| sinks.is_empty())) {
            let idle = tree.get("sinks").unwrap_or(tree).error("the pipeline has no sink");
            let example = "add one, as in `sinks: {out: {input: SOURCE, path: out.parquet}}`";
            self.diagnostics.push(idle.with_help(example));
        }
        let tuning = engine.and_then(|engine| yaml::typed::<Tuning>(engine, self.diagnostics));
        Some(Pipeline {
            graph: wiring.into_graph(self.diagnostics),
            tuning: tuning.unwrap_or_default().into(),
            env: self.scope.env.clone(),
            places: inspect::places(tree, &self.scope.env),
            failure: None,
        })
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

    /// Makes the registered component `name` from the `options` of `section`.
    fn registered<C: ?Sized>(
        self,
        factory: &Factory<C>,
        name: &str,
        section: &mut Section,
    ) -> Option<Box<C>> {
        let blank = Node::blank(section.node.span.clone());
        let options = section.take("options").unwrap_or(&blank);
        section.keep(factory(name, options, self.scope, self.diagnostics)?)
    }
}

const TOP_KEYS: [&str; 3] = ["sources", "sinks", "engine"];

/// YAML has no place of its own for a value that is written only to be used through an alias.
fn only_holds_anchors(key: &str, entry: &Entry) -> bool {
    key.starts_with("x-")
        || (entry.anchored && !TOP_KEYS.contains(&key) && !common::TOP_KEYS.contains(&key))
}
