//! Reports the columns that a step names and its files' headers lack, where each is written.

use headrace_engine::{Graph, MissingColumn};

use crate::diagnostics::{Diagnostic, Diagnostics, Span};
use crate::yaml::{Node, Value};

const STEPS_KEY: &str = "stream_transforms";

/// `source` finds the definition of a source by its name.
pub(super) fn report_missing<'a>(
    graph: &mut Graph,
    source: impl Fn(&str) -> Option<&'a Node>,
    diagnostics: &Diagnostics,
) {
    // A mistake may hide the very key that adds a column. One among the steps is marked in place.
    let is_complete = |name: &str| {
        let mut entries = source(name).and_then(Node::as_map).into_iter().flatten();
        entries.all(|(key, entry)| {
            matches!(key.as_str(), "schema" | STEPS_KEY)
                || !(diagnostics.has_error_at(&entry.key_span)
                    || entry.node.has_errors(diagnostics))
        })
    };
    let found = graph.missing_columns(is_complete).into_iter().filter_map(|missing| {
        let source = source(missing.error.node()?)?;
        let lacks_defaults =
            source.get("default_fields").is_some_and(|d| d.has_errors(diagnostics));
        (!lacks_defaults).then(|| place(&missing, source, diagnostics))
    });
    found.collect::<Vec<_>>().into_iter().for_each(|missing| diagnostics.push(missing));
}

fn place(missing: &MissingColumn, source: &Node, diagnostics: &Diagnostics) -> Diagnostic {
    let name = missing.error.hook().unwrap_or_default();
    let items = match source.get(STEPS_KEY).map(|steps| &steps.value) {
        Some(Value::List(items)) => &items[..],
        _ => &[],
    };
    let mut namesakes = items.iter().filter(|item| {
        let is_named = |node: &Node| node.as_text() == Some(name);
        (item.get(name).is_some() || is_named(item) || item.get("op").is_some_and(is_named))
            && !item.has_errors(diagnostics)
    });
    let step = namesakes
        .nth(missing.earlier_namesakes)
        .or(source.get(name).filter(|_| name != "destination"))
        .unwrap_or(source);
    let span = mention(step, &missing.column).unwrap_or_else(|| step.span.clone());
    step.error(missing.error.message()).moved_to(&span).with_optional_help(missing.error.help())
}

/// Where `column` stands in `step`: as a whole value, as a key, or as a word in an expression.
fn mention(step: &Node, column: &str) -> Option<Span> {
    let nodes = step.walk();
    let as_value = nodes.iter().find(|node| node.as_text() == Some(column));
    let as_key =
        || nodes.iter().find_map(|node| Some(node.as_map()?.get(column)?.key_span.clone()));
    let as_word = || nodes.iter().find_map(|node| node.span.word(node.as_text()?, column));
    let is_schema = step.as_map().is_some_and(|columns| columns.contains_key(column));
    as_value.filter(|_| !is_schema).map(|node| node.span.clone()).or_else(as_key).or_else(as_word)
}
