//! Writes cells and rows as JSON or as flat text.
//!
//! A value is written the same whether its column is native or inferred JSON text, because which
//! of the two it is depends on where its batch was cut.

use std::ops::Range;

use arrow::array::{Array, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::Field;

use super::forms::Form;
use super::number::non_finite;
use super::{Scanner, Value, write_string};
use crate::columns::append_range;
use crate::{Batch, Error, Result};

/// Writes the cells of one column of any Arrow type.
pub struct CellEncoder<'a> {
    name: String,
    cells: Cells<'a>,
}

impl<'a> CellEncoder<'a> {
    /// Fails, naming the column, for a type that has no JSON form.
    pub fn new(field: &Field, array: &'a dyn Array) -> Result<Self> {
        let name = field.name().clone();
        let cells = Cells::new(field, array).map_err(|error| in_column(error, &name))?;
        Ok(Self { name, cells })
    }

    /// Appends the cell as JSON.
    #[inline(always)]
    pub fn write_json(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        self.cells.write_json(row, out).map_err(|error| in_column(error, &self.name))
    }

    /// Appends the cell as flat formats hold it: like JSON, but text, dates and times are bare
    /// and null is nothing.
    #[inline]
    pub fn write_text(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        self.cells.write_text(row, out).map_err(|error| in_column(error, &self.name))
    }

    /// Appends the cell as an inferred column holds it: as JSON, but with NaN and infinities kept.
    pub fn write_inferred(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.write_json(row, out)?;
        if out[start..] == *b"null" {
            out.truncate(start);
            self.write_text(row, out)?;
        }
        Ok(())
    }
}

#[cold]
fn in_column(error: Error, name: &str) -> Error {
    error.context(format_args!("column `{name}`"))
}

/// A column, or one level of a nested one.
pub(super) struct Cells<'a> {
    nulls: Option<&'a NullBuffer>,
    form: Form<'a>,
}

impl<'a> Cells<'a> {
    pub(super) fn new(field: &Field, array: &'a dyn Array) -> Result<Self> {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        Ok(Self { nulls, form: Form::of(field, array)? })
    }

    #[inline]
    fn form_at(&self, row: usize) -> &Form<'a> {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) { &Form::Null } else { &self.form }
    }

    #[inline(always)]
    pub(super) fn write_json(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let Form::Plain(cells) = self.form_at(row) else { return self.write_any_json(row, out) };
        append_quoted(cells, row, out);
        Ok(())
    }

    fn write_any_json(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        match self.form_at(row) {
            Form::Plain(cells) => append_quoted(cells, row, out),
            Form::Null => out.extend_from_slice(b"null"),
            Form::Bare(write) => write(row, out)?,
            Form::Quoted(write) => {
                out.push(b'"');
                write(row, out)?;
                out.push(b'"');
            }
            Form::Float { is_finite, write } if is_finite(row) => write(row, out)?,
            Form::Float { .. } => out.extend_from_slice(b"null"),
            Form::Str(cell) => write_string(cell(row), out),
            Form::Inferred(cell) => {
                let json = cell(row);
                out.extend_from_slice(non_finite(json).map_or(json, |_| "null").as_bytes());
            }
            Form::Declared(cell) => write_checked(cell(row), out)?,
            Form::Indirect { locate, children } => {
                let (child, row) = locate(row);
                children[child].write_json(row, out)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_text(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        match self.form_at(row) {
            Form::Null => {}
            Form::Plain(cells) => append_cell(cells, row, out),
            Form::Bare(write) | Form::Quoted(write) | Form::Float { write, .. } => write(row, out)?,
            Form::Str(cell) => out.extend_from_slice(cell(row).as_bytes()),
            Form::Inferred(cell) => match cell(row) {
                "null" => {}
                json if json.starts_with('"') => {
                    if let Value::Str(text) = Value::parse(json)? {
                        out.extend_from_slice(text.as_bytes());
                    }
                }
                json => out.extend_from_slice(json.as_bytes()),
            },
            Form::Declared(cell) if cell(row) == "null" => {}
            Form::Declared(cell) => write_checked(cell(row), out)?,
            Form::Indirect { locate, children } => {
                let (child, row) = locate(row);
                children[child].write_text(row, out)?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn append_cell(cells: &StringArray, row: usize, out: &mut Vec<u8>) {
    let ends = cells.value_offsets();
    append_range(cells.value_data(), ends[row] as usize..ends[row + 1] as usize, out);
}

#[inline(always)]
fn append_quoted(cells: &StringArray, row: usize, out: &mut Vec<u8>) {
    out.push(b'"');
    append_cell(cells, row, out);
    out.push(b'"');
}

/// Appends JSON text from outside, which must be valid and may not break a line.
fn write_checked(json: &str, out: &mut Vec<u8>) -> Result<()> {
    let json = Scanner::read_all(json, Scanner::raw)?;
    if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
        Value::parse(json)?.write(out);
    } else {
        out.extend_from_slice(json.as_bytes());
    }
    Ok(())
}

/// `,"name":`, ready to be copied before each value.
pub(super) fn key_prefix(name: &str) -> Vec<u8> {
    let mut prefix = vec![b','];
    write_string(name, &mut prefix);
    prefix.push(b':');
    prefix
}

/// Puts brackets around what was written from `start`: elements that each begin with a comma.
#[inline]
pub(super) fn enclose(out: &mut Vec<u8>, start: usize, [open, close]: [u8; 2]) {
    match out.get_mut(start) {
        Some(comma) => *comma = open,
        None => out.push(open),
    }
    out.push(close);
}

/// Writes rows as JSON objects, each with its own keys in its own order.
pub struct RowEncoder<'a> {
    batch: &'a Batch,
    /// What comes before each value, end to end, and padded so that the last is copied quickly too.
    keys: Vec<u8>,
    columns: Vec<(Range<usize>, CellEncoder<'a>)>,
    every_column: Vec<usize>,
}

impl<'a> RowEncoder<'a> {
    /// Fails, naming the column, for a type that has no JSON form.
    pub fn new(batch: &'a Batch) -> Result<Self> {
        let records = batch.records();
        let columns = records.schema_ref().fields().iter().zip(records.columns());
        let mut keys = Vec::new();
        let columns = columns.map(|(field, array)| {
            let start = keys.len();
            keys.extend(key_prefix(field.name()));
            Ok((start..keys.len(), CellEncoder::new(field, array.as_ref())?))
        });
        let columns = columns.collect::<Result<_>>()?;
        keys.extend([0; 32]);
        Ok(Self { batch, keys, columns, every_column: (0..records.num_columns()).collect() })
    }

    /// Appends one row.
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        let own = self.batch.shapes().map_or(&*self.every_column, |shapes| shapes.columns_of(row));
        for &column in own {
            let (key, cells) = &self.columns[column];
            append_range(&self.keys, key.clone(), out);
            cells.write_json(row, out).map_err(|error| error.at(self.batch.location(row)))?;
        }
        enclose(out, start, *b"{}");
        Ok(())
    }
}
