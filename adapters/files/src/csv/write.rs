//! Writes rows as CSV, with quotes only where a reader needs them. The compute threads encode and
//! compress them.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::{Array, AsArray, RecordBatch, StringArray};
use arrow::datatypes::SchemaRef;
use headrace_engine::columns::{self, json::CellEncoder};
use headrace_engine::{Error, Place, Result};

use super::chunks::Chunks;
use super::decode::{Decoder, text_schema};
use super::dialect::{Dialect, USUAL_DELIMITERS, parse_delimiter};
use super::doubts::Doubts;
use crate::codec::Codec;
use crate::fixed_schema::{self, TableFormat, Written, null_column, table_of};
use crate::format::Writer;
use crate::output::Output;
use crate::{WriteOptions, listed};

/// `usual` is the delimiter that the format implies.
pub(super) fn writer(options: &WriteOptions, usual: char) -> Result<Box<dyn Writer>> {
    let delimiter = options.delimiter.as_deref().map_or(Ok(usual), parse_delimiter)?;
    let dialect = Dialect::new(delimiter, options.quote.as_deref(), None, None)?;
    let quote = dialect.quote.ok_or_else(|| {
        Error::config("`quote` cannot be empty: a cell that holds the delimiter needs it")
            .about("quote")
    })?;
    let (has_header, columns) = (options.header.unwrap_or(true), options.columns.clone());
    columns.as_deref().map_or(Ok(()), listed::check)?;
    Ok(fixed_schema::writer(move |context, output| Csv {
        dialect: dialect.clone(),
        quote,
        has_header,
        columns: columns.iter().flatten().map(|name| (name.clone(), false.into())).collect(),
        codec: output.codec(),
        batch_rows: context.batch_rows(),
    }))
}

struct Csv {
    dialect: Dialect,
    quote: u8,
    has_header: bool,
    /// The `columns` option, if it is set, and whether each has turned up.
    columns: Vec<(String, AtomicBool)>,
    codec: Codec,
    batch_rows: usize,
}

