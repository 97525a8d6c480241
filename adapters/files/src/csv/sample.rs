//! The first rows of a file as one dialect would read them.

use super::cells::{self, Form};
use super::dialect::Dialect;
use super::split::{self, Kind, Stop};

const MOST_ROWS: usize = 200;
/// Enough cells of a row to tell what kind of row it is.
const CELLS_KEPT: usize = 64;

pub(super) struct Sample {
    pub(super) rows: Vec<Row>,
    /// Where the text ran out or went wrong, as a position and a count of lines, and why.
    pub(super) end: (usize, u64, Stop),
}

/// A record that is neither blank nor a comment.
pub(super) struct Row {
    pub(super) start: usize,
    pub(super) record: split::Record,
    /// The number of lines above it.
    pub(super) line: u64,
    pub(super) follows_blank: bool,
    /// The first few values.
    pub(super) values: Vec<String>,
    pub(super) cells: usize,
    /// The number of cells up to the last that is not empty.
    pub(super) used: usize,
    pub(super) is_misquoted: bool,
    /// True if a value follows its delimiter with no space between.
    pub(super) is_tight: bool,
}

impl Sample {
    /// Reads the start of `text`, which is the whole file if `is_whole`.
    pub(super) fn of(text: &[u8], dialect: &Dialect, is_whole: bool) -> Self {
        let (mut rows, mut start, mut line, mut follows_blank) = (Vec::new(), 0, 0, false);
        while rows.len() < MOST_ROWS {
            let record = match split::first_record(&text[start..], dialect, is_whole) {
                Ok(record) => record,
                Err(stop) => return Self { rows, end: (start, line, stop) },
            };
            if matches!(record.kind, Kind::Plain | Kind::Quoted) {
                let mut row = Row {
                    start,
                    record,
                    line,
                    follows_blank,
                    values: Vec::new(),
                    cells: 0,
                    used: 0,
                    is_misquoted: false,
                    is_tight: false,
                };
                row.read_cells(text, dialect);
                rows.push(row);
            }
            follows_blank = record.kind == Kind::Blank;
            start += record.full_len;
            line += record.lines;
        }
        Self { rows, end: (start, line, Stop::Incomplete) }
    }
}

impl Row {
    fn read_cells(&mut self, text: &[u8], dialect: &Dialect) {
        cells::for_each(text, self.start..self.start + self.record.len, dialect, |cell| {
            self.cells += 1;
            self.is_misquoted |= cell.form == Form::Misquoted;
            if !text[cell.range()].trim_ascii().is_empty() {
                self.used = self.cells;
                let before = &text[..cell.range().start];
                let before = before.strip_suffix(dialect.quote.as_slice()).unwrap_or(before);
                self.is_tight |= self.cells > 1 && !before.ends_with(b" ");
            }
            if self.values.len() < CELLS_KEPT {
                self.values.push(cell.value(text, dialect));
            }
        });
    }

    /// True if it would be a good row under `header`.
    pub(super) fn fits(&self, header: &Row) -> bool {
        self.cells >= header.used && self.used <= header.cells
    }

    /// The values that are not empty.
    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// How many of its delimiters have a space after them, as punctuation does.
    pub(super) fn spaced(&self) -> usize {
        self.values.iter().take(self.used).skip(1).filter(|value| value.starts_with(' ')).count()
    }

    /// True if it reads as one phrase, in which any delimiter is punctuation.
    pub(super) fn is_phrase(&self) -> bool {
        self.filled().count() <= self.spaced() + 1
    }
}
