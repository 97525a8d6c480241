//! Cuts a stream of text into chunks of whole records, each of which knows its line.

use std::ops::Range;

use headrace_engine::{Error, Place, Result};

use super::dialect::Dialect;
use super::split::{self, Kind, Stop};

/// Small enough to be still in the cache when it is scanned.
const BLOCK_BYTES: usize = 64 << 10;
/// Keeps batches of long records small.
const CHUNK_BYTES: usize = 4 << 20;
const MAX_RECORD_MB: usize = 128;

/// Some records, with any blank lines and comments among them.
pub(super) struct Chunk {
    pub(super) text: Vec<u8>,
    pub(super) first_line: u64,
    pub(super) rows: Vec<Row>,
    /// How many rows were passed over for holding nothing but delimiters.
    pub(super) empty_rows: u64,
}

pub(super) struct Row {
    start: u32,
    end: u32,
    /// Counted from the chunk's first line.
    pub(super) line: u32,
    pub(super) is_plain: bool,
    pub(super) spans_lines: bool,
}

impl Row {
    #[inline]
    pub(super) fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The unread part of a text, which always starts on a record. `fill` appends about as many
/// bytes as it is asked for and says how many; 0 means the end.
pub(super) struct Chunks<F> {
    fill: F,
    place: Place,
    bytes: Vec<u8>,
    start: usize,
    line: u64,
    has_ended: bool,
    /// The bytes before the rest.
    passed: u64,
    /// Rows that start elsewhere are passed over.
    pub(super) share: Range<u64>,
}

impl<F: FnMut(&mut Vec<u8>, usize) -> Result<usize>> Chunks<F> {
    pub(super) fn new(place: Place, fill: F) -> Self {
        Self {
            fill,
            place,
            bytes: Vec::new(),
            start: 0,
            line: 1,
            has_ended: false,
            passed: 0,
            share: crate::input::WHOLE,
        }
    }

    /// What has been read and not yet passed.
    pub(super) fn rest(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// True if nothing follows the [`rest`](Self::rest).
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// The line on which the rest starts.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    pub(super) fn advance(&mut self, bytes: usize, lines: u64) {
        self.start += bytes;
        self.passed += bytes as u64;
        self.line += lines;
    }

    /// Reads until the rest has `bytes` or the text ends.
    pub(super) fn read_ahead(&mut self, bytes: usize) -> Result<()> {
        while self.rest().len() < bytes && !self.has_ended {
            self.bytes.drain(..std::mem::take(&mut self.start));
            let wanted = (bytes - self.bytes.len()).max(BLOCK_BYTES);
            self.has_ended = (self.fill)(&mut self.bytes, wanted)? == 0;
        }
        Ok(())
    }

    /// Reads on for a record that starts `offset` bytes and `lines` lines into the rest and has
    /// come to `stop`. Its text doubles, so scanning it again each time stays linear.
    pub(super) fn complete(&mut self, stop: Stop, offset: usize, lines: u64) -> Result<()> {
        const MAX_BYTES: usize = MAX_RECORD_MB << 20;
        let held = self.rest().len() - offset;
        if !matches!(stop, Stop::Runaway { .. }) && !self.has_ended && held <= MAX_BYTES {
            return self.read_ahead(offset + (2 * held).min(MAX_BYTES) + 1);
        }
        let line = self.line + lines;
        let (opened, how) = match stop {
            Stop::Incomplete => {
                return Err(Error::new(format_args!("a record is larger than {MAX_RECORD_MB} MB"))
                    .at(self.place.at(line))
                    .with_help("check that the file is CSV"));
            }
            Stop::InQuotes { opened } if self.has_ended => (opened, "is never closed".to_owned()),
            Stop::InQuotes { opened } => {
                (opened, format!("is not closed within the {MAX_RECORD_MB} MB a record may have"))
            }
            Stop::Runaway { opened, reached } => {
                let next = line + reached;
                (opened, format!("is not closed: text follows the next one, on line {next}"))
            }
        };
        Err(Error::new(format_args!("a quote opens a cell here and {how}"))
            .at(self.place.at(line + opened))
            .with_help(
                "close it, and double any quote inside the cell; \
                 if this file's quotes are plain text, set `quote: \"\"`",
            ))
    }

    /// Passes one line, whatever quotes it holds. False at the end of the text.
    pub(super) fn skip_line(&mut self) -> Result<bool> {
        loop {
            match split::first_line(self.rest(), self.has_ended) {
                Some((_, full_len)) => {
                    self.advance(full_len, 1);
                    return Ok(true);
                }
                None if self.has_ended => return Ok(false),
                None => self.complete(Stop::Incomplete, 0, 0)?,
            }
        }
    }

    /// The next chunk, of at most `most_rows` rows. The rows before a fault come before its error.
    pub(super) fn next(&mut self, dialect: &Dialect, most_rows: usize) -> Result<Option<Chunk>> {
        while self.passed < self.share.start && !self.share.is_empty() {
            match split::first_record(self.rest(), dialect, self.has_ended) {
                Ok(record) => self.advance(record.full_len, record.lines),
                Err(Stop::Incomplete) if self.has_ended => break,
                Err(stop) => self.complete(stop, 0, 0)?,
            }
        }
        let room =
            if self.share.is_empty() { 0 } else { self.share.end.saturating_sub(self.passed) };
        let room = room.min(CHUNK_BYTES as u64) as usize;
        let mut rows = Vec::with_capacity(most_rows.min(1 << 13));
        let (mut len, mut lines, mut empty_rows) = (0, 0, 0);
        while rows.len() < most_rows && len < room {
            match split::first_record(&self.rest()[len..], dialect, self.has_ended) {
                Ok(record) => {
                    match record.kind {
                        Kind::Plain | Kind::Quoted => rows.push(Row {
                            start: len as u32,
                            end: (len + record.len) as u32,
                            line: lines as u32,
                            is_plain: record.kind == Kind::Plain,
                            spans_lines: record.lines > 1,
                        }),
                        Kind::Blank => {
                            let text = &self.rest()[len..][..record.len];
                            empty_rows += u64::from(text.contains(&dialect.delimiter()[0]));
                        }
                        Kind::Comment => {}
                    }
                    len += record.full_len;
                    lines += record.lines;
                }
                Err(Stop::Incomplete) if self.has_ended => break,
                Err(stop) if len > 0 && (self.has_ended || is_runaway(stop)) => break,
                Err(stop) => self.complete(stop, len, lines)?,
            }
        }
        let first_line = self.line;
        self.line += lines;
        self.passed += len as u64;
        Ok((len > 0).then(|| Chunk { text: self.take(len), first_line, rows, empty_rows }))
    }

    /// Removes the first `len` bytes of the rest, copying either them or what follows them.
    fn take(&mut self, len: usize) -> Vec<u8> {
        let (taken, after) = self.rest().split_at(len);
        if self.start > 0 || after.len() > len {
            let taken = taken.to_vec();
            self.start += len;
            return taken;
        }
        let mut next = Vec::with_capacity(len.min(CHUNK_BYTES) * 17 / 16 + 2 * BLOCK_BYTES);
        next.extend_from_slice(after);
        self.bytes.truncate(len);
        std::mem::replace(&mut self.bytes, next)
    }
}

fn is_runaway(stop: Stop) -> bool {
    matches!(stop, Stop::Runaway { .. })
}
