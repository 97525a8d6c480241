//! Finds where records end, given a true record start.
//!
//! A quote opens a cell only as its first character, so counting quotes is not enough, and neither
//! is looking at lines: the text is followed from the start. Only quotes, escapes and line ends
//! are visited, which keeps this far ahead of decoding.

use super::dialect::Dialect;
use super::marks::Marks;

/// One record, blank line or comment. Positions count from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Record {
    pub(super) kind: Kind,
    /// Without the line end.
    pub(super) len: usize,
    /// With the line end.
    pub(super) full_len: usize,
    pub(super) lines: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A row in which every delimiter ends a cell and no character is special.
    Plain,
    /// A row with a quoted cell or an escape.
    Quoted,
    Blank,
    Comment,
}

/// Why a text does not start with a whole record. Lines count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// More text may complete it. At the end of the file, there is no record left.
    Incomplete,
    /// The text ends inside the quoted cell that opens on this line.
    InQuotes { opened: u64 },
    /// A quoted cell runs over lines to a quote that is not at the end of a cell. That one most
    /// likely opens another cell, and the lines between them are rows.
    Runaway { opened: u64, reached: u64 },
}

/// The record at the start of `text`, which ends the file if `is_last`.
#[inline]
pub(super) fn first_record(text: &[u8], dialect: &Dialect, is_last: bool) -> Result<Record, Stop> {
    if dialect.comment.as_ref().is_some_and(|comment| text.starts_with(comment.as_bytes())) {
        let (len, full_len) = first_line(text, is_last).ok_or(Stop::Incomplete)?;
        return Ok(Record { kind: Kind::Comment, len, full_len, lines: 1 });
    }
    let special = [b'\n', b'\r', dialect.quote.unwrap_or(b'\n'), dialect.escape.unwrap_or(b'\n')];
    let mut kind = Kind::Plain;
    let mut line = 0;
    // Inside quotes, the line on which they opened.
    let mut opened = None;
    // Bytes before this position have been dealt with.
    let mut passed = 0;
    let mut len = text.len();
    for at in Marks::new(text, 0..text.len(), special) {
        let (byte, rest) = (text[at], &text[at + 1..]);
        if matches!(byte, b'\n' | b'\r') {
            if opened.is_none() && at >= passed {
                len = at;
                break;
            }
            line += u64::from(byte == b'\n' || rest.first() != Some(&b'\n'));
        } else if at < passed {
            continue;
        } else if Some(byte) == dialect.escape {
            kind = Kind::Quoted;
            passed = at + 1 + dialect.escaped_len(rest);
        } else if let Some(first) = opened {
            if rest.first() == Some(&byte) {
                passed = at + 2;
            } else if first == line || may_end_cell(rest, dialect) {
                opened = None;
            } else {
                return Err(Stop::Runaway { opened: first, reached: line });
            }
        } else if at == dialect.past_padding(text, 0)
            || ends_with_delimiter(&text[passed..at], dialect)
        {
            kind = Kind::Quoted;
            opened = Some(line);
        }
    }
    if let Some(opened) = opened {
        return Err(Stop::InQuotes { opened });
    }
    let full_len = after_line_end(text, len, is_last).ok_or(Stop::Incomplete)?;
    if dialect.is_blank(&text[..len]) || dialect.is_quoted_blank(&text[..len]) {
        kind = Kind::Blank;
    }
    Ok(Record { kind, len, full_len, lines: line + 1 })
}

/// The length of the first line without and with its end, whatever quotes it holds.
pub(super) fn first_line(text: &[u8], is_last: bool) -> Option<(usize, usize)> {
    let len = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
    Some((len, after_line_end(text, len, is_last)?))
}

#[inline]
fn after_line_end(text: &[u8], len: usize, is_last: bool) -> Option<usize> {
    match text[len..] {
        [] => (is_last && len > 0).then_some(len),
        [b'\r'] => is_last.then_some(len + 1),
        [b'\r', b'\n', ..] => Some(len + 2),
        _ => Some(len + 1),
    }
}

#[inline]
fn ends_with_delimiter(text: &[u8], dialect: &Dialect) -> bool {
    let text = dialect.before_padding(text);
    match dialect.delimiter() {
        [byte] => text.last() == Some(byte),
        bytes => text.ends_with(bytes),
    }
}

/// False if more than padding stands between a closing quote and the end of its cell.
fn may_end_cell(rest: &[u8], dialect: &Dialect) -> bool {
    let delimiter = dialect.delimiter();
    let padding = rest.iter().take_while(|&&byte| byte == b' ' && byte != delimiter[0]).count();
    let rest = &rest[padding..];
    matches!(rest, [b'\n' | b'\r', ..]) || rest.iter().zip(delimiter).all(|(a, b)| a == b)
}
