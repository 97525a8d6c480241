//! Builds one file's tree from parser events: anchors, `<<`, tags and repeated keys.

use std::collections::HashMap;
use std::sync::Arc;

use headrace_engine::suggest;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::include::{INCLUDE_TAGS, Reader};
use super::limits::check_depth;
use super::scalar::Scalar;
use super::{Entry, Map, Node, Value, syntax};
use crate::diagnostics::{Diagnostic, Span, TextFile};

const REPEAT_TAG: &str = "!repeat";
const MERGE_KEY: &str = "<<";

type Parsed<T> = Result<T, Diagnostic>;

/// The single document of `file`, which is to stand `depth` levels down.
pub(super) fn parse(file: &Arc<TextFile>, reader: &mut Reader, depth: usize) -> Parsed<Node> {
    let events = Parser::new_from_str(&file.text);
    let mut builder = TreeBuilder { events, file, reader, anchors: HashMap::new() };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => {
                let node = builder.node(event, span, depth)?;
                if root.is_none() {
                    root = Some(node);
                } else if !node.is_null() {
                    return Err(node
                        .error("a file holds one YAML document, and this is a second")
                        .with_help("remove the `---` above"));
                }
            }
        }
    }
    Ok(root.unwrap_or_else(|| Node::blank(Span::start_of(file))))
}

struct TreeBuilder<'a, 'r> {
    events: Parser<'a, StrInput<'a>>,
    file: &'a Arc<TextFile>,
    reader: &'a mut Reader<'r>,
    anchors: HashMap<usize, Node>,
}

