//! Key bytes for the cells of one column, of any Arrow type.

use std::cell::RefCell;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Field, Float32Type, Float64Type,
    Int64Type, TimeUnit, UInt64Type,
};
use headrace_engine::Result;
use headrace_engine::columns::json::{self, CellEncoder, Value};

use super::{number, tag};

const SECONDS_PER_DAY: i64 = 86_400;

/// What keys are compared for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Each kind of value has its own place in the order.
    Order,
    /// A value equals the text that it is written as, so an untyped column joins a typed one.
    Match,
}

/// Appends the key bytes of the cell in a row.
pub(super) type CellWriter<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()> + 'a>;

/// The writer for a column that holds nothing.
pub(super) fn nulls<'a>() -> CellWriter<'a> {
    infallible(|_, out| out.push(tag::NULL))
}

/// The writer for a column without dictionaries or views.
pub(super) fn writer<'a>(
    field: &Field,
    array: &'a ArrayRef,
    purpose: Purpose,
) -> Result<CellWriter<'a>> {
    if array.logical_null_count() == array.len() {
        return Ok(nulls());
    }
    let write = value_writer(field, array, purpose)?;
    let Some(valid) = array.nulls().filter(|valid| valid.null_count() > 0) else {
        return Ok(write);
    };
    Ok(Box::new(move |row, out| {
        if valid.is_valid(row) {
            return write(row, out);
        }
        out.push(tag::NULL);
        Ok(())
    }))
}

fn value_writer<'a>(
    field: &Field,
    array: &'a ArrayRef,
    purpose: Purpose,
) -> Result<CellWriter<'a>> {
    use DataType::*;
    let ordering = purpose == Purpose::Order;
    Ok(match array.data_type() {
        Utf8 | LargeUtf8 if json::is_json(field) => {
            texts(array, move |json, out| write_json(&Value::parse(json)?, purpose, out))
        }
        Utf8 | LargeUtf8 => texts(array, move |text, out| {
            write_text(text, purpose, out);
            Ok(())
        }),
        Int8 | Int16 | Int32 | Int64 => values::<Int64Type>(array, number::write_signed)?,
        UInt8 | UInt16 | UInt32 | UInt64 => {
            values::<UInt64Type>(array, |value, out| number::write_integer(false, value, out))?
        }
        Float16 | Float32 => values::<Float32Type>(array, number::write_float)?,
        Float64 => values::<Float64Type>(array, number::write_float)?,
        &Decimal128(_, scale @ 0..) => {
            let decimals = array.as_primitive::<Decimal128Type>();
            infallible(move |row, out| {
                number::write_scaled(decimals.value(row), scale as usize, out)
            })
        }
        Boolean => {
            let flags = array.as_boolean();
            infallible(move |row, out| write_boolean(flags.value(row), purpose, out))
        }
        Date32 | Date64 if ordering => values::<Date32Type>(array, |days, out| {
            out.push(tag::INSTANT);
            number::write_signed(i64::from(days) * SECONDS_PER_DAY, out);
        })?,
        &Timestamp(unit, _) | &Duration(unit) if ordering => {
            values::<Int64Type>(array, move |ticks, out| {
                out.push(tag::INSTANT);
                number::write_scaled(ticks.into(), decimal_places(unit), out);
            })?
        }
        Binary | LargeBinary | FixedSizeBinary(_) if ordering => {
            let blobs = cast(array, &LargeBinary)?.as_binary::<i64>().clone();
            infallible(move |row, out| write_bytes(blobs.value(row), out))
        }
        _ => through_json(field, array, purpose)?,
    })
}

fn infallible<'a>(write: impl Fn(usize, &mut Vec<u8>) + 'a) -> CellWriter<'a> {
    Box::new(move |row, out| {
        write(row, out);
        Ok(())
    })
}

fn texts<'a>(
    array: &'a ArrayRef,
    write: impl Fn(&str, &mut Vec<u8>) -> Result<()> + 'a,
) -> CellWriter<'a> {
    if let Some(texts) = array.as_string_opt::<i32>() {
        return Box::new(move |row, out| write(texts.value(row), out));
    }
    let texts = array.as_string::<i64>();
    Box::new(move |row, out| write(texts.value(row), out))
}

fn values<'a, T: ArrowPrimitiveType>(
    array: &ArrayRef,
    write: impl Fn(T::Native, &mut Vec<u8>) + 'a,
) -> Result<CellWriter<'a>> {
    let values: PrimitiveArray<T> = cast(array, &T::DATA_TYPE)?.as_primitive().clone();
    Ok(infallible(move |row, out| write(values.value(row), out)))
}

fn through_json<'a>(
    field: &Field,
    array: &'a ArrayRef,
    purpose: Purpose,
) -> Result<CellWriter<'a>> {
    let field = field.clone().with_data_type(array.data_type().clone());
    let encoder = CellEncoder::new(&field, array.as_ref())?;
    let scratch = RefCell::new(Vec::new());
    Ok(Box::new(move |row, out| {
        let mut json = scratch.borrow_mut();
        json.clear();
        encoder.write_json(row, &mut json)?;
        write_json(&Value::parse(str::from_utf8(&json)?)?, purpose, out)
    }))
}

fn decimal_places(unit: TimeUnit) -> usize {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

fn write_text(text: &str, purpose: Purpose, out: &mut Vec<u8>) {
    if purpose == Purpose::Match && number::is_canonical(text) {
        return number::write_plain(text, out);
    }
    out.push(tag::TEXT);
    // UTF-8 has no byte 255, so adding one frees zero to end the text.
    out.extend(text.bytes().map(|byte| byte + 1));
    out.push(tag::END);
}

fn write_boolean(value: bool, purpose: Purpose, out: &mut Vec<u8>) {
    match purpose {
        Purpose::Order => number::write_boolean(value, out),
        Purpose::Match => write_text(if value { "true" } else { "false" }, purpose, out),
    }
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag::BYTES);
    out.extend(bytes.iter().flat_map(|&byte| [tag::END + 1, byte]));
    out.push(tag::END);
}

/// Writes a JSON value as the same value in a column of its own type would be written.
fn write_json(value: &Value, purpose: Purpose, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Null => out.push(tag::NULL),
        Value::Bool(flag) => write_boolean(*flag, purpose, out),
        Value::Int(int) => number::write_signed(*int, out),
        Value::Float(float) => number::write_float(*float, out),
        Value::Number(digits) => number::write_json(digits, out)?,
        Value::Str(text) => write_text(text, purpose, out),
        Value::Nested(list) if list.starts_with('[') => {
            out.push(tag::LIST);
            Value::parse_items(list)?.iter().try_for_each(|item| write_json(item, purpose, out))?;
            out.push(tag::END);
        }
        Value::Nested(object) => {
            let mut members = Value::parse_members(object)?;
            members.sort_by(|a, b| a.0.cmp(&b.0));
            out.push(tag::OBJECT);
            for (name, member) in &members {
                write_text(name, Purpose::Order, out);
                write_json(member, purpose, out)?;
            }
            out.push(tag::END);
        }
    }
    Ok(())
}
