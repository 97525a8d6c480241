//! Cuts one record, whose end is known, into cells.

use std::ops::Range;

use super::dialect::Dialect;
use super::marks::Marks;

/// Where a cell's text lies, without the quotes around it. Both ends are on whole characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    start: u32,
    end: u32,
    pub(super) form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The text is the value.
    Verbatim,
    /// It was in quotes, and holds doubled quotes or escapes.
    Quoted,
    /// It was not in quotes, and holds escapes.
    Escaped,
    /// It goes on after its closing quote, as in `"Big" Al`. The value is all of it, as written.
    Misquoted,
    /// A short row lacks it.
    Missing,
}

impl Cell {
    pub(super) const MISSING: Self = Self { start: 0, end: 0, form: Form::Missing };

    #[inline(always)]
    fn new(start: usize, end: usize, form: Form) -> Self {
        Self { start: start as u32, end: end as u32, form }
    }

    #[inline(always)]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Appends the value. Only ASCII characters are left out, so UTF-8 stays valid.
    pub(super) fn write_value(self, text: &[u8], dialect: &Dialect, out: &mut Vec<u8>) {
        let mut rest = &text[self.range()];
        let quote = dialect.quote.filter(|_| self.form == Form::Quoted);
        if matches!(self.form, Form::Quoted | Form::Escaped) {
            let is_special = |byte: &u8| [quote, dialect.escape].contains(&Some(*byte));
            while let Some(at) = rest.iter().position(is_special) {
                let escaped = dialect.escaped_len(&rest[at + 1..]);
                out.extend_from_slice(&rest[..at + usize::from(escaped == 0)]);
                out.extend_from_slice(&rest[at + 1..][..escaped]);
                rest = &rest[at + 1 + escaped..];
            }
        }
        out.extend_from_slice(rest);
    }

    /// The value, with a stand-in for bytes that are not UTF-8.
    pub(super) fn value(self, text: &[u8], dialect: &Dialect) -> String {
        let mut value = Vec::new();
        self.write_value(text, dialect, &mut value);
        String::from_utf8_lossy(&value).into_owned()
    }
}

/// Like [`for_each`], but quicker, for a record with no quoted cell and no escape. The delimiter
/// must be ASCII.
#[inline(always)]
pub(super) fn for_each_plain(
    text: &[u8],
    record: Range<usize>,
    delimiter: u8,
    mut take: impl FnMut(Cell),
) {
    let mut start = record.start;
    for at in Marks::new(text, record.clone(), [delimiter]) {
        if at >= record.end {
            break;
        }
        take(Cell::new(start, at, Form::Verbatim));
        start = at + 1;
    }
    take(Cell::new(start, record.end, Form::Verbatim));
}

/// Calls `take` with each cell of `record`, which is a range of `text` without its line end.
#[inline(always)]
pub(super) fn for_each(
    text: &[u8],
    record: Range<usize>,
    dialect: &Dialect,
    mut take: impl FnMut(Cell),
) {
    let delimiter = dialect.delimiter();
    let lead = delimiter[0];
    let special = [lead, dialect.quote.unwrap_or(lead), dialect.escape.unwrap_or(lead)];
    let mut cell = OpenCell::at(dialect.past_padding(text, record.start));
    let mut in_quotes = false;
    // Bytes before this position have been dealt with.
    let mut passed = record.start;
    for at in Marks::new(text, record.clone(), special) {
        if at >= record.end {
            break;
        }
        let (byte, rest) = (text[at], &text[at + 1..record.end]);
        if at < passed {
            continue;
        } else if byte == lead {
            if !in_quotes && (delimiter.len() == 1 || rest.starts_with(&delimiter[1..])) {
                take(cell.close(text, at, dialect));
                cell = OpenCell::at(dialect.past_padding(text, at + delimiter.len()));
            }
        } else if Some(byte) == dialect.escape {
            cell.has_escapes = true;
            passed = at + 1 + dialect.escaped_len(rest);
        } else if !in_quotes {
            in_quotes = at == cell.start;
        } else if rest.first() == Some(&byte) {
            cell.has_escapes = true;
            passed = at + 2;
        } else {
            in_quotes = false;
            cell.closing_quote = Some(at);
        }
    }
    take(cell.close(text, record.end, dialect));
}

/// What is known about a cell whose end has not been reached.
#[derive(Clone, Copy)]
struct OpenCell {
    start: usize,
    closing_quote: Option<usize>,
    has_escapes: bool,
}

impl OpenCell {
    #[inline(always)]
    fn at(start: usize) -> Self {
        Self { start, closing_quote: None, has_escapes: false }
    }

    #[inline(always)]
    fn close(self, text: &[u8], end: usize, dialect: &Dialect) -> Cell {
        let end = self.start + dialect.before_padding(&text[self.start..end]).len();
        let or_verbatim = |form| if self.has_escapes { form } else { Form::Verbatim };
        match self.closing_quote {
            None => Cell::new(self.start, end, or_verbatim(Form::Escaped)),
            Some(quote) if text[quote + 1..end].iter().all(|&byte| byte == b' ') => {
                Cell::new(self.start + 1, quote, or_verbatim(Form::Quoted))
            }
            Some(_) => Cell::new(self.start, end, Form::Misquoted),
        }
    }
}
