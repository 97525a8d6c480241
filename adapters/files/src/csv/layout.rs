//! Chooses the delimiter and finds the header, from the start of a file.

use super::dialect::{Dialect, USUAL_DELIMITERS};
use super::sample::{Row, Sample};
use super::{split, titles};

/// How a file is laid out.
pub(super) struct Layout {
    pub(super) dialect: Dialect,
    pub(super) sample: Sample,
    /// The number of the sample's rows that stand above the table.
    pub(super) titles: usize,
}

/// What the options leave open.
#[derive(Clone, Copy)]
pub(super) struct Unknown {
    pub(super) delimiter: bool,
    pub(super) titles: bool,
    pub(super) spacing: bool,
}

impl Layout {
    /// Looks at `text`, which is the whole file if `is_whole`. `given` stands unless another
    /// delimiter makes a better table.
    pub(super) fn choose(text: &[u8], is_whole: bool, given: &Dialect, unknown: Unknown) -> Self {
        let read_as = |dialect: Dialect| {
            let sample = Sample::of(text, &dialect, is_whole);
            let titles = if unknown.titles { titles::find_header(&sample.rows) } else { 0 };
            Self { dialect, sample, titles }
        };
        let candidates = candidates(given, unknown).map(|dialect| {
            let spaced = unknown.spacing.then(|| read_as(dialect.clone().spaced()));
            let is_plausible = |spaced: &Self| {
                let table = spaced.table();
                table.first().is_some_and(|row| row.used > 1)
                    && !table.iter().any(|row| row.is_tight)
            };
            spaced.filter(is_plausible).unwrap_or_else(|| read_as(dialect))
        });
        let tables =
            candidates.filter(|layout| layout.table().first().is_some_and(|row| row.cells > 1));
        tables.rev().max_by_key(Self::merit).unwrap_or_else(|| read_as(given.clone()))
    }

    /// The sample from the header on.
    pub(super) fn table(&self) -> &[Row] {
        &self.sample.rows[self.titles..]
    }

    /// Whether the header is sound, how well the rows agree with it, and how wide it is.
    fn merit(&self) -> (bool, usize, usize) {
        let table = self.table();
        let header = &table[0];
        let good = table.iter().filter(|row| row.fits(header) && !row.is_misquoted).count();
        // In steps, so that a bad row or two does not hand the file to a stray character.
        let agreement = (4 * good + table.len() / 2) / table.len();
        let is_sound = !header.is_misquoted && (table.len() == 1 || good > 1);
        // A mark with a space after it may be mere punctuation.
        let width = if self.dialect.is_spaced { 1 } else { header.cells - header.spaced() };
        (is_sound, agreement, width)
    }

    /// The line, counted from 0, of what may be the true header, if the rows do not suit this one.
    pub(super) fn doubt(&self, text: &[u8], is_whole: bool, unknown: Unknown) -> Option<u64> {
        let header = self.table().first().filter(|_| unknown.titles && self.titles == 0)?;
        let unknown = Unknown { delimiter: unknown.delimiter && header.cells == 1, ..unknown };
        candidates(&self.dialect, unknown).find_map(|dialect| {
            let rows = Sample::of(text, &dialect, is_whole).rows;
            Some(rows[titles::find_wider_table(&rows)?].line)
        })
    }
}

fn candidates(given: &Dialect, unknown: Unknown) -> impl DoubleEndedIterator<Item = Dialect> {
    let usual = USUAL_DELIMITERS.into_iter().filter(move |_| unknown.delimiter);
    let usual = usual.filter_map(|delimiter| given.with_delimiter(delimiter));
    usual.chain((!unknown.delimiter).then(|| given.clone()))
}

/// The delimiter that a first line such as `sep=;` names, as Excel understands it.
pub(super) fn declared_delimiter(text: &[u8]) -> Option<char> {
    let (len, _) = split::first_line(text, true)?;
    let line = str::from_utf8(&text[..len]).ok()?;
    let line = line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line);
    let (key, value) = line.split_once('=')?;
    let delimiter = value.chars().next().filter(|delimiter| !delimiter.is_alphanumeric())?;
    let is_alone = value.chars().all(|other| other == delimiter || other == ' ');
    (key.eq_ignore_ascii_case("sep") && is_alone).then_some(delimiter)
}
