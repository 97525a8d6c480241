//! One entry of `sinks`.

use headrace_engine::Sink;
use headrace_engine::columns::NameList;

use super::connector::{Choices, Connector};
use super::wiring::{Definition, Unbuilt, Wiring};
use super::{Loader, class, file, sql};
use crate::yaml::{Entry, Section};

const CONNECTORS: &[Connector<Box<dyn Sink>>] = &[file::SINK, sql::SINK, class::SINK];

pub(super) fn add<'a>(loader: Loader<'a>, name: &'a str, entry: &'a Entry, to: &mut Wiring<'a>) {
    let Some(mut section) = Section::open(&entry.node, loader.diagnostics) else { return };
    let inputs = section.required::<NameList>("input", "name the source to write, or list several");
    let choices =
        Choices { role: "sink", built_in: CONNECTORS, registered: &loader.registry.sinks };
    let sink = choices.build(loader, section).unwrap_or_else(|| Box::new(Unbuilt));
    if let Some((inputs, naming)) = inputs.zip(entry.node.get("input")) {
        let mut definition = Definition::new(name, entry);
        definition.reads(&inputs, naming);
        to.sinks.push(definition);
        to.graph.sink(name, inputs, sink);
    }
}
