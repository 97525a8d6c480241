//! The hooks, sources and sinks that a program adds to those that a pipeline file can name.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use headrace_engine::{BaseHook, Result, Sink, Source};
use headrace_hooks::Globals;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::diagnostics::Diagnostics;
use crate::env::Env;
use crate::pipeline::{Catalog, Host};
use crate::yaml::{Node, typed};

/// Makes a component from its `options`. `None` after reporting that they do not fit.
pub(crate) type Factory<C> =
    Box<dyn Fn(&Node, &Scope, &Diagnostics) -> Option<Result<Box<C>>> + Send + Sync>;

/// Your own components, by the names that YAML picks them with.
///
/// Each is made from the `options` beside its name, as any type that serde can read; use `()` for
/// none. An error made [`about`](crate::Error::about) an option is shown at that option's line.
///
/// ```
/// use headrace::{BaseHook, Batch, Registry, Result, Store};
///
/// #[derive(serde::Deserialize)]
/// struct Remove {
///     column: String,
/// }
///
/// impl BaseHook for Remove {
///     fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
///         batch.remove_column(&self.column)?;
///         Ok(batch)
///     }
/// }
///
/// // hooks: [{name: remove, options: {column: password}}]
/// let registry = Registry::new().hook("remove", |hook: Remove, _| Ok(hook));
/// ```
#[derive(Default)]
pub struct Registry {
    pub(crate) hooks: IndexMap<String, Factory<dyn BaseHook>>,
    pub(crate) sources: IndexMap<String, Factory<dyn Source>>,
    pub(crate) sinks: IndexMap<String, Factory<dyn Sink>>,
    pub(crate) catalog: Catalog,
    pub(crate) host: Option<Box<dyn Host>>,
}

impl Registry {
    /// A registry with nothing added.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a hook that a source lists under `hooks` with `name:`.
    #[must_use]
    pub fn hook<O: DeserializeOwned, H: BaseHook + 'static>(
        mut self,
        name: &str,
        make: impl Fn(O, &Scope) -> Result<H> + Send + Sync + 'static,
    ) -> Self {
        let boxed = factory(move |options, scope| Ok(Box::new(make(options, scope)?) as _));
        self.hooks.insert(name.to_owned(), boxed);
        self
    }

    /// Adds a source that `source_type:` names, in any case.
    #[must_use]
    pub fn source<O: DeserializeOwned, S: Source + 'static>(
        mut self,
        name: &str,
        make: impl Fn(O, &Scope) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        let boxed = factory(move |options, scope| Ok(Box::new(make(options, scope)?) as _));
        self.sources.insert(name.to_lowercase(), boxed);
        self
    }

    /// Adds a sink that `sink_type:` names, in any case.
    #[must_use]
    pub fn sink<O: DeserializeOwned, S: Sink + 'static>(
        mut self,
        name: &str,
        make: impl Fn(O, &Scope) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        let boxed = factory(move |options, scope| Ok(Box::new(make(options, scope)?) as _));
        self.sinks.insert(name.to_lowercase(), boxed);
        self
    }

    #[doc(hidden)]
    #[must_use]
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: Some(Box::new(host)), ..self }
    }
}

fn factory<O: DeserializeOwned, C: ?Sized>(
    make: impl Fn(O, &Scope) -> Result<Box<C>> + Send + Sync + 'static,
) -> Factory<C> {
    Box::new(move |options, scope, diagnostics| Some(make(typed(options, diagnostics)?, scope)))
}

/// The surroundings of the pipeline file that a component is made for. Cheap to clone.
#[derive(Clone, Default)]
pub struct Scope {
    /// Empty for a file in the working directory, so that joined paths read as they were written.
    pub(crate) directory: PathBuf,
    pub(crate) env: Env,
    globals: Globals,
    pub(crate) needs_stdout: Arc<AtomicBool>,
}

impl Scope {
    pub(crate) fn new(directory: &Path, env: Env) -> Self {
        let own = env.clone();
        Self {
            directory: directory.to_owned(),
            env,
            globals: Globals::new(move |name| own.get(name)),
            needs_stdout: Arc::default(),
        }
    }

    /// Whether the run writes data to stdout, so that nothing else may.
    #[doc(hidden)]
    pub fn needs_stdout(&self) -> bool {
        self.needs_stdout.load(Relaxed)
    }

    #[doc(hidden)]
    pub fn variables(&self) -> Vec<(String, String)> {
        self.env.all()
    }

    #[doc(hidden)]
    pub fn set_variable(&self, name: &str, value: &str) {
        self.env.adopt(name, value);
    }

    /// Where `path` is, given that a relative one starts at the pipeline file.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.directory.join(path)
    }

    /// The value that `${name}` has in this run, `.env` files included.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.env.get(name)
    }

    /// What this run's expressions and templates can call.
    pub(crate) fn globals(&self) -> Globals {
        self.globals.clone()
    }
}
