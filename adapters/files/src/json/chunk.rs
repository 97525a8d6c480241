//! The texts of some records, on their way to a compute thread.

use std::sync::{Arc, Once};

use foldhash::HashMap;
use headrace_engine::columns::json::{self, Value};
use headrace_engine::{Batch, Feed, Result};

use crate::input::TextCheck;

#[derive(Default)]
pub(super) struct Chunk {
    /// Each record and a line feed, which keeps a cut character from joining the next record.
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

struct Span {
    line: u64,
    start: usize,
    end: usize,
}

impl Chunk {
    /// An empty chunk with room for a little more than this one holds.
    pub(super) fn successor(&self) -> Self {
        let bytes = Vec::with_capacity(self.bytes.len().min(4 << 20) * 9 / 8);
        Self { bytes, spans: Vec::with_capacity(self.spans.len()) }
    }

    pub(super) fn push(&mut self, line: u64, record: &[u8]) {
        let start = self.bytes.len();
        self.spans.push(Span { line, start, end: start + record.len() });
        self.bytes.extend_from_slice(record);
        self.bytes.push(b'\n');
    }

    pub(super) fn num_records(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn num_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The text of its record, if it has just one.
    pub(super) fn only_record(&self) -> Option<&str> {
        let [span] = &self.spans[..] else { return None };
        self.text_of(span)
    }

    fn text_of(&self, span: &Span) -> Option<&str> {
        simdutf8::basic::from_utf8(&self.bytes[span.start..span.end]).ok()
    }

    pub(super) fn send(
        self,
        check: &TextCheck,
        warning: &Arc<Once>,
        feed: &mut Feed,
    ) -> Result<()> {
        if self.may_be_sparse() {
            return self.send_in_parts(check, feed);
        }
        let (check, warning) = (check.clone(), warning.clone());
        feed.send_chunk(self.bytes.len(), move || {
            self.decode(&check).inspect(|batch| warn_of_twin_keys(batch, &warning))
        })
    }

    fn decode(&self, check: &TextCheck) -> Result<Batch> {
        json::decode_objects(check.place(), self.records(check)?)
    }

    /// A batch costs rows times columns, so rows that share few keys go in smaller batches. How
    /// many those are shows only while decoding, which this thread must therefore wait for.
    fn send_in_parts(&self, check: &TextCheck, feed: &mut Feed) -> Result<()> {
        let mut records = self.records(check)?.peekable();
        while records.peek().is_some() {
            let batch = feed.context().compute(|| json::decode_dense(check.place(), &mut records));
            feed.send(batch?)?;
        }
        Ok(())
    }

    /// True if a sample has several keys that only one record has: the whole then has very many.
    fn may_be_sparse(&self) -> bool {
        const RECORDS_PER_SAMPLE: usize = 127;
        const RARE_KEYS: usize = 8;
        if self.spans.len() < 4 * RECORDS_PER_SAMPLE {
            return false;
        }
        let longest = self.spans.iter().max_by_key(|span| span.end - span.start);
        let others = self.spans.iter().step_by(RECORDS_PER_SAMPLE);
        let others = others.filter(|span| Some(span.start) != longest.map(|span| span.start));
        let sample = others.chain(longest).filter_map(|span| self.text_of(span));
        let mut counts = HashMap::default();
        for (key, _) in sample.filter_map(|text| Value::parse_members(text).ok()).flatten() {
            *counts.entry(key).or_insert(0) += 1;
        }
        counts.values().filter(|&&count| count == 1).count() >= RARE_KEYS
    }

    fn records(&self, check: &TextCheck) -> Result<impl Iterator<Item = (u64, &str)>> {
        let text = check.check(&self.bytes, 1).map_err(|error| {
            // Lines between records are not in the chunk, so only a record knows its true line.
            let of_record = |s: &Span| check.check(&self.bytes[s.start..s.end], s.line).err();
            self.spans.iter().find_map(of_record).unwrap_or(error)
        })?;
        Ok(self.spans.iter().map(|span| (span.line, &text[span.start..span.end])))
    }
}

/// Rows that spell a key in two ways fill two columns, and a step reads only one of them.
fn warn_of_twin_keys(batch: &Batch, warning: &Once) {
    let Some(shapes) = batch.shapes().filter(|_| !warning.is_completed()) else { return };
    let (fields, mut seen) = (batch.records().schema_ref().fields(), HashMap::default());
    let twins = fields.iter().enumerate().find_map(|(index, field)| {
        Some((seen.insert(field.name().trim().to_lowercase(), index)?, index))
    });
    let row_of = |twin| (0..batch.num_rows()).find(|row| shapes.columns_of(*row).contains(&twin));
    if let Some((one, other)) = twins
        && let Some(row) = row_of(other).filter(|row| !shapes.columns_of(*row).contains(&one))
    {
        let (place, one, other) = (batch.location(row), fields[one].name(), fields[other].name());
        warning.call_once(|| {
            tracing::warn!(
                "{place}: this row has `{other}` where others have `{one}`; they are different \
                 keys, unless `schema` names one"
            );
        });
    }
}
