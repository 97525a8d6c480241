//! Binary `COPY` rows as Arrow columns.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, ListArray, PrimitiveArray, RecordBatch,
    RecordBatchOptions, StringArray, StringBuilder,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::kernels::cast_utils::parse_decimal;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Field, Float32Type, Float64Type,
    Int16Type, Int32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit,
    Schema, SchemaRef, Time64MicrosecondType, TimeUnit, TimestampMicrosecondType, UInt32Type,
};
use headrace_engine::columns::json::{declared_field, inferred_field};
use headrace_engine::{Batch, Error, Origins, Place, Result};
use postgres::Column;
use postgres::types::{Kind, Type};

use super::{EPOCH_DAYS, EPOCH_MICROS};
use crate::names::distinct;

type Cell<'a> = Option<&'a [u8]>;

/// Takes a length and that many bytes. `None` if they are not all there.
#[inline]
pub(super) fn take_cell<'a>(bytes: &mut &'a [u8]) -> Option<Cell<'a>> {
    let (length, rest) = bytes.split_first_chunk()?;
    let length = usize::try_from(i32::from_be_bytes(*length)).ok();
    let (cell, rest) = rest.split_at_checked(length.unwrap_or(0))?;
    *bytes = rest;
    Some(length.map(|_| cell))
}

pub(super) struct Table {
    schema: SchemaRef,
    types: Vec<Type>,
    place: Place,
}

fn base(of: &Type) -> &Type {
    if let Kind::Domain(inner) = of.kind() { base(inner) } else { of }
}

fn field(name: &str, of: &Type, modifier: i32) -> Option<Field> {
    let micros = TimeUnit::Microsecond;
    let data_type = match *base(of) {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::OID => DataType::UInt32,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::BYTEA => DataType::Binary,
        Type::DATE => DataType::Date32,
        Type::TIME => DataType::Time64(micros),
        Type::TIMESTAMP => DataType::Timestamp(micros, None),
        Type::TIMESTAMPTZ => DataType::Timestamp(micros, Some("UTC".into())),
        Type::INTERVAL => DataType::Interval(IntervalUnit::MonthDayNano),
        Type::JSON | Type::JSONB => return Some(declared_field(name)),
        Type::NUMERIC => match ((modifier - 4) >> 16, (modifier - 4) & 0xffff) {
            (precision @ 1..=38, scale) if scale <= precision => {
                DataType::Decimal128(precision as u8, scale as i8)
            }
            // Its digits, as JSON numbers.
            _ => return Some(inferred_field(name)),
        },
        Type::TEXT
        | Type::VARCHAR
        | Type::BPCHAR
        | Type::NAME
        | Type::CHAR
        | Type::XML
        | Type::UUID => DataType::Utf8,
        ref other => match other.kind() {
            Kind::Array(item) => DataType::List(field("item", item, modifier)?.into()),
            Kind::Enum(_) => DataType::Utf8,
            _ if other.name() == "citext" => DataType::Utf8,
            _ => return None,
        },
    };
    Some(Field::new(name, data_type, true))
}

impl Table {
    pub(super) fn new(columns: &[Column], place: Place) -> Result<Self> {
        let mut fields: Vec<Field> = Vec::new();
        for (column, name) in columns.iter().zip(&distinct(columns.iter().map(Column::name))) {
            let of = column.type_();
            fields.push(field(name, of, column.type_modifier()).ok_or_else(|| {
                Error::new(format_args!(
                    "column `{name}` is of the type {of}, which cannot be read"
                ))
                .with_help(format_args!("select it as `{name}::text`"))
            })?);
        }
        let types = columns.iter().map(|column| column.type_().clone()).collect();
        Ok(Self { schema: Schema::new(fields).into(), types, place })
    }

