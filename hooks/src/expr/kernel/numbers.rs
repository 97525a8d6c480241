//! Comparison and arithmetic on whole columns.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{AsArray, Decimal128Array, PrimitiveArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};
use minijinja::Value;

use super::vector::Vector;
use crate::expr::operators::{Arithmetic, Comparison};
use crate::expr::scalars::{Decimal, PRECISION, nanoseconds_of, tick};

pub(super) fn exact_fraction(value: &Value) -> Option<Vector> {
    let (_, Decimal { digits, scale }) = Decimal::of_fraction(value)?;
    let array =
        Decimal128Array::from(vec![digits]).with_precision_and_scale(PRECISION, scale as i8);
    Some(Vector { array: Arc::new(array.ok()?), mask: 0 })
}

fn ints(vector: &Vector) -> Option<&ScalarBuffer<i64>> {
    Some(vector.array.as_primitive_opt::<Int64Type>()?.values())
}

fn texts(vector: &Vector) -> Option<&StringArray> {
    vector.array.as_string_opt()
}

fn decimals(vector: &Vector) -> Option<Vec<Decimal>> {
    if let Some(ints) = ints(vector) {
        return Some(ints.iter().map(|&int| Decimal { digits: int.into(), scale: 0 }).collect());
    }
    let array = vector.array.as_primitive_opt::<Decimal128Type>()?;
    let scale = array.scale() as u8;
    Some(array.values().iter().map(|&digits| Decimal { digits, scale }).collect())
}

fn floats(vector: &Vector) -> Option<ScalarBuffer<f64>> {
    Some(match vector.data_type() {
        DataType::Float64 => vector.array.as_primitive::<Float64Type>().values().clone(),
        DataType::Int64 => ints(vector)?.iter().map(|&int| int as f64).collect(),
        _ => decimals(vector)?.into_iter().map(Decimal::to_float).collect(),
    })
}

fn nanoseconds(vector: &Vector) -> Option<Vec<i128>> {
    if let Some(texts) = texts(vector) {
        return texts.iter().map(|text| text.map_or(Some(0), nanoseconds_of)).collect();
    }
    let (tick, ticks) = (tick(vector.data_type())?, cast(&vector.array, &DataType::Int64).ok()?);
    Some(ticks.as_primitive::<Int64Type>().values().iter().map(|&t| i128::from(t) * tick).collect())
}

struct Pair<'a> {
    left: &'a Vector,
    right: &'a Vector,
    rows: usize,
}

impl Pair<'_> {
    fn both<'v, T>(&'v self, view: impl Fn(&'v Vector) -> Option<T>) -> Option<(T, T)> {
        Some((view(self.left)?, view(self.right)?))
    }

    fn either_is(&self, test: impl Fn(&DataType) -> bool) -> bool {
        test(self.left.data_type()) || test(self.right.data_type())
    }

    fn nulls(&self) -> Option<NullBuffer> {
        NullBuffer::union(self.left.nulls(self.rows).as_ref(), self.right.nulls(self.rows).as_ref())
    }

    #[inline]
    fn test(&self, test: impl Fn(usize, usize) -> bool) -> BooleanBuffer {
        let (left, right) = (self.left.mask, self.right.mask);
        BooleanBuffer::collect_bool(self.rows, |row| test(row & left, row & right))
    }

    #[inline]
    fn order(
        &self,
        op: Comparison,
        of: impl Fn(usize, usize) -> Option<Ordering>,
    ) -> BooleanBuffer {
        let [less, equal, greater] =
            [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| op.holds(Some(order)));
        self.test(|left, right| match of(left, right) {
            Some(order) => [less, equal, greater][(order as i8 + 1) as usize],
            None => op.holds(None),
        })
    }

    /// `None` if `of` fails in a row that is not null.
    #[inline]
    fn map<T: ArrowPrimitiveType>(
        &self,
        of: impl Fn(usize, usize) -> Option<T::Native>,
    ) -> Option<PrimitiveArray<T>> {
        let (nulls, mut has_failed) = (self.nulls(), false);
        let values = (0..self.rows).map(|row| {
            of(row & self.left.mask, row & self.right.mask).unwrap_or_else(|| {
                has_failed |= nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                T::Native::default()
            })
        });
        let values: Vec<_> = values.collect();
        (!has_failed).then(|| PrimitiveArray::new(values.into(), nulls))
    }
}

pub(super) fn compare(
    op: Comparison,
    left: &Vector,
    right: &Vector,
    rows: usize,
) -> Option<BooleanBuffer> {
    let pair = Pair { left, right, rows };
    let holds = if pair.either_is(DataType::is_null) {
        BooleanBuffer::new_unset(rows)
    } else if let Some((a, b)) = pair.both(texts) {
        match op.is_ordering() {
            true => pair.order(op, |i, j| Some(a.value(i).cmp(b.value(j)))),
            false => pair.test(|i, j| (a.value(i) == b.value(j)) == (op == Comparison::Eq)),
        }
    } else if let Some((a, b)) = pair.both(ints) {
        pair.order(op, |i, j| Some(a[i].cmp(&b[j])))
    } else if let Some((a, b)) = pair.both(|vector| vector.array.as_boolean_opt()) {
        pair.order(op, |i, j| Some(a.value(i).cmp(&b.value(j))))
    } else if pair.either_is(DataType::is_floating) {
        let (a, b) = pair.both(floats)?;
        pair.order(op, |i, j| a[i].partial_cmp(&b[j]))
    } else if let Some((a, b)) = pair.both(decimals) {
        pair.order(op, |i, j| Some(a[i].compare(b[j])))
    } else {
        let (a, b) = pair.both(nanoseconds)?;
        pair.order(op, |i, j| Some(a[i].cmp(&b[j])))
    };
    let Some(nulls) = pair.nulls() else { return Some(holds) };
    let both_null = || &!&left.test(rows, |_| true) & &!&right.test(rows, |_| true);
    let holds = &holds & nulls.inner();
    Some(match op {
        Comparison::Eq => &holds | &both_null(),
        Comparison::Ne => &holds | &(&!nulls.inner() & &!&both_null()),
        _ => holds,
    })
}

pub(super) fn calculate(
    op: Arithmetic,
    left: &Vector,
    right: &Vector,
    rows: usize,
) -> Option<Vector> {
    let pair = Pair { left, right, rows };
    if pair.either_is(DataType::is_null) {
        return Vector::constant(&().into());
    }
    if let Some((a, b)) = pair.both(ints).filter(|_| op != Arithmetic::Div) {
        return pair.map::<Int64Type>(|i, j| op.on_ints(a[i], b[j])).map(Vector::of);
    }
    if !op.is_exact() || pair.either_is(DataType::is_floating) {
        let (a, b) = pair.both(floats)?;
        return pair.map::<Float64Type>(|i, j| op.on_floats(a[i], b[j])).map(Vector::of);
    }
    let (a, b) = pair.both(decimals)?;
    let zero = |vector: &Vector| match *vector.data_type() {
        DataType::Decimal128(_, scale) => Decimal { digits: 0, scale: scale as u8 },
        _ => Decimal { digits: 0, scale: 0 },
    };
    let scale = op.on_decimals(zero(left), zero(right))?.scale;
    let digits = pair.map::<Decimal128Type>(|i, j| Some(op.on_decimals(a[i], b[j])?.digits))?;
    digits.with_precision_and_scale(PRECISION, scale as i8).ok().map(Vector::of)
}
