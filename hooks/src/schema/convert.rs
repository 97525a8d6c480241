//! Turns cells into a typed Arrow array. A cell that does not fit becomes a null and a fault.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, NullBufferBuilder, PrimitiveArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type,
    TimeUnit, TimestampMicrosecondType,
};

use super::ColumnType;
use super::cells::{Cells, Form};
use crate::parse::{self, Moment, NumberFormat, TimeFormat, Unfit};

const OUT_OF_RANGE: Unfit = Unfit::new("it is out of range");
const NESTED: Unfit = Unfit::new("it is a list or an object; use `json` to keep it");
const NOT_TEXT: Unfit = Unfit::new("it is bytes that are not UTF-8");

/// Rows and what is wrong with each.
pub(super) type Faults = Vec<(usize, String)>;

/// A type, and how its values are written.
#[derive(Clone, Debug, Default)]
pub(super) struct Converter {
    pub(super) kind: ColumnType,
    pub(super) null_values: Vec<String>,
    pub(super) numbers: NumberFormat,
    pub(super) format: Option<TimeFormat>,
}

impl Converter {
    /// The column without a detour through text, if Arrow can convert all of it exactly.
    pub(super) fn cast(&self, array: &ArrayRef) -> Option<ArrayRef> {
        let to = self.kind.data_type();
        let is_exact = match (array.data_type(), self.kind) {
            (_, ColumnType::String | ColumnType::Json) => false,
            (from, ColumnType::Int32 | ColumnType::Int64) => from.is_integer(),
            (from, ColumnType::Float64) => from.is_floating(),
            (DataType::Timestamp(unit, _), ColumnType::Timestamp) => *unit != TimeUnit::Nanosecond,
            (from, _) => *from == to,
        };
        // Where a value is out of range, the detour finds its row.
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        (is_exact && self.null_values.is_empty())
            .then(|| cast_with_options(array, &to, &strict).ok())?
    }

    /// Converts every cell. For `json`, text is taken as a string if `text_is_value`, else parsed.
    pub(super) fn convert(&self, cells: &Cells, text_is_value: bool) -> (ArrayRef, Faults) {
        let mut pass = Pass { converter: self, cells, faults: Vec::new() };
        let plain = NumberFormat::default();
        let numbers = |form| if form == Form::Text { &self.numbers } else { &plain };
        let array = match self.kind {
            ColumnType::String => pass.strings(),
            ColumnType::Bool => pass.booleans(),
            ColumnType::Json => pass.json(text_is_value),
            ColumnType::Int32 => pass.primitive::<Int32Type>(|text, form| {
                numbers(form).integer(text)?.try_into().map_err(|_| OUT_OF_RANGE)
            }),
            ColumnType::Int64 => {
                pass.primitive::<Int64Type>(|text, form| numbers(form).integer(text))
            }
            ColumnType::Float64 => pass.primitive::<Float64Type>(|text, form| {
                numbers(form).float(text).or_else(|unfit| not_finite(text, form).ok_or(unfit))
            }),
            ColumnType::Decimal { precision, scale } => {
                pass.primitive::<Decimal128Type>(|text, form| {
                    numbers(form).decimal(text, precision, scale)
                })
            }
            ColumnType::Date => {
                pass.primitive::<Date32Type>(|text, form| self.moment(text, form)?.date())
            }
            ColumnType::Timestamp => pass.primitive::<TimestampMicrosecondType>(|text, form| {
                self.moment(text, form).map(Moment::timestamp)
            }),
        };
        (array, pass.faults)
    }

    #[inline(always)]
    fn means_null(&self, text: &str) -> bool {
        self.null_values.iter().any(|null| null == text)
    }

    #[inline(always)]
    fn moment(&self, text: &str, form: Form) -> Result<Moment, Unfit> {
        match &self.format {
            Some(format) if form != Form::Temporal => format.parse(text),
            _ => Moment::parse(text),
        }
    }
}

/// NaN or an infinity that was a float already. As text they are no numbers.
#[cold]
fn not_finite(text: &str, form: Form) -> Option<f64> {
    let is_word = form == Form::Scalar && !text.contains(|next: char| next.is_ascii_digit());
    text.parse().ok().filter(|_| is_word)
}

/// One pass over a column's cells.
struct Pass<'a> {
    converter: &'a Converter,
    cells: &'a Cells,
    faults: Faults,
}

