//! Text functions on whole columns.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};

use super::vector::Vector;

#[derive(Debug)]
pub(in crate::expr) enum TextFunction {
    Same,
    Upper,
    Lower,
    Trim,
    Replace(String, String),
    StartsWith(String),
    EndsWith(String),
}

impl TextFunction {
    pub(super) fn filter(name: &str, arguments: &[String]) -> Option<Self> {
        match (name, arguments) {
            ("string", []) => Some(Self::Same),
            ("trim", _) => Self::method("strip", arguments),
            ("upper" | "lower" | "replace", _) => Self::method(name, arguments),
            _ => None,
        }
    }

    pub(super) fn method(name: &str, arguments: &[String]) -> Option<Self> {
        Some(match (name, arguments) {
            ("upper", []) => Self::Upper,
            ("lower", []) => Self::Lower,
            ("strip", []) => Self::Trim,
            // One that grows the text needs its length checked.
            ("replace", [old, new]) if new.len() <= old.len() => {
                Self::Replace(old.clone(), new.clone())
            }
            ("startswith", [part]) => Self::StartsWith(part.clone()),
            ("endswith", [part]) => Self::EndsWith(part.clone()),
            _ => return None,
        })
    }

    pub(super) fn apply(&self, operand: &Vector) -> Option<Vector> {
        let texts = operand.array.as_string_opt::<i32>()?;
        let test = |test: &dyn Fn(&str) -> bool| Arc::new(BooleanArray::from_unary(texts, test));
        let array: ArrayRef = match self {
            Self::Same => operand.array.clone(),
            Self::Upper => recase(texts, u8::to_ascii_uppercase, str::to_uppercase)?,
            Self::Lower => recase(texts, u8::to_ascii_lowercase, str::to_lowercase)?,
            Self::Trim => {
                rewrite(texts, |text, out| out.extend_from_slice(text.trim().as_bytes()))?
            }
            Self::Replace(old, new) => {
                rewrite(texts, |text, out| out.extend(text.replace(old, new).as_bytes()))?
            }
            Self::StartsWith(part) => test(&|text| text.starts_with(part)),
            Self::EndsWith(part) => test(&|text| text.ends_with(part)),
        };
        Some(Vector { array, mask: operand.mask })
    }
}

fn used_bytes(texts: &StringArray) -> &[u8] {
    let offsets = texts.value_offsets();
    &texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize]
}

fn recase(
    texts: &StringArray,
    of_ascii: impl Fn(&u8) -> u8,
    of_unicode: fn(&str) -> String,
) -> Option<ArrayRef> {
    let bytes = used_bytes(texts);
    if bytes.is_ascii() {
        let offsets = texts.offsets().clone().subtract(texts.value_offsets()[0]);
        let bytes: Vec<u8> = bytes.iter().map(of_ascii).collect();
        return Some(Arc::new(
            StringArray::try_new(offsets, bytes.into(), texts.nulls().cloned()).ok()?,
        ));
    }
    rewrite(texts, |text, out| match text.is_ascii() {
        true => out.extend(text.as_bytes().iter().map(&of_ascii)),
        false => out.extend_from_slice(of_unicode(text).as_bytes()),
    })
}

#[inline]
fn rewrite(texts: &StringArray, write: impl Fn(&str, &mut Vec<u8>)) -> Option<ArrayRef> {
    let (room, nulls) = (used_bytes(texts).len(), texts.nulls().cloned());
    build(texts.len(), room, nulls, |row, out| write(texts.value(row), out))
}

#[inline]
fn build(
    rows: usize,
    room: usize,
    nulls: Option<NullBuffer>,
    write: impl Fn(usize, &mut Vec<u8>),
) -> Option<ArrayRef> {
    let (mut offsets, mut bytes) = (Vec::with_capacity(rows + 1), Vec::with_capacity(room));
    offsets.push(0);
    for row in 0..rows {
        write(row, &mut bytes);
        offsets.push(i32::try_from(bytes.len()).ok()?);
    }
    let offsets = OffsetBuffer::new(offsets.into());
    Some(Arc::new(StringArray::try_new(offsets, bytes.into(), nulls).ok()?))
}

/// Joins vectors of text, in which null is nothing.
pub(super) fn concatenate(parts: &[Vector], rows: usize) -> Option<Vector> {
    let parts = parts.iter().map(|part| Some((part.array.as_string_opt::<i32>()?, part.mask)));
    let parts: Vec<_> = parts.collect::<Option<_>>()?;
    let size =
        |&(texts, mask): &(_, usize)| used_bytes(texts).len() * if mask == 0 { rows } else { 1 };
    let room = i32::try_from(parts.iter().map(size).sum::<usize>()).ok()?;
    let array = build(rows, room as usize, None, |row, out| {
        for (texts, mask) in parts.iter().filter(|(texts, mask)| texts.is_valid(row & mask)) {
            out.extend_from_slice(texts.value(row & mask).as_bytes());
        }
    })?;
    Some(Vector { array, mask: usize::MAX })
}
