//! Reads a file as far as its first row of data: `sep=`, skipped lines, titles and the header.

use headrace_engine::{Error, Result};

use super::chunks::Chunks;
use super::dialect::{Dialect, USUAL_DELIMITERS, parse_delimiter};
use super::layout::{Layout, Unknown, declared_delimiter};
use super::split::Stop;
use super::{cells, names, titles};
use crate::input::TextCheck;
use crate::{HeaderOption, ReadOptions};

/// The layout is chosen from this much text, or more if the header is not within it.
const SAMPLE_BYTES: usize = 256 << 10;
const MAX_COLUMNS: usize = 10_000;

/// What the options say about the top of a file.
pub(super) struct HeadOptions {
    dialect: Dialect,
    is_delimiter_given: bool,
    unknown: Unknown,
    header: HeaderOption,
    skip_rows: u64,
}

/// What the top of a file says about its rows.
pub(super) struct Head {
    pub(super) dialect: Dialect,
    pub(super) names: Vec<String>,
    /// The header as it is written, if there is one.
    pub(super) text: Vec<u8>,
    /// What to try if the rows do not have a cell for each name.
    pub(super) hint: Option<String>,
}

impl HeadOptions {
    /// `usual` is the delimiter that the format implies, if it does.
    pub(super) fn new(options: &ReadOptions, usual: Option<char>) -> Result<Self> {
        let given = options.delimiter.as_deref().map(parse_delimiter).transpose()?;
        let header = options.header.clone().unwrap_or(HeaderOption::Present(true));
        if let HeaderOption::Names(names) = &header
            && !(1..=MAX_COLUMNS).contains(&names.len())
        {
            let message = format!("`header` must list from 1 to {MAX_COLUMNS} names");
            return Err(Error::config(message).about("header"));
        }
        let delimiter = given.or(usual);
        Ok(Self {
            dialect: Dialect::new(
                delimiter.unwrap_or(','),
                options.quote.as_deref(),
                options.escape.as_deref(),
                options.comment.as_deref(),
            )?,
            is_delimiter_given: given.is_some(),
            unknown: Unknown {
                delimiter: delimiter.is_none(),
                spacing: delimiter.is_none() && !options.like_zoopipe,
                titles: options.skip_rows.is_none() && header == HeaderOption::Present(true),
            },
            header,
            skip_rows: options.skip_rows.unwrap_or(0),
        })
    }

    /// Leaves `chunks` at the first row of data. `None` for a file that names no columns.
    pub(super) fn read<F>(&self, chunks: &mut Chunks<F>, check: &TextCheck) -> Result<Option<Head>>
    where
        F: FnMut(&mut Vec<u8>, usize) -> Result<usize>,
    {
        let (dialect, unknown) = self.skip_lines(chunks)?;
        let layout = find_layout(chunks, &dialect, unknown)?;
        let (text, top) = (chunks.rest(), chunks.line());
        let Some(first) = layout.table().first() else {
            let HeaderOption::Names(names) = &self.header else { return Ok(None) };
            let mut names = names.clone();
            names::make_unique(&mut names);
            return Ok(Some(Head { dialect, names, text: Vec::new(), hint: None }));
        };
        let location = check.place().at(top + first.line);
        let end = first.start + first.record.full_len;
        check_is_text(&text[..end], top, check)?;

        let has_header = self.header == HeaderOption::Present(true);
        let mut names = match &self.header {
            HeaderOption::Names(names) => names.clone(),
            _ => column_names(text, &layout, has_header).map_err(|error| error.at(&location))?,
        };
        for (old, new) in names::make_unique(&mut names) {
            tracing::warn!("{location}: the header repeats `{old}`; that column is named `{new}`");
        }
        if layout.titles > 0 {
            tracing::info!(
                "{location}: this line is the header, and what stands above it is skipped as a \
                 title; if that is wrong, set `skip_rows`"
            );
        }
        if layout.dialect.is_spaced {
            tracing::info!(
                "{location}: a space follows every delimiter, so spaces around cells are left \
                 out; to keep them, set `delimiter`"
            );
        }
        let hint = layout.doubt(text, chunks.has_ended(), unknown).map(|line| {
            format!("if line {} is the header, set `skip_rows: {}`", top + line, top + line - 1)
        });
        let doubt = match (&hint, &names[..]) {
            (Some(hint), [_]) => Some(format!("the file is read as one column; {hint}")),
            (None, [name]) if !self.is_delimiter_given && name.contains(USUAL_DELIMITERS) => Some(
                "the file is read as one column; if that is wrong, set `delimiter` or `quote`"
                    .into(),
            ),
            _ if unknown.titles => titles::doubt(layout.table(), top),
            _ => None,
        };
        doubt.iter().for_each(|doubt| tracing::warn!("{location}: {doubt}"));
        let header = has_header.then(|| text[first.start..][..first.record.len].to_vec());
        if has_header {
            chunks.advance(end, first.line + first.record.lines);
        }
        Ok(Some(Head { dialect: layout.dialect, names, text: header.unwrap_or_default(), hint }))
    }

