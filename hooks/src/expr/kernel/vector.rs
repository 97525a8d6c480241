//! What kernels take and give: a column, or one value that stands for every row.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Datum, Float64Array, Int64Array, NullArray,
    StringArray, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DataType, Decimal128Type, Field, Float64Type, Int64Type};
use headrace_engine::columns::json;
use minijinja::Value;
use minijinja::value::ValueKind;

use crate::expr::python_text;
use crate::expr::scalars::tick;

#[derive(Clone)]
pub(super) struct Vector {
    pub(super) array: ArrayRef,
    /// A row number `&` this is an index into `array`. It is zero for a constant.
    pub(super) mask: usize,
}

impl Datum for Vector {
    fn get(&self) -> (&dyn Array, bool) {
        (&self.array, self.mask == 0)
    }
}

impl Vector {
    pub(super) fn of(array: impl Array + 'static) -> Self {
        Self { array: Arc::new(array), mask: usize::MAX }
    }

    pub(super) fn constant(value: &Value) -> Option<Self> {
        let array: ArrayRef = match value.kind() {
            ValueKind::None => Arc::new(NullArray::new(1)),
            ValueKind::Bool => Arc::new(BooleanArray::from(vec![value.is_true()])),
            ValueKind::String => Arc::new(StringArray::from(vec![value.as_str()?])),
            ValueKind::Number if value.is_integer() => {
                Arc::new(Int64Array::from(vec![value.as_i64()?]))
            }
            ValueKind::Number => {
                Arc::new(Float64Array::from(vec![f64::try_from(value.clone()).ok()?]))
            }
            _ => return None,
        };
        Some(Self { array, mask: 0 })
    }

    /// The column in one of the few types that kernels know.
    pub(super) fn column(field: &Field, array: &ArrayRef) -> Option<Self> {
        use DataType::*;
        let cast = |to| {
            cast_with_options(array, &to, &CastOptions { safe: false, ..Default::default() }).ok()
        };
        let array = match array.data_type() {
            _ if json::is_json(field) => json::narrow(field, array).ok()??.1,
            Null | Boolean | Int64 | Float64 | Utf8 | Decimal128(_, 0..) => array.clone(),
            Dictionary(_, values) if values.is_string() => cast(Utf8)?,
            other if other.is_string() => cast(Utf8)?,
            other if other.is_integer() => cast(Int64)?,
            other => tick(other).map(|_| array.clone())?,
        };
        Some(Self { array, mask: usize::MAX })
    }

    pub(super) fn data_type(&self) -> &DataType {
        self.array.data_type()
    }

    pub(super) fn field(&self) -> Field {
        Field::new("", self.data_type().clone(), true)
    }

    pub(super) fn nulls(&self, rows: usize) -> Option<NullBuffer> {
        let nulls = self.array.logical_nulls().filter(|nulls| nulls.null_count() > 0)?;
        Some(if self.mask == 0 { NullBuffer::new_null(rows) } else { nulls })
    }

    pub(super) fn into_array(self, rows: usize) -> Option<ArrayRef> {
        if self.mask != 0 {
            return Some(self.array);
        }
        take(&self.array, &UInt32Array::from_value(0, rows), None).ok()
    }

    pub(super) fn printed(&self) -> Option<Self> {
        let text = python_text(&self.field(), &self.array).ok()?;
        Some(Self { array: Arc::new(text), mask: self.mask })
    }

    /// Where `test` holds for the cell's index. That is never in a null.
    #[inline]
    pub(super) fn test(&self, rows: usize, test: impl Fn(usize) -> bool) -> BooleanBuffer {
        let passed = BooleanBuffer::collect_bool(rows, |row| test(row & self.mask));
        match self.nulls(rows) {
            Some(nulls) => &passed & nulls.inner(),
            None => passed,
        }
    }

    pub(super) fn truth(&self, rows: usize, of_text: fn(&str) -> bool) -> BooleanBuffer {
        let array = &self.array;
        if let Some(flags) = array.as_boolean_opt() {
            match self.mask != 0 && flags.null_count() == 0 {
                true => flags.values().clone(),
                false => self.test(rows, |at| flags.value(at)),
            }
        } else if let Some(texts) = array.as_string_opt::<i32>() {
            self.test(rows, |at| of_text(texts.value(at)))
        } else if let Some(ints) = array.as_primitive_opt::<Int64Type>() {
            self.test(rows, |at| ints.value(at) != 0)
        } else if let Some(floats) = array.as_primitive_opt::<Float64Type>() {
            self.test(rows, |at| floats.value(at) != 0.0)
        } else if let Some(decimals) = array.as_primitive_opt::<Decimal128Type>() {
            self.test(rows, |at| decimals.value(at) != 0)
        } else {
            self.test(rows, |_| true)
        }
    }
}
