//! What serde finds wrong with a value, in a config author's words and at the value's place.

use std::fmt::{self, Display};

use headrace_engine::suggest;
use serde::de::{self, Expected, Unexpected};

use super::Node;
use crate::diagnostics::{Diagnostic, Span};

/// Tells one node of a tree from the others for as long as the tree is borrowed.
pub(super) type NodeId = *const Node;

#[derive(Debug)]
enum Kind {
    UnknownKey { key: String, known: &'static [&'static str] },
    WrongType { expected: String },
    Other { message: String, help: Option<String> },
}

/// The error of the deserializer. The innermost node that it passes gives it a place.
#[derive(Debug)]
pub(super) struct Mismatch {
    kind: Kind,
    pub(super) placed: Option<Box<Placed>>,
}

#[derive(Debug)]
pub(super) struct Placed {
    /// The node to leave out in order to get further.
    pub(super) culprit: NodeId,
    /// Nothing if the mistake may only follow from leaving something out.
    pub(super) diagnostic: Option<Diagnostic>,
    /// The culprit's only fault is that it stands under an unknown key.
    pub(super) is_stray: bool,
}

impl Mismatch {
    fn of(kind: Kind) -> Self {
        Self { kind, placed: None }
    }

    pub(super) fn expected(expected: impl Display) -> Self {
        Self::of(Kind::WrongType { expected: in_plain_words(&expected.to_string()) })
    }

    pub(super) fn is_unknown_key(&self) -> bool {
        matches!(self.kind, Kind::UnknownKey { .. })
    }

    pub(super) fn describe(&self, node: &Node) -> Diagnostic {
        match &self.kind {
            Kind::UnknownKey { key, known } => unknown_key(&node.span, key, known),
            Kind::WrongType { expected } => node.unexpected(expected),
            Kind::Other { message, help } => node.error(message).with_optional_help(help.as_ref()),
        }
    }
}

pub(super) fn unknown_key(span: &Span, key: &str, known: &[impl AsRef<str>]) -> Diagnostic {
    let help = match key.split_once(':') {
        Some(_) => "put a space after the `:`".to_owned(),
        None => suggest(key, known).unwrap_or_else(|| "nothing can be set here".to_owned()),
    };
    Diagnostic::error(span, format_args!("unknown key `{key}`")).with_help(help)
}

/// Serde names Rust's types.
fn in_plain_words(expected: &str) -> String {
    let number = expected.strip_prefix("a nonzero ");
    match number.unwrap_or(expected) {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" | "u64" | "usize" if number.is_some() => "a whole number, 1 or more",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "i8" | "i16" | "i32" | "i64" | "isize" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "`true` or `false`",
        "a string" | "path string" => "text",
        "a character" => "one character",
        "a sequence" => "a list",
        "unit" => "nothing",
        other if other.starts_with("struct ") => "a map",
        other => other,
    }
    .to_owned()
}

impl de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        // This is how the engine's errors print, and a config type may pass one on.
        let text = message.to_string();
        let (message, help) = match text.split_once("\n  help: ") {
            Some((message, help)) => (message.to_owned(), Some(help.to_owned())),
            None => (text, None),
        };
        Self::of(Kind::Other { message, help })
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("expected {}", in_plain_words(&expected.to_string())))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        let message = format!("unknown value `{name}`");
        Self::of(Kind::Other { message, help: suggest(name, known) })
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::of(Kind::UnknownKey { key: key.to_owned(), known })
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format_args!("the key `{key}` is missing"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::custom(format_args!("`{key}` is given twice, under two of its names"))
    }
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::UnknownKey { key, .. } => write!(f, "unknown key `{key}`"),
            Kind::WrongType { expected } => write!(f, "expected {expected}"),
            Kind::Other { message, .. } => f.write_str(message),
        }
    }
}

impl std::error::Error for Mismatch {}