impl<'a> Pass<'a> {
    /// The trimmed cell, unless it means null.
    #[inline(always)]
    fn cell(&self, row: usize) -> Option<&'a str> {
        let cells = &self.cells.text;
        let text = trim(cells.value(row));
        let is_null = text.is_empty() || cells.is_null(row) || self.converter.means_null(text);
        (!is_null).then_some(text)
    }

    #[inline(always)]
    fn read<T>(
        &mut self,
        row: usize,
        parse: impl Fn(&'a str, Form) -> Result<T, Unfit>,
    ) -> Option<T> {
        let text = self.cell(row)?;
        let outcome = match self.cells.form(row) {
            Form::Nested => Err(NESTED),
            Form::Bytes => Err(NOT_TEXT),
            form => parse(text, form),
        };
        outcome.map_err(|unfit| self.refuse(row, unfit)).ok()
    }

    #[cold]
    fn refuse(&mut self, row: usize, unfit: Unfit) {
        let (value, kind) = (self.cells.quote(row), self.converter.kind);
        self.faults.push((row, format!("{value} does not fit {kind}: {unfit}")));
    }

    /// Every row's value, with the default in place of a null, and where the nulls are.
    #[inline(always)]
    fn values<T: Clone + Default>(
        &mut self,
        parse: impl Fn(&'a str, Form) -> Result<T, Unfit>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        let mut values = vec![T::default(); self.cells.text.len()];
        let mut nulls = NullBufferBuilder::new(values.len());
        for (row, slot) in values.iter_mut().enumerate() {
            match self.read(row, &parse) {
                Some(value) => *slot = value,
                None => {
                    nulls.append_n_non_nulls(row - nulls.len());
                    nulls.append_null();
                }
            }
        }
        nulls.append_n_non_nulls(values.len() - nulls.len());
        (values, nulls.finish())
    }

    fn primitive<T: ArrowPrimitiveType>(
        &mut self,
        parse: impl Fn(&str, Form) -> Result<T::Native, Unfit>,
    ) -> ArrayRef {
        let (values, nulls) = self.values(parse);
        let array = PrimitiveArray::<T>::new(values.into(), nulls);
        Arc::new(array.with_data_type(self.converter.kind.data_type()))
    }

    fn booleans(&mut self) -> ArrayRef {
        let (values, nulls) = self.values(|text, _| parse::boolean(text));
        let values = BooleanBuffer::collect_bool(values.len(), |row| values[row]);
        Arc::new(BooleanArray::new(values, nulls))
    }

    fn strings(&mut self) -> ArrayRef {
        let (values, nulls) = self.values(|text, _| Ok(text));
        let text = &self.cells.text;
        let offsets = text.value_offsets();
        let bytes: usize = values.iter().map(|value| value.len()).sum();
        let (offsets, bytes, _) = if bytes == (offsets[text.len()] - offsets[0]) as usize {
            text.clone().into_parts()
        } else {
            StringArray::from_iter_values(values).into_parts()
        };
        Arc::new(StringArray::new(offsets, bytes, nulls))
    }

    fn json(&mut self, text_is_value: bool) -> ArrayRef {
        let values = (0..self.cells.text.len()).map(|row| {
            let outcome = match self.cells.form(row) {
                Form::Bytes => Err(NOT_TEXT),
                Form::Text if text_is_value => Ok(self.json_string(row)?),
                Form::Temporal => Ok(self.json_string(row)?),
                Form::Text | Form::Scalar | Form::Nested => parse::json(self.cell(row)?),
            };
            outcome.map_err(|unfit| self.refuse(row, unfit)).ok().filter(|json| json != "null")
        });
        Arc::new(values.collect::<StringArray>())
    }

    /// The cell as a JSON string, which keeps its padding and may be empty.
    fn json_string(&self, row: usize) -> Option<String> {
        let text = self.cells.text.value(row);
        let is_null = self.cells.text.is_null(row) || self.converter.means_null(text.trim());
        (!is_null).then(|| serde_json::Value::from(text).to_string())
    }
}

#[inline(always)]
fn trim(text: &str) -> &str {
    match (text.as_bytes().first(), text.as_bytes().last()) {
        (Some(b'!'..=b'~'), Some(b'!'..=b'~')) => text,
        _ => text.trim(),
    }
}
