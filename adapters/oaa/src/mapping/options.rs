//! The `options` of a transform, which oaa-runner lets take several shapes.

use std::collections::HashMap;

use headrace_engine::{Error, Result};
use headrace_hooks::Globals;
use serde_json::Value as Json;

use crate::Zone;

/// What a transform is made from. It claims the keys that it knows; the rest are mistakes.
pub struct Options {
    /// As written; null if there are none.
    pub value: Json,
    /// The map keys within that YAML reads as a number, a boolean or null, by their spelling.
    pub typed_keys: HashMap<String, Json>,
    pub(super) globals: Globals,
    pub(super) zone: Zone,
    claimed: Vec<String>,
    is_used_whole: bool,
}

impl Options {
    /// Options of which nothing is claimed yet.
    pub fn new(
        value: Json,
        typed_keys: HashMap<String, Json>,
        globals: Globals,
        zone: Zone,
    ) -> Self {
        Self { value, typed_keys, globals, zone, claimed: Vec::new(), is_used_whole: false }
    }

    /// The keys that the transform knows, or `None` if it took all that there is.
    pub fn known_keys(&self) -> Option<&[String]> {
        (!self.is_used_whole).then_some(&self.claimed)
    }

    /// Claims everything.
    pub fn whole(&mut self) -> &Json {
        self.is_used_whole = true;
        &self.value
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Json> {
        self.claimed.push(key.to_owned());
        self.value.get(key).cloned()
    }

    /// The transform's chief option: under `key`, under `options`, or standing alone.
    pub(super) fn chief(&mut self, key: &str) -> Option<Json> {
        let (named, nested) = (self.take(key), self.take("options"));
        let stands_alone = !self.value.is_object() && !self.value.is_null();
        named.or(nested).or_else(|| stands_alone.then(|| self.whole().clone()))
    }

    pub(super) fn text(&mut self, key: &str) -> Result<Option<String>> {
        text(key, self.take(key))
    }

    pub(super) fn chief_text(&mut self, key: &str) -> Result<Option<String>> {
        text(key, self.chief(key))
    }

    pub(super) fn required_text(&mut self, key: &str, example: &str) -> Result<String> {
        self.chief_text(key)?.ok_or_else(|| missing(key, example))
    }
}

pub(super) fn missing(key: &str, example: &str) -> Error {
    Error::config(format_args!("the option `{key}` is missing"))
        .with_help(format_args!("write `options: {{{key}: {example}}}`"))
}

pub(super) fn text(key: &str, value: Option<Json>) -> Result<Option<String>> {
    match value {
        None | Some(Json::Null) => Ok(None),
        Some(Json::String(text)) => Ok(Some(text)),
        Some(Json::Number(number)) => Ok(Some(number.to_string())),
        Some(_) => Err(Error::config(format_args!("`{key}` takes text"))
            .with_help("put it in quotes")
            .about(key)),
    }
}
