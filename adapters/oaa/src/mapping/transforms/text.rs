//! Transforms that edit text.

use arrow::array::{Array, StringArray};
use headrace_engine::columns::json::Value;
use headrace_engine::{Error, Result};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::Made;
use crate::mapping::options::{self, missing};
use crate::mapping::transform::{Convert, Verdict, put, put_text};
use crate::mapping::{Column, Options, Outcome};

/// Trims what Python counts as white space.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f'))
}

/// A transform that keeps a part of each text.
fn slicing(part: impl Fn(&str) -> &str + Send + Sync + 'static) -> Made {
    Convert::boxed(move |column| Outcome::by_text(column, |text, out| put_text(out, part(text))))
}

/// A transform that writes each text anew, into a buffer that is reused.
fn rewriting(write: impl Fn(&str, &mut String) + Send + Sync + 'static) -> Made {
    Convert::boxed(move |column| {
        let mut written = String::new();
        Outcome::by_text(column, |text, out| {
            written.clear();
            write(text, &mut written);
            put_text(out, &written)
        })
    })
}

pub(super) fn strip(_: &mut Options) -> Made {
    slicing(trim)
}

pub(super) fn lowercase(_: &mut Options) -> Made {
    Convert::boxed(|column| {
        if let Some(cells) = column.as_text().filter(|cells| cells.is_ascii()) {
            return Ok(lowercase_ascii(cells)?.into());
        }
        let mut lowered = String::new();
        Outcome::by_cell(column, |value, out| match value {
            Value::Str(text) => put_text(out, lower(text, &mut lowered)),
            Value::Nested(_) => Verdict::Bad("it takes text; put it before `listify`".to_owned()),
            other => put(out, other),
        })
    })
}

fn lowercase_ascii(cells: &StringArray) -> Result<Column> {
    let offsets = cells.offsets();
    let (start, end) = (offsets[0], offsets[cells.len()]);
    let bytes = cells.value_data()[start as usize..end as usize].to_ascii_lowercase();
    let offsets = offsets.clone().subtract(start);
    Ok(Column::of(StringArray::try_new(offsets, bytes.into(), cells.nulls().cloned())?))
}

pub(super) fn lower<'a>(text: &str, buffer: &'a mut String) -> &'a str {
    if text.is_ascii() {
        buffer.clear();
        buffer.push_str(text);
        buffer.make_ascii_lowercase();
    } else {
        *buffer = text.to_lowercase();
    }
    buffer
}

pub(super) fn truncate(options: &mut Options) -> Made {
    let length = options.chief_text("max_length")?.map_or(Ok(255), |text| text.trim().parse());
    let length: isize = length
        .map_err(|_| Error::config("`max_length` takes a whole number").about("max_length"))?;
    slicing(move |text| {
        let end = match usize::try_from(length) {
            Ok(length) if text.len() <= length => return text,
            Ok(length) => text.char_indices().nth(length).map_or(text.len(), |(at, _)| at),
            Err(_) => text.char_indices().nth_back(!length as usize).map_or(0, |(at, _)| at),
        };
        &text[..end]
    })
}

pub(super) fn domain_strip(options: &mut Options) -> Made {
    let wants_account = options.chief_text("part")?.is_none_or(|part| part == "account");
    slicing(move |text| match text.split_once('\\') {
        Some((_, account)) if wants_account => account,
        Some((domain, _)) => domain,
        None => text,
    })
}

pub(super) fn replace(options: &mut Options) -> Made {
    let (old, new) = match options.chief("old") {
        Some(Json::Array(pair)) if pair.len() == 2 => (pair.first().cloned(), pair.last().cloned()),
        old => (old, options.take("new")),
    };
    let old = options::text("old", old)?.filter(|old| !old.is_empty());
    let old = old.ok_or_else(|| missing("old", "\"-\", new: \"_\""))?;
    let new = options::text("new", new)?.unwrap_or_default();
    rewriting(move |text, out| {
        for (index, part) in text.split(&old).enumerate() {
            out.push_str(if index == 0 { "" } else { &new });
            out.push_str(part);
        }
    })
}

pub(super) fn remove_diacritic(_: &mut Options) -> Made {
    // Other combining marks are the vowels of their scripts.
    let is_accent = |mark: &char| matches!(mark, '\u{300}'..='\u{36f}');
    rewriting(move |text, out| match text.is_ascii() {
        true => out.push_str(text),
        false => out.extend(text.nfd().filter(|c| !is_accent(c)).nfc()),
    })
}

pub(super) fn make_hash(_: &mut Options) -> Made {
    Convert::boxed(|column| {
        let mut hex = String::new();
        Outcome::by_printed(column, |text, out| {
            let digits = Sha256::digest(text).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
            hex.clear();
            hex.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
            put_text(out, &hex)
        })
    })
}

pub(super) fn to_string(_: &mut Options) -> Made {
    Convert::boxed(|column| Ok(Column::of(column.printed()?).into()))
}
