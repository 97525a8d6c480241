//! One stored value, read as its column's declared type only if that changes nothing.

use headrace_hooks::parse::{self, Moment, NumberFormat};
use rusqlite::types::ValueRef;

use crate::sqlite::declared::Declared;

#[derive(Debug)]
pub(super) enum Cell<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Real(f64),
    Text(&'a str),
    Blob(&'a [u8]),
    Json(String),
    /// A date, a timestamp or a decimal, in the units of its declared type.
    Units(i128),
    /// Text that is not UTF-8.
    Garbled(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub(super) fn read(value: ValueRef<'a>, declared: Declared) -> Self {
        let stored = match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(integer) => Self::Integer(integer),
            ValueRef::Real(real) => Self::Real(real),
            ValueRef::Text(bytes) => str::from_utf8(bytes).map_or(Self::Garbled(bytes), Self::Text),
            ValueRef::Blob(bytes) => Self::Blob(bytes),
        };
        stored.as_declared(declared).unwrap_or(stored)
    }

    fn as_declared(&self, declared: Declared) -> Option<Self> {
        Some(match (declared, self) {
            (Declared::Boolean, &Self::Integer(flag @ (0 | 1))) => Self::Bool(flag == 1),
            (Declared::Date, Self::Text(text)) if has_shape(text, "0000-00-00") => {
                Self::Units(Moment::parse(text).and_then(Moment::date).ok()?.into())
            }
            (Declared::Timestamp, Self::Text(text)) if is_utc_timestamp(text) => {
                Self::Units(Moment::parse(text).ok()?.timestamp().into())
            }
            (Declared::Decimal { precision, scale }, _) => {
                let text = self.to_text()?;
                let is_plain = text.bytes().all(|byte| b"0123456789.-+e".contains(&byte));
                let units = NumberFormat::default().decimal(&text, precision, scale);
                Self::Units(units.ok().filter(|_| is_plain)?)
            }
            (Declared::Json, _) => Self::Json(parse::json(&self.to_text()?).ok()?),
            _ => return None,
        })
    }

    fn to_text(&self) -> Option<String> {
        match *self {
            Self::Integer(integer) => Some(integer.to_string()),
            Self::Real(real) => Some(zmij::Buffer::new().format(real).to_owned()),
            Self::Text(text) => Some(text.to_owned()),
            _ => None,
        }
    }

    /// Roughly what it takes in a batch.
    pub(super) fn size(&self) -> usize {
        8 + match self {
            Self::Text(text) => text.len(),
            Self::Json(json) => json.len(),
            Self::Blob(bytes) | Self::Garbled(bytes) => bytes.len(),
            _ => 0,
        }
    }
}

/// True if `text` is `shape` with any digit in place of each zero.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(shape.bytes())
}

/// Other spellings stay text: without `Z`, the zone would be a guess.
fn is_utc_timestamp(text: &str) -> bool {
    const SHAPE: &str = "0000-00-00T00:00:00";
    text.ends_with('Z') && text.get(..SHAPE.len()).is_some_and(|start| has_shape(start, SHAPE))
}
