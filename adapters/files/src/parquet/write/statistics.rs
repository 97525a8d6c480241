//! The least and greatest value of a column chunk, by which readers skip row groups.
//!
//! A wrong bound makes a query lose rows, so bounds that a reader could misread are left out.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, PrimitiveArray};
use arrow::compute::{max, max_boolean, min, min_boolean};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Float32Type, Float64Type, Int32Type, Int64Type,
};
use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::physical::starts;

/// Longer bounds would swell the footer, which every reader has to load.
const LONGEST_BOUND: usize = 1024;

/// The least and the greatest value of a physical array, or neither if it is empty. A NaN sorts
/// to one end.
pub(super) fn extremes(values: &ArrayRef) -> ArrayRef {
    fn of_numbers<T: ArrowPrimitiveType>(values: &dyn Array) -> ArrayRef {
        let values = values.as_primitive::<T>();
        Arc::new(PrimitiveArray::<T>::from_iter_values(min(values).into_iter().chain(max(values))))
    }
    match values.data_type() {
        DataType::Int32 => of_numbers::<Int32Type>(values),
        DataType::Int64 => of_numbers::<Int64Type>(values),
        DataType::Float32 => of_numbers::<Float32Type>(values),
        DataType::Float64 => of_numbers::<Float64Type>(values),
        DataType::Boolean => {
            let values = values.as_boolean();
            let both = min_boolean(values).into_iter().chain(max_boolean(values));
            Arc::new(BooleanArray::from(Vec::from_iter(both)))
        }
        _ => Arc::new(string_extremes(values.as_binary())),
    }
}

fn string_extremes(strings: &BinaryArray) -> BinaryArray {
    // The starts, compared as numbers, rule out nearly every value.
    let mut rows = starts(strings).map(|(start, _)| u128::from_be_bytes(start)).zip(0..);
    let Some(first) = rows.next() else { return BinaryArray::new_null(0) };
    let whole = |(_, row): (u128, usize)| strings.value(row);
    let (least, most) = rows.fold((first, first), |(least, most), next| {
        let is_less = next.0 <= least.0 && whole(next) < whole(least);
        let is_more = next.0 >= most.0 && whole(next) > whole(most);
        (if is_less { next } else { least }, if is_more { next } else { most })
    });
    BinaryArray::from_iter_values([whole(least), whole(most)])
}

/// The statistics of a chunk, given a physical array that includes its extremes.
pub(super) fn statistics(values: &ArrayRef, nulls: usize) -> Statistics {
    fn numbers<T: ArrowPrimitiveType>(ends: &dyn Array) -> Option<[T::Native; 2]> {
        ends.as_primitive::<T>().values().as_ref().try_into().ok()
    }
    let ends = extremes(values);
    match ends.data_type() {
        DataType::Int32 => bounded(numbers::<Int32Type>(&ends), nulls).into(),
        DataType::Int64 => bounded(numbers::<Int64Type>(&ends), nulls).into(),
        DataType::Float32 => of_floats(numbers::<Float32Type>(&ends), nulls).into(),
        DataType::Float64 => of_floats(numbers::<Float64Type>(&ends), nulls).into(),
        DataType::Boolean => {
            let ends = (!ends.is_empty()).then(|| [0, 1].map(|end| ends.as_boolean().value(end)));
            bounded(ends, nulls).into()
        }
        _ => {
            let strings = ends.as_binary::<i32>();
            let ends = (!ends.is_empty()).then(|| [0, 1].map(|end| strings.value(end)));
            let ends = ends.filter(|ends| ends.iter().all(|end| end.len() <= LONGEST_BOUND));
            bounded(ends.map(|ends| ends.map(ByteArray::from)), nulls).into()
        }
    }
}

fn bounded<T>(ends: Option<[T; 2]>, nulls: usize) -> ValueStatistics<T> {
    let (least, greatest) = ends.map(|[least, greatest]| (least, greatest)).unzip();
    ValueStatistics::new(least, greatest, None, Some(nulls as u64), false)
}

/// Readers disagree on where NaN sorts, so a chunk that has one gets no bounds.
fn of_floats<T: Copy + Into<f64>>(ends: Option<[T; 2]>, nulls: usize) -> ValueStatistics<T> {
    if ends.iter().flatten().any(|&end| end.into().is_nan()) {
        return bounded(None, nulls);
    }
    bounded(ends, nulls).with_nan_count(Some(0))
}
