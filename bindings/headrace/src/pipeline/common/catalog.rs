//! The common hooks, listeners and credential backends that a run can use, and how a program adds
//! its own.

use std::sync::Arc;

use headrace_engine::{self as engine, BaseHook, Result, Source};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use super::declared::Declared;
use super::events::Listener;
use super::{Event, Occasion, Target, built_in};
use crate::pipeline::{Loader, Modules};
use crate::yaml::Node;
use crate::{Registry, Scope};

/// Makes a source from a hook's options. `None` after reporting why it cannot.
pub(super) type Fetcher =
    Arc<dyn Fn(Loader, &Node, &Target) -> Option<Box<dyn Source>> + Send + Sync>;
type AddStep = Arc<dyn Fn(Loader, &Declared, &mut engine::Node) + Send + Sync>;
/// Makes a listener from a hook's options. `None` after reporting why it cannot.
pub(super) type Binder = Arc<dyn Fn(Loader, &Node) -> Option<Listener> + Send + Sync>;
pub(super) type Lookup = Box<dyn Fn() -> Result<String> + Send + Sync>;
/// Checks a backend's options, and returns what asks it for the secret.
pub(super) type Backend = Arc<dyn Fn(Loader, &Node) -> Option<Lookup> + Send + Sync>;

/// What a common hook does.
#[derive(Clone)]
pub(super) enum Phase {
    /// Supplies the rows of each source that it covers.
    Fetch(Fetcher),
    /// Works on those rows at `PRE_TRANSFORM`.
    Rows(AddStep),
    Lifecycle(Event, Binder),
    /// Changes how a payload is sent. The Veza sink reads its options.
    Push,
    /// Whatever it is, the host of the modules calls it.
    Hosted,
}

/// Cheap to clone, so that a file's own modules can add to the program's for one run.
#[derive(Clone)]
pub(crate) struct Catalog {
    pub(super) hooks: IndexMap<String, Phase>,
    /// Those that need no enabling.
    pub(super) listeners: Vec<(Event, Listener)>,
    pub(super) backends: IndexMap<String, Backend>,
    /// Calls a connection's `fetch_module` or `custom_module`. It is given the connection.
    pub(super) module_fetcher: Option<Fetcher>,
    pub(super) modules: Option<Arc<dyn Modules>>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            hooks: built_in::hooks().map(|(name, phase)| (name.to_owned(), phase)).collect(),
            listeners: Vec::new(),
            backends: built_in::backends().map(|(name, new)| (name.to_owned(), new)).collect(),
            module_fetcher: None,
            modules: None,
        }
    }
}

impl Phase {
    pub(super) fn lifecycle<O: DeserializeOwned + Send + Sync + 'static>(
        event: Event,
        listen: impl Fn(&O, &mut Occasion) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listen = Arc::new(listen);
        let bind = move |loader: Loader, options: &Node| -> Option<Listener> {
            let (options, listen) = (loader.made(options, Ok::<O, _>)?, listen.clone());
            Some(Arc::new(move |occasion| listen(&options, occasion)))
        };
        Self::Lifecycle(event, Arc::new(bind))
    }
}

/// Lifecycle events, and the hooks that a file enables under `common_hooks`.
///
/// ```
/// use headrace::{Event, Registry};
///
/// let registry = Registry::new().on(Event::PostDbConnect, |occasion| {
///     occasion.execute_sql("CREATE TEMP VIEW staff AS SELECT * FROM people WHERE employed")
/// });
/// ```
impl Registry {
    /// Calls `listen` at every `event`, ahead of the common hooks. An error fails the run.
    #[must_use]
    pub fn on(
        mut self,
        event: Event,
        listen: impl Fn(&mut Occasion) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.catalog.listeners.push((event, Arc::new(listen)));
        self
    }

    /// Adds a common hook that calls `listen` with its options at `event`.
    #[must_use]
    pub fn lifecycle_hook<O: DeserializeOwned + Send + Sync + 'static>(
        self,
        name: &str,
        event: Event,
        listen: impl Fn(&O, &mut Occasion) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.common_hook(name, Phase::lifecycle(event, listen))
    }

    /// Adds a common hook that works on rows at `PRE_TRANSFORM`. One is made for each source.
    #[must_use]
    pub fn transform_hook<O: DeserializeOwned, H: BaseHook + 'static>(
        self,
        name: &str,
        make: impl Fn(O, &Scope) -> Result<H> + Send + Sync + 'static,
    ) -> Self {
        let add = move |loader: Loader, hook: &Declared, node: &mut engine::Node| {
            if let Some(hook) = loader.made(&hook.options, |options| make(options, loader.scope)) {
                node.step(hook);
            }
        };
        self.common_hook(name, Phase::Rows(Arc::new(add)))
    }

    /// Adds a common hook that fetches. One source is made for each that it covers.
    #[must_use]
    pub fn fetch_hook<O: DeserializeOwned, S: Source + 'static>(
        self,
        name: &str,
        make: impl Fn(O, &Target) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        let fetch = move |loader: Loader, options: &Node, target: &Target| {
            loader.made(options, |options| Ok(Box::new(make(options, target)?) as Box<dyn Source>))
        };
        self.common_hook(name, Phase::Fetch(Arc::new(fetch)))
    }

    /// Adds a `backend` for `credential_store`. `look_up` gets the options other than `backend`
    /// and `env_var`, and returns the secret.
    #[must_use]
    pub fn credential_backend<O: DeserializeOwned + Send + Sync + 'static>(
        mut self,
        name: &str,
        look_up: impl Fn(&O, &Scope) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        let look_up = Arc::new(look_up);
        let backend = move |loader: Loader, options: &Node| -> Option<Lookup> {
            let options = loader.made(options, Ok::<O, _>)?;
            let (look_up, scope) = (look_up.clone(), loader.scope.clone());
            Some(Box::new(move || look_up(&options, &scope)))
        };
        self.catalog.backends.insert(name.to_owned(), Arc::new(backend));
        self
    }

    fn common_hook(mut self, name: &str, phase: Phase) -> Self {
        self.catalog.hooks.insert(name.to_owned(), phase);
        self
    }
}
