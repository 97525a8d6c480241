//! Flat columns as Parquet stores them: the values that are not null, in a physical type.
//!
//! A *physical* array has no nulls and is `Boolean`, `Int32`, `Int64`, `Float32`, `Float64` or
//! `Binary`. It sorts as the column's own type does, so statistics can be taken from it.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, make_array};
use arrow::buffer::Buffer;
use arrow::compute::{CastOptions, cast_with_options, filter};
use arrow::datatypes::{DataType, Decimal128Type, Int32Type, Int64Type};
use headrace_engine::{Error, Result};

/// The physical type of a column that is encoded here rather than by the parquet crate.
pub(super) fn physical_type(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match data_type {
        Boolean | Float32 | Float64 => data_type.clone(),
        Int8 | Int16 | Int32 | UInt8 | UInt16 | Date32 | Time32(_) | Decimal128(1..=9, _) => Int32,
        Int64 | Timestamp(..) | Time64(_) | Duration(_) | Decimal128(10..=18, _) => Int64,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => Binary,
        Dictionary(_, values) => return physical_type(values),
        _ => return None,
    })
}

/// The values of `column` that are not null, as an array of its [`physical_type`].
pub(super) fn physical_values(column: &ArrayRef, physical: &DataType) -> Result<ArrayRef> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let present = match column.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => filter(column, &BooleanArray::from(nulls.into_inner()))?,
        None => column.clone(),
    };
    Ok(match present.data_type() {
        DataType::Dictionary(_, values) => {
            physical_values(&cast_with_options(&present, values, &strict)?, physical)?
        }
        DataType::Decimal128(..) if *physical == DataType::Int32 => {
            unscaled::<Int32Type>(&present)?
        }
        DataType::Decimal128(..) => unscaled::<Int64Type>(&present)?,
        other if other.is_temporal() => {
            make_array(present.to_data().into_builder().data_type(physical.clone()).build()?)
        }
        _ => cast_with_options(&present, physical, &strict)?,
    })
}

fn unscaled<T>(decimals: &dyn Array) -> Result<ArrayRef>
where
    T: arrow::datatypes::ArrowPrimitiveType<Native: TryFrom<i128>>,
{
    let narrowed = decimals.as_primitive::<Decimal128Type>().try_unary::<_, T, _>(|value| {
        let too_long = |_| Error::new(format_args!("a value exceeds {}", decimals.data_type()));
        value.try_into().map_err(too_long)
    })?;
    Ok(std::sync::Arc::new(narrowed))
}

/// The bytes of a physical array of numbers.
pub(super) fn number_bytes(values: &dyn Array) -> Buffer {
    let data = values.to_data();
    let width = values.data_type().primitive_width().expect("numbers have a width");
    data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width)
}

/// The first `N` bytes of each value, at most 32, filled up with zeros; and the value's length.
#[inline(always)]
pub(super) fn starts<const N: usize>(
    strings: &BinaryArray,
) -> impl ExactSizeIterator<Item = ([u8; N], usize)> {
    static MASKS: [[u8; 32]; 2] = [[u8::MAX; 32], [0; 32]];
    let bytes = strings.value_data();
    strings.value_offsets().array_windows().map(
        #[inline(always)]
        move |&[from, to]| {
            let (rest, length) = (&bytes[from as usize..], (to - from) as usize);
            let mut start = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
            let mask = &MASKS.as_flattened()[32 - length.min(32)..][..N];
            start.iter_mut().zip(mask).for_each(|(byte, mask)| *byte &= mask);
            (start, length)
        },
    )
}

#[cold]
fn padded<const N: usize>(short: &[u8]) -> [u8; N] {
    std::array::from_fn(|at| short.get(at).copied().unwrap_or(0))
}
