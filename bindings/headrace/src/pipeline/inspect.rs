//! What the commands that do not run a pipeline as written need to know of it.

use std::collections::HashMap;

use headrace_engine::{Graph, NodeKind, NodeOutline};

use super::Pipeline;
use crate::env::Env;
use crate::yaml::Node;

/// Where each source reads and each sink writes, by its section and its name.
pub(super) type Places = HashMap<(&'static str, String), String>;

impl Pipeline {
    pub(crate) fn outline(&self) -> Vec<NodeOutline> {
        self.graph.outline()
    }

    pub(crate) fn datasources(&self) -> &[String] {
        &self.datasources
    }

    pub(crate) fn is_hosted(&self) -> bool {
        self.hosted.is_some()
    }

    pub(crate) fn test_connectivity(&self) -> headrace_engine::Result<()> {
        let control = headrace_engine::Control::default();
        self.provider.iter().try_for_each(|provider| provider.delivery().open(&control))
    }

    /// For a run with other sinks, in which no payload is built.
    pub(crate) fn graph_mut(&mut self) -> &mut Graph {
        self.hosted.iter_mut().for_each(|(_, hosted)| hosted.push = None);
        &mut self.graph
    }

    /// A few words on where `node` reads or writes, with no secret in them.
    pub(crate) fn place(&self, node: &NodeOutline) -> Option<&str> {
        let section = if node.kind == NodeKind::Sink { "sinks" } else { "sources" };
        self.places.get(&(section, node.name.clone())).map(String::as_str)
    }
}

pub(super) fn places(tree: &Node, env: &Env) -> Places {
    let (mut places, secrets) = (Places::new(), env.secrets());
    for section in ["sources", "sinks"] {
        for (name, entry) in tree.get(section).and_then(Node::as_map).into_iter().flatten() {
            let place = place(&entry.node).map(|place| secrets.hide(&place));
            places.extend(place.map(|place| ((section, name.clone()), place)));
        }
    }
    places
}

fn place(definition: &Node) -> Option<String> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| definition.get(key)?.as_text());
    if let Some(path) = first(&["path", "csv_filepath"]) {
        // The query of a URL may hold a signature.
        let query = path.find('?').filter(|_| path.contains("://"));
        return Some(path[..query.unwrap_or(path.len())].to_owned());
    }
    let system = match first(&["url"]) {
        Some(url) => url.split_once(':')?.0,
        None if definition.get("source").is_some() => return None,
        None => first(&["connection", "source_type", "sink_type"])?,
    };
    Some(first(&["table", "topic"]).map_or(system.to_owned(), |part| format!("{system} {part}")))
}

/// Whether the file itself sends rows or a payload to stdout.
pub(super) fn prints_data(tree: &Node) -> bool {
    let sinks = tree.get("sinks").and_then(Node::as_map).into_iter().flatten();
    let mut paths = sinks.filter_map(|(_, sink)| sink.node.get("path")?.as_text());
    paths.any(|path| path == "-" || path.starts_with("/dev/"))
        || tree.get("run_params").is_some_and(|params| params.get("print_json").is_some())
}