    /// `bytes` are whole rows, of which the first has the number `first`.
    pub(super) fn decode(&self, mut bytes: &[u8], rows: usize, first: u64) -> Result<Batch> {
        let mut cells: Vec<Vec<Cell>> =
            self.types.iter().map(|_| Vec::with_capacity(rows)).collect();
        for _ in 0..rows {
            bytes = bytes.get(2..).unwrap_or_default();
            cells.iter_mut().for_each(|cells| cells.push(take_cell(&mut bytes).flatten()));
        }
        let columns =
            self.schema.fields().iter().zip(&self.types).zip(&cells).map(|((field, of), cells)| {
                column(field, of, cells).ok_or_else(|| {
                    let row = (0..rows)
                        .find(|row| column(field, of, &cells[*row..=*row]).is_none())
                        .unwrap_or(0);
                    let name = field.name();
                    Error::new(format_args!(
                        "column `{name}` has a value that {} cannot hold",
                        field.data_type()
                    ))
                    .at(self.place.at(first + row as u64))
                    .with_help(format_args!(
                        "it may be NaN, infinity or a nested array; select it as `{name}::text`"
                    ))
                })
            });
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let records = RecordBatch::try_new_with_options(
            self.schema.clone(),
            columns.collect::<Result<_>>()?,
            &options,
        )?;
        Batch::with_origins(records, Origins::consecutive(self.place.clone(), first, rows))
    }
}

