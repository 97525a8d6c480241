//! One entry of `sources`: where its rows come from, and the order of its steps.

use std::collections::VecDeque;
use std::sync::Arc;

use headrace_engine::columns::NameList;
use headrace_engine::{self as engine, Graph, Source};
use headrace_hooks::{
    DefaultFields, NullsToBlanks, RowNumbers, SchemaCheck, SchemaConfig, SpillToDisk,
};
use headrace_oaa::{Feeder, Prepare};

use super::common::{self, SourceHooks};
use super::connector::{Choices, Connector};
use super::hosted::Finished;
use super::wiring::{Definition, Unbuilt, Wiring};
use super::{Event, Loader, app, class, file, hooks, mapping, sql, steps};
use crate::yaml::{Entry, Node, Section};

const CONNECTORS: &[Connector<Origin>] =
    &[file::SOURCE, sql::SOURCE, OTHER_SOURCES, class::SOURCE, common::SOURCE];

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
    pub(super) spills: bool,
    /// `schema`, the `row` column and `default_fields`. Its result is the raw table.
    pub(super) read: engine::Node,
    /// `stream_transforms`. `PRE_TRANSFORM` follows it.
    pub(super) stream: engine::Node,
    /// The common hooks that work on rows.
    pub(super) filters: VecDeque<engine::Node>,
    /// `field_mapping` and `hooks`. `POST_TRANSFORM` follows it.
    pub(super) mapping: engine::Node,
    /// Numbers the rows afresh if they have lost their `row` column.
    pub(super) finish: engine::Node,
    feeder: Option<Arc<Feeder>>,
}

pub(super) fn add<'a>(loader: Loader<'a>, name: &'a str, entry: &'a Entry, to: &mut Wiring<'a>) {
    let (loader, mut definition) =
        (Loader { source: name, ..loader }, Definition::new(name, entry));
    let Some(mut section) = Section::open(&entry.node, loader.diagnostics) else {
        to.graph.source(name, Unbuilt);
        return to.sources.push(definition);
    };
    if app::is_csv_push(&entry.node) {
        add_csv_push(loader, &mut section, &mut to.graph);
    }
    let common = SourceHooks::take(loader, name, &mut section);
    let plan = Plan::load(loader, section, &common, &mut definition, &to.feeders);
    to.feeders.extend(plan.feeder.clone());
    if loader.common.modules().is_some() {
        let finished = Finished::default();
        to.graph.source(name, finished.clone());
        to.plans.insert(name.to_owned(), (plan, finished));
    } else {
        plan.add_to(&mut to.graph, loader, &common);
    }
    to.sources.push(definition);
}

fn add_csv_push(loader: Loader, section: &mut Section, graph: &mut Graph) {
    let id = section.required("csv_provider_id", "give the id of the CSV provider in Veza");
    let datasource = section.node.get("datasource").and_then(Node::as_text).map(str::to_owned);
    if loader.habits.is_none() {
        loader.diagnostics.push(section.node.error("`csv_push` needs an `app` block"));
    }
    if let Some(sink) = loader.provider.zip(id).and_then(|(app, id)| app.csv_push(id, datasource)) {
        graph.sink(loader.source, [loader.source], sink);
    }
}

impl Plan {
    fn load<'a>(
        loader: Loader<'a>,
        mut section: Section<'a>,
        common: &SourceHooks,
        definition: &mut Definition<'a>,
        earlier: &[Arc<Feeder>],
    ) -> Self {
        let read = read_steps(loader, &mut section);
        let mut stream = engine::Node::default();
        for step in listed(&mut section, "stream_transforms") {
            steps::add(loader, step, &mut stream, definition);
        }
        for key in ["record_transforms", "record_transforms_non_stream"] {
            // The host calls them, and has checked their names.
            section.optional::<Vec<String>>(key);
        }
        let mut mapping = engine::Node::default();
        let fields = mapping::add(loader, &mut section, &mut mapping);
        hooks::add(loader, listed(&mut section, "hooks"), &mut mapping);
        let mut finish = engine::Node::default();
        if section.node.get("stream_transforms").is_some() || loader.common.modules().is_some() {
            number_rows(loader, &mut finish);
        }
        let mapped = (fields.as_deref(), mapping::generators(loader, &mut section));
        let feeder = app::feeder(loader, &mut section, mapped, earlier);
        let spills = section.optional("spill_to_disk").unwrap_or(false);
        let origin = origin(loader, section, definition);
        Self { origin, spills, read, stream, filters: common.filters(), mapping, finish, feeder }
    }

    /// Runs every segment as one node, with the events between them.
    fn add_to(self, graph: &mut Graph, loader: Loader, common: &SourceHooks) {
        let node = match self.origin {
            Origin::Outside(source) => graph.source(loader.source, common.announced(source)),
            Origin::Sources(inputs) => {
                common.announce(Event::PreFetch, graph.transform(loader.source, inputs))
            }
        };
        if self.spills {
            node.stage(SpillToDisk);
        }
        common.announce(Event::PreTransform, node.append(self.read).append(self.stream));
        self.filters.into_iter().fold(&mut *node, engine::Node::append).append(self.mapping);
        if loader.habits.is_some_and(|habits| habits.blanks_nulls) {
            node.step(NullsToBlanks);
        }
        common.announce(Event::PostTransform, node.append(self.finish));
        if let Some(feeder) = self.feeder {
            node.step(Prepare(feeder));
        }
    }
}

/// Finishes the section, so every other key must have been claimed.
fn origin<'a>(loader: Loader<'a>, section: Section<'a>, definition: &mut Definition<'a>) -> Origin {
    let naming = section.node.get("source").unwrap_or(section.node);
    let choices =
        Choices { role: "source", built_in: CONNECTORS, registered: &loader.registry.sources };
    match choices.build(loader, section) {
        Some(Origin::Sources(mut inputs)) => {
            definition.reads(&inputs, naming);
            if let Some(habits) = loader.habits.filter(|_| loader.common.modules().is_none()) {
                inputs = inputs.iter().map(|parent| habits.input(loader.source, parent)).collect();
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

fn listed<'a>(section: &mut Section<'a>, key: &str) -> &'a [Node] {
    section.take(key).map_or(&[], |list| list.items(section.diagnostics))
}
