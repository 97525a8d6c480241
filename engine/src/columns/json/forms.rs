//! How each Arrow type is written. The type is looked at once per column, never per cell.

use std::ops::Range;

use arrow::array::{
    Array, ArrowPrimitiveType, AsArray, GenericListArray, GenericListViewArray, MapArray,
    OffsetSizeTrait, StringArray, StructArray, UnionArray,
};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::*;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::encode::{Cells, enclose, key_prefix};
use super::number::{write_decimal, write_float, write_int};
use super::temporal::{write_date, write_period, write_time, write_timestamp};
use super::text::is_plain;
use super::{Value, is_inferred, is_json, write_string};
use crate::{Error, Result};

type Writer<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()> + Send + Sync + 'a>;
type PerRow<'a, T> = Box<dyn Fn(usize) -> T + Send + Sync + 'a>;

/// The ways in which the JSON and the flat text of a cell relate.
pub(super) enum Form<'a> {
    Null,
    /// They are the same.
    Bare(Writer<'a>),
    /// JSON adds quotes, and nothing needs escaping.
    Quoted(Writer<'a>),
    /// The same for text.
    Plain(&'a StringArray),
    Float {
        is_finite: PerRow<'a, bool>,
        write: Writer<'a>,
    },
    Str(PerRow<'a, &'a str>),
    Inferred(PerRow<'a, &'a str>),
    Declared(PerRow<'a, &'a str>),
    /// The value lies at a row of one of several other arrays.
    Indirect {
        locate: PerRow<'a, (usize, usize)>,
        children: Vec<Cells<'a>>,
    },
}

impl<'a> Form<'a> {
    pub(super) fn of(field: &Field, array: &'a dyn Array) -> Result<Self> {
        use DataType as T;
        Ok(match array.data_type() {
            T::Null => Self::Null,
            T::Boolean => {
                let flags = array.as_boolean();
                Self::Bare(writer(|row, out| Value::Bool(flags.value(row)).write(out)))
            }
            T::Int8 => Self::Bare(each::<i8>(array, write_int)),
            T::Int16 => Self::Bare(each::<i16>(array, write_int)),
            T::Int32 => Self::Bare(each::<i32>(array, write_int)),
            T::Int64 => Self::Bare(each::<i64>(array, write_int)),
            T::UInt8 => Self::Bare(each::<u8>(array, write_int)),
            T::UInt16 => Self::Bare(each::<u16>(array, write_int)),
            T::UInt32 => Self::Bare(each::<u32>(array, write_int)),
            T::UInt64 => Self::Bare(each::<u64>(array, write_int)),
            T::Float16 => float::<Float16Type, f32>(array),
            T::Float32 => float::<Float32Type, f32>(array),
            T::Float64 => float::<Float64Type, f64>(array),
            &T::Decimal32(_, scale) => decimal::<i32>(array, scale),
            &T::Decimal64(_, scale) => decimal::<i64>(array, scale),
            &T::Decimal128(_, scale) => decimal::<i128>(array, scale),
            &T::Decimal256(_, scale) => Self::Bare(each(array, move |unscaled: i256, out| {
                write_decimal(&unscaled.to_string(), scale, out);
            })),
            T::Date32 => Self::Quoted(each(array, |days: i32, out| write_date(days.into(), out))),
            T::Date64 => Self::Quoted(each(array, |millis: i64, out| {
                write_date(millis.div_euclid(86_400_000), out);
            })),
            &T::Timestamp(unit, _) => {
                Self::Quoted(each(array, move |ticks, out| write_timestamp(ticks, unit, out)))
            }
            &T::Time32(unit) => time::<i32>(array, unit),
            &T::Time64(unit) => time::<i64>(array, unit),
            &T::Duration(unit) => {
                Self::Quoted(each(array, move |ticks, out| write_period(0, 0, ticks, unit, out)))
            }
            T::Interval(unit) => Self::Quoted(interval(array, unit)),
            T::Utf8 => utf8(field, array),
            T::LargeUtf8 => text(field, by_row(array.as_string::<i64>(), |a, row| a.value(row))),
            T::Utf8View => text(field, by_row(array.as_string_view(), |a, row| a.value(row))),
            T::Binary => binary(by_row(array.as_binary::<i32>(), |a, row| a.value(row))),
            T::LargeBinary => binary(by_row(array.as_binary::<i64>(), |a, row| a.value(row))),
            T::BinaryView => binary(by_row(array.as_binary_view(), |a, row| a.value(row))),
            T::FixedSizeBinary(_) => {
                binary(by_row(array.as_fixed_size_binary(), |a, row| a.value(row)))
            }
            T::List(item) => offset_list(item, array.as_list::<i32>())?,
            T::LargeList(item) => offset_list(item, array.as_list::<i64>())?,
            T::ListView(item) => view_list(item, array.as_list_view::<i32>())?,
            T::LargeListView(item) => view_list(item, array.as_list_view::<i64>())?,
            T::FixedSizeList(item, size) => {
                let size = size.as_usize();
                let items = array.as_fixed_size_list().values();
                list(item, items.as_ref(), move |row| row * size..(row + 1) * size)?
            }
            T::Struct(_) => object(array.as_struct())?,
            T::Map(..) => map(array.as_map())?,
            T::Union(fields, _) => union(fields, array.as_union())?,
            T::Dictionary(..) => dictionary(field, array)?,
            T::RunEndEncoded(ends, _) => match ends.data_type() {
                T::Int16 => runs::<Int16Type>(field, array)?,
                T::Int32 => runs::<Int32Type>(field, array)?,
                _ => runs::<Int64Type>(field, array)?,
            },
        })
    }
}

fn writer<'a>(write: impl Fn(usize, &mut Vec<u8>) + Send + Sync + 'a) -> Writer<'a> {
    Box::new(move |row, out| {
        write(row, out);
        Ok(())
    })
}

