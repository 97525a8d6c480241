//! JSON and JSON Lines. They are written differently, but one reader takes both and goes by the
//! text, not by the name.

mod boundary;
mod chunk;
mod cut;
mod read;
mod window;
mod write;

use self::read::JsonReader;
use self::write::{JsonWriter, Layout};
use crate::format::{Family, Format};

pub(crate) const JSON: Format = Format {
    names: &["json"],
    family: Family::Json,
    read_options: &["encoding", "records_path"],
    write_options: &["indent"],
    reader: |options| Ok(Box::new(JsonReader::new(options)?)),
    writer: |options| Ok(Box::new(JsonWriter::new(Layout::Array, options)?)),
};

pub(crate) const JSON_LINES: Format = Format {
    names: &["jsonl", "ndjson"],
    family: Family::JsonLines,
    writer: |options| Ok(Box::new(JsonWriter::new(Layout::Lines, options)?)),
    ..JSON
};
