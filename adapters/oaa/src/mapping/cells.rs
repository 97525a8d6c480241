//! A column of any Arrow type, read as the values that JSON and YAML have.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, NullArray, StringArray,
    StringBuilder,
};
use arrow::datatypes::{DataType, Field, FieldRef};
use headrace_engine::columns::json::{self, CellEncoder, Value};
use headrace_engine::columns::to_text;
use headrace_engine::{Batch, Result};
use headrace_hooks::{ColumnRef, python_text};

/// Values, and the field that says what they are.
#[derive(Clone, Debug)]
pub struct Column {
    /// Tells JSON text from plain text.
    pub field: FieldRef,
    /// One for each row.
    pub values: ArrayRef,
}

impl From<(Field, ArrayRef)> for Column {
    fn from((field, values): (Field, ArrayRef)) -> Self {
        Self { field: Arc::new(field), values }
    }
}

impl Column {
    pub(crate) fn of(values: impl Array + 'static) -> Self {
        (Field::new("", values.data_type().clone(), true), Arc::new(values) as ArrayRef).into()
    }

    pub(crate) fn at(batch: &Batch, index: usize) -> Self {
        let records = batch.records();
        let field = records.schema_ref().fields()[index].clone();
        Self { field, values: records.column(index).clone() }
    }

    /// The column of that name; nulls if this batch lacks it and another may not.
    pub(crate) fn named(name: &ColumnRef, batch: &Batch) -> Result<Self> {
        Ok(match name.resolve(batch)? {
            Some(index) => Self::at(batch, index),
            None => Self::of(NullArray::new(batch.num_rows())).renamed(name.name()),
        })
    }

    pub(crate) fn renamed(self, name: &str) -> Self {
        let field = self.field.as_ref().clone().with_name(name).with_nullable(true);
        (field, self.values).into()
    }

    /// The same kind of column, with other rows.
    pub(crate) fn with_values(&self, values: ArrayRef) -> Self {
        Self { field: self.field.clone(), values }
    }

    pub(crate) fn cells(&self) -> Result<Cells> {
        Cells::new(&self.field, &self.values)
    }

    /// The cells, if each is text or null.
    pub(crate) fn as_text(&self) -> Option<&StringArray> {
        self.values.as_string_opt().filter(|_| !json::is_json(&self.field))
    }

    /// Each cell as Python prints it. Nulls stay null.
    pub(crate) fn printed(&self) -> Result<StringArray> {
        python_text(&self.field, &self.values)
    }

    /// One cell, as a message quotes it.
    pub(crate) fn quote(&self, row: usize) -> Result<String> {
        const MOST_SHOWN: usize = 80;
        let printed = self.with_values(self.values.slice(row, 1)).printed()?;
        let text = printed.iter().flatten().next().unwrap_or_default();
        Ok(match text.char_indices().nth(MOST_SHOWN) {
            Some((end, _)) => format!("{:?}...", &text[..end]),
            None => format!("{text:?}"),
        })
    }
}

/// Reads the cells of any column. Dates and times are text, and lists are nested JSON.
pub struct Cells(Form);

enum Form {
    Text(StringArray),
    Json(StringArray),
    Bool(BooleanArray),
    Int(Int64Array),
    Float(Float64Array),
    Null,
}

impl Cells {
    /// Fails for a type that has no JSON form.
    pub fn new(field: &Field, values: &ArrayRef) -> Result<Self> {
        Ok(Self(match values.data_type() {
            _ if json::is_json(field) => Form::Json(to_text(field, values)?),
            text if text.is_string() => Form::Text(to_text(field, values)?),
            DataType::Null => Form::Null,
            DataType::Boolean => Form::Bool(values.as_boolean().clone()),
            DataType::Int64 => Form::Int(values.as_primitive().clone()),
            DataType::Float64 => Form::Float(values.as_primitive().clone()),
            _ => Form::Json(encode(field, values)?),
        }))
    }

    /// Fails only for JSON text that is not valid.
    #[inline]
    pub fn get(&self, row: usize) -> Result<Value<'_>> {
        Ok(match &self.0 {
            Form::Text(cells) if cells.is_valid(row) => Value::Str(cells.value(row).into()),
            Form::Json(cells) if cells.is_valid(row) => Value::parse(cells.value(row))?,
            Form::Bool(cells) if cells.is_valid(row) => Value::Bool(cells.value(row)),
            Form::Int(cells) if cells.is_valid(row) => Value::Int(cells.value(row)),
            Form::Float(cells) if cells.is_valid(row) => Value::Float(cells.value(row)),
            _ => Value::Null,
        })
    }
}

fn encode(field: &Field, values: &ArrayRef) -> Result<StringArray> {
    let encoder = CellEncoder::new(field, values)?;
    let (mut cells, mut cell) = (StringBuilder::with_capacity(values.len(), 0), Vec::new());
    for row in 0..values.len() {
        cell.clear();
        encoder.write_json(row, &mut cell)?;
        cells.append_value(str::from_utf8(&cell)?);
    }
    Ok(cells.finish())
}

/// True for null and for empty text.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Str(text) => text.is_empty(),
        _ => false,
    }
}

/// The JSON text of a list, if the value is one.
pub(crate) fn as_list<'a>(value: &'a Value) -> Option<&'a str> {
    match value {
        Value::Nested(json) if json.starts_with('[') => Some(json),
        _ => None,
    }
}
