//! Hooks, sources and sinks that are Python classes, and the table formats that are built on them.

use headrace_engine::{Result, Sink};
use serde_json::{Map, Value as Json};

use super::common::needs_python;
use super::connector::Connector;
use super::source::Origin;
use super::{Class, Host, Loader};
use crate::yaml::{Node, Section};

pub(super) const SOURCE: Connector<Origin> = Connector {
    noun: "a Python class",
    types: &["python"],
    locators: &["class"],
    options: Vec::new,
    build: |loader, section, _| {
        make(loader, section, |host, class| host.source(class)).map(Origin::from)
    },
};

pub(super) const SINK: Connector<Box<dyn Sink>> = Connector {
    noun: "a Python class",
    types: &["python"],
    locators: &["class"],
    options: Vec::new,
    build: |loader, section, _| make(loader, section, |host, class| host.sink(class)),
};

/// What `new` makes of the section's `class` and `options`.
pub(super) fn make<T>(
    loader: Loader,
    section: &mut Section,
    new: impl FnOnce(&dyn Host, Class) -> Result<T>,
) -> Option<T> {
    let name = section.required::<String>("class", "name a Python class, as `module.Class`");
    let options = section.optional::<Map<String, Json>>("options").unwrap_or_default();
    hosted(loader, section.node.get("class")?, section, (&name?, options), new)
}

fn hosted<T>(
    loader: Loader,
    naming: &Node,
    section: &Section,
    (name, options): (&str, Map<String, Json>),
    new: impl FnOnce(&dyn Host, Class) -> Result<T>,
) -> Option<T> {
    let host = loader
        .diagnostics
        .keep(loader.registry.host.as_deref().ok_or_else(|| needs_python(naming)))?;
    let made = new(host, Class { name, options: options.into(), scope: loader.scope });
    let place = |error: &headrace_engine::Error| {
        if error.subject().is_some() { section.node } else { naming }
    };
    loader.diagnostics.keep(made.map_err(|error| place(&error).blame(&error)))
}

/// `Delta` or `Iceberg`, if the section says so.
pub(super) fn table_format(section: &Section, named_type: Option<&str>) -> Option<&'static str> {
    let format = section.node.get("format").and_then(Node::as_text).or(named_type)?;
    ["Delta", "Iceberg"].into_iter().find(|known| known.eq_ignore_ascii_case(format))
}

/// The Python adapter for a table, in the `direction` `Input` or `Output`.
pub(super) fn table<T>(
    loader: Loader,
    section: &mut Section,
    format: &str,
    direction: &str,
    new: impl FnOnce(&dyn Host, Class) -> Result<T>,
) -> Option<T> {
    let path = section.required::<String>("path", "name the table's folder");
    let mut options = section.optional::<Map<String, Json>>("options").unwrap_or_default();
    if direction == "Output" {
        options
            .extend(section.optional("mode").map(|mode| ("mode".to_owned(), Json::String(mode))));
    }
    let naming = section
        .take("format")
        .or(section.node.get("source_type"))
        .or(section.node.get("sink_type"))?;
    let place = path.map(|path| match path.contains("://") {
        true => path,
        false => loader.scope.path(path).display().to_string(),
    });
    let key = if format == "Delta" { "table_uri" } else { "table_location" };
    options.insert(key.to_owned(), place?.into());
    hosted(loader, naming, section, (&format!("headrace.{format}{direction}Adapter"), options), new)
}
