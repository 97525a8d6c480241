//! The contract of a transform: one column in, one column out.

use arrow::array::BooleanArray;
use headrace_engine::columns::json::{ColumnBuilder, Value};
use headrace_engine::{Batch, Result};
use headrace_hooks::parse::Ambiguity;

use super::Column;

/// One step of a mapped field. One instance serves every thread.
pub trait Transform: Send + Sync {
    /// Works on a whole batch, which may be empty. `value` is the field as it stands.
    fn apply(&self, rows: &Batch, value: &Column) -> Result<Outcome>;

    /// What it does with the field.
    fn mode(&self) -> Mode {
        Mode::Convert
    }

    /// True if it must see the batches in order, on the thread that called `run`.
    fn in_order(&self) -> bool {
        false
    }

    /// What to say of the values that it marks as doubtful.
    fn doubt(&self) -> &str {
        "met a value that it may have misread"
    }

    /// Runs after the last batch.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// What a transform does with its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Changes its value.
    Convert,
    /// Computes it from the row, and so needs no input column.
    Add,
    /// Keeps or drops the row.
    Select,
}

/// What a transform made of a batch.
pub struct Outcome {
    pub(super) column: Column,
    pub(super) keep: Option<BooleanArray>,
    /// Rows, each with what is wrong with its value.
    pub(super) bad: Vec<(usize, String)>,
    /// Rows that go on, but are worth a warning.
    pub(super) doubtful: Vec<usize>,
}

impl From<Column> for Outcome {
    fn from(column: Column) -> Self {
        Self { column, keep: None, bad: Vec::new(), doubtful: Vec::new() }
    }
}

/// What a transform thinks of one cell.
pub(super) enum Verdict {
    Fine,
    Doubtful,
    /// Nothing was written, for this reason.
    Bad(String),
}

impl Outcome {
    /// Leaves the field as it is, and only the rows where `keep` is true.
    pub fn keeping(value: &Column, keep: BooleanArray) -> Self {
        Self { keep: Some(keep), ..value.clone().into() }
    }

    /// Converts cell by cell. `convert` writes one cell, unless it finds the value bad.
    #[inline]
    pub(super) fn by_cell(
        column: &Column,
        mut convert: impl FnMut(&Value, &mut ColumnBuilder) -> Verdict,
    ) -> Result<Self> {
        let (cells, mut out) = (column.cells()?, ColumnBuilder::default());
        let (mut bad, mut doubtful) = (Vec::new(), Vec::new());
        for row in 0..column.values.len() {
            match convert(&cells.get(row)?, &mut out) {
                Verdict::Fine => {}
                Verdict::Doubtful => doubtful.push(row),
                Verdict::Bad(reason) => {
                    out.push_null();
                    bad.push((row, reason));
                }
            }
        }
        Ok(Self { column: out.finish(column.field.name())?.into(), keep: None, bad, doubtful })
    }

    /// Like [`by_cell`](Self::by_cell) for the cells that are text. The others stay.
    #[inline]
    pub(super) fn by_text(
        column: &Column,
        mut convert: impl FnMut(&str, &mut ColumnBuilder) -> Verdict,
    ) -> Result<Self> {
        let data_type = column.values.data_type();
        if data_type.is_primitive() || column.values.is_empty() {
            return Ok(column.clone().into());
        }
        Self::by_cell(column, |value, out| match value {
            Value::Str(text) => convert(text, out),
            other => put(out, other),
        })
    }

    /// Like [`by_text`](Self::by_text), with every value but null as Python prints it.
    #[inline]
    pub(super) fn by_printed(
        column: &Column,
        convert: impl FnMut(&str, &mut ColumnBuilder) -> Verdict,
    ) -> Result<Self> {
        Self::by_text(&Column::of(column.printed()?), convert)
    }
}

#[inline]
pub(super) fn put(out: &mut ColumnBuilder, value: &Value) -> Verdict {
    out.push(value);
    Verdict::Fine
}

#[inline]
pub(super) fn put_text(out: &mut ColumnBuilder, text: &str) -> Verdict {
    out.push_str(text);
    Verdict::Fine
}

/// A transform that is only a function of its field's values.
pub(super) struct Convert<F> {
    convert: F,
    doubt: &'static str,
}

impl<F: Fn(&Column) -> Result<Outcome> + Send + Sync + 'static> Convert<F> {
    pub(super) fn boxed(convert: F) -> Result<Box<dyn Transform>> {
        Self::doubting("", convert)
    }

    pub(super) fn doubting(doubt: &'static str, convert: F) -> Result<Box<dyn Transform>> {
        Ok(Box::new(Self { convert, doubt }))
    }
}

impl<F: Fn(&Column) -> Result<Outcome> + Send + Sync> Transform for Convert<F> {
    fn apply(&self, _: &Batch, value: &Column) -> Result<Outcome> {
        (self.convert)(value)
    }

    fn doubt(&self) -> &str {
        self.doubt
    }
}

/// A transform that warns if no value shows that it has read the column rightly.
pub(super) struct Wary(pub(super) Box<dyn Transform>, pub(super) Ambiguity);

impl Transform for Wary {
    fn apply(&self, rows: &Batch, value: &Column) -> Result<Outcome> {
        self.1.observe(&value.field, &value.values);
        self.0.apply(rows, value)
    }

    fn doubt(&self) -> &str {
        self.0.doubt()
    }

    fn finish(&self) -> Result<()> {
        self.1.warn();
        self.0.finish()
    }
}
