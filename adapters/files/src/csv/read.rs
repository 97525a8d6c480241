//! Reads CSV files: this thread cuts records into chunks, and the compute threads decode them.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::array::RecordBatch;
use encoding_rs::Encoding;
use headrace_engine::{Batch, Feed, Header, Result};

use super::chunks::{Chunk, Chunks};
use super::decode::{Decoder, text_schema};
use super::doubts::{Doubts, count_rows};
use super::head::{Head, HeadOptions};
use super::names::Spellings;
use crate::ReadOptions;
use crate::format::Reader;
use crate::input::{InputFile, TextCheck, TextInput, parse_encoding};

pub(super) struct CsvReader {
    head: HeadOptions,
    encoding: &'static Encoding,
    pads_short_rows: bool,
    rows_left: u64,
    spellings: Spellings,
}

impl CsvReader {
    /// `usual` is the delimiter that the format implies, if it does.
    pub(super) fn new(options: &ReadOptions, usual: Option<char>) -> Result<Self> {
        Ok(Self {
            head: HeadOptions::new(options, usual)?,
            encoding: parse_encoding(options)?,
            pads_short_rows: options.pad_short_rows,
            rows_left: options.limit.unwrap_or(u64::MAX),
            spellings: Spellings::default(),
        })
    }

    fn read_file(&mut self, file: &InputFile, header: Header, feed: &mut Feed) -> Result<()> {
        let input = RefCell::new(TextInput::open(file, self.encoding, feed.context())?);
        let check = input.borrow().checker();
        let place = check.place().clone();
        let mut chunks = Chunks::new(place.clone(), |text: &mut Vec<u8>, wanted| {
            input.borrow_mut().fill(text, wanted)
        });
        let Some(Head { dialect, mut names, hint, text }) = self.head.read(&mut chunks, &check)?
        else {
            tracing::warn!("{} is empty: it has no header and no rows", file.name());
            return Ok(());
        };
        chunks.share = file.share.clone();
        self.spellings.align(&mut names);
        let (schema, pads_short_rows) = (text_schema(names), self.pads_short_rows);
        let doubts = Doubts::new(place.clone());
        let decoder =
            Decoder { dialect, schema, place, pads_short_rows, hint, header: text, doubts };
        let most_rows = decoder.most_rows(feed.context().batch_rows()) as u64;
        let open = Arc::new(OpenFile { decoder, check, header });

        let (mut has_sent, mut empty_rows) = (false, 0);
        while let Some(chunk) =
            chunks.next(&open.decoder.dialect, most_rows.min(self.rows_left) as usize)?
        {
            self.rows_left -= chunk.rows.len() as u64;
            (has_sent, empty_rows) = (true, empty_rows + chunk.empty_rows);
            input.borrow().report_progress(feed);
            let open = open.clone();
            feed.send_chunk(chunk.text.len(), move || open.decode(&chunk))?;
        }
        if empty_rows > 0 {
            tracing::info!("{}: skipped {} of empty cells", file.name(), count_rows(empty_rows));
        }
        if !has_sent {
            let mut batch = Batch::new(RecordBatch::new_empty(open.decoder.schema.clone()));
            batch.set_header(header);
            feed.send(batch)?;
        }
        Ok(())
    }
}

impl Reader for CsvReader {
    fn read(&mut self, files: &[InputFile], feed: &mut Feed) -> Result<()> {
        let header = if files.len() == 1 { Header::Fixed } else { Header::Varies };
        for file in files {
            self.read_file(file, header, feed)?;
            if self.rows_left == 0 {
                break;
            }
        }
        Ok(())
    }
}

/// What the chunks of one file share.
struct OpenFile {
    decoder: Decoder,
    check: TextCheck,
    header: Header,
}

impl OpenFile {
    fn decode(&self, chunk: &Chunk) -> Result<Batch> {
        let text = self.check.check(&chunk.text, chunk.first_line)?;
        let mut batch = self.decoder.decode(chunk, text)?;
        batch.set_header(self.header);
        Ok(batch)
    }
}