fn by_row<'a, A: Sync, T>(
    array: &'a A,
    get: impl Fn(&'a A, usize) -> T + Send + Sync + 'a,
) -> PerRow<'a, T> {
    Box::new(move |row| get(array, row))
}

/// The values of a primitive array as they are stored, whatever they mean.
fn stored<N: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<N> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn each<'a, N: ArrowNativeType>(
    array: &dyn Array,
    write: impl Fn(N, &mut Vec<u8>) + Send + Sync + 'a,
) -> Writer<'a> {
    let values = stored::<N>(array);
    writer(move |row, out| write(values[row], out))
}

fn float<T: ArrowPrimitiveType, F>(array: &dyn Array) -> Form<'_>
where
    F: From<T::Native> + zmij::Float + Into<f64> + Copy,
{
    let values = array.as_primitive::<T>().values();
    Form::Float {
        is_finite: Box::new(|row| F::from(values[row]).into().is_finite()),
        write: writer(|row, out| write_float(F::from(values[row]), out)),
    }
}

fn decimal<N: ArrowNativeType + itoa::Integer>(array: &dyn Array, scale: i8) -> Form<'_> {
    Form::Bare(each(array, move |unscaled: N, out| {
        write_decimal(itoa::Buffer::new().format(unscaled), scale, out);
    }))
}

fn time<N: ArrowNativeType + Into<i64>>(array: &dyn Array, unit: TimeUnit) -> Form<'_> {
    let ticks = stored::<N>(array);
    Form::Quoted(Box::new(move |row, out| {
        let written = write_time(ticks[row].into(), unit, out);
        written.then_some(()).ok_or_else(|| Error::new("a time lies outside the day"))
    }))
}

fn interval<'a>(array: &dyn Array, unit: &IntervalUnit) -> Writer<'a> {
    match unit {
        IntervalUnit::YearMonth => {
            each(array, |months, out| write_period(months, 0, 0, TimeUnit::Second, out))
        }
        IntervalUnit::DayTime => each(array, |span: IntervalDayTime, out| {
            write_period(0, span.days, span.milliseconds.into(), TimeUnit::Millisecond, out);
        }),
        IntervalUnit::MonthDayNano => each(array, |span: IntervalMonthDayNano, out| {
            write_period(span.months, span.days, span.nanoseconds, TimeUnit::Nanosecond, out);
        }),
    }
}

/// Most text columns have nothing to escape, which one pass over the whole column shows.
fn utf8<'a>(field: &Field, array: &'a dyn Array) -> Form<'a> {
    let cells = array.as_string::<i32>();
    let offsets = cells.value_offsets();
    let bytes = &cells.value_data()[offsets[0].as_usize()..offsets[cells.len()].as_usize()];
    if !is_json(field) && is_plain(bytes) {
        return Form::Plain(cells);
    }
    text(field, Box::new(|row| cells.value(row)))
}

fn text<'a>(field: &Field, cell: PerRow<'a, &'a str>) -> Form<'a> {
    match (is_json(field), is_inferred(field)) {
        (false, _) => Form::Str(cell),
        (true, true) => Form::Inferred(cell),
        (true, false) => Form::Declared(cell),
    }
}

