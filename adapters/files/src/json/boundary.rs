//! Finds where a record ends, and checks no more of it than that takes.
//!
//! Each function looks at bytes that start with the record and may stop anywhere; `None` means
//! that they do not reach far enough to tell.

use headrace_engine::columns::json::{Extent, extent, plain_len};
use memchr::{memchr2, memchr3_iter};

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub(super) fn leading_space(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count()
}

/// The length of a line that ends in `}` and is followed by `{`. Valid JSON never has those two in
/// a row, so that is a record's end whatever else the line holds. `None` for any other line.
pub(super) fn ordinary_line(bytes: &[u8]) -> Option<usize> {
    let marks = memchr3_iter(b'}', b'\n', b'\r', bytes);
    for end in marks.take_while(|&at| bytes[at] == b'}').map(|at| at + 1) {
        let (space, after) = bytes[end..].split_at(leading_space(&bytes[end..]));
        if after.first() == Some(&b'{') {
            return space.iter().copied().any(is_line_end).then_some(end);
        }
    }
    None
}

/// What a record outside any array turns out to be.
pub(super) enum Start {
    /// It lies on one line and has this length.
    Ends(usize),
    /// Its first line, of this length, leaves a bracket open.
    Continues(usize),
}

/// Reads the first line of a record. Objects may follow each other on a line, but anything else
/// after one spoils the rest of the line.
pub(super) fn first_line(bytes: &[u8]) -> Option<Start> {
    let whole_line = || memchr2(b'\n', b'\r', bytes).map(Start::Ends);
    if bytes[0] != b'{' {
        return whole_line();
    }
    match Brackets::on_one_line().scan(bytes)? {
        Stop::Closed(end) => match bytes[end..].iter().find(|&&b| b != b' ' && b != b'\t')? {
            b'{' | b'\n' | b'\r' => Some(Start::Ends(end)),
            _ => whole_line(),
        },
        Stop::LineEnd(end) => Some(Start::Continues(end)),
    }
}

/// The length of an object that goes on past its first line, or `Some(None)` if it is invalid.
/// Only a real parse can tell it from a broken line that is followed by good ones.
pub(super) fn spread_object(bytes: &[u8]) -> Option<Option<usize>> {
    let mut length = 1024;
    loop {
        let part = &bytes[..length.min(bytes.len())];
        let (text, is_misencoded) = match simdutf8::compat::from_utf8(part) {
            Ok(text) => (text, false),
            Err(error) => (part.utf8_chunks().next()?.valid(), error.error_len().is_some()),
        };
        match extent(text) {
            Extent::Complete(end) => return Some(Some(end)),
            Extent::Incomplete if !is_misencoded => length *= 4,
            _ => return Some(None),
        }
        if part.len() == bytes.len() {
            return None;
        }
    }
}

/// The length of an invalid object whose first line has the length given. That line is all of it,
/// unless it is pretty-printed: the objects inside it must then not be taken for records.
pub(super) fn damaged_object(bytes: &[u8], first_line: usize) -> Option<usize> {
    let (line, after) = bytes.split_at(first_line);
    let space = leading_space(after);
    let is_indented = !after[..space].last().copied().is_some_and(is_line_end);
    let is_pretty = match *after.get(space)? {
        b'"' => true,
        b'{' => is_indented && line.trim_ascii_end().ends_with(b"["),
        _ => line.trim_ascii_end() == b"{",
    };
    if !is_pretty {
        return Some(first_line);
    }
    bytes.windows(2).position(|pair| is_line_end(pair[0]) && pair[1] == b'{')
}

/// Where a scan of [`Brackets`] stopped.
pub(super) enum Stop {
    /// The value takes this many bytes.
    Closed(usize),
    /// A line ends after this many bytes, where none may.
    LineEnd(usize),
}

/// Follows brackets and quotes to the end of one value, which may come in several pieces.
#[derive(Default)]
pub(super) struct Brackets {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    one_line: bool,
}

impl Brackets {
    fn on_one_line() -> Self {
        Self { one_line: true, ..Self::default() }
    }

    /// Scans the next piece.
    pub(super) fn scan(&mut self, bytes: &[u8]) -> Option<Stop> {
        let mut at = 0;
        loop {
            if self.in_string {
                at = self.string_end(bytes, at)?;
                if bytes[at] != b'"' {
                    return Some(Stop::LineEnd(at));
                }
                (at, self.in_string) = (at + 1, false);
                if self.depth == 0 {
                    return Some(Stop::Closed(at));
                }
            }
            match *bytes.get(at)? {
                b'"' => self.in_string = true,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth == 1 => return Some(Stop::Closed(at + 1)),
                b'}' | b']' | b',' | b'\n' | b'\r' if self.depth == 0 => {
                    return Some(Stop::Closed(at));
                }
                b'}' | b']' => self.depth -= 1,
                b'\n' | b'\r' if self.one_line => return Some(Stop::LineEnd(at)),
                _ => {}
            }
            at += 1;
        }
    }

    /// The offset of the quote or the line end that comes first.
    #[inline]
    fn string_end(&mut self, bytes: &[u8], mut at: usize) -> Option<usize> {
        loop {
            if self.after_backslash {
                at += usize::from(!is_line_end(*bytes.get(at)?));
                self.after_backslash = false;
            }
            at += plain_len(&bytes[at..]);
            match *bytes.get(at)? {
                b'"' | b'\n' | b'\r' => return Some(at),
                byte => self.after_backslash = byte == b'\\',
            }
            at += 1;
        }
    }
}
