//! Connections, and the common hooks that a file enables by name.
//!
//! A hook is declared for the whole file, for a connection's sources or for one source. Its phase
//! says what it does there: fetch rows, change them, listen to an event, or push.

mod built_in;
mod catalog;
mod connection;
mod credentials;
mod declared;
mod events;
mod fetch;
mod modules;
mod pre_run;
mod source;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub(crate) use catalog::Catalog;
use catalog::Phase;
use connection::Connection;
pub(super) use connection::ConnectionKeys;
pub(super) use credentials::CredentialKeys;
use declared::{Declared, Level};
pub(super) use events::Events;
pub use events::{Event, Occasion};
pub(super) use fetch::SOURCE;
pub use fetch::Target;
use headrace_oaa::StreamingPush;
use indexmap::IndexMap;
pub(super) use modules::needs_python;
pub(crate) use pre_run::Purpose;
pub(super) use pre_run::settle_variables;
pub(super) use source::SourceHooks;

use super::{Loader, Modules};
use crate::diagnostics::Diagnostics;
use crate::yaml::{Node, Section};

/// The keys at the top of a file that are read here.
pub(super) const TOP_KEYS: [&str; 4] =
    ["connections", "common_hooks", "logic_modules", "module_directory"];

pub(super) fn claim_keys(top: &mut Section) {
    for key in TOP_KEYS {
        top.take(key);
    }
}

/// The connections and common hooks of one file.
#[derive(Default)]
pub(super) struct Common {
    catalog: Catalog,
    /// Nothing stands for a connection with a mistake in it.
    connections: IndexMap<String, Option<Connection>>,
    /// In the order in which they run: the file's, the sources', the connections'.
    declared: Vec<Declared>,
    pub(super) events: Events,
}

impl Common {
    /// What is known before the file's variables are settled: the hooks that it may name.
    pub(super) fn start(loader: Loader, written: &Node, path: &Path) -> Option<Self> {
        Some(Self { catalog: modules::catalog(loader, written, path)?, ..Self::default() })
    }

    /// What the file's own modules have registered, if it has any.
    pub(super) fn modules(&self) -> Option<&Arc<dyn Modules>> {
        self.catalog.modules.as_ref()
    }

    fn push_hooks(&self) -> impl Iterator<Item = &Declared> {
        self.declared.iter().filter(|hook| matches!(hook.phase, Phase::Push))
    }

    pub(super) fn streaming_push(&self, loader: Loader) -> Option<StreamingPush> {
        let mut push = loader.made(&self.push_hooks().next()?.options, StreamingPush::checked)?;
        push.db_path = push.db_path.map(|path| loader.scope.path(path));
        Some(push)
    }

    pub(super) fn refuse_push_hooks(&self, diagnostics: &Diagnostics) {
        self.push_hooks()
            .for_each(|hook| diagnostics.push(hook.item.error("this hook needs an `app` block")));
    }

    /// Reads the connections and hooks of `tree`, with the catalog that `loader` has.
    pub(super) fn read(loader: Loader, tree: &Node) -> Self {
        let declared = declared::all(&loader.common.catalog, tree, loader.diagnostics);
        let connection_of: HashMap<_, _> = entries(tree, "sources")
            .filter_map(|(name, source)| {
                Some((name.to_owned(), source.get("connection")?.as_text()?.to_owned()))
            })
            .collect();
        let mut events = Events::new(loader.scope, connection_of, &loader.common.catalog);
        for hook in &declared {
            match &hook.phase {
                Phase::Lifecycle(event, bind) if *event != Event::PreRun => {
                    events.add(*event, hook, bind(loader, &hook.options));
                }
                Phase::Push if hook.level != Level::File => {
                    let misplaced = hook.item.error("this hook applies to the whole push");
                    loader.diagnostics.push(misplaced.with_help("list it at the top of the file"));
                }
                _ => {}
            }
        }
        let connections = (loader.definitions(tree.get("connections")).into_iter())
            .map(|(name, entry)| (name.clone(), Connection::read(loader, &entry.node)))
            .collect();
        Self { catalog: loader.common.catalog.clone(), connections, declared, events }
    }

    /// The hooks that cover `source`, in the order in which they run.
    fn covering<'a>(&'a self, source: &'a str) -> impl Iterator<Item = &'a Declared> {
        let connection = self.events.connection_of(source);
        self.declared.iter().filter(move |hook| hook.level.covers(source, connection))
    }
}

/// The named things under `key`. Whoever builds them reports what is wrong with their shape.
fn entries<'a>(tree: &'a Node, key: &str) -> impl Iterator<Item = (&'a str, &'a Node)> + use<'a> {
    let entries = tree.get(key).and_then(Node::as_map).into_iter().flatten();
    entries.map(|(name, entry)| (name.as_str(), &entry.node))
}
