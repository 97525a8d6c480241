//! One entry of `sources`: where its rows come from, and the order of its steps.

use headrace_engine::Source;
use headrace_engine::columns::NameList;
use headrace_hooks::{DefaultFields, SchemaCheck, SchemaConfig};

use super::connector::{Choices, Connector};
use super::wiring::{Definition, Unbuilt, Wiring};
use super::{Loader, file, hooks, sql, steps};
use crate::yaml::{Entry, Section};

const CONNECTORS: &[Connector<Origin>] = &[file::SOURCE, sql::SOURCE, OTHER_SOURCES];

const OTHER_SOURCES: Connector<Origin> = Connector {
    noun: "a source that reads others",
    types: &["source"],
    locators: &["source"],
    options: Vec::new,
    build: |_, section, _| {
        section.required("source", "name the source to read, or list several").map(Origin::Sources)
    },
};

pub(super) enum Origin {
    Outside(Box<dyn Source>),
    Sources(NameList),
}

impl From<Box<dyn Source>> for Origin {
    fn from(source: Box<dyn Source>) -> Self {
        Self::Outside(source)
    }
}

pub(super) fn add<'a>(loader: Loader<'a>, name: &'a str, entry: &'a Entry, to: &mut Wiring<'a>) {
    let mut definition = Definition::new(name, entry);
    let Some(mut section) = Section::open(&entry.node, loader.diagnostics) else {
        to.graph.source(name, Unbuilt);
        return to.sources.push(definition);
    };
    let schema = schema(&mut section);
    let defaults =
        section.take("default_fields").and_then(|list| loader.made(list, DefaultFields::new));
    let [transforms, hooks] = ["stream_transforms", "hooks"].map(|key| section.take(key));
    let choices =
        Choices { role: "source", built_in: CONNECTORS, registered: &loader.registry.sources };
    let node = match choices.build(loader, section) {
        Some(Origin::Outside(source)) => to.graph.source(name, source),
        Some(Origin::Sources(inputs)) => {
            definition.reads(&inputs, entry.node.get("source").unwrap_or(&entry.node));
            to.graph.transform(name, inputs)
        }
        None => to.graph.source(name, Unbuilt),
    };
    if let Some(schema) = schema {
        node.step(schema);
    }
    if let Some(defaults) = defaults {
        node.step(defaults);
    }
    for step in transforms.iter().flat_map(|list| list.items(loader.diagnostics)) {
        steps::add(loader, step, node, &mut definition);
    }
    for hook in hooks.iter().flat_map(|list| list.items(loader.diagnostics)) {
        if let Some(hook) = hooks::build(loader, hook) {
            node.hook(hook);
        }
    }
    to.sources.push(definition);
}

fn schema(section: &mut Section) -> Option<SchemaCheck> {
    let keys = Some(section.take_part::<SchemaConfig>()).filter(|keys| !keys.is_empty())?;
    section.keep(SchemaCheck::new(section.typed(keys)?))
}