/// One column of a batch, ready to be written.
enum Cells<'a> {
    /// Text of which no cell needs quotes.
    Bare(&'a StringArray),
    Any(CellEncoder<'a>),
}

impl Csv {
    /// The bytes that put a cell in quotes. Where a reader looks for the delimiter, which is in
    /// the header and in a lone column, any usual one does.
    fn special_bytes(&self, is_telling: bool) -> [bool; 256] {
        let mut special = [false; 256];
        let usual = USUAL_DELIMITERS.map(|delimiter| delimiter as u8);
        let own = [self.dialect.delimiter()[0], self.quote, b'\r', b'\n'];
        for byte in own.into_iter().chain(usual.into_iter().filter(|_| is_telling)) {
            special[usize::from(byte)] = true;
        }
        special
    }

    fn is_bare(&self, text: &StringArray) -> bool {
        let offsets = text.value_offsets();
        let bytes = &text.value_data()[offsets[0] as usize..offsets[text.len()] as usize];
        memchr::memchr2(self.dialect.delimiter()[0], self.quote, bytes).is_none()
            && memchr::memchr2(b'\r', b'\n', bytes).is_none()
    }

    /// Puts the cell that starts at `start` in quotes if it holds a special byte.
    #[inline]
    fn protect(&self, text: &mut Vec<u8>, start: usize, special: &[bool; 256]) {
        if text[start..].iter().any(|&byte| special[usize::from(byte)]) {
            self.enquote(text, start);
        }
    }

    fn enquote(&self, text: &mut Vec<u8>, start: usize) {
        if text[start..].contains(&self.quote) {
            for part in text.split_off(start).split_inclusive(|&byte| byte == self.quote) {
                text.extend_from_slice(part);
                text.extend(part.last().filter(|&&byte| byte == self.quote));
            }
        }
        text.insert(start, self.quote);
        text.push(self.quote);
    }

    #[inline]
    fn separate(&self, text: &mut Vec<u8>) {
        match self.dialect.delimiter() {
            [byte] => text.push(*byte),
            bytes => text.extend_from_slice(bytes),
        }
    }

    /// Ends the row that starts at `start`. Quotes around its first cell keep a row of empty cells
    /// from being taken for a blank line.
    #[inline]
    fn end_row(&self, text: &mut Vec<u8>, start: usize) {
        if self.dialect.is_blank(&text[start..]) {
            let first = text[start..].iter().position(|&byte| byte == self.dialect.delimiter()[0]);
            text.insert(first.map_or(text.len(), |len| start + len), self.quote);
            text.insert(start, self.quote);
        }
        text.push(b'\n');
    }

    /// The names in the header of a file that is started with `schema`.
    fn names<'a>(&'a self, schema: &'a SchemaRef) -> Vec<&'a String> {
        match &self.columns[..] {
            [] => schema.fields().iter().map(|field| field.name()).collect(),
            chosen => chosen.iter().map(|(name, _)| name).collect(),
        }
    }
}

impl TableFormat for Csv {
    const HAS_TYPES: bool = false;
    type Encoded = Vec<u8>;
    /// Whether the file has rows.
    type Table = bool;

    fn storable(&self, records: &RecordBatch) -> Result<RecordBatch> {
        if self.columns.is_empty() {
            return Ok(records.clone());
        }
        let schema = records.schema_ref();
        let chosen = self.columns.iter().map(|(name, has_turned_up)| {
            let Some(index) = columns::find(schema, name) else {
                return null_column(name, records.num_rows());
            };
            has_turned_up.store(true, Relaxed);
            (Arc::new(schema.field(index).clone().with_name(name)), records.column(index).clone())
        });
        table_of(chosen, records.num_rows())
    }

    fn encode(&self, records: &RecordBatch) -> Result<Vec<u8>> {
        const ROWS_TO_ESTIMATE_FROM: usize = 64;
        let is_lone = records.num_columns() == 1;
        let special = self.special_bytes(is_lone);
        let columns = records.schema_ref().fields().iter().zip(records.columns());
        let columns = columns.map(|(field, array)| match array.as_string_opt() {
            Some(text) if !is_lone && field.metadata().is_empty() && self.is_bare(text) => {
                Ok(Cells::Bare(text))
            }
            _ => CellEncoder::new(field, array).map(Cells::Any),
        });
        let columns: Vec<_> = columns.collect::<Result<_>>()?;
        let (rows, mut text) = (records.num_rows(), Vec::new());
        for row in 0..rows {
            if row == ROWS_TO_ESTIMATE_FROM {
                text.reserve((text.len() / row * rows * 9 / 8).min(16 << 20));
            }
            let row_start = text.len();
            for (index, cells) in columns.iter().enumerate() {
                if index > 0 {
                    self.separate(&mut text);
                }
                match cells {
                    Cells::Bare(cells) if cells.is_null(row) => {}
                    Cells::Bare(cells) => text.extend_from_slice(cells.value(row).as_bytes()),
                    Cells::Any(cells) => {
                        let start = text.len();
                        cells.write_text(row, &mut text)?;
                        self.protect(&mut text, start, &special);
                    }
                }
            }
            self.end_row(&mut text, row_start);
        }
        Ok(self.codec.compress(text)?)
    }

    fn start(&self, schema: &SchemaRef, output: &mut Output) -> Result<bool> {
        let names = self.names(schema);
        if self.has_header && !names.is_empty() {
            let (special, mut text) = (self.special_bytes(true), Vec::new());
            for (index, name) in names.into_iter().enumerate() {
                if index > 0 {
                    self.separate(&mut text);
                }
                let start = text.len();
                text.extend_from_slice(name.as_bytes());
                self.protect(&mut text, start, &special);
            }
            self.end_row(&mut text, 0);
            output.write_text(&text)?;
        }
        Ok(false)
    }

    fn append(&self, has_rows: &mut bool, rows: Vec<u8>, output: &mut Output) -> Result<()> {
        *has_rows = true;
        Ok(output.write_all(&rows)?)
    }

    fn finish(&self, has_rows: bool, _output: &mut Output) -> Result<()> {
        for (name, has_turned_up) in &self.columns {
            if has_rows && !has_turned_up.load(Relaxed) {
                listed::warn_of_absent(name);
            }
        }
        Ok(())
    }

    fn read_back(&self, file: File, schema: &SchemaRef) -> Result<Written> {
        let mut bytes = self.codec.decompress(Box::new(file))?;
        let place = Place::lines("the output so far");
        let mut chunks = Chunks::new(place.clone(), move |text: &mut Vec<u8>, wanted| {
            Ok(bytes.by_ref().take(wanted as u64).read_to_end(text)?)
        });
        let (dialect, schema) = (self.dialect.clone(), text_schema(self.names(schema)));
        if self.has_header && !schema.fields().is_empty() {
            chunks.next(&dialect, 1)?;
        }
        let decoder = Decoder {
            dialect,
            schema,
            place,
            pads_short_rows: false,
            hint: None,
            header: Vec::new(),
            doubts: Doubts::default(),
        };
        let most_rows = decoder.most_rows(self.batch_rows);
        Ok(Box::new(std::iter::from_fn(move || {
            let chunk = chunks.next(&decoder.dialect, most_rows).transpose()?;
            Some(chunk.and_then(|chunk| {
                let decoded = decoder.decode(&chunk, str::from_utf8(&chunk.text)?)?;
                Ok(decoded.records().clone())
            }))
        })))
    }
}
