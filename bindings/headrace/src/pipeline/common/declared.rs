//! The items of every `common_hooks` list: a name, or a map with `name` and `options`.

use headrace_engine::suggest;

use super::catalog::{Catalog, Phase};
use super::entries;
use crate::diagnostics::Diagnostics;
use crate::yaml::{Node, Section};

/// Where a hook is declared.
#[derive(Clone, PartialEq)]
pub(super) enum Level {
    File,
    Source(String),
    Connection(String),
}

impl Level {
    pub(super) fn covers(&self, source: &str, connection: Option<&str>) -> bool {
        match self {
            Self::File => true,
            Self::Source(name) => name == source,
            Self::Connection(name) => Some(name.as_str()) == connection,
        }
    }
}

pub(super) struct Declared {
    pub(super) name: String,
    pub(super) phase: Phase,
    pub(super) level: Level,
    pub(super) item: Node,
    /// Blank if there are none.
    pub(super) options: Node,
}

/// The hooks of the file, then those of its sources, then those of its connections.
pub(super) fn all(catalog: &Catalog, tree: &Node, diagnostics: &Diagnostics) -> Vec<Declared> {
    let within = |key, level: fn(String) -> Level| {
        entries(tree, key).map(move |(name, node)| (level(name.to_owned()), node))
    };
    let places = [(Level::File, tree)].into_iter().chain(within("sources", Level::Source));
    let mut declared = Vec::new();
    for (level, place) in places.chain(within("connections", Level::Connection)) {
        let list = place.get("common_hooks").filter(|list| !list.is_null());
        let items = list.into_iter().flat_map(|list| list.items(diagnostics));
        declared.extend(items.filter_map(|item| read(catalog, item, &level, diagnostics)));
    }
    declared
}

fn read(
    catalog: &Catalog,
    item: &Node,
    level: &Level,
    diagnostics: &Diagnostics,
) -> Option<Declared> {
    let (name, options) = match item.as_text() {
        Some(name) if !item.is_null() => (name.to_owned(), None),
        _ => {
            let mut section = Section::open(item, diagnostics)?;
            let help = "write `- name: NAME`, with its `options:` on the line below";
            let (name, options) = (section.required("name", help), section.take("options"));
            section.finish();
            (name?, options)
        }
    };
    let Some(phase) = catalog.hooks.get(&name).cloned() else {
        let unknown =
            item.get("name").unwrap_or(item).error(format_args!("unknown common hook `{name}`"));
        diagnostics.push(unknown.with_optional_help(suggest(&name, catalog.hooks.keys())));
        return None;
    };
    let options = options.map_or_else(|| Node::blank(item.span.clone()), Node::clone);
    Some(Declared { name, phase, level: level.clone(), item: item.clone(), options })
}
