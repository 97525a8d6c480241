//! A batch as `COPY` data: binary where the table has the batch's own types, else text.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, StringArray};
use arrow::buffer::ScalarBuffer;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType, Decimal128Type, Field, Float64Type, Int32Type, Int64Type, TimeUnit,
};
use headrace_engine::columns::json::{self, Value};
use headrace_engine::{Batch, Result};

use super::{EPOCH_DAYS, EPOCH_MICROS};
use crate::kind::{Kind, texts};
use crate::room::Room;

/// As `format_type` spells it.
pub(super) fn type_name(kind: &Kind) -> String {
    match kind {
        Kind::Unknown | Kind::Text => "text",
        Kind::Bool => "boolean",
        Kind::Int32 => "integer",
        Kind::Int64 => "bigint",
        Kind::Float => "double precision",
        Kind::Decimal(None) => "numeric",
        Kind::Decimal(Some((precision, scale))) => return format!("numeric({precision},{scale})"),
        Kind::Bytes => "bytea",
        Kind::Date => "date",
        Kind::Time => "time without time zone",
        Kind::Timestamp { has_zone: false } => "timestamp without time zone",
        Kind::Timestamp { has_zone: true } => "timestamp with time zone",
        Kind::Duration => "interval",
        Kind::Json => "jsonb",
        Kind::List(item) => return format!("{}[]", type_name(item)),
    }
    .to_owned()
}

/// What the compute threads make of a batch, before the table's types are known.
pub(super) struct Encoded {
    pub(super) kinds: Vec<Kind>,
    /// For columns of exactly those kinds, if all of them have a binary form here.
    pub(super) binary: Option<Vec<u8>>,
}

enum Cells {
    Null,
    Bool(BooleanArray),
    /// Each with what to take off it.
    Four(ScalarBuffer<i32>, i32),
    Eight(ScalarBuffer<i64>, i64),
    Decimal(ScalarBuffer<i128>, u32),
    Bytes(BinaryArray),
}

impl Cells {
    fn of(kind: &Kind, field: &Field, array: &ArrayRef) -> Option<Self> {
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        let cast = |to| cast_with_options(array, &to, &strictly).ok();
        let four = |zero| {
            Some(Self::Four(
                cast(DataType::Int32)?.as_primitive::<Int32Type>().values().clone(),
                zero,
            ))
        };
        let eight = |zero| {
            Some(Self::Eight(
                cast(DataType::Int64)?.as_primitive::<Int64Type>().values().clone(),
                zero,
            ))
        };
        match (kind, array.data_type()) {
            _ if json::is_json(field) => None,
            (Kind::Unknown, _) => Some(Self::Null),
            (Kind::Bool, _) => Some(Self::Bool(array.as_boolean_opt()?.clone())),
            (Kind::Int32, _) => four(0),
            (Kind::Int64, _) | (_, DataType::Time64(TimeUnit::Microsecond)) => eight(0),
            (_, DataType::Date32) => four(EPOCH_DAYS),
            (_, DataType::Timestamp(TimeUnit::Microsecond, _)) => eight(EPOCH_MICROS),
            (_, DataType::Float64) => Some(Self::Eight(
                array.as_primitive::<Float64Type>().values().inner().clone().into(),
                0,
            )),
            (_, &DataType::Decimal128(_, scale @ 0..=34)) => Some(Self::Decimal(
                array.as_primitive::<Decimal128Type>().values().clone(),
                scale as u32,
            )),
            (Kind::Text | Kind::Bytes, _) => {
                Some(Self::Bytes(cast(DataType::Binary)?.as_binary().clone()))
            }
            _ => None,
        }
    }

    #[inline]
    fn write(&self, row: usize, out: &mut Vec<u8>) {
        let mut put = |bytes: &[u8]| {
            out.extend_from_slice(&(bytes.len() as i32).to_be_bytes());
            out.extend_from_slice(bytes);
        };
        match self {
            Self::Null => {}
            Self::Bool(flags) => put(&[flags.value(row).into()]),
            Self::Four(values, zero) => put(&values[row].saturating_sub(*zero).to_be_bytes()),
            Self::Eight(values, zero) => put(&values[row].saturating_sub(*zero).to_be_bytes()),
            Self::Bytes(values) => put(values.value(row)),
            Self::Decimal(values, scale) => write_numeric(values[row], *scale, out),
        }
    }
}

/// Digits in base 10,000, cut so that one ends at the point.
fn write_numeric(value: i128, scale: u32, out: &mut Vec<u8>) {
    let (mut digits, mut count, mut rest) = ([0u16; 12], 0, value.unsigned_abs());
    let mut width = (scale + 3) % 4 + 1;
    while rest > 0 {
        digits[count] = (rest % 10u128.pow(width)) as u16 * 10u16.pow(4 - width);
        (rest, count, width) = (rest / 10u128.pow(width), count + 1, 4);
    }
    let weight = count as i16 - scale.div_ceil(4) as i16 - 1;
    out.extend_from_slice(&(8 + 2 * count as i32).to_be_bytes());
    let head = [count as u16, weight as u16, if value < 0 { 0x4000 } else { 0 }, scale as u16];
    out.extend(head.iter().chain(digits[..count].iter().rev()).flat_map(|word| word.to_be_bytes()));
}

