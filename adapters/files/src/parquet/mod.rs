//! Parquet files.

mod read;
mod write;

pub(crate) use read::row_groups;

use crate::format::{Family, Format};

pub(crate) const PARQUET: Format = Format {
    names: &["parquet", "parq", "pq"],
    family: Family::Parquet,
    read_options: &["row_groups"],
    write_options: &[],
    reader: read::reader,
    writer: write::writer,
};
