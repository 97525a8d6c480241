//! One entry of `connections`: what several sources share.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::pipeline::Loader;
use crate::yaml::{Node, Section};

pub(super) type Params = IndexMap<String, Json>;

/// The keys of a connection, apart from its `common_hooks`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::pipeline) struct ConnectionKeys {
    /// What fetches its sources. The default is `common`.
    #[serde(default)]
    pub(super) connection_type: ConnectionType,
    /// A second name, by which Python hooks may target it.
    #[expect(dead_code, reason = "Python modules read the connection as it is written")]
    name: Option<String>,
    /// Variables that must be set, and not empty, before anything is fetched.
    #[expect(dead_code, reason = "checked as variables are settled, before this is typed")]
    required_env: Option<Vec<String>>,
    /// Values for a fetch hook or module. `{name}` placeholders that a source leaves open are
    /// filled from them.
    #[serde(default)]
    pub(super) params: Params,
    /// The address that a fetch hook uses unless it names its own.
    pub(super) uri: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ConnectionType {
    /// A common hook, such as `concurrent_fetch`.
    #[default]
    Common,
    /// The Python function `fetch` of `fetch_module`.
    Api,
    /// The same, for Veza's own API.
    VezaApi,
    /// The Python function `fetch` of `custom_module`.
    Custom,
    /// Nothing: its sources read files.
    Csv,
}

impl ConnectionType {
    /// The keys that only a Python module reads. The first names the module.
    pub(super) fn module_keys(self) -> &'static [&'static str] {
        match self {
            Self::Common | Self::Csv => &[],
            Self::Api => &["fetch_module", "method", "auth", "max_results"],
            Self::VezaApi => {
                &["fetch_module", "method", "auth", "max_results", "path", "response_type"]
            }
            Self::Custom => &["custom_module", "query"],
        }
    }
}

pub(super) struct Connection {
    pub(super) keys: ConnectionKeys,
    pub(super) node: Node,
}

impl Connection {
    pub(super) fn read(loader: Loader, node: &Node) -> Option<Self> {
        let mut section = Section::open(node, loader.diagnostics)?;
        let keys = section.part::<ConnectionKeys>()?;
        for key in keys.connection_type.module_keys().iter().chain(&["common_hooks"]) {
            section.take(key);
        }
        section.finish_with(|key, _, unknown| {
            Some(match key {
                "fetch_module" => unknown.with_help("it needs `connection_type: api`"),
                "custom_module" => unknown.with_help("it needs `connection_type: custom`"),
                "auth" | "method" | "path" | "base_url" | "headers" => {
                    unknown.with_help("put it among the `options` of `concurrent_fetch`")
                }
                _ => unknown,
            })
        });
        Some(Self { keys, node: node.clone() })
    }

    /// The value that names its Python module.
    pub(super) fn module(&self) -> Option<&Node> {
        let key = self.keys.connection_type.module_keys().first()?;
        self.node.get(key).filter(|module| !module.is_null())
    }
}
