//! One JSON value, read without building a tree.

use std::borrow::Cow;

use super::Scanner;
use super::number::{non_finite, write_float, write_int};
use super::text::write_string;
use crate::Result;

/// A cell of a JSON text column, or a member of an object.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer that fits int64.
    Int(i64),
    /// A number with a fraction or an exponent that float64 gives back digit for digit.
    Float(f64),
    /// Any other number, as it was written.
    Number(&'a str),
    /// A string, with its escapes undone.
    Str(Cow<'a, str>),
    /// An array or an object, as compact JSON.
    Nested(Cow<'a, str>),
}

impl<'a> Value<'a> {
    /// Reads one cell of a JSON text column.
    pub fn parse(cell: &'a str) -> Result<Self> {
        if let Some(float) = non_finite(cell) {
            return Ok(Self::Float(float));
        }
        Ok(Scanner::read_all(cell, Scanner::value)?)
    }

    /// The members of the JSON object in `text`, in order.
    pub fn parse_members(text: &'a str) -> Result<Vec<(Cow<'a, str>, Self)>> {
        let mut members = Vec::new();
        Scanner::read_all(text, |scanner| scanner.members_into(&mut members))?;
        Ok(members)
    }

    /// The items of the JSON array in `text`.
    pub fn parse_items(text: &'a str) -> Result<Vec<Self>> {
        let mut items = Vec::new();
        Scanner::read_all(text, |scanner| {
            scanner.array(|scanner| scanner.value().map(|item| items.push(item)))
        })?;
        Ok(items)
    }

    /// Appends the value as an inferred column holds it.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Bool(true) => out.extend_from_slice(b"true"),
            Self::Bool(false) => out.extend_from_slice(b"false"),
            Self::Int(int) => write_int(*int, out),
            Self::Float(float) => write_float(*float, out),
            Self::Number(json) => out.extend_from_slice(json.as_bytes()),
            Self::Str(text) => write_string(text, out),
            Self::Nested(json) => out.extend_from_slice(json.as_bytes()),
        }
    }
}
