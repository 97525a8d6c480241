//! Reads JSON files: this thread cuts records into chunks, and the compute threads decode them.

use std::sync::{Arc, Once};

use encoding_rs::Encoding;
use headrace_engine::columns::json::Value;
use headrace_engine::{Error, Feed, Result};

use super::chunk::Chunk;
use super::cut::{Cutter, Records};
use super::window::Window;
use crate::ReadOptions;
use crate::format::Reader;
use crate::input::{InputFile, TextCheck, TextInput, parse_encoding};

/// Keeps batches of long records small.
const CHUNK_BYTES: usize = 4 << 20;

pub(super) struct JsonReader {
    encoding: &'static Encoding,
    records_path: Option<String>,
}

impl JsonReader {
    pub(super) fn new(options: &ReadOptions) -> Result<Self> {
        let records_path = options.records_path.clone();
        if records_path.as_ref().is_some_and(|path| path.split('.').any(str::is_empty)) {
            return Err(Error::config("`records_path` has an empty key")
                .with_help("write keys with dots between them, such as `data.items`")
                .about("records_path"));
        }
        Ok(Self { encoding: parse_encoding(options)?, records_path })
    }

    fn read_file(&self, file: &InputFile, feed: &mut Feed) -> Result<()> {
        let input = TextInput::open(file, self.encoding, feed.context())?;
        let check = input.checker();
        let mut chunks = Chunks {
            feed,
            check,
            chunk: Chunk::default(),
            has_sent: false,
            warning: Arc::new(Once::new()),
            share: file.share.clone(),
            is_past: false,
        };
        let mut cutter = Cutter { window: Window::new(input), records: &mut chunks };
        let outcome = match &self.records_path {
            Some(path) => cutter.cut_at(path),
            None => cutter.cut_file(),
        };
        let outcome = if chunks.is_past { Ok(()) } else { outcome };
        if self.records_path.is_none()
            && file.share == crate::input::WHOLE
            && !chunks.has_sent
            && let Some(path) = chunks.chunk.only_record().and_then(|text| list_path(text, 3))
        {
            tracing::warn!(
                "{} holds one object, which is read as one row; \
                 for the records inside it, set `records_path: {path}`",
                file.name()
            );
        }
        // Sent even after a failure, so that the first fault in the file is the one reported.
        chunks.send().and(outcome)
    }
}

impl Reader for JsonReader {
    fn read(&mut self, files: &[InputFile], feed: &mut Feed) -> Result<()> {
        files.iter().try_for_each(|file| self.read_file(file, feed))
    }
}

/// Gathers records and sends them a chunk at a time.
struct Chunks<'a> {
    feed: &'a mut Feed,
    check: TextCheck,
    chunk: Chunk,
    has_sent: bool,
    warning: Arc<Once>,
    share: std::ops::Range<u64>,
    /// Set as the cutter is stopped at the end of the share.
    is_past: bool,
}

impl Chunks<'_> {
    fn send(&mut self) -> Result<()> {
        if self.chunk.num_records() == 0 {
            return Ok(());
        }
        self.has_sent = true;
        let next = self.chunk.successor();
        std::mem::replace(&mut self.chunk, next).send(&self.check, &self.warning, self.feed)
    }
}

impl Records for Chunks<'_> {
    fn take(&mut self, window: &Window, length: usize) -> Result<()> {
        self.is_past = window.passed() >= self.share.end || self.share.is_empty();
        if !self.share.contains(&window.passed()) {
            return if self.is_past { Err(Error::interrupted()) } else { Ok(()) };
        }
        if self.chunk.num_records() >= self.feed.context().batch_rows()
            || self.chunk.num_bytes() >= CHUNK_BYTES
        {
            window.input.report_progress(self.feed);
            self.send()?;
        }
        self.chunk.push(window.line(), &window.rest()[..length]);
        Ok(())
    }
}

/// The path to the largest list of objects within `depth` levels of an object.
fn list_path(object: &str, depth: usize) -> Option<String> {
    let members = Value::parse_members(object).ok()?;
    let lists = members.iter().filter_map(|(key, value)| {
        let Value::Nested(json) = value else { return None };
        let path = match json.as_bytes() {
            [b'[', b'{', ..] => key.to_string(),
            [b'{', ..] if depth > 1 => format!("{key}.{}", list_path(json, depth - 1)?),
            _ => return None,
        };
        Some((json.len(), path))
    });
    lists.max().map(|(_, path)| path)
}