#[inline]
fn each<'a, T, A: FromIterator<Option<T>>>(
    cells: &[Cell<'a>],
    read: impl Fn(&'a [u8]) -> Option<T>,
) -> Option<A> {
    let mut has_failed = false;
    let values = cells.iter().map(|cell| {
        let value = read((*cell)?);
        has_failed |= value.is_none();
        value
    });
    let array = values.collect();
    (!has_failed).then_some(array)
}

#[inline]
fn fixed<T: ArrowPrimitiveType, const N: usize>(
    field: &Field,
    cells: &[Cell],
    read: impl Fn([u8; N]) -> Option<T::Native>,
) -> Option<ArrayRef> {
    let array: PrimitiveArray<T> = each(cells, |cell| read(cell.try_into().ok()?))?;
    Some(Arc::new(array.with_data_type(field.data_type().clone())))
}

fn written(
    cells: &[Cell],
    write: impl Fn(&[u8], &mut String) -> Option<()>,
) -> Option<StringArray> {
    let (mut texts, mut text) =
        (StringBuilder::with_capacity(cells.len(), 16 * cells.len()), String::new());
    for cell in cells {
        text.clear();
        cell.map_or(Some(()), |cell| write(cell, &mut text))?;
        texts.append_option(cell.map(|_| &text));
    }
    Some(texts.finish())
}

fn column(field: &Field, of: &Type, cells: &[Cell]) -> Option<ArrayRef> {
    let finite = |ticks: &i64| ![i64::MIN, i64::MAX].contains(ticks);
    Some(match (base(of), field.data_type()) {
        (_, DataType::Boolean) => {
            Arc::new(each::<_, BooleanArray>(cells, |cell| Some(cell != [0]))?)
        }
        (_, DataType::Int16) => {
            fixed::<Int16Type, _>(field, cells, |b| Some(i16::from_be_bytes(b)))?
        }
        (_, DataType::Int32) => {
            fixed::<Int32Type, _>(field, cells, |b| Some(i32::from_be_bytes(b)))?
        }
        (_, DataType::Int64) => {
            fixed::<Int64Type, _>(field, cells, |b| Some(i64::from_be_bytes(b)))?
        }
        (_, DataType::UInt32) => {
            fixed::<UInt32Type, _>(field, cells, |b| Some(u32::from_be_bytes(b)))?
        }
        (_, DataType::Float32) => {
            fixed::<Float32Type, _>(field, cells, |b| Some(f32::from_be_bytes(b)))?
        }
        (_, DataType::Float64) => {
            fixed::<Float64Type, _>(field, cells, |b| Some(f64::from_be_bytes(b)))?
        }
        (_, DataType::Date32) => fixed::<Date32Type, _>(field, cells, |b| {
            Some(i32::from_be_bytes(b)).filter(|days| *days != i32::MIN)?.checked_add(EPOCH_DAYS)
        })?,
        (_, DataType::Time64(_)) => {
            fixed::<Time64MicrosecondType, _>(field, cells, |b| Some(i64::from_be_bytes(b)))?
        }
        (_, DataType::Timestamp(..)) => fixed::<TimestampMicrosecondType, _>(field, cells, |b| {
            Some(i64::from_be_bytes(b)).filter(finite)?.checked_add(EPOCH_MICROS)
        })?,
        (_, DataType::Interval(_)) => fixed::<IntervalMonthDayNanoType, _>(field, cells, |b| {
            let all = i128::from_be_bytes(b);
            Some(IntervalMonthDayNano::new(
                all as i32,
                (all >> 32) as i32,
                ((all >> 64) as i64).checked_mul(1000)?,
            ))
        })?,
        (_, DataType::Binary) => Arc::new(cells.iter().copied().collect::<BinaryArray>()),
        (_, &DataType::Decimal128(precision, scale)) => {
            let texts = written(cells, write_numeric)?;
            let digits = texts.iter().map(|text| {
                text.map(|text| parse_decimal::<Decimal128Type>(text, precision, scale)).transpose()
            });
            let array: PrimitiveArray<Decimal128Type> = digits.collect::<Result<_, _>>().ok()?;
            Arc::new(array.with_data_type(field.data_type().clone()))
        }
        (&Type::NUMERIC, _) => Arc::new(written(cells, write_numeric)?),
        (&Type::UUID, _) => Arc::new(written(cells, |cell, text| {
            let hex = format!("{:032x}", u128::from_be_bytes(cell.try_into().ok()?));
            write!(
                text,
                "{}-{}-{}-{}-{}",
                &hex[..8],
                &hex[8..12],
                &hex[12..16],
                &hex[16..20],
                &hex[20..]
            )
            .ok()
        })?),
        // Its first byte is the version of the format.
        (&Type::JSONB, _) => {
            Arc::new(each::<_, StringArray>(cells, |cell| str::from_utf8(cell.get(1..)?).ok())?)
        }
        (of, DataType::List(item)) => {
            let Kind::Array(item_type) = of.kind() else { return None };
            let lists: Vec<Option<Vec<Cell>>> = each(cells, items)?;
            let offsets = OffsetBuffer::from_lengths(
                lists.iter().map(|list| list.as_ref().map_or(0, Vec::len)),
            );
            let values = column(
                item,
                item_type,
                &lists.iter().flatten().flatten().copied().collect::<Vec<_>>(),
            )?;
            let nulls = lists.iter().map(Option::is_some).collect();
            Arc::new(ListArray::try_new(item.clone(), offsets, values, Some(nulls)).ok()?)
        }
        _ => Arc::new(StringArray::try_from_binary(cells.iter().copied().collect()).ok()?),
    })
}

/// The items of an array of one dimension.
fn items(cell: &[u8]) -> Option<Vec<Cell<'_>>> {
    match i32::from_be_bytes(*cell.first_chunk()?) {
        0 => Some(Vec::new()),
        1 => {
            let (length, mut rest) =
                (i32::from_be_bytes(*cell.get(12..)?.first_chunk()?), cell.get(20..)?);
            (0..length).map(|_| take_cell(&mut rest)).collect()
        }
        _ => None,
    }
}

/// A numeric is digits in base 10,000, the place of the first, a sign and the decimals to show.
fn write_numeric(cell: &[u8], text: &mut String) -> Option<()> {
    let word = |at: usize| Some(u16::from_be_bytes(*cell.get(2 * at..)?.first_chunk()?));
    let (weight, decimals) = (i32::from(word(1)? as i16), usize::from(word(3)?));
    match word(2)? {
        0 => {}
        0x4000 => text.push('-'),
        special => {
            return text
                .write_str(
                    ["NaN", "Infinity", "", "-Infinity"]
                        .get(usize::from(special >> 12).checked_sub(12)?)?,
                )
                .ok();
        }
    }
    let digit =
        |place: i32| usize::try_from(weight - place).ok().and_then(|at| word(4 + at)).unwrap_or(0);
    write!(text, "{}", digit(weight.max(0))).ok()?;
    (0..weight).rev().try_for_each(|place| write!(text, "{:04}", digit(place)).ok())?;
    let end = text.len() + 1 + decimals;
    text.extend((decimals > 0).then_some('.'));
    (1..=decimals.div_ceil(4) as i32)
        .try_for_each(|place| write!(text, "{:04}", digit(-place)).ok())?;
    text.truncate(end);
    Some(())
}
