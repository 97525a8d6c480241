//! Pipelines with modules of their own, in a language that the program hosts.
//!
//! Such code looks at whole tables between the steps of a source, in an order that it decides. So
//! the host drives the run, and has the engine run one [segment](Segment) of one source at a time.

mod stepwise;

use std::path::Path;
use std::sync::Arc;

use headrace_engine::Result;
use headrace_oaa::mapping::Transform;
use serde_json::Value as Json;
pub(super) use stepwise::{Finished, Hosted};
pub use stepwise::{Segment, Stepwise};

use crate::Scope;

/// Loads the modules of a pipeline file.
pub trait Host: Send + Sync {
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
