//! Decodes JSON objects straight into columns. A bad object leaves no trace among its neighbours.

use std::iter::Peekable;

use super::{Fault, RowsBuilder, Scanner, Value};
use crate::{Batch, Origins, Place, Reject, Result};

/// Decodes records, each given as its position in `place` and its JSON text, into one batch.
/// One that is not a valid JSON object becomes a reject.
pub fn decode_objects<'a>(
    place: &Place,
    records: impl IntoIterator<Item = (u64, &'a str)>,
) -> Result<Batch> {
    decode_until(place, &mut records.into_iter().peekable(), |_, _| false)
}

/// Like [`decode_objects`], but leaves `records` at the first one that would make the batch
/// [sparse](RowsBuilder::would_be_sparse).
pub fn decode_dense<'a>(
    place: &Place,
    records: &mut Peekable<impl Iterator<Item = (u64, &'a str)>>,
) -> Result<Batch> {
    decode_until(place, records, RowsBuilder::would_be_sparse)
}

fn decode_until<'a>(
    place: &Place,
    records: &mut Peekable<impl Iterator<Item = (u64, &'a str)>>,
    is_full: fn(&RowsBuilder, usize) -> bool,
) -> Result<Batch> {
    let mut rows = RowsBuilder::default();
    let mut positions = Vec::with_capacity(records.size_hint().0);
    let mut rejects = Vec::new();
    let mut members = Vec::new();
    while let Some(&(position, text)) = records.peek() {
        members.clear();
        let outcome = match Scanner::read_all(text, |scanner| scanner.members_into(&mut members)) {
            Ok(()) if is_full(&rows, members.len()) => break,
            Ok(()) => rows.push_row(&members).map_err(|error| error.message().to_owned()),
            Err(fault) => Err(explain(text, &fault)),
        };
        match outcome {
            Ok(()) => positions.push(position),
            Err(reason) => rejects.push(Reject::new(place.at(position), reason, text)),
        }
        records.next();
    }
    let mut batch = rows.finish_with_origins(Origins::new(place.clone(), positions))?;
    rejects.into_iter().for_each(|reject| batch.reject_unread(reject));
    Ok(batch)
}

fn explain(text: &str, fault: &Fault) -> String {
    if let Ok(value) = Scanner::read_all(text, Scanner::value) {
        let found = match value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Int(_) | Value::Float(_) | Value::Number(_) => "a number",
            Value::Str(_) => "a string",
            Value::Nested(_) => "an array",
        };
        return format!("expected a JSON object, found {found}");
    }
    if text.starts_with('\u{feff}') {
        return "a byte order mark stands here, as when files are joined; read them with a glob"
            .to_owned();
    }
    if fault.offset == text.len() {
        return format!("invalid JSON: the record ends early: {}", fault.problem);
    }
    let mut lines = text[..fault.offset].rsplit('\n');
    let character = lines.next().map_or(0, |line| line.chars().count()) + 1;
    let spot = match lines.count() {
        0 => format!("character {character}"),
        above => format!("line {}, character {character}", above + 1),
    };
    format!("invalid JSON at {spot} of the record: {}", fault.problem)
}
