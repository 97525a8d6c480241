//! CSV and TSV.
//!
//! Reading has four steps, of which the first three are pure functions of the text:
//! [`layout`] finds the dialect and the header, [`split`] finds where records end, [`cells`] cuts
//! one record up, and [`decode`] builds columns on the compute threads.

mod cells;
mod chunks;
mod decode;
mod dialect;
mod doubts;
mod head;
mod layout;
mod marks;
mod names;
mod read;
mod sample;
mod split;
mod titles;
mod write;

use self::read::CsvReader;
use crate::format::{Family, Format};

pub(crate) const CSV: Format = Format {
    names: &["csv"],
    family: Family::Delimited,
    read_options: &[
        "delimiter",
        "quote",
        "escape",
        "comment",
        "header",
        "skip_rows",
        "encoding",
        "limit",
    ],
    write_options: &["delimiter", "quote", "header", "columns"],
    reader: |options| Ok(Box::new(CsvReader::new(options, None)?)),
    writer: |options| write::writer(options, ','),
};

pub(crate) const TSV: Format = Format {
    names: &["tsv", "tab"],
    reader: |options| Ok(Box::new(CsvReader::new(options, Some('\t'))?)),
    writer: |options| write::writer(options, '\t'),
    ..CSV
};

/// The index of the header among a sheet's first `rows`, each with its number, by the rules for CSV,
/// and any doubt about it.
#[cfg(feature = "excel")]
pub(crate) fn header_among(rows: &[(u64, Vec<String>)]) -> (usize, Option<String>) {
    let (mut text, mut last) = (String::new(), 0);
    let width = rows.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0);
    for (number, cells) in rows {
        text.extend((last + 1..*number).map(|_| '\n'));
        let cells = (0..width).map(|at| {
            format!("\"{}\"", cells.get(at).map_or(String::new(), |cell| cell.replace('"', "\"\"")))
        });
        text += &(cells.collect::<Vec<_>>().join(",") + "\n");
        last = *number;
    }
    let dialect = dialect::Dialect::new(',', None, None, None);
    dialect.map_or((0, None), |dialect| {
        let rows = sample::Sample::of(text.as_bytes(), &dialect, true).rows;
        let header = titles::find_header(&rows);
        (header, titles::doubt(&rows[header..], 1))
    })
}

/// Names empty header cells and numbers repeated ones, with a warning.
#[cfg(feature = "excel")]
pub(crate) fn name_columns(header: &mut [String]) {
    for (name, renamed) in names::make_unique(header) {
        tracing::warn!("the header repeats `{name}`, so the later column is `{renamed}`");
    }
}
