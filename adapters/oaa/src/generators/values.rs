//! The values that a generator works on: the cells of a column, or the items of its lists.

use arrow::array::{Array, AsArray, ListArray, UInt32Array};
use arrow::compute::take;
use headrace_engine::columns::json::{ColumnBuilder, Value};
use headrace_engine::{Batch, Result};
use headrace_hooks::NullsToBlanks;

use crate::mapping::{Column, as_list, is_blank};

pub(super) struct Values {
    pub(super) column: Column,
    /// The row of each value.
    pub(super) rows: Vec<u32>,
    /// Rows with text where a list was expected.
    pub(super) unsplit: Vec<usize>,
    /// Rows with a list where one value was expected. They give no value.
    pub(super) lists: Vec<usize>,
}

impl Values {
    pub(super) fn of(source: &Column, multi_value: bool, skip_empty: bool) -> Result<Self> {
        let values = match source.values.as_list_opt() {
            Some(lists) if multi_value => Self::items(lists)?,
            _ if !multi_value && source.as_text().is_some() => {
                Self::new(source.clone(), (0..source.values.len() as u32).collect())
            }
            _ => Self::any(source, multi_value)?,
        };
        if skip_empty { values.without_blanks() } else { Ok(values) }
    }

    fn new(column: Column, rows: Vec<u32>) -> Self {
        Self { column, rows, unsplit: Vec::new(), lists: Vec::new() }
    }

    fn items(lists: &ListArray) -> Result<Self> {
        let (offsets, mut rows, mut items) = (lists.offsets(), Vec::new(), Vec::new());
        for row in (0..lists.len()).filter(|&row| lists.is_valid(row)) {
            items.extend(offsets[row] as u32..offsets[row + 1] as u32);
            rows.resize(items.len(), row as u32);
        }
        let (field, _, cells, _) = lists.clone().into_parts();
        let values = take(&cells, &UInt32Array::from(items), None)?;
        Ok(Self::new(Column { field, values }, rows))
    }

    fn any(source: &Column, multi_value: bool) -> Result<Self> {
        let (cells, mut out) = (source.cells()?, ColumnBuilder::default());
        let (mut rows, mut unsplit, mut lists) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..source.values.len() {
            let cell = cells.get(row)?;
            let mut push = |value: &Value| {
                out.push(value);
                rows.push(row as u32);
            };
            match (as_list(&cell), multi_value) {
                (Some(list), true) => Value::parse_items(list)?.iter().for_each(push),
                (Some("[]"), false) => push(&Value::Null),
                (Some(_), false) => lists.push(row),
                (None, true) if is_blank(&cell) => {}
                (None, _) => {
                    unsplit.extend((multi_value && matches!(cell, Value::Str(_))).then_some(row));
                    push(&cell);
                }
            }
        }
        Ok(Self { column: out.finish(source.field.name())?.into(), rows, unsplit, lists })
    }

    fn without_blanks(mut self) -> Result<Self> {
        let (cells, mut kept) = (self.column.cells()?, Vec::with_capacity(self.rows.len()));
        for index in 0..self.rows.len() {
            kept.extend((!is_blank(&cells.get(index)?)).then_some(index as u32));
        }
        if kept.len() < self.rows.len() {
            self.rows = kept.iter().map(|&index| self.rows[index as usize]).collect();
            self.column.values = take(&self.column.values, &UInt32Array::from(kept), None)?;
        }
        Ok(self)
    }

    pub(super) fn blank_nulls(&mut self) -> Result<()> {
        let Column { field, values } = &self.column;
        if let Some((field, values)) = NullsToBlanks::column(field, values)? {
            self.column = Column { field, values };
        }
        Ok(())
    }

    /// A row of `batch` for each value.
    pub(super) fn rows_of(&self, batch: &Batch) -> Result<Batch> {
        let is_each_row = self.rows.iter().copied().eq(0..batch.num_rows() as u32);
        if is_each_row { Ok(batch.slice(0, batch.num_rows())) } else { batch.take(&self.rows) }
    }
}
