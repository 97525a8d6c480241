//! Replaces a source that holds `!repeat "a, b"` by one copy for each item.

use std::collections::HashSet;

use super::scalar::Scalar;
use super::{Allowance, Entry, Map, Node, Value};
use crate::diagnostics::{Diagnostic, Diagnostics, Span};

/// Expands the sources of `tree` in place. False after a mistake, which leaves sources missing.
pub(crate) fn expand_repeats(
    tree: &mut Node,
    allowance: &Allowance,
    diagnostics: &Diagnostics,
) -> bool {
    let mut mistakes = Vec::new();
    if let Value::Map(top) = &mut tree.value
        && let Some(Value::Map(sources)) = top.get_mut("sources").map(|entry| &mut entry.node.value)
    {
        let mut expanded = Map::new();
        for (name, source) in std::mem::take(sources) {
            mistakes.extend(expand_source(name, source, &mut expanded, allowance).err());
        }
        *sources = expanded;
    }
    for (span, _) in tags_in(tree) {
        diagnostics.push(Diagnostic::error(&span, "`!repeat` works only inside a source"));
    }
    let is_whole = mistakes.is_empty();
    mistakes.into_iter().for_each(|mistake| diagnostics.push(mistake));
    is_whole
}

fn expand_source(
    name: String,
    mut source: Entry,
    sources: &mut Map,
    allowance: &Allowance,
) -> Result<(), Diagnostic> {
    let tags = tags_in(&mut source.node);
    let Some((first_span, suffixes)) = tags.first() else {
        return add(sources, name, source);
    };
    check(&tags)?;
    for (index, suffix) in suffixes.iter().enumerate() {
        let mut node = allowance.copy(&source.node, 0, first_span)?;
        let mut items = tags.iter().map(|(_, items)| &items[index]);
        node.each_scalar("", &mut |_, _, scalar| {
            if scalar.repeats
                && let Some(item) = items.next()
            {
                (scalar.text, scalar.repeats) = (item.clone(), false);
            }
        });
        let copy = Entry { key_span: source.key_span.clone(), ..node.into() };
        add(sources, format!("{name}_{suffix}"), copy)?;
    }
    Ok(())
}

fn tags_in(node: &mut Node) -> Vec<(Span, Vec<String>)> {
    let mut tags = Vec::new();
    node.each_scalar("", &mut |_, span, Scalar { text, repeats, .. }| {
        if *repeats {
            let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
            tags.push((span.clone(), items.map(String::from).collect()));
        }
    });
    tags
}

fn check(tags: &[(Span, Vec<String>)]) -> Result<(), Diagnostic> {
    let (first_span, suffixes) = &tags[0];
    for (span, items) in tags {
        if items.iter().any(|item| item.contains("${")) {
            return Err(Diagnostic::error(span, "`!repeat` has an item with `${` left in it"));
        }
        if items.is_empty() {
            return Err(Diagnostic::error(span, "`!repeat` has no items")
                .with_help("list them with commas: `!repeat \"a, b\"`"));
        }
        if items.len() != suffixes.len() {
            let (here, first, line) = (items.len(), suffixes.len(), first_span.line);
            let unequal =
                format_args!("this `!repeat` lists {here}, but line {line} lists {first}");
            return Err(Diagnostic::error(span, unequal)
                .with_help("the tags of one source advance together, so give each as many items"));
        }
    }
    let mut seen = HashSet::new();
    match suffixes.iter().position(|suffix| !seen.insert(suffix)) {
        None => Ok(()),
        Some(index) => {
            let repeated = format_args!("item {} of `!repeat` is repeated", index + 1);
            Err(Diagnostic::error(first_span, repeated)
                .with_help("the first `!repeat` names the copies, so its items must differ"))
        }
    }
}

fn add(sources: &mut Map, name: String, source: Entry) -> Result<(), Diagnostic> {
    if let Some(other) = sources.get(&name) {
        let line = other.key_span.line;
        let clash = format_args!("with `!repeat`, the source on line {line} is named `{name}` too");
        return Err(Diagnostic::error(&source.key_span, clash).with_help("rename one of them"));
    }
    sources.insert(name, source);
    Ok(())
}
