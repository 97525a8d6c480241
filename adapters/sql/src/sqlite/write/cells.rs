//! An Arrow column as the values that SQLite stores.

use arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, Int64Array, LargeBinaryArray, StringArray,
};
use arrow::compute::cast;
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field};
use headrace_engine::columns::{json, to_text};
use headrace_engine::{Batch, Error, Result};
use rusqlite::types::{Value, ValueRef};

use crate::sqlite::declared::{Declared, NUMERIC_DIGITS};

/// A number that neither an integer nor a float of SQLite can hold.
const LONG_NUMBER: Declared = Declared::Decimal { precision: DECIMAL128_MAX_PRECISION, scale: 0 };

pub(super) struct Cells {
    values: Values,
    /// The type that these values call for, if they say anything.
    pub(super) declared: Option<Declared>,
    /// False if all are null.
    pub(super) has_values: bool,
}

enum Values {
    Text(StringArray),
    Integers(Int64Array),
    Reals(Float64Array),
    Blobs(LargeBinaryArray),
    Mixed(Vec<Value>),
}

impl Cells {
    /// The cells of each column of `batch`.
    pub(super) fn of(batch: &Batch) -> Result<Vec<Self>> {
        let records = batch.records();
        let columns = records.schema_ref().fields().iter().zip(records.columns());
        let columns = columns.map(|(field, array)| {
            let cells = Self::new(field, array)?;
            let Some(row) = cells.first_nan() else { return Ok(cells) };
            Err(Error::new(format_args!("column `{}`: SQLite cannot store NaN", field.name()))
                .at(batch.location(row))
                .with_help("to store null, list the column in `schema` with `null_values: [NaN]`"))
        });
        columns.collect()
    }

    fn new(field: &Field, array: &ArrayRef) -> Result<Self> {
        let text = || to_text(field, array).map(Values::Text);
        let integers = || {
            cast(array, &DataType::Int64).map(|all| Values::Integers(all.as_primitive().clone()))
        };
        let (values, declared) = match *array.data_type() {
            DataType::Dictionary(_, ref values) => return Self::unpacked(field, array, values),
            DataType::RunEndEncoded(_, ref values) => {
                return Self::unpacked(field, array, values.data_type());
            }
            _ if json::is_inferred(field) => return Self::from_json(&to_text(field, array)?),
            _ if json::is_json(field) => (text()?, Declared::Json),
            DataType::Null | DataType::UInt64 => return Self::from_json(&to_text(field, array)?),
            DataType::Boolean => (integers()?, Declared::Boolean),
            DataType::Date32 | DataType::Date64 => (text()?, Declared::Date),
            DataType::Timestamp(..) => (text()?, Declared::Timestamp),
            DataType::Decimal32(precision, scale)
            | DataType::Decimal64(precision, scale)
            | DataType::Decimal128(precision, scale)
            | DataType::Decimal256(precision, scale) => match Declared::decimal(precision, scale) {
                Some(declared) if precision <= NUMERIC_DIGITS => {
                    (Self::from_json(&to_text(field, array)?)?.values, declared)
                }
                declared => (text()?, declared.unwrap_or(Declared::Text)),
            },

            ref kind if kind.is_integer() => (integers()?, Declared::Integer),
            ref kind if kind.is_floating() => {
                let reals = cast(array, &DataType::Float64)?;
                (Values::Reals(reals.as_primitive().clone()), Declared::Real)
            }
            ref kind if kind.is_binary() => {
                let blobs = cast(array, &DataType::LargeBinary)?;
                (Values::Blobs(blobs.as_binary().clone()), Declared::Blob)
            }
            ref kind if kind.is_nested() => (text()?, Declared::Json),
            _ => (text()?, Declared::Text),
        };
        let has_values = array.logical_null_count() < array.len();
        Ok(Self { values, declared: Some(declared), has_values })
    }

    fn unpacked(field: &Field, array: &ArrayRef, kind: &DataType) -> Result<Self> {
        Self::new(&field.clone().with_data_type(kind.clone()), &cast(array, kind)?)
    }

    /// Values of any types, each stored as it would be in a column of its own type.
    fn from_json(json: &StringArray) -> Result<Self> {
        let mut declared = None;
        let mut values = Vec::with_capacity(json.len());
        for cell in json {
            let (value, own) = stored(cell.map_or(Ok(json::Value::Null), json::Value::parse)?);
            values.push(value);
            declared = declared.into_iter().chain(own).reduce(Declared::join);
        }
        Ok(Self { values: Values::Mixed(values), declared, has_values: declared.is_some() })
    }

    /// SQLite would store it as null.
    fn first_nan(&self) -> Option<usize> {
        match &self.values {
            Values::Reals(all) => all.iter().position(|real| real.is_some_and(f64::is_nan)),
            Values::Mixed(all) => {
                all.iter().position(|v| matches!(v, Value::Real(r) if r.is_nan()))
            }
            _ => None,
        }
    }

    #[inline]
    pub(super) fn get(&self, row: usize) -> ValueRef<'_> {
        match &self.values {
            Values::Text(all) if all.is_valid(row) => ValueRef::Text(all.value(row).as_bytes()),
            Values::Integers(all) if all.is_valid(row) => ValueRef::Integer(all.value(row)),
            Values::Reals(all) if all.is_valid(row) => ValueRef::Real(all.value(row)),
            Values::Blobs(all) if all.is_valid(row) => ValueRef::Blob(all.value(row)),
            Values::Mixed(all) => (&all[row]).into(),
            _ => ValueRef::Null,
        }
    }
}

fn stored(value: json::Value<'_>) -> (Value, Option<Declared>) {
    let (value, declared) = match value {
        json::Value::Null => return (Value::Null, None),
        json::Value::Bool(flag) => (Value::Integer(flag.into()), Declared::Boolean),
        json::Value::Int(integer) => (Value::Integer(integer), Declared::Integer),
        json::Value::Float(real) => (Value::Real(real), Declared::Real),
        json::Value::Number(digits) => (Value::Text(digits.to_owned()), LONG_NUMBER),
        json::Value::Str(text) => (Value::Text(text.into_owned()), Declared::Text),
        json::Value::Nested(json) => (Value::Text(json.into_owned()), Declared::Json),
    };
    (value, Some(declared))
}