impl<'a> TreeBuilder<'a, '_> {
    fn next(&mut self) -> Parsed<(Event<'a>, Span)> {
        let next = self.events.next_event().unwrap_or(Ok((Event::StreamEnd, Default::default())));
        let (event, saphyr_parser::Span { start, end }) =
            next.map_err(|error| syntax::explain(&error, self.file))?;
        let is_scalar = matches!(event, Event::Scalar(..) | Event::Alias(_));
        let width = (is_scalar && start.line() == end.line()).then(|| end.col() - start.col());
        Ok((event, Span::new(self.file, start.line(), start.col(), width)))
    }

    fn node(&mut self, event: Event, span: Span, depth: usize) -> Parsed<Node> {
        check_depth(depth, &span)?;
        self.reader.allowance.spend(1, 0, &span)?;
        let anchor = anchor_of(&event);
        let (value, tag) = match event {
            Event::Scalar(text, ScalarStyle::Plain, _, tag) => {
                match syntax::pasting_slip(&text, &span) {
                    Some(slip) if slip.is_warning() => self.reader.diagnostics.push(slip),
                    Some(slip) => return Err(slip),
                    None => {}
                }
                (Value::Scalar(Scalar::plain(&text)), tag)
            }
            Event::Scalar(text, _, _, tag) => (Value::Scalar(Scalar::quoted(&text)), tag),
            Event::SequenceStart(_, tag) => (Value::List(self.list(depth + 1)?), tag),
            Event::MappingStart(_, tag) => (Value::Map(self.map(depth + 1)?), tag),
            Event::Alias(anchor) => return self.alias(anchor, &span, depth),
            _ => return Err(Diagnostic::error(&span, "invalid YAML: expected a value")),
        };
        let mut node = Node { span, value };
        if let Some(tag) = tag {
            node = self.tagged(node, &tag, depth)?;
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, self.reader.allowance.copy(&node, depth, &node.span)?);
        }
        Ok(node)
    }

    fn alias(&self, anchor: usize, span: &Span, depth: usize) -> Parsed<Node> {
        match self.anchors.get(&anchor) {
            Some(node) => self.reader.allowance.copy(node, depth, span),
            None => {
                Err(Diagnostic::error(span, "this alias stands inside the value that it names"))
            }
        }
    }

    fn list(&mut self, depth: usize) -> Parsed<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items),
                (event, span) => items.push(self.node(event, span, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Parsed<Map> {
        let (mut merged, mut written) = (Map::new(), Map::new());
        loop {
            let (event, span) = self.next()?;
            let is_merge = match &event {
                Event::MappingEnd => break,
                Event::Scalar(text, ScalarStyle::Plain, ..) => text == MERGE_KEY,
                _ => false,
            };
            let has_plain_key = matches!(event, Event::Scalar(_, ScalarStyle::Plain, ..));
            let key = self.node(event, span.clone(), depth)?;
            let Some(key) = key.as_text() else {
                return Err(key
                    .unexpected("a key")
                    .with_help("put a value that starts with `{` or `[` in quotes"));
            };
            let entry = Entry { has_plain_key, ..self.entry(span, depth)? };
            if is_merge {
                merge(&mut merged, entry.node)?;
            } else if let Some(first) = written.get(key) {
                let message = format_args!("the key `{key}` is repeated");
                let help = format_args!("it is on line {} too; keep one", first.key_span.line);
                let repeated = Diagnostic::error(&entry.key_span, message).with_help(help);
                self.reader.diagnostics.push(repeated);
            } else {
                written.insert(key.to_owned(), entry);
            }
        }
        merged.extend(written);
        Ok(merged)
    }

    fn entry(&mut self, key_span: Span, depth: usize) -> Parsed<Entry> {
        let (event, span) = self.next()?;
        let anchored = anchor_of(&event).is_some();
        let span = match &event {
            Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() => key_span.clone(),
            Event::Scalar(..) | Event::Alias(_) => span,
            _ => key_span.clone(),
        };
        Ok(Entry { key_span, node: self.node(event, span, depth)?, anchored, has_plain_key: false })
    }

    fn tagged(&mut self, mut node: Node, tag: &Tag, depth: usize) -> Parsed<Node> {
        let prefix = if tag.is_yaml_core_schema() { "!!" } else { &tag.handle };
        let name = format!("{prefix}{}", tag.suffix);
        let inclusion = INCLUDE_TAGS.iter().find(|(known, _)| *known == name);
        match (name.as_str(), inclusion, &mut node.value) {
            (_, Some((_, inclusion)), Value::Scalar(_)) => {
                return self.reader.include(*inclusion, node, depth + 1);
            }
            (REPEAT_TAG, _, Value::Scalar(scalar)) => {
                (scalar.repeats, scalar.is_plain) = (true, false);
            }
            (REPEAT_TAG, ..) | (_, Some(_), _) => {
                return Err(node.unexpected(&format!("text after `{name}`")));
            }
            ("!" | "!!str" | "!!timestamp", _, Value::Scalar(scalar)) => scalar.is_plain = false,
            ("!!int" | "!!float" | "!!bool" | "!!null", _, Value::Scalar(scalar)) => {
                scalar.is_plain = true;
            }
            ("!!seq", _, Value::List(_)) | ("!!map", _, Value::Map(_)) => {}
            _ => {
                let known = INCLUDE_TAGS.iter().map(|(known, _)| *known).chain([REPEAT_TAG]);
                let unknown = node.error(format_args!("unknown tag `{name}`"));
                self.reader.give_up(unknown.with_optional_help(suggest(&name, known)));
            }
        }
        Ok(node)
    }
}

fn anchor_of(event: &Event) -> Option<usize> {
    match event {
        Event::Scalar(_, _, anchor, _)
        | Event::SequenceStart(anchor, _)
        | Event::MappingStart(anchor, _) => Some(*anchor).filter(|anchor| *anchor != 0),
        _ => None,
    }
}

/// Of several maps after `<<`, the earlier one wins.
fn merge(merged: &mut Map, node: Node) -> Parsed<()> {
    match node.value {
        Value::Map(map) => merged.extend(map),
        Value::List(maps) => maps.into_iter().rev().try_for_each(|map| merge(merged, map))?,
        Value::Scalar(_) => return Err(node.unexpected("a map or a list of maps after `<<`")),
    }
    Ok(())
}
