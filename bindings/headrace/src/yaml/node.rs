//! The tree, and the way from a component's error back to the value that caused it.

use headrace_engine::Error;
use indexmap::IndexMap;

use super::scalar::{Scalar, Typed};
use crate::diagnostics::{Diagnostic, Diagnostics, Secrets, Span};

/// A value and its place. A map, a list or a blank under a key has the place of that key.
#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) span: Span,
    pub(crate) value: Value,
}

#[derive(Clone)]
pub(crate) enum Value {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Map),
}

/// Keys are text as written, so `on` and `010` stay what they look like.
pub(crate) type Map = IndexMap<String, Entry>;

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) key_span: Span,
    pub(crate) node: Node,
    /// Whether the value was given a name with `&`.
    pub(crate) anchored: bool,
    /// Whether the key was written without quotes.
    pub(super) has_plain_key: bool,
}

impl Entry {
    /// What YAML makes of this entry's `key`, unless that is text.
    pub(crate) fn typed_key(&self, key: &str) -> Option<serde_json::Value> {
        match Scalar::plain(key).typed() {
            _ if !self.has_plain_key => None,
            Typed::Null => Some(serde_json::Value::Null),
            Typed::Bool(flag) => Some(flag.into()),
            Typed::Int(int) => i64::try_from(int).ok().map(Into::into),
            Typed::Float(float) => Some(float.into()),
            Typed::Text => None,
        }
    }
}

impl From<Node> for Entry {
    fn from(node: Node) -> Self {
        Self { key_span: node.span.clone(), node, anchored: false, has_plain_key: false }
    }
}

impl Node {
    pub(crate) fn blank(span: Span) -> Self {
        Self { span, value: Value::Scalar(Scalar::plain("")) }
    }

    pub(crate) fn text(span: Span, text: &str) -> Self {
        Self { span, value: Value::Scalar(Scalar::quoted(text)) }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar(scalar) if scalar.typed() == Typed::Null)
    }

    /// The text of a single value of any type.
    pub(crate) fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(scalar) => Some(&scalar.text),
            Value::List(_) | Value::Map(_) => None,
        }
    }

    pub(crate) fn as_map(&self) -> Option<&Map> {
        match &self.value {
            Value::Map(map) => Some(map),
            Value::Scalar(_) | Value::List(_) => None,
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        Some(&self.as_map()?.get(key)?.node)
    }

    /// The items of a list, or none after reporting that this is something else.
    pub(crate) fn items(&self, diagnostics: &Diagnostics) -> &[Node] {
        match &self.value {
            Value::List(items) => return items,
            _ => diagnostics.push(self.unexpected("a list").with_help("start each item with `- `")),
        }
        &[]
    }

    /// This node and all that it holds, the outer ones first.
    pub(crate) fn walk(&self) -> Vec<&Node> {
        let mut nodes = vec![self];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            match &node.value {
                Value::Scalar(_) => {}
                Value::List(items) => nodes.extend(items),
                Value::Map(map) => nodes.extend(map.values().map(|entry| &entry.node)),
            }
            next += 1;
        }
        nodes
    }

    /// Every single value within, in written order, with the key that it stands under.
    pub(super) fn each_scalar(
        &mut self,
        key: &str,
        visit: &mut impl FnMut(&str, &Span, &mut Scalar),
    ) {
        match &mut self.value {
            Value::Scalar(scalar) => visit(key, &self.span, scalar),
            Value::List(items) => items.iter_mut().for_each(|item| item.each_scalar(key, visit)),
            Value::Map(map) => {
                map.iter_mut().for_each(|(key, entry)| entry.node.each_scalar(key, visit));
            }
        }
    }

    /// What kind of value this is, as a message says it.
    pub(super) fn kind(&self) -> &'static str {
        match &self.value {
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
            Value::Scalar(scalar) => match scalar.typed() {
                Typed::Null => "nothing",
                Typed::Bool(_) => "a boolean",
                Typed::Int(_) | Typed::Float(_) => "a number",
                Typed::Text => "text",
            },
        }
    }

    /// An error here. Its words never repeat what this node holds that may be a secret.
    pub(crate) fn error(&self, message: impl ToString) -> Diagnostic {
        let mut secrets = Secrets::default();
        for node in self.walk() {
            if let Value::Scalar(scalar) = &node.value {
                secrets.extend(&scalar.secrets);
            }
        }
        Diagnostic::error(&self.span, message).hiding(&secrets)
    }

    /// Whether an error has been reported here, or at a key or value within.
    pub(crate) fn has_errors(&self, diagnostics: &Diagnostics) -> bool {
        let is_wrong = |node: &Node| {
            let keys = node.as_map().into_iter().flatten().map(|(_, entry)| &entry.key_span);
            keys.chain([&node.span]).any(|span| diagnostics.has_error_at(span))
        };
        diagnostics.has_errors() && self.walk().into_iter().any(is_wrong)
    }

    pub(crate) fn unexpected(&self, expected: &str) -> Diagnostic {
        self.error(format_args!("expected {expected}, found {}", self.kind()))
    }

    /// Places the error of a component made from this node at the part that it is about.
    pub(crate) fn blame(&self, error: &Error) -> Diagnostic {
        let part = error.subject().and_then(|subject| self.find(subject)).unwrap_or(self);
        let message = match error.location() {
            Some(location) => format!("{location}: {}", error.message()),
            None => error.message().to_owned(),
        };
        self.error(message).moved_to(&part.span).with_optional_help(error.help())
    }

    /// The outermost value under the key or dotted path `subject`, else the one that says it.
    pub(crate) fn find(&self, subject: &str) -> Option<&Node> {
        let nodes = self.walk();
        let under_key = |key: &str| nodes.iter().find_map(|node| node.get(key));
        let under_path = || {
            let mut splits = subject.match_indices('.').map(|(at, _)| subject.split_at(at));
            splits.find_map(|(key, rest)| {
                under_key(key).map(|outer| outer.find(&rest[1..]).unwrap_or(outer))
            })
        };
        let saying_it = || nodes.iter().copied().find(|node| node.as_text() == Some(subject));
        under_key(subject).or_else(saying_it).or_else(under_path)
    }
}