impl Encoded {
    pub(super) fn of(batch: &Batch) -> Result<Self> {
        let columns =
            || batch.records().schema_ref().fields().iter().zip(batch.records().columns());
        let kinds =
            columns().map(|(field, array)| Kind::of(field, array)).collect::<Result<Vec<_>>>()?;
        let cells = kinds.iter().zip(columns());
        let cells = cells.map(|(kind, (field, array))| {
            Some((Cells::of(kind, field, array)?, array.logical_nulls()))
        });
        let binary = cells.collect::<Option<Vec<_>>>().map(|cells| {
            let mut out =
                Vec::with_capacity(batch.memory_size() + 4 * cells.len() * batch.num_rows());
            out.extend_from_slice(b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0");
            for row in 0..batch.num_rows() {
                out.extend_from_slice(&(cells.len() as i16).to_be_bytes());
                for (cells, nulls) in &cells {
                    match nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                        true => out.extend_from_slice(&[0xff; 4]),
                        false => cells.write(row, &mut out),
                    }
                }
            }
            out.extend_from_slice(&[0xff; 2]);
            out
        });
        Ok(Self { kinds, binary })
    }
}

/// The batch in the text format, for columns of the types `targets`. `own` says for each whether
/// this run made it, and so whether text that goes to JSON is a string or a document.
pub(super) fn as_text(batch: &Batch, targets: &[(&str, bool)]) -> Result<Vec<u8>> {
    let columns =
        batch.records().schema_ref().fields().iter().zip(batch.records().columns()).zip(targets);
    let columns = columns.map(|((field, array), &(target, own))| {
        let cells = literals(field, array, target, own)?;
        let (room, is_array) = (room_of(target), target.ends_with("[]"));
        let would_change = |cell: &str| match is_array {
            true => cell.split(['{', ',', '"', '}']).any(|item| room.would_change(item)),
            false => room.would_change(cell),
        };
        Room::expect((field.name(), target), batch, cells.iter(), would_change).map(|()| cells)
    });
    let (columns, mut out) =
        (columns.collect::<Result<Vec<_>>>()?, Vec::with_capacity(batch.memory_size()));
    for row in 0..batch.num_rows() {
        for (index, cells) in columns.iter().enumerate() {
            out.extend((index > 0).then_some(b'\t'));
            if cells.is_null(row) {
                out.extend_from_slice(b"\\N");
                continue;
            }
            for byte in cells.value(row).bytes() {
                match b"\\\t\n\r".iter().position(|special| *special == byte) {
                    Some(at) => out.extend([b'\\', b"\\tnr"[at]]),
                    None => out.push(byte),
                }
            }
        }
        out.push(b'\n');
    }
    Ok(out)
}

fn literals(field: &Field, array: &ArrayRef, target: &str, own: bool) -> Result<StringArray> {
    if target == "bytea" {
        let bytes = arrow::compute::cast(array, &DataType::Binary)?;
        let hex = |cell: &[u8]| {
            ["\\x".to_owned()]
                .into_iter()
                .chain(cell.iter().map(|byte| format!("{byte:02x}")))
                .collect::<String>()
        };
        return Ok(bytes.as_binary::<i32>().iter().map(|cell| cell.map(hex)).collect());
    }
    let (is_array, is_json) = (target.ends_with("[]"), target.starts_with("json"));
    let cells = texts(field, array, is_array || is_json, !own)?;
    if !is_array {
        return Ok(cells);
    }
    let literal = |cell: &str| {
        let Some(Ok(items)) = cell.starts_with('[').then(|| Value::parse_items(cell)) else {
            return cell.to_owned();
        };
        let items = items.iter().map(|item| {
            let text = match item {
                Value::Null => return "NULL".to_owned(),
                Value::Bool(flag) => flag.to_string(),
                Value::Int(int) => int.to_string(),
                Value::Float(float) => float.to_string(),
                Value::Number(digits) => (*digits).to_owned(),
                Value::Str(text) | Value::Nested(text) => text.to_string(),
            };
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
        });
        format!("{{{}}}", items.collect::<Vec<_>>().join(","))
    };
    Ok(cells.iter().map(|cell| cell.map(literal)).collect())
}

/// Of a type as `format_type` spells it, or of its items.
fn room_of(type_name: &str) -> Room {
    let size = type_name.split(['(', ')']).nth(1).and_then(|size| size.rsplit(',').next());
    let decimals = size.and_then(|size| size.parse().ok());
    match type_name.split(['(', ' ', '[']).next().unwrap_or_default() {
        "numeric" => decimals.map_or(Room::Checked, Room::Decimals),
        "real" => Room::Single,
        "double" => Room::Double,
        "date" => Room::Date,
        "time" | "timestamp" => Room::Time {
            decimals: decimals.unwrap_or(6),
            drops_offset: type_name.contains("without"),
        },
        _ => Room::Checked,
    }
}
