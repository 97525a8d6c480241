//! Builds one column from values of any type, and changes none of them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, NullArray, NullBufferBuilder,
    StringArray,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};

use super::{Texts, Value, inferred_field, is_json};
use crate::{Error, Result};

/// Builds a column from values of any type: a native column while they all have one scalar type,
/// else inferred JSON text. No value changes either way.
pub struct ColumnBuilder {
    cells: Cells,
    nulls: NullBufferBuilder,
    error: Option<Error>,
}

enum Cells {
    Null,
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Float(Vec<f64>),
    Str(Texts),
    /// Text, then some rows of another column that are still to be copied.
    Copying(Texts, StringArray, Range<usize>),
    Json(Texts),
}

impl Default for ColumnBuilder {
    fn default() -> Self {
        Self { cells: Cells::Null, nulls: NullBufferBuilder::new(0), error: None }
    }
}

impl ColumnBuilder {
    /// Appends a null.
    pub fn push_null(&mut self) {
        self.pad_to(self.nulls.len() + 1);
    }

    /// Appends a boolean.
    pub fn push_bool(&mut self, value: bool) {
        self.push(&Value::Bool(value));
    }

    /// Appends an integer.
    pub fn push_int(&mut self, value: i64) {
        self.push(&Value::Int(value));
    }

    /// Appends a float.
    pub fn push_float(&mut self, value: f64) {
        self.push(&Value::Float(value));
    }

    /// Appends text.
    #[inline(always)]
    pub fn push_str(&mut self, value: &str) {
        let Cells::Str(cells) = &mut self.cells else {
            return self.push_any(&Value::Str(value.into()));
        };
        cells.push(value);
        self.nulls.append_non_null();
    }

    /// Appends a cell of `source`. Cells that follow each other there are copied in one step.
    #[inline(always)]
    pub fn push_cell_of(&mut self, source: &StringArray, row: usize) {
        match &mut self.cells {
            Cells::Copying(_, from, rows)
                if rows.end == row
                    && from.value_offsets().as_ptr() == source.value_offsets().as_ptr()
                    && from.value_data().as_ptr() == source.value_data().as_ptr() =>
            {
                rows.end += 1;
                self.nulls.append(source.is_valid(row));
            }
            _ => self.start_copying(source, row),
        }
    }

    fn start_copying(&mut self, source: &StringArray, row: usize) {
        self.finish_copying();
        match &mut self.cells {
            _ if source.is_null(row) => self.push_null(),
            Cells::Str(cells) => {
                self.cells = Cells::Copying(std::mem::take(cells), source.clone(), row..row + 1);
                self.nulls.append_non_null();
            }
            _ => self.push_str(source.value(row)),
        }
    }

    fn finish_copying(&mut self) {
        if let Cells::Copying(cells, from, rows) = &mut self.cells {
            cells.extend_from(from, rows.clone());
            self.cells = Cells::Str(std::mem::take(cells));
        }
    }

    /// Appends compact, valid JSON: an object, an array, or a number that fits no other method.
    pub fn push_json(&mut self, json: &str) {
        self.push(&if json == "null" { Value::Null } else { Value::Nested(json.into()) });
    }

    /// Appends any value.
    #[inline(always)]
    pub fn push(&mut self, value: &Value) {
        match (&mut self.cells, value) {
            (_, Value::Null) => return self.push_null(),
            (Cells::Str(cells), Value::Str(text)) => cells.push(text),
            (Cells::Int(cells), Value::Int(int)) => cells.push(*int),
            (Cells::Float(cells), Value::Float(float)) => cells.push(*float),
            (Cells::Bool(cells), Value::Bool(flag)) => cells.push(*flag),
            (Cells::Json(cells), _) => {
                value.write(&mut cells.bytes);
                cells.end_cell();
            }
            _ => return self.push_new_type(value),
        }
        self.nulls.append_non_null();
    }

    #[inline(never)]
    fn push_any(&mut self, value: &Value) {
        self.push(value);
    }

