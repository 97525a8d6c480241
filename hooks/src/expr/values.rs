//! From columns to minijinja's values and back.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Field, Float64Type, Int64Type};
use headrace_engine::Result;
use headrace_engine::columns::json::{self, CellEncoder, ColumnBuilder, Value as Json};
use headrace_engine::columns::to_text;
use minijinja::Value;
use minijinja::value::ValueKind;

use super::RowErrors;
use super::operators::as_decimal;
use super::scalars::{Decimal, Instant, PRECISION, tick};

pub(super) fn is_null(value: &Value) -> bool {
    value.is_none() || value.is_undefined()
}

/// The truth rule of `select`, under which text that spells a false value is false.
pub(super) fn selects(value: &Value) -> bool {
    value.as_str().map_or_else(|| value.is_true(), text_selects)
}

pub(super) fn text_selects(text: &str) -> bool {
    !["", "false", "none", "null", "0"].iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// As Python's `str()` gives it, but null is nothing.
pub(super) fn print(value: &Value) -> Cow<'_, str> {
    match value.kind() {
        ValueKind::Undefined | ValueKind::None => "".into(),
        ValueKind::String => value.as_str().unwrap_or_default().into(),
        ValueKind::Number if !value.is_integer() => {
            print_float(f64::try_from(value.clone()).unwrap_or(f64::NAN)).into()
        }
        _ => value.to_string().into(),
    }
}

