//! Sources whose rows come from a fetch hook, or from their connection's module.

use headrace_engine::Source;
use serde_json::Value as Json;

use super::catalog::Phase;
use super::connection::{Connection, Params};
use super::declared::Level;
use super::modules;
use crate::Scope;
use crate::pipeline::Loader;
use crate::pipeline::connector::Connector;
use crate::pipeline::source::Origin;
use crate::yaml::Section;

pub(in crate::pipeline) const SOURCE: Connector<Origin> = Connector {
    noun: "an API",
    types: &["api", "custom", "common", "veza_api"],
    locators: &["connection", "common_hooks"],
    options: || vec!["params".to_owned()],
    build: |loader, section, _| build(loader, section).map(Origin::from),
};

/// The source that a fetch hook is asked to fetch.
pub struct Target<'a> {
    source: &'a str,
    connection: Option<&'a str>,
    pub(super) uri: Option<&'a str>,
    query: Option<String>,
    pub(super) params: Params,
    scope: &'a Scope,
}

impl Target<'_> {
    /// The source's name.
    pub fn source(&self) -> &str {
        self.source
    }

    /// The name of its connection, if it has one.
    pub fn connection(&self) -> Option<&str> {
        self.connection
    }

    /// That connection's `uri`.
    pub fn uri(&self) -> Option<&str> {
        self.uri
    }

    /// The source's `query`.
    pub fn query(&self) -> Option<&str> {
        self.query.as_deref()
    }

    /// One of the source's `params`, or else of its connection's. Anything but text comes as JSON.
    pub fn param(&self, name: &str) -> Option<String> {
        match self.params.get(name)? {
            Json::Null => None,
            Json::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        }
    }

    /// The pipeline file's folder and variables.
    pub fn scope(&self) -> &Scope {
        self.scope
    }
}

fn build(loader: Loader, section: &mut Section) -> Option<Box<dyn Source>> {
    let Loader { common, source, scope, diagnostics, .. } = loader;
    let (own_params, query) = (section.optional::<Params>("params"), section.optional("query"));
    let name = common.events.connection_of(source);
    // A connection that is unknown or wrong has been reported.
    let connection = match name {
        Some(name) => Some(common.connections.get(name)?.as_ref()?),
        None => None,
    };
    let mut params = connection.map(|known| known.keys.params.clone()).unwrap_or_default();
    params.extend(own_params.unwrap_or_default());
    let uri = connection.and_then(|known| known.keys.uri.as_deref());
    let target = Target { source, connection: name, uri, query, params, scope };

    let hooks = common.covering(source).filter_map(|hook| match &hook.phase {
        Phase::Fetch(fetch) => Some((hook, fetch)),
        _ => None,
    });
    if let Some((hook, fetch)) = hooks.min_by_key(|(hook, _)| hook.level == Level::File) {
        return fetch(loader, &hook.options, &target);
    }
    match connection.zip(connection.and_then(Connection::module)) {
        Some((connection, module)) => match &common.catalog.module_fetcher {
            Some(fetch) => fetch(loader, &connection.node, &target),
            None => diagnostics.keep(Err(modules::needs_python(module))),
        },
        // The hook that was meant to fetch may be the very thing that is wrong.
        None if diagnostics.has_errors() => None,
        None => {
            let help = "list `concurrent_fetch` under its `common_hooks`, or its connection's";
            diagnostics.keep(Err(section.node.error("nothing fetches this source").with_help(help)))
        }
    }
}
