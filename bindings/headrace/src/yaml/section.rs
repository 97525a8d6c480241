//! A map whose keys several readers share, such as a source's own keys and its format's.
//!
//! Each reader claims its keys, and whatever is left at the end is a mistake: no key is ignored.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::mismatch::unknown_key;
use super::{Entry, Map, Node, Value, typed};
use crate::diagnostics::{Diagnostic, Diagnostics};

pub(crate) struct Section<'a> {
    pub(crate) node: &'a Node,
    pub(crate) diagnostics: &'a Diagnostics,
    claimed: Vec<String>,
}

impl<'a> Section<'a> {
    /// A blank is a section with no keys. Anything else but a map is reported.
    pub(crate) fn open(node: &'a Node, diagnostics: &'a Diagnostics) -> Option<Self> {
        if node.as_map().is_none() && !node.is_null() {
            diagnostics.push(node.unexpected("a map").with_help("write each key as `key: value`"));
            return None;
        }
        Some(Self { node, diagnostics, claimed: Vec::new() })
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&'a String, &'a Entry)> + use<'a> {
        self.node.as_map().into_iter().flatten()
    }

    /// Claims `key`. A blank value is the same as none.
    pub(crate) fn take(&mut self, key: &str) -> Option<&'a Node> {
        self.claimed.push(key.to_owned());
        self.node.get(key).filter(|node| !node.is_null())
    }

    /// Claims `key` and types its value. `None` if it is absent, or wrong and reported.
    pub(crate) fn optional<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        typed(self.take(key)?, self.diagnostics)
    }

    /// Like [`optional`](Self::optional), but its absence is reported too.
    pub(crate) fn required<T: DeserializeOwned>(&mut self, key: &str, help: &str) -> Option<T> {
        if self.node.get(key).is_none_or(Node::is_null) {
            let missing = self.node.error(format_args!("the key `{key}` is missing"));
            self.diagnostics.push(missing.with_help(help));
        }
        self.optional(key)
    }

    /// Claims the keys of the struct `T`, and returns those that are there as a map.
    pub(crate) fn take_part<T: JsonSchema>(&mut self) -> Map {
        let keys = keys_of::<T>();
        let entries = self.entries().filter(|(key, _)| keys.contains(key));
        let part = entries.map(|(key, entry)| (key.clone(), entry.clone())).collect();
        self.claimed.extend(keys);
        part
    }

    /// Types some of this section's entries as a struct.
    pub(crate) fn typed<T: DeserializeOwned>(&self, part: Map) -> Option<T> {
        typed(&Node { span: self.node.span.clone(), value: Value::Map(part) }, self.diagnostics)
    }

    /// Claims the keys of the struct `T`, and types them as one.
    pub(crate) fn part<T: DeserializeOwned + JsonSchema>(&mut self) -> Option<T> {
        let part = self.take_part::<T>();
        self.typed(part)
    }

    /// The component made from this section, or `None` after placing its error.
    pub(crate) fn keep<T>(&self, made: headrace_engine::Result<T>) -> Option<T> {
        self.diagnostics.keep(made.map_err(|error| self.node.blame(&error)))
    }

    /// Reports each key that nobody claimed.
    pub(crate) fn finish(self) {
        self.finish_with(|_, _, unknown| Some(unknown));
    }

    /// Like [`finish`](Self::finish), but `judge` may reword each report or drop it.
    pub(crate) fn finish_with(
        self,
        judge: impl Fn(&str, &Entry, Diagnostic) -> Option<Diagnostic>,
    ) {
        for (key, entry) in self.entries().filter(|(key, _)| !self.claimed.contains(key)) {
            if let Some(found) = judge(key, entry, unknown_key(&entry.key_span, key, &self.claimed))
            {
                self.diagnostics.push_unknown_key(found);
            }
        }
    }
}

/// The keys that the struct `T` has in YAML.
pub(crate) fn keys_of<T: JsonSchema>() -> Vec<String> {
    let schema = schemars::schema_for!(T);
    let properties = schema.get("properties").and_then(|properties| properties.as_object());
    properties.into_iter().flat_map(|properties| properties.keys().cloned()).collect()
}
