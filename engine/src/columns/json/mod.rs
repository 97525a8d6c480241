//! JSON text columns (Arrow's `arrow.json` extension type), and cells written as JSON or text.
#![allow(unused)]

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::Field;

use crate::{Batch, Result};

/// True if the column holds JSON text, declared or inferred.
pub fn is_json(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.json")
}

/// A column that the user declared as JSON. It stays JSON text in every sink.
pub fn declared_field(name: &str) -> Field {
    todo!()
}

/// A column that holds JSON text only because its values are nested or of mixed types.
pub fn inferred_field(name: &str) -> Field {
    todo!()
}

/// Writes the cells of one column of any Arrow type.
pub struct CellEncoder<'a>(&'a dyn Array);

impl<'a> CellEncoder<'a> {
    /// Fails, naming the column, for a type that has no JSON form.
    pub fn new(field: &Field, array: &'a dyn Array) -> Result<Self> {
        todo!()
    }

    /// Appends the cell as JSON.
    pub fn write_json(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        todo!()
    }

    /// Appends the cell as flat formats hold it: like JSON, but text, dates and times are bare
    /// and null is nothing.
    pub fn write_text(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        todo!()
    }
}

/// Writes rows as JSON objects, each with its own keys in its own order.
pub struct RowEncoder<'a>(&'a Batch);

impl<'a> RowEncoder<'a> {
    /// Fails, naming the column, for a type that has no JSON form.
    pub fn new(batch: &'a Batch) -> Result<Self> {
        Ok(Self(batch))
    }

    /// Appends one row.
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(b"{}");
        Ok(())
    }
}

/// Builds a column from values of any type: a native column while they all have one scalar type,
/// else inferred JSON text. No value changes either way.
#[derive(Default)]
pub struct ColumnBuilder {}

impl ColumnBuilder {
    /// Appends a null.
    pub fn push_null(&mut self) {}
    /// Appends a boolean.
    pub fn push_bool(&mut self, value: bool) {}
    /// Appends an integer.
    pub fn push_int(&mut self, value: i64) {}
    /// Appends a float.
    pub fn push_float(&mut self, value: f64) {}
    /// Appends text.
    pub fn push_str(&mut self, value: &str) {}
    /// Appends compact, valid JSON: an object, an array, or a number that fits no other method.
    pub fn push_json(&mut self, json: &str) {}

    /// The column. With nothing but nulls, it has Arrow's null type.
    pub fn finish(self, name: &str) -> Result<(Field, ArrayRef)> {
        todo!()
    }
}
