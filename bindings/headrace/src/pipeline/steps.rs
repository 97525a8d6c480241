//! One item of `stream_transforms`: `{name: argument}`, or `{op: name, options: argument}`.

use headrace_engine::{self as engine, BaseHook, Result, Stage, suggest};
use headrace_hooks::{
    Computed, Cut, Cutout, Derive, Distinct, Globals, Head, Join, Rowmap, Select, Sort,
};
use serde::de::DeserializeOwned;

use super::Loader;
use super::wiring::{Definition, Unbuilt};
use crate::diagnostics::Span;
use crate::yaml::{Node, Section};

type AddStep = fn(Step);

const STEPS: &[(&str, AddStep)] = &[
    ("select", |step| step.computed(|condition: String, globals| Select::new(&condition, globals))),
    ("derive", |step| step.computed(|columns: Computed, globals| Derive::new(columns, globals))),
    ("rowmap", |step| step.computed(Rowmap::new)),
    ("rowmapmany", |step| step.computed(Rowmap::many)),
    ("sort", |step| step.stage(Sort::new)),
    ("distinct", |step| step.stage(Distinct::new)),
    ("join", |step| step.stage(Join::new)),
    ("cut", |step| step.hook(Cut::new)),
    ("cutout", |step| step.hook(Cutout::new)),
    ("head", |step| step.hook(Head::new)),
];

/// With a mistake in any other step, the columns after it are unknown.
const ADDS_NO_COLUMN: [&str; 5] = ["select", "sort", "distinct", "cutout", "head"];

pub(super) fn add<'a>(
    loader: Loader<'a>,
    item: &'a Node,
    node: &mut engine::Node,
    definition: &mut Definition<'a>,
) {
    try_add(loader, item, node, definition);
    let is_harmless = ADDS_NO_COLUMN.iter().any(|name| item.get(name).is_some());
    if !is_harmless && item.has_errors(loader.diagnostics) {
        node.step(Unbuilt);
    }
}

fn try_add<'a>(
    loader: Loader<'a>,
    item: &'a Node,
    node: &mut engine::Node,
    definition: &mut Definition<'a>,
) {
    let Some((name, name_span, argument)) = spelling(loader, item) else { return };
    let Some((_, add)) = STEPS.iter().find(|(known, _)| *known == name) else {
        let unknown = item.error(format_args!("unknown step `{name}`")).moved_to(name_span);
        let help = suggest(name, STEPS.iter().map(|(known, _)| known));
        return loader.diagnostics.push(unknown.with_optional_help(help));
    };
    let blank = Node::blank(name_span.clone());
    add(Step { loader, argument: argument.unwrap_or(&blank), item, node, definition });
}

/// The step's name, where that is written, and its argument.
fn spelling<'a>(
    loader: Loader<'a>,
    item: &'a Node,
) -> Option<(&'a str, &'a Span, Option<&'a Node>)> {
    if let Some(name) = item.as_text().filter(|_| !item.is_null()) {
        return Some((name, &item.span, None));
    }
    let mut section = Section::open(item, loader.diagnostics)?;
    if let Some(op) = section.take("op") {
        let argument = section.take("options");
        section.finish();
        let name = loader.diagnostics.keep(op.as_text().ok_or_else(|| op.unexpected("a name")))?;
        return Some((name, &op.span, argument));
    }
    let mut entries = section.entries();
    let mistake = match (entries.next(), entries.next()) {
        (Some((name, entry)), None) => return Some((name, &entry.key_span, Some(&entry.node))),
        (Some((first, _)), Some((second, entry))) => item
            .error(format_args!("`{first}` and `{second}` stand in one step"))
            .moved_to(&entry.key_span)
            .with_help(format_args!("start a new step with `- `, or indent it under `{first}`")),
        (None, _) => item.unexpected("a step, such as `select: row.total > 0`"),
    };
    loader.diagnostics.keep(Err(mistake))
}

/// A step's argument, and the node that the step is for.
struct Step<'s, 'a> {
    loader: Loader<'a>,
    argument: &'s Node,
    item: &'a Node,
    node: &'s mut engine::Node,
    definition: &'s mut Definition<'a>,
}

impl Step<'_, '_> {
    fn hook<C: DeserializeOwned, H: BaseHook + 'static>(self, new: impl FnOnce(C) -> Result<H>) {
        if let Some(hook) = self.loader.made(self.argument, new) {
            self.node.step(hook);
        }
    }

    fn computed<C: DeserializeOwned, H: BaseHook + 'static>(
        self,
        new: impl FnOnce(C, &Globals) -> Result<H>,
    ) {
        let globals = self.loader.scope.globals();
        self.hook(|config| new(config, &globals));
    }

    fn stage<C: DeserializeOwned, S: Stage + 'static>(self, new: impl FnOnce(C) -> Result<S>) {
        if let Some(stage) = self.loader.made(self.argument, new) {
            self.definition.reads(&stage.side_inputs(), self.item);
            self.node.stage(stage);
        }
    }
}
