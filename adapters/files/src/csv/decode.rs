//! Turns a chunk of records into columns of text, on a compute thread.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullBufferBuilder, RecordBatch, RecordBatchOptions, StringArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use headrace_engine::{Batch, Origins, Place, Reject, Result};

use super::cells::{self, Cell, Form};
use super::chunks::{Chunk, Row};
use super::dialect::Dialect;
use super::doubts::{Doubt, Doubts};

/// Rows are cut up, and then copied column by column, in groups that fit the fastest cache.
const GROUP_ROWS: usize = 128;
const SHORT: usize = 64;
const RUN_BYTES: usize = GROUP_ROWS * SHORT;

/// How to decode the chunks of one file.
pub(super) struct Decoder {
    pub(super) dialect: Dialect,
    pub(super) schema: SchemaRef,
    pub(super) place: Place,
    pub(super) pads_short_rows: bool,
    /// Added to the reason when a row has the wrong number of cells.
    pub(super) hint: Option<String>,
    /// The header as it is written, if the file has one.
    pub(super) header: Vec<u8>,
    pub(super) doubts: Doubts,
}

pub(super) fn text_schema(names: impl IntoIterator<Item = impl Into<String>>) -> SchemaRef {
    let fields = names.into_iter().map(|name| Field::new(name, DataType::Utf8, true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

impl Decoder {
    /// Every row costs memory for every column, however short its text.
    pub(super) fn most_rows(&self, batch_rows: usize) -> usize {
        const MOST_CELLS: usize = 1 << 21;
        batch_rows.min(MOST_CELLS / self.schema.fields().len().max(1))
    }

    /// `text` is the chunk's own, found to be UTF-8.
    pub(super) fn decode(&self, chunk: &Chunk, text: &str) -> Result<Batch> {
        let (width, rows) = (self.schema.fields().len(), chunk.rows.len());
        let mut columns: Vec<_> = (0..width).map(|_| Column::new(rows)).collect();
        let mut lines = Vec::with_capacity(rows);
        let (mut rejects, mut run) = (Vec::new(), [0; RUN_BYTES]);
        let mut cells = vec![Cell::MISSING; width * rows.min(GROUP_ROWS)];
        for (index, group) in chunk.rows.chunks(GROUP_ROWS).enumerate() {
            let mut filled = 0;
            for row in group {
                let line = chunk.first_line + u64::from(row.line);
                let slots = &mut cells[filled..filled + width];
                let (count, is_regular) = self.cut(text.as_bytes(), row, slots);
                if !is_regular || count != width {
                    if let Some(reason) = self.fault(text, row, count) {
                        rejects.push(Reject::new(self.place.at(line), reason, &text[row.range()]));
                        continue;
                    }
                    if count < width {
                        slots[count..].fill(Cell::MISSING);
                        self.doubts.add(Doubt::Padded, line);
                    }
                }
                if let Some(doubt) = self.doubt(&chunk.text[row.range()], row, width) {
                    self.doubts.add(doubt, line);
                }
                lines.push(line);
                filled += width;
            }
            for (position, column) in columns.iter_mut().enumerate() {
                let own = cells[..filled].chunks_exact(width).map(|row| row[position]);
                column.extend(own, (text.as_bytes(), &self.dialect), &mut run);
                if index == 0 {
                    let likely = column.bytes.len() * rows / group.len() * 5 / 4;
                    column.bytes.reserve(likely.min(text.len() / width * 4));
                }
            }
        }
        let arrays = columns.into_iter().map(Column::finish).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(lines.len()));
        let records = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)?;
        let mut batch = Batch::with_origins(records, Origins::new(self.place.clone(), lines))?;
        rejects.into_iter().for_each(|reject| batch.reject_unread(reject));
        Ok(batch)
    }

    /// Puts the row's first cells in `slots`. Returns how many it has, and false if one is
    /// misquoted.
    #[inline(always)]
    fn cut(&self, text: &[u8], row: &Row, slots: &mut [Cell]) -> (usize, bool) {
        let (mut count, mut is_regular) = (0, true);
        let mut take = |cell: Cell| {
            if let Some(slot) = slots.get_mut(count) {
                *slot = cell;
            }
            count += 1;
        };
        match *self.dialect.delimiter() {
            [delimiter] if row.is_plain && !self.dialect.is_spaced => {
                cells::for_each_plain(text, row.range(), delimiter, take)
            }
            _ => cells::for_each(text, row.range(), &self.dialect, |cell| {
                is_regular &= cell.form != Form::Misquoted;
                take(cell);
            }),
        }
        (count, is_regular)
    }

    #[inline(always)]
    fn doubt(&self, text: &[u8], row: &Row, width: usize) -> Option<Doubt> {
        let is_like_row = |line: &[u8]| {
            let delimiters = line.iter().filter(|byte| **byte == self.dialect.delimiter()[0]);
            // One comma with a space after it is more likely prose.
            let is_prose = width == 2 && line.windows(2).any(|pair| pair == b", ");
            line.is_empty() || (delimiters.count() + 1 == width && !is_prose)
        };
        if row.spans_lines
            && width > 1
            && text.split(|b| matches!(b, b'\r' | b'\n')).all(is_like_row)
        {
            return Some(Doubt::HoldsRows);
        }
        (width > 1 && text == self.header).then_some(Doubt::RepeatsHeader)
    }

    /// Why a row of `count` cells that is out of the ordinary cannot be read, if it cannot.
    fn fault(&self, text: &str, row: &Row, count: usize) -> Option<String> {
        let width = self.schema.fields().len();
        let (mut seen, mut has_extra_value, mut has_backslashed_quote) = (0, false, false);
        cells::for_each(text.as_bytes(), row.range(), &self.dialect, |cell| {
            let value = &text[cell.range()];
            has_extra_value |= seen >= width && !value.trim().is_empty();
            has_backslashed_quote |= cell.form == Form::Misquoted && value.contains("\\\"");
            seen += 1;
        });
        if has_backslashed_quote && self.dialect.escape.is_none() {
            return Some(
                "a quoted cell holds `\\\"`; to read that as a quote, set `escape: \\`".into(),
            );
        }
        if !has_extra_value && (count >= width || self.pads_short_rows) {
            return None;
        }
        let plural = if count == 1 { "" } else { "s" };
        let mut reason = format!("the row has {count} field{plural} instead of {width}");
        if text[row.range()].contains(['\n', '\r']) {
            reason += "; it runs over several lines, so a quote may have been left open";
        } else if let Some(hint) = &self.hint {
            reason = format!("{reason}; {hint}");
        } else if count > width {
            reason += "; a cell that holds the delimiter needs quotes around it";
        }
        Some(reason)
    }
}

struct Column {
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    missing: Vec<usize>,
}

impl Column {
    fn new(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::new(), offsets, missing: Vec::new() }
    }

    /// `run` is scratch space, in which cells are gathered with no `Vec` to keep up to date.
    #[inline(always)]
    fn extend(
        &mut self,
        cells: impl ExactSizeIterator<Item = Cell>,
        (text, dialect): (&[u8], &Dialect),
        run: &mut [u8; RUN_BYTES],
    ) {
        let first = self.offsets.len();
        self.offsets.resize(first + cells.len(), 0);
        let (mut before, mut filled) = (self.bytes.len(), 0);
        for (row, (cell, offset)) in cells.zip(&mut self.offsets[first..]).enumerate() {
            let range = cell.range();
            // Copying a fixed length and overwriting the excess needs no call.
            let places =
                (text[range.start..].first_chunk::<SHORT>(), run[filled..].first_chunk_mut());
            match places {
                (Some(from), Some(to)) if cell.form == Form::Verbatim && range.len() <= SHORT => {
                    *to = *from;
                    filled += range.len();
                }
                _ if cell.form == Form::Missing => self.missing.push(first - 1 + row),
                _ => {
                    self.bytes.extend_from_slice(&run[..filled]);
                    cell.write_value(text, dialect, &mut self.bytes);
                    (before, filled) = (self.bytes.len(), 0);
                }
            }
            *offset = (before + filled) as i32;
        }
        self.bytes.extend_from_slice(&run[..filled]);
    }

    fn finish(self) -> ArrayRef {
        let rows = self.offsets.len() - 1;
        let mut nulls = NullBufferBuilder::new(rows);
        for row in self.missing {
            nulls.append_n_non_nulls(row - nulls.len());
            nulls.append_null();
        }
        nulls.append_n_non_nulls(rows - nulls.len());
        // SAFETY: the offsets are the lengths that `bytes` grew to, and a chunk is far below 2 GB.
        // Each value is whole characters of a `str`, as `Cell` promises.
        Arc::new(unsafe {
            let offsets = OffsetBuffer::new_unchecked(self.offsets.into());
            StringArray::new_unchecked(offsets, self.bytes.into(), nulls.finish())
        })
    }
}