fn print_float(float: f64) -> String {
    // Rust turns to an exponent where Python does, but writes it without sign and padding.
    let text = format!("{float:?}").to_lowercase();
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse().ok()?))) {
        Some::<(_, i32)>((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

/// Each cell as Python's `str()` gives it. Nulls stay null.
pub fn python_text(field: &Field, array: &ArrayRef) -> Result<StringArray> {
    let data_type = array.data_type();
    let is_flat = data_type.is_string() || data_type.is_integer() || data_type.is_temporal();
    if is_flat && !json::is_json(field) {
        return to_text(field, array);
    }
    let values = load(field, array)?;
    Ok(values.iter().map(|value| (!is_null(value)).then(|| print(value))).collect())
}

pub(super) fn load(field: &Field, array: &ArrayRef) -> Result<Vec<Value>> {
    fn all<T: Into<Value>>(cells: impl IntoIterator<Item = Option<T>>) -> Result<Vec<Value>> {
        Ok(cells.into_iter().map(|cell| cell.map_or(().into(), Into::into)).collect())
    }
    match array.data_type() {
        _ if json::is_json(field) => {
            let cells = to_text(field, array)?;
            cells.iter().map(|cell| from_json(cell.map_or(Ok(Json::Null), Json::parse)?)).collect()
        }
        text if text.is_string() => all(&to_text(field, array)?),
        DataType::Boolean => all(array.as_boolean()),
        DataType::Int64 => all(array.as_primitive::<Int64Type>()),
        DataType::Float64 => all(array.as_primitive::<Float64Type>()),
        &DataType::Decimal128(_, scale @ 0..) => {
            let decimal = |digits| Value::from_object(Decimal { digits, scale: scale as u8 });
            all(array.as_primitive::<Decimal128Type>().iter().map(|cell| cell.map(decimal)))
        }
        data_type if tick(data_type).is_some() => {
            let (ticks, texts) = (cast(array, &DataType::Int64)?, to_text(field, array)?);
            all(ticks.as_primitive::<Int64Type>().iter().zip(&texts).map(|(ticks, text)| {
                let (data_type, text) = (data_type.clone(), text?.to_owned());
                Some(Value::from_object(Instant { ticks: ticks?, data_type, text }))
            }))
        }
        _ => {
            let (encoder, mut cell) = (CellEncoder::new(field, array)?, Vec::new());
            let value = |row| {
                cell.clear();
                encoder.write_json(row, &mut cell)?;
                from_json(Json::parse(str::from_utf8(&cell)?)?)
            };
            (0..array.len()).map(value).collect()
        }
    }
}

fn from_json(json: Json) -> Result<Value> {
    Ok(match json {
        Json::Null => ().into(),
        Json::Bool(flag) => flag.into(),
        Json::Int(int) => int.into(),
        Json::Float(float) => float.into(),
        Json::Str(text) => text.as_ref().into(),
        Json::Number(digits) => match (digits.parse::<i128>(), Decimal::parse(digits)) {
            (Ok(int), _) => int.into(),
            (_, Some(decimal)) => Value::from_object(decimal),
            _ => digits.parse::<f64>()?.into(),
        },
        Json::Nested(list) if list.starts_with('[') => {
            Json::parse_items(&list)?.into_iter().map(from_json).collect::<Result<Vec<_>>>()?.into()
        }
        Json::Nested(object) => {
            let members = Json::parse_members(&object)?.into_iter();
            let members = members.map(|(key, value)| Ok((key.into_owned(), from_json(value)?)));
            Value::from_pairs(members.collect::<Result<Vec<_>>>()?)
        }
    })
}

/// Collects results into the column that holds them all unchanged.
#[derive(Default)]
pub(super) struct ResultColumn(Vec<Value>);

impl ResultColumn {
    pub(super) fn push(&mut self, value: Value) {
        self.0.push(value);
    }

    /// Adds to `errors` the rows whose value no column can hold.
    pub(super) fn finish(self, name: &str, errors: &mut RowErrors) -> Result<(Field, ArrayRef)> {
        if let Some(array) = self.as_decimals().or_else(|| self.as_instants()) {
            return Ok((Field::new(name, array.data_type().clone(), true), array));
        }
        let (mut column, mut nested) = (ColumnBuilder::default(), Vec::new());
        for (row, value) in self.0.iter().enumerate() {
            match value.kind() {
                ValueKind::Undefined | ValueKind::None => column.push_null(),
                ValueKind::Bool => column.push_bool(value.is_true()),
                ValueKind::String => column.push_str(value.as_str().unwrap_or_default()),
                ValueKind::Number if !value.is_integer() => {
                    column.push_float(value.clone().try_into()?);
                }
                ValueKind::Number if let Some(int) = value.as_i64() => column.push_int(int),
                _ => {
                    nested.clear();
                    match write_json(value, 0, &mut nested) {
                        Ok(()) => column.push(&Json::parse(str::from_utf8(&nested)?)?),
                        Err(why) => {
                            errors.push((row, why));
                            column.push_null();
                        }
                    }
                }
            }
        }
        column.finish(name)
    }

    /// `cell` of every value, if it has one for all but the nulls.
    fn cells<T>(&self, cell: impl Fn(&Value) -> Option<T>) -> Option<Vec<Option<T>>> {
        let cell = |value| if is_null(value) { Some(None) } else { cell(value).map(Some) };
        self.0.iter().map(cell).collect()
    }

    fn as_decimals(&self) -> Option<ArrayRef> {
        let scale = as_decimal(self.0.iter().find(|value| !is_null(value))?)?.scale;
        let digits =
            |value: &Value| as_decimal(value).filter(|d| d.scale == scale).map(|d| d.digits);
        let array = Decimal128Array::from(self.cells(digits)?);
        Some(Arc::new(array.with_precision_and_scale(PRECISION, scale as i8).ok()?))
    }

    fn as_instants(&self) -> Option<ArrayRef> {
        let first: &Instant = self.0.iter().find(|value| !is_null(value))?.downcast_object_ref()?;
        let ticks = self.cells(|value| {
            let instant: &Instant = value.downcast_object_ref()?;
            (instant.data_type == first.data_type).then_some(instant.ticks)
        });
        cast(&Int64Array::from(ticks?), &first.data_type).ok()
    }
}

fn write_json(value: &Value, depth: usize, out: &mut Vec<u8>) -> Result<(), String> {
    const MOST_DEPTH: usize = 100;
    match value.kind() {
        _ if depth > MOST_DEPTH => return Err("the result is nested too deeply".to_owned()),
        ValueKind::Undefined | ValueKind::None => out.extend(b"null"),
        ValueKind::Bool => out.extend(value.is_true().to_string().as_bytes()),
        ValueKind::Number if f64::try_from(value.clone()).is_ok_and(|float| !float.is_finite()) => {
            out.extend(b"null");
        }
        ValueKind::Number => out.extend(print(value).as_bytes()),
        _ if as_decimal(value).is_some() => out.extend(print(value).as_bytes()),
        _ if value.as_str().is_some() || value.downcast_object_ref::<Instant>().is_some() => {
            json::write_string(&print(value), out);
        }
        kind @ (ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) => {
            let is_map = kind == ValueKind::Map;
            out.push(if is_map { b'{' } else { b'[' });
            for (index, mut item) in value.try_iter().map_err(|e| e.to_string())?.enumerate() {
                out.extend((index > 0).then_some(b','));
                if is_map {
                    json::write_string(&print(&item), out);
                    out.push(b':');
                    item = value.get_item(&item).unwrap_or_default();
                }
                write_json(&item, depth + 1, out)?;
            }
            out.push(if is_map { b'}' } else { b']' });
        }
        _ => return Err("the result is not data; is a `()` missing?".to_owned()),
    }
    Ok(())
}
