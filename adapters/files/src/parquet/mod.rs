//! Parquet files.

mod read;
mod write;

pub(crate) use read::row_groups;

use crate::format::Format;

pub(crate) const PARQUET: Format = Format {
    names: &["parquet", "parq", "pq"],
    is_text: false,
    read_options: &["row_groups"],
    write_options: &[],
    reader: read::reader,
    writer: write::writer,
};
