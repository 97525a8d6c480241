//! The part of a file that is being cut into records, and the line on which it starts.

use headrace_engine::{Error, Place, Result};

use super::boundary::leading_space;
use crate::input::{TextInput, count_line_ends};

const BLOCK_BYTES: usize = 128 << 10;
const MAX_RECORD_MB: usize = 128;

pub(super) struct Window {
    pub(super) input: TextInput,
    place: Place,
    bytes: Vec<u8>,
    start: usize,
    /// The bytes before `bytes`.
    dropped: u64,
    line: u64,
    /// A line feed that comes next is the rest of a line end that has been counted.
    after_cr: bool,
}

impl Window {
    pub(super) fn new(input: TextInput) -> Self {
        let place = input.checker().place().clone();
        Self { input, place, bytes: Vec::new(), start: 0, dropped: 0, line: 1, after_cr: false }
    }

    /// What has been read and not yet passed.
    pub(super) fn rest(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// The bytes before the rest.
    pub(super) fn passed(&self) -> u64 {
        self.dropped + self.start as u64
    }

    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// Passes `length` bytes.
    pub(super) fn advance(&mut self, length: usize) {
        let passed = &self.bytes[self.start..][..length];
        let Some(&last) = passed.last() else { return };
        let line_ends = if passed == b"\n" { 1 } else { count_line_ends(passed) };
        self.line += line_ends - u64::from(self.after_cr && passed[0] == b'\n');
        self.after_cr = last == b'\r';
        self.start += length;
    }

    /// Passes bytes that hold no line end.
    pub(super) fn advance_in_line(&mut self, length: usize) {
        self.after_cr = false;
        self.start += length;
    }

    /// Passes white space and returns the byte after it, or `None` at the end of the file.
    pub(super) fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.advance(leading_space(self.rest()));
            if !self.rest().is_empty() || !self.extend()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    /// Reads on. False at the end of the file. The rest at least doubles, so scanning it again
    /// from its start each time stays linear.
    pub(super) fn extend(&mut self) -> Result<bool> {
        const MAX_BYTES: usize = MAX_RECORD_MB << 20;
        self.dropped += self.start as u64;
        self.bytes.drain(..std::mem::take(&mut self.start));
        let held = self.bytes.len();
        if held > MAX_BYTES {
            return Err(self
                .error(format_args!("a record is larger than {MAX_RECORD_MB} MB"))
                .with_help("if it only wraps a list of records, name that with `records_path`"));
        }
        let wanted = held.min(MAX_BYTES - held).max(BLOCK_BYTES);
        Ok(self.input.fill(&mut self.bytes, wanted)? > 0)
    }

    /// Reads on until `find` has an answer for the rest. `None` if the file ends first.
    pub(super) fn search<T>(&mut self, find: impl Fn(&[u8]) -> Option<T>) -> Result<Option<T>> {
        loop {
            let found = find(self.rest());
            if found.is_some() || !self.extend()? {
                return Ok(found);
            }
        }
    }

    /// An error at the current line.
    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(message).at(self.place.at(self.line))
    }
}