    #[cold]
    fn push_new_type(&mut self, value: &Value) {
        if matches!(self.cells, Cells::Copying(..)) {
            self.finish_copying();
            return self.push_any(value);
        }
        let rows = self.nulls.len();
        self.cells = match (&self.cells, value) {
            (Cells::Null, Value::Bool(_)) => Cells::Bool(vec![false; rows]),
            (Cells::Null, Value::Int(_)) => Cells::Int(vec![0; rows]),
            (Cells::Null, Value::Float(_)) => Cells::Float(vec![0.0; rows]),
            (Cells::Null, Value::Str(_)) => Cells::Str(Texts::empty_cells(rows)),
            (Cells::Null, _) => Cells::Json(Texts::empty_cells(rows)),
            _ => Cells::Json(self.rewrite_as_json()),
        };
        self.push(value);
    }

    fn rewrite_as_json(&mut self) -> Texts {
        if let Cells::Str(cells) = &self.cells {
            self.error = cells.check_size().err();
        }
        let mut json = Texts::empty_cells(0);
        for row in 0..self.nulls.len() {
            let value = match &self.cells {
                Cells::Bool(cells) => Value::Bool(cells[row]),
                Cells::Int(cells) => Value::Int(cells[row]),
                Cells::Float(cells) => Value::Float(cells[row]),
                Cells::Str(cells) => Value::Str(cells.get(row).into()),
                _ => unreachable!("the others take any value"),
            };
            if self.nulls.is_valid(row) {
                value.write(&mut json.bytes);
            }
            json.end_cell();
        }
        json
    }

    /// Appends nulls until there are `rows` cells.
    #[inline(always)]
    pub(super) fn pad_to(&mut self, rows: usize) {
        if rows > self.nulls.len() {
            self.append_nulls_to(rows);
        }
    }

    fn append_nulls_to(&mut self, rows: usize) {
        self.finish_copying();
        self.nulls.append_n_nulls(rows - self.nulls.len());
        match &mut self.cells {
            Cells::Null => {}
            Cells::Bool(cells) => cells.resize(rows, false),
            Cells::Int(cells) => cells.resize(rows, 0),
            Cells::Float(cells) => cells.resize(rows, 0.0),
            Cells::Str(cells) | Cells::Json(cells) => cells.pad_to(rows),
            Cells::Copying(..) => unreachable!("copying has finished"),
        }
    }

    /// The column. With nothing but nulls, it has Arrow's null type.
    pub fn finish(mut self, name: &str) -> Result<(Field, ArrayRef)> {
        let in_column = |error: Error| error.context(format_args!("column `{name}`"));
        if let Some(error) = self.error {
            return Err(in_column(error));
        }
        self.finish_copying();
        let rows = self.nulls.len();
        let nulls = self.nulls.finish();
        let array: ArrayRef = match self.cells {
            Cells::Null => Arc::new(NullArray::new(rows)),
            Cells::Bool(cells) => Arc::new(BooleanArray::new(cells.into(), nulls)),
            Cells::Int(cells) => Arc::new(Int64Array::new(cells.into(), nulls)),
            Cells::Float(cells) => Arc::new(Float64Array::new(cells.into(), nulls)),
            Cells::Str(cells) | Cells::Copying(cells, ..) => {
                cells.finish(nulls).map_err(in_column)?
            }
            Cells::Json(cells) => {
                return Ok((inferred_field(name), cells.finish(nulls).map_err(in_column)?));
            }
        };
        Ok((Field::new(name, array.data_type().clone(), true), array))
    }
}

/// The native column that holds the values of a JSON text column, if they have one scalar type.
/// `None` for any other column.
pub fn narrow(field: &Field, array: &dyn Array) -> Result<Option<(Field, ArrayRef)>> {
    if !is_json(field) {
        return Ok(None);
    }
    let mut builder = ColumnBuilder::default();
    for cell in cast(array, &DataType::Utf8)?.as_string::<i32>() {
        let value = cell.map_or(Ok(Value::Null), Value::parse);
        builder.push(&value.map_err(|e| e.context(format_args!("column `{}`", field.name())))?);
        if matches!(builder.cells, Cells::Json(_)) {
            return Ok(None);
        }
    }
    builder.finish(field.name()).map(Some)
}
