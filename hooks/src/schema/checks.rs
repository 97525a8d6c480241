//! `min`, `max` and `one_of`: checks on converted values.

use std::borrow::Cow;
use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type,
    TimestampMicrosecondType,
};
use headrace_engine::{Error, Result};

use super::cells::Cells;
use super::config::ColumnOptions;
use super::convert::{Converter, Faults};
use super::{ColumnType, Literal};

/// A value of any declared type. Only values of one column are compared.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Value<'a> {
    Whole(i128),
    Float(f64),
    Text(Cow<'a, str>),
}

type Values<'a> = Box<dyn Iterator<Item = Option<Value<'a>>> + 'a>;

fn values(kind: ColumnType, array: &ArrayRef) -> Values<'_> {
    fn whole<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef) -> Values<'_> {
        Box::new(array.as_primitive::<T>().iter().map(|cell| Some(Value::Whole(cell?.into()))))
    }
    match kind {
        ColumnType::String | ColumnType::Json => {
            Box::new(array.as_string::<i32>().iter().map(|cell| Some(Value::Text(cell?.into()))))
        }
        ColumnType::Bool => {
            Box::new(array.as_boolean().iter().map(|cell| Some(Value::Whole(cell?.into()))))
        }
        ColumnType::Float64 => {
            Box::new(array.as_primitive::<Float64Type>().iter().map(|cell| cell.map(Value::Float)))
        }
        ColumnType::Int32 => whole::<Int32Type>(array),
        ColumnType::Int64 => whole::<Int64Type>(array),
        ColumnType::Decimal { .. } => whole::<Decimal128Type>(array),
        ColumnType::Date => whole::<Date32Type>(array),
        ColumnType::Timestamp => whole::<TimestampMicrosecondType>(array),
    }
}

/// Reads a value from the config: in the column's `format` or else in the plain spelling.
fn value_of(literal: &Literal, option: &str, column: &Converter) -> Result<Option<Value<'static>>> {
    let cells = Cells::from_text(StringArray::from(vec![literal.0.as_str()]));
    let plain = Converter { kind: column.kind, ..Converter::default() };
    let formatted = Converter { format: column.format.clone(), ..plain.clone() };
    let (mut array, mut faults) = formatted.convert(&cells, false);
    if !faults.is_empty() {
        (array, faults) = plain.convert(&cells, false);
    }
    if let Some((_, reason)) = faults.pop() {
        return Err(Error::config(format_args!("`{option}`: {reason}")).about(option));
    }
    Ok(values(column.kind, &array).next().flatten().map(|value| match value {
        Value::Whole(whole) => Value::Whole(whole),
        Value::Float(float) => Value::Float(float),
        Value::Text(text) => Value::Text(text.into_owned().into()),
    }))
}

/// One condition, and what is said of a value that breaks it.
struct Check {
    condition: Condition,
    complaint: String,
}

enum Condition {
    AtLeast(Value<'static>),
    AtMost(Value<'static>),
    /// In ascending order.
    OneOf(Vec<Value<'static>>),
}

impl Condition {
    /// NaN meets no condition.
    fn holds(&self, value: &Value<'_>) -> bool {
        match self {
            Self::AtLeast(min) => value >= min,
            Self::AtMost(max) => value <= max,
            Self::OneOf(allowed) => {
                allowed.get(allowed.partition_point(|other| other < value)) == Some(value)
            }
        }
    }
}

/// The checks on one column's values. A null passes them all.
pub(super) struct Checks {
    kind: ColumnType,
    checks: Vec<Check>,
}

impl Checks {
    pub(super) fn new(options: &ColumnOptions, column: &Converter) -> Result<Self> {
        let bound = |literal: &Option<Literal>, option| match literal {
            Some(literal) => Ok(value_of(literal, option, column)?.zip(Some(literal.0.clone()))),
            None => Ok::<_, Error>(None),
        };
        let (min, max) = (bound(&options.min, "min")?, bound(&options.max, "max")?);
        if min.as_ref().zip(max.as_ref()).is_some_and(|(min, max)| min.0 > max.0) {
            return Err(Error::config("`min` is above `max`, so no value can pass").about("min"));
        }
        let min = min.map(|(min, written)| Check {
            condition: Condition::AtLeast(min),
            complaint: format!("is below `min` ({written})"),
        });
        let max = max.map(|(max, written)| Check {
            condition: Condition::AtMost(max),
            complaint: format!("is above `max` ({written})"),
        });
        let one_of = options.one_of.as_deref().map(|list| one_of(list, column)).transpose()?;
        Ok(Self { kind: column.kind, checks: [min, max, one_of].into_iter().flatten().collect() })
    }

    /// The rows that break a check, each with a complaint that lacks only its subject.
    pub(super) fn apply(&self, array: &ArrayRef) -> Faults {
        if self.checks.is_empty() || array.null_count() == array.len() {
            return Vec::new();
        }
        let faults = values(self.kind, array).enumerate().filter_map(|(row, value)| {
            let value = value?;
            let broken = self.checks.iter().find(|check| !check.condition.holds(&value))?;
            Some((row, broken.complaint.clone()))
        });
        faults.collect()
    }
}

fn one_of(list: &[Literal], column: &Converter) -> Result<Check> {
    const MOST_LISTED: usize = 12;
    if list.is_empty() {
        return Err(Error::config("`one_of` is empty, so no value can pass").about("one_of"));
    }
    let allowed = list.iter().filter_map(|item| value_of(item, "one_of", column).transpose());
    let mut allowed = allowed.collect::<Result<Vec<_>>>()?;
    allowed.sort_by(|left, right| left.partial_cmp(right).unwrap_or(Ordering::Equal));
    let listed: Vec<_> = list.iter().take(MOST_LISTED).map(|item| item.0.as_str()).collect();
    let more = if list.len() > MOST_LISTED { ", ..." } else { "" };
    let complaint = format!("is not in `one_of` ({}{more})", listed.join(", "));
    Ok(Check { condition: Condition::OneOf(allowed), complaint })
}