    /// Passes a `sep=` line and those of `skip_rows`, and says what is known after them.
    fn skip_lines<F>(&self, chunks: &mut Chunks<F>) -> Result<(Dialect, Unknown)>
    where
        F: FnMut(&mut Vec<u8>, usize) -> Result<usize>,
    {
        chunks.read_ahead(SAMPLE_BYTES)?;
        let declared = declared_delimiter(chunks.rest());
        let declared = declared.and_then(|delimiter| self.dialect.with_delimiter(delimiter));
        let lines = self.skip_rows.max(u64::from(declared.is_some()));
        while chunks.line() <= lines && chunks.skip_line()? {}
        Ok(match declared.filter(|_| !self.is_delimiter_given) {
            Some(dialect) => {
                (dialect, Unknown { delimiter: false, spacing: false, ..self.unknown })
            }
            None => (self.dialect.clone(), self.unknown),
        })
    }
}

/// Reads until the sample has a row, or the file has ended without one.
fn find_layout<F>(chunks: &mut Chunks<F>, dialect: &Dialect, unknown: Unknown) -> Result<Layout>
where
    F: FnMut(&mut Vec<u8>, usize) -> Result<usize>,
{
    loop {
        chunks.read_ahead(SAMPLE_BYTES)?;
        let layout = Layout::choose(chunks.rest(), chunks.has_ended(), dialect, unknown);
        let (bytes, lines, stop) = layout.sample.end;
        if !layout.table().is_empty() || (chunks.has_ended() && stop == Stop::Incomplete) {
            return Ok(layout);
        }
        chunks.advance(bytes, lines);
        chunks.complete(stop, 0, 0)?;
    }
}

fn check_is_text(text: &[u8], line: u64, check: &TextCheck) -> Result<()> {
    let help = match text {
        [b'P', b'K', 3, 4, ..] => "it is a zip archive or an Excel workbook; save it as CSV",
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "it is an Excel workbook; save it as CSV",
        [0x1F, 0x8B, 8, ..] => "it is compressed; set `format: csv.gz`",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "it is compressed; set `format: csv.zst`",
        [0, 1..=255, 0, 1..=255, ..] => "it looks like UTF-16; set `encoding: utf-16be`",
        [1..=255, 0, 1..=255, 0, ..] => "it looks like UTF-16; set `encoding: utf-16le`",
        _ => return check.check(text, line).map(drop),
    };
    Err(Error::new("the file is not UTF-8 text").at(check.place().at(line)).with_help(help))
}

/// The table's first row as names, or else a number for each of its cells.
fn column_names(text: &[u8], layout: &Layout, has_header: bool) -> Result<Vec<String>> {
    let (table, dialect) = (layout.table(), &layout.dialect);
    let first = &table[0];
    // Delimiters at the end of the header make columns only if there are values under them.
    let used = table.iter().map(|row| row.used).filter(|&used| used <= first.cells).max();
    let width = if has_header { used.unwrap_or(0).max(1) } else { first.cells };
    if width > MAX_COLUMNS {
        return Err(Error::new(format_args!(
            "the file has {width} columns, and at most {MAX_COLUMNS} can be read"
        )));
    }
    if !has_header {
        return Ok((0..width).map(names::numbered).collect());
    }
    let mut names = Vec::with_capacity(width);
    cells::for_each(text, first.start..first.start + first.record.len, dialect, |cell| {
        if names.len() < width {
            names.push(cell.value(text, dialect));
        }
    });
    Ok(names)
}
