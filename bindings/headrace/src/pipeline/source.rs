//! One entry of `sources`: where its rows come from, and the order of its steps.

use headrace_engine::columns::NameList;
use headrace_engine::{self as engine, Graph, Source};
use headrace_hooks::{DefaultFields, NullsToBlanks, RowNumbers, SchemaCheck, SchemaConfig};

use super::common::{self, SourceHooks};
use super::connector::{Choices, Connector};
use super::wiring::{Definition, Unbuilt, Wiring};
use super::{Loader, file, hooks, sql, steps};
use crate::yaml::{Entry, Node, Section};

const CONNECTORS: &[Connector<Origin>] =
    &[file::SOURCE, sql::SOURCE, OTHER_SOURCES, common::SOURCE];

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

/// A loaded source, cut at the events where other code may step in. Each segment is a list of
/// steps that can be appended to any node, so they can be run together or one at a time.
pub(super) struct Plan {
    /// Follows `PRE_FETCH`.
    pub(super) origin: Origin,
    /// `schema`, the `row` column and `default_fields`. Its result is the raw table.
    pub(super) read: engine::Node,
    /// `stream_transforms`. `PRE_TRANSFORM` follows it.
    pub(super) stream: engine::Node,
    /// `field_mapping`, `hooks` and nulls to blanks. `POST_TRANSFORM` follows it.
    pub(super) mapping: engine::Node,
    /// Numbers the rows afresh if they have lost their `row` column.
    pub(super) finish: engine::Node,
}

pub(super) fn add<'a>(loader: Loader<'a>, name: &'a str, entry: &'a Entry, to: &mut Wiring<'a>) {
    let mut definition = Definition::new(name, entry);
    match Section::open(&entry.node, loader.diagnostics) {
        Some(section) => {
            Plan::load(loader, name, section, &mut definition).add_to(&mut to.graph, name);
        }
        None => _ = to.graph.source(name, Unbuilt),
    }
    to.sources.push(definition);
}

impl Plan {
    fn load<'a>(
        loader: Loader<'a>,
        name: &'a str,
        mut section: Section<'a>,
        definition: &mut Definition<'a>,
    ) -> Self {
        let common = SourceHooks::take(loader, name, &mut section);
        let mut read = common.after_fetch();
        read.append(read_steps(loader, &mut section));

        let mut stream = engine::Node::default();
        for step in listed(&mut section, "stream_transforms") {
            steps::add(loader, step, &mut stream, definition);
        }
        refuse_record_transforms(&mut section);

        let mut mapping = common.pre_transform();
        for hook in listed(&mut section, "hooks") {
            if let Some(hook) = hooks::build(loader, hook) {
                mapping.hook(hook);
            }
        }
        if loader.habits.is_some_and(|habits| habits.blanks_nulls) {
            mapping.step(NullsToBlanks);
        }

        let mut finish = engine::Node::default();
        if section.node.get("stream_transforms").is_some() {
            number_rows(loader, &mut finish);
        }
        common.post_transform(&mut finish);
        let origin =
            common.origin(origin(Loader { source: name, ..loader }, name, section, definition));
        Self { origin, read, stream, mapping, finish }
    }

    /// Runs every segment, as one node.
    fn add_to(self, graph: &mut Graph, name: &str) {
        let node = match self.origin {
            Origin::Outside(source) => graph.source(name, source),
            Origin::Sources(inputs) => graph.transform(name, inputs),
        };
        node.append(self.read).append(self.stream).append(self.mapping).append(self.finish);
    }
}

/// Finishes the section, so every other key must have been claimed.
fn origin<'a>(
    loader: Loader<'a>,
    name: &str,
    section: Section<'a>,
    definition: &mut Definition<'a>,
) -> Origin {
    let naming = section.node.get("source").unwrap_or(section.node);
    let choices =
        Choices { role: "source", built_in: CONNECTORS, registered: &loader.registry.sources };
    match choices.build(loader, section) {
        Some(Origin::Sources(mut inputs)) => {
            definition.reads(&inputs, naming);
            if let Some(habits) = loader.habits {
                inputs = inputs.iter().map(|parent| habits.input(name, parent)).collect();
                definition.reads(&inputs, naming);
            }
            Origin::Sources(inputs)
        }
        origin => origin.unwrap_or_else(|| Origin::Outside(Box::new(Unbuilt))),
    }
}

fn read_steps(loader: Loader, section: &mut Section) -> engine::Node {
    let mut steps = engine::Node::default();
    if let Some(schema) = schema(section) {
        steps.step(schema);
    }
    number_rows(loader, &mut steps);
    let defaults = section.take("default_fields");
    if let Some(defaults) = defaults.and_then(|list| loader.made(list, DefaultFields::new)) {
        steps.step(defaults);
    }
    if loader.habits.is_some() {
        steps.offer_raw();
    }
    steps
}

fn schema(section: &mut Section) -> Option<SchemaCheck> {
    let keys = Some(section.take_part::<SchemaConfig>()).filter(|keys| !keys.is_empty())?;
    section.keep(SchemaCheck::new(section.typed(keys)?))
}

fn number_rows(loader: Loader, steps: &mut engine::Node) {
    if loader.habits.is_some_and(|habits| habits.numbers_rows) {
        steps.step(RowNumbers::default());
    }
}

/// These name Python functions, and a run that skipped them would give other rows.
fn refuse_record_transforms(section: &mut Section) {
    for key in ["record_transforms", "record_transforms_non_stream"] {
        if let Some(first) = listed(section, key).first() {
            let needs = first.error(format_args!("`{key}` needs Python, which this program lacks"));
            section.diagnostics.push(needs.with_help(
                "install the wheel with `pip install .` in headrace's source,\n\
                 and run the `headrace` command that comes with it",
            ));
        }
    }
}

fn listed<'a>(section: &mut Section<'a>, key: &str) -> &'a [Node] {
    section.take(key).map_or(&[], |list| list.items(section.diagnostics))
}
