//! CSV and TSV.
//!
//! Reading has four steps, of which the first three are pure functions of the text:
//! [`layout`] finds the dialect and the header, [`split`] finds where records end, [`cells`] cuts
//! one record up, and [`decode`] builds columns on the compute threads.

mod cells;
mod chunks;
mod decode;
mod dialect;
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
use crate::format::Format;

pub(crate) const CSV: Format = Format {
    names: &["csv"],
    is_text: true,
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
