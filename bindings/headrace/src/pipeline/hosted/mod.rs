//! Pipelines with modules of their own, in a language that the program hosts.
//!
//! Such code looks at whole tables between the steps of a source, in an order that it decides. So
//! the host drives the run, and has the engine run one [segment](Segment) of one source at a time.

mod stepwise;

use std::path::Path;
use std::sync::Arc;

use headrace_engine::{BaseHook, Result, Sink, Source};
use headrace_oaa::mapping::Transform;
use serde_json::Value as Json;
pub(super) use stepwise::{Finished, Hosted};
pub use stepwise::{Segment, Stepwise};

use crate::Scope;

/// In a batch's store while the hook that follows is the host's too, and may take the rows in the
/// host's own form.
pub const NEXT_IS_HOSTED: &str = "headrace.next_is_hosted";

/// A class that a pipeline file names, and what to make an instance with.
pub struct Class<'a> {
    /// As `module.Class`.
    pub name: &'a str,
    /// Its keyword arguments.
    pub options: Json,
    /// The file's surroundings.
    pub scope: &'a Scope,
}

/// Loads the classes and the modules of a pipeline file.
pub trait Host: Send + Sync {
    /// A hook, which runs in that many processes if `workers` is given.
    fn hook(&self, class: Class, workers: Option<usize>) -> Result<Box<dyn BaseHook>>;

    /// A source.
    fn source(&self, class: Class) -> Result<Box<dyn Source>>;

    /// A sink.
    fn sink(&self, class: Class) -> Result<Box<dyn Sink>>;

    /// Connects to a cluster, or starts a local one.
    fn cluster(&self, address: &str) -> Result<Box<dyn super::Cluster>>;

    /// `config` is the file as JSON, with the variables that are set so far.
    fn load(&self, config: Json, file: &Path, scope: &Scope) -> Result<Arc<dyn Modules>>;

    /// Packs the integration in `folder` for deployment.
    fn bundle(&self, folder: &Path, zip: bool, output: Option<&Path>) -> Result<()>;
}

/// What a file's modules have registered.
pub trait Modules: Send + Sync {
    /// The names of their common hooks.
    fn common_hooks(&self) -> Vec<(String, HookPhase)>;

    /// The names of their credential backends.
    fn backends(&self) -> Vec<String>;

    /// The names of their transforms.
    fn transforms(&self) -> Vec<String>;

    /// Whether any listens to `PRE_RUN` without being enabled by name.
    fn listens_to_pre_run(&self) -> bool;

    /// Calls those listeners, or else this common hook with its options.
    fn pre_run(&self, hook: Option<(&str, &Json)>) -> Result<()>;

    /// The statements that they want run in a source's new database session.
    fn connected(&self, source: &str) -> Result<Vec<String>>;

    /// Asks a backend for its secret.
    fn credential(&self, backend: &str, options: &Json) -> Result<String>;

    /// Makes a transform from its options.
    fn transform(&self, name: &str, options: Json) -> Result<Box<dyn Transform>>;

    /// Runs the pipeline, or with `command` one of oaa-runner's other commands.
    fn drive(&self, run: Arc<Stepwise>, command: Option<&str>) -> Result<()>;
}

/// What a module's common hook does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HookPhase {
    /// It supplies rows.
    Fetch,
    /// It listens to `PRE_RUN`, which the loader announces.
    PreRun,
    /// The host calls it when its time comes.
    Other,
}
