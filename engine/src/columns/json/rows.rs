//! Builds a batch from rows that each have their own keys.
//!
//! A column is touched only by the rows that have it, and catches up with nulls in one step.

use std::sync::Arc;

use arrow::datatypes::Schema;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::{ColumnBuilder, Value};
use crate::batch::records_of;
use crate::columns::MAX_COLUMNS;
use crate::{Batch, Error, Header, Origins, Result, Shapes};

/// Turns rows with their own keys into a batch that remembers each row's keys and their order.
#[derive(Default)]
pub struct RowsBuilder {
    columns: IndexMap<Box<str>, Column, RandomState>,
    layouts: IndexSet<Vec<usize>, RandomState>,
    layout_ids: Vec<u32>,
    /// The columns of the row being built.
    layout: Vec<usize>,
    /// Counts rows, refused ones too.
    serial: u64,
    cells: usize,
}

#[derive(Default)]
struct Column {
    builder: ColumnBuilder,
    /// The column that came next last time: the guess that saves hashing a key.
    successor: usize,
    /// The serial number of the last row that had it.
    last_row: Option<u64>,
}

impl RowsBuilder {
    /// The column for `key` in the current row; push one value to it. Fails if the row has that
    /// key already, or too many keys.
    #[inline]
    pub fn cell(&mut self, key: &str) -> Result<&mut ColumnBuilder> {
        let column = self.add_key(key)?;
        let builder = &mut self.columns[column].builder;
        builder.pad_to(self.layout_ids.len());
        Ok(builder)
    }

    /// Starts a row by offering `fill` the last row's columns in order, until it returns false.
    /// Each time that it returns true it has pushed one value.
    #[inline(always)]
    pub fn start_like_last(&mut self, mut fill: impl FnMut(&mut ColumnBuilder) -> bool) {
        let Some(&id) = self.layout_ids.last() else { return };
        let (last, mut filled) = (&self.layouts[id as usize], 0);
        for &column in last {
            let column = &mut self.columns[column];
            if !fill(&mut column.builder) {
                break;
            }
            column.last_row = Some(self.serial);
            filled += 1;
        }
        self.layout.extend_from_slice(&last[..filled]);
    }

    /// Ends the row that [`cell`](Self::cell) has been adding to.
    pub fn end_row(&mut self) {
        let repeated = self.layout_ids.last().map(|&id| id as usize);
        let repeated = repeated.filter(|&id| self.layouts[id] == self.layout);
        let id = repeated.or_else(|| self.layouts.get_index_of(&self.layout));
        let id = id.unwrap_or_else(|| self.layouts.insert_full(self.layout.clone()).0);
        self.layout_ids.push(id as u32);
        self.cells += self.layout.len();
        self.start_row();
    }

    /// Appends a whole row. If it repeats a key or has too many, the builder stays as it was.
    pub fn push_row(&mut self, members: &[(impl AsRef<str>, Value)]) -> Result<()> {
        let known_columns = self.columns.len();
        if let Err(error) = members.iter().try_for_each(|m| self.add_key(m.0.as_ref()).map(drop)) {
            self.columns.truncate(known_columns);
            self.start_row();
            return Err(error);
        }
        for (&column, (_, value)) in self.layout.iter().zip(members) {
            let builder = &mut self.columns[column].builder;
            builder.pad_to(self.layout_ids.len());
            builder.push(value);
        }
        self.end_row();
        Ok(())
    }

    fn start_row(&mut self) {
        self.layout.clear();
        self.serial += 1;
    }

    #[inline]
    fn add_key(&mut self, key: &str) -> Result<usize> {
        let guess = self.layout.last().map_or(0, |&previous| self.columns[previous].successor);
        let column = match self.columns.get_index(guess) {
            Some((name, _)) if **name == *key => guess,
            _ => self.look_up(key),
        };
        let is_repeat = self.columns[column].last_row.replace(self.serial) == Some(self.serial);
        if is_repeat || self.layout.len() == MAX_COLUMNS {
            return Err(refusal(key, is_repeat));
        }
        self.layout.push(column);
        Ok(column)
    }

    fn look_up(&mut self, key: &str) -> usize {
        let column = self.columns.get_index_of(key);
        let column =
            column.unwrap_or_else(|| self.columns.insert_full(key.into(), Column::default()).0);
        if let Some(&previous) = self.layout.last() {
            self.columns[previous].successor = column;
        }
        column
    }

    /// The number of finished rows.
    pub fn num_rows(&self) -> usize {
        self.layout_ids.len()
    }

    /// True if another row, with this many keys, could leave the batch mostly gaps. Starting a new
    /// batch then keeps time and memory linear when rows share few keys.
    pub fn would_be_sparse(&self, keys: usize) -> bool {
        const SMALL_BATCH_CELLS: usize = 1 << 16;
        const GAPS_PER_CELL: usize = 64;
        let room = SMALL_BATCH_CELLS.max((self.cells + keys) * GAPS_PER_CELL);
        self.num_rows() * self.columns.len().max(keys) > room
    }

    /// The batch, with rows that the engine numbers.
    pub fn finish(self) -> Result<Batch> {
        let origins = Origins::unknown(self.num_rows());
        self.finish_with_origins(origins)
    }

    /// The batch, with the place that each row came from.
    pub fn finish_with_origins(self, origins: Origins) -> Result<Batch> {
        let rows = self.num_rows();
        let is_table = self.layouts.iter().all(|own| own.iter().copied().eq(0..self.columns.len()));
        let columns = self.columns.into_iter().map(|(name, mut column)| {
            column.builder.pad_to(rows);
            column.builder.finish(&name)
        });
        let (fields, arrays): (Vec<_>, Vec<_>) = columns.collect::<Result<_>>()?;
        let records = records_of(Arc::new(Schema::new(fields)), arrays, rows)?;
        let mut batch = Batch::with_origins(records, origins)?;
        batch.set_header(Header::Absent);
        if !is_table {
            batch.set_shapes(Shapes::new(self.layouts.into_iter().collect(), self.layout_ids))?;
        }
        Ok(batch)
    }
}

#[cold]
fn refusal(key: &str, is_repeat: bool) -> Error {
    if is_repeat {
        return Error::new(format_args!("the key `{key}` appears twice in one record"));
    }
    Error::new(format_args!("a record has more than {MAX_COLUMNS} keys"))
}
