//! Collects one column's cells into an Arrow array.

use std::mem;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryBuilder, Decimal128Array, Int64Array, StringBuilder, new_null_array,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use headrace_engine::Result;
use headrace_engine::columns::json::{self, ColumnBuilder};

use super::cell::Cell;
use crate::sqlite::declared::Declared;

/// A batch's cells so far. The first that is not null decides which these are.
enum Values {
    Nulls(usize),
    Plain(ColumnBuilder),
    Units(Vec<Option<i128>>),
    Json(StringBuilder),
    Blobs(BinaryBuilder),
}

impl Values {
    fn empty_for(cell: &Cell<'_>) -> Self {
        match cell {
            Cell::Units(_) => Self::Units(Vec::new()),
            Cell::Json(_) => Self::Json(StringBuilder::with_capacity(0, 0)),
            Cell::Blob(_) => Self::Blobs(BinaryBuilder::with_capacity(0, 0)),
            _ => Self::Plain(ColumnBuilder::default()),
        }
    }

    fn push_null(&mut self) {
        match self {
            Self::Nulls(count) => *count += 1,
            Self::Plain(plain) => plain.push_null(),
            Self::Units(units) => units.push(None),
            Self::Json(json) => json.append_null(),
            Self::Blobs(blobs) => blobs.append_null(),
        }
    }
}

pub(super) struct Column {
    pub(super) name: String,
    pub(super) declared: Declared,
    values: Values,
    /// Whether any batch has had a value in it.
    has_had_value: bool,
}

impl Column {
    pub(super) fn new(name: String, declared: Declared) -> Self {
        Self { name, declared, values: Values::Nulls(0), has_had_value: false }
    }

    /// False if `cell` cannot share an array with the cells so far and keep its type.
    pub(super) fn accepts(&self, cell: &Cell<'_>) -> bool {
        match (&self.values, cell) {
            (Values::Nulls(_), _) | (_, Cell::Null) => true,
            (values, Cell::Units(_)) => matches!(values, Values::Units(_)),
            (values, Cell::Json(_)) => matches!(values, Values::Json(_)),
            (values, Cell::Blob(_)) => matches!(values, Values::Blobs(_)),
            (values, _) => matches!(values, Values::Plain(_)),
        }
    }

    /// Appends a cell that it [`accepts`](Self::accepts).
    pub(super) fn push(&mut self, cell: &Cell<'_>) {
        match (&mut self.values, cell) {
            (values, Cell::Null) => values.push_null(),
            (&mut Values::Nulls(count), _) => {
                self.has_had_value = true;
                self.values = Values::empty_for(cell);
                (0..count).for_each(|_| self.values.push_null());
                self.push(cell);
            }
            (Values::Plain(plain), &Cell::Bool(flag)) => plain.push_bool(flag),
            (Values::Plain(plain), &Cell::Integer(integer)) => plain.push_int(integer),
            (Values::Plain(plain), &Cell::Real(real)) => plain.push_float(real),
            (Values::Plain(plain), Cell::Text(text)) => plain.push_str(text),
            (Values::Plain(plain), Cell::Garbled(bytes)) => {
                plain.push_str(&bytes.escape_ascii().to_string());
            }
            (Values::Units(units), &Cell::Units(value)) => units.push(Some(value)),
            (Values::Json(json), Cell::Json(text)) => json.append_value(text),
            (Values::Blobs(blobs), Cell::Blob(bytes)) => blobs.append_value(bytes),
            _ => unreachable!("the batch ends before a cell that its column does not accept"),
        }
    }

    /// Ends a batch. Only the last can tell that a column is all null and give it its declared
    /// type; in an earlier one, that type might not be the type of the values to come.
    pub(super) fn finish(&mut self, is_last: bool) -> Result<(Field, ArrayRef)> {
        let array: ArrayRef = match mem::replace(&mut self.values, Values::Nulls(0)) {
            Values::Plain(plain) => return plain.finish(&self.name),
            Values::Nulls(count) if is_last && !self.has_had_value => {
                new_null_array(&self.declared.data_type(), count)
            }
            Values::Nulls(count) => new_null_array(&DataType::Null, count),
            Values::Units(units) => from_units(units, self.declared)?,
            Values::Json(mut json) => Arc::new(json.finish()),
            Values::Blobs(mut blobs) => Arc::new(blobs.finish()),
        };
        let field = match (self.declared, array.data_type()) {
            (Declared::Json, DataType::Utf8) => json::declared_field(&self.name),
            (_, kind) => Field::new(&self.name, kind.clone(), true),
        };
        Ok((field, array))
    }
}

fn from_units(units: Vec<Option<i128>>, declared: Declared) -> Result<ArrayRef> {
    if let Declared::Decimal { .. } = declared {
        return Ok(Arc::new(Decimal128Array::from(units).with_data_type(declared.data_type())));
    }
    let units: Int64Array =
        units.into_iter().map(|units| units.map(|units| units as i64)).collect();
    Ok(cast(&units, &declared.data_type())?)
}