fn binary<'a>(cell: PerRow<'a, &'a [u8]>) -> Form<'a> {
    Form::Quoted(Box::new(move |row, out| {
        let (bytes, start) = (cell(row), out.len());
        out.resize(start + bytes.len().div_ceil(3) * 4, 0);
        BASE64_STANDARD.encode_slice(bytes, &mut out[start..])?;
        Ok(())
    }))
}

fn offset_list<'a, O: OffsetSizeTrait>(
    item: &Field,
    lists: &'a GenericListArray<O>,
) -> Result<Form<'a>> {
    let offsets = lists.value_offsets();
    list(item, lists.values().as_ref(), |row| offsets[row].as_usize()..offsets[row + 1].as_usize())
}

fn view_list<'a, O: OffsetSizeTrait>(
    item: &Field,
    lists: &'a GenericListViewArray<O>,
) -> Result<Form<'a>> {
    list(item, lists.values().as_ref(), |row| {
        let start = lists.value_offset(row).as_usize();
        start..start + lists.value_size(row).as_usize()
    })
}

fn list<'a>(
    item: &Field,
    items: &'a dyn Array,
    range: impl Fn(usize) -> Range<usize> + Send + Sync + 'a,
) -> Result<Form<'a>> {
    let items = Cells::new(item, items)?;
    Ok(Form::Bare(Box::new(move |row, out| {
        let start = out.len();
        for index in range(row) {
            out.push(b',');
            items.write_json(index, out)?;
        }
        enclose(out, start, *b"[]");
        Ok(())
    })))
}

fn object(structs: &StructArray) -> Result<Form<'_>> {
    let members = structs.fields().iter().zip(structs.columns());
    let members = members
        .map(|(field, array)| Ok((key_prefix(field.name()), Cells::new(field, array.as_ref())?)));
    let members = members.collect::<Result<Vec<_>>>()?;
    Ok(Form::Bare(Box::new(move |row, out| {
        let start = out.len();
        for (key, cells) in &members {
            out.extend_from_slice(key);
            cells.write_json(row, out)?;
        }
        enclose(out, start, *b"{}");
        Ok(())
    })))
}

/// A map is an object whose keys are the flat text of the map's keys.
fn map(maps: &MapArray) -> Result<Form<'_>> {
    let fields = maps.entries().fields();
    let keys = Cells::new(&fields[0], maps.keys().as_ref())?;
    let values = Cells::new(&fields[1], maps.values().as_ref())?;
    let offsets = maps.value_offsets();
    Ok(Form::Bare(Box::new(move |row, out| {
        let start = out.len();
        for entry in offsets[row].as_usize()..offsets[row + 1].as_usize() {
            out.extend_from_slice(b",\"");
            let key_start = out.len();
            keys.write_text(entry, out)?;
            if is_plain(&out[key_start..]) {
                out.push(b'"');
            } else {
                let key = String::from_utf8(out.split_off(key_start))?;
                out.pop();
                write_string(&key, out);
            }
            out.push(b':');
            values.write_json(entry, out)?;
        }
        enclose(out, start, *b"{}");
        Ok(())
    })))
}

fn union<'a>(fields: &UnionFields, cells: &'a UnionArray) -> Result<Form<'a>> {
    let mut child_of = [0; 128];
    let mut children = Vec::new();
    for (type_id, field) in fields.iter() {
        child_of[type_id.as_usize()] = children.len();
        children.push(Cells::new(field, cells.child(type_id).as_ref())?);
    }
    let locate = move |row| (child_of[cells.type_id(row).as_usize()], cells.value_offset(row));
    Ok(Form::Indirect { locate: Box::new(locate), children })
}

fn dictionary<'a>(field: &Field, array: &'a dyn Array) -> Result<Form<'a>> {
    let dictionary = array.as_any_dictionary();
    if dictionary.values().is_empty() {
        return Ok(Form::Null);
    }
    let keys = dictionary.normalized_keys();
    let children = vec![Cells::new(field, dictionary.values().as_ref())?];
    Ok(Form::Indirect { locate: Box::new(move |row| (0, keys[row])), children })
}

fn runs<'a, R: RunEndIndexType>(field: &Field, array: &'a dyn Array) -> Result<Form<'a>> {
    let runs = array.as_run::<R>();
    let children = vec![Cells::new(field, runs.values().as_ref())?];
    Ok(Form::Indirect { locate: Box::new(|row| (0, runs.get_physical_index(row))), children })
}
