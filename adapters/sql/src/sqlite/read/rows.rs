//! Cuts a statement's rows into batches.
//!
//! A cell's Arrow type depends on that cell alone. Where a column turns from dates to text, or
//! from text to blobs, the batch ends early, so its size never decides what a value becomes.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use headrace_engine::{Batch, Feed, Origins, Place, Result};
use rusqlite::{Row, Statement};

use super::cell::Cell;
use super::column::Column;
use crate::names::distinct;
use crate::sqlite::declared::Declared;

const BATCH_BYTES: usize = 4 << 20;

pub(super) struct Rows<'a> {
    feed: &'a mut Feed,
    place: Place,
    columns: Vec<Column>,
    rows_sent: u64,
    rows: usize,
    bytes: usize,
    /// The row and column of each text that is not UTF-8.
    garbled: Vec<(usize, usize)>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(statement: &Statement<'_>, place: Place, feed: &'a mut Feed) -> Self {
        let names = distinct(statement.column_names());
        let columns = statement.columns().zip(names).map(|(column, name)| {
            Column::new(name, Declared::parse(column.decl_type().unwrap_or_default()))
        });
        let columns = columns.collect();
        Self { feed, place, columns, rows_sent: 0, rows: 0, bytes: 0, garbled: Vec::new() }
    }

    pub(super) fn push(&mut self, row: &Row<'_>) -> Result<()> {
        let mut cells = Vec::with_capacity(self.columns.len());
        for (index, column) in self.columns.iter().enumerate() {
            cells.push(Cell::read(row.get_ref(index)?, column.declared));
        }
        let is_full = self.rows >= self.feed.context().batch_rows() || self.bytes >= BATCH_BYTES;
        if is_full || !self.columns.iter().zip(&cells).all(|(column, cell)| column.accepts(cell)) {
            self.send(false)?;
        }
        for (index, (column, cell)) in self.columns.iter_mut().zip(&cells).enumerate() {
            if let Cell::Garbled(_) = cell {
                self.garbled.push((self.rows, index));
            }
            column.push(cell);
            self.bytes += cell.size();
        }
        self.rows += 1;
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.send(true)
    }

    fn send(&mut self, is_last: bool) -> Result<()> {
        let columns = self.columns.iter_mut().map(|column| column.finish(is_last));
        let (fields, arrays): (Vec<_>, _) = columns.collect::<Result<_>>()?;
        let records = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?;
        let origins = Origins::consecutive(self.place.clone(), self.rows_sent + 1, self.rows);
        let mut batch = Batch::with_origins(records, origins)?;
        batch.reject(self.garbled.drain(..).map(|(row, column)| {
            let reason = "its text is not UTF-8; to keep the bytes, read it with CAST(... AS BLOB)";
            (row, Some(self.columns[column].name.as_str()), reason.to_owned())
        }))?;
        self.rows_sent += self.rows as u64;
        (self.rows, self.bytes) = (0, 0);
        self.feed.context().set_progress(self.rows_sent, None, headrace_engine::Progress::ROWS);
        self.feed.send(batch)
    }
}
