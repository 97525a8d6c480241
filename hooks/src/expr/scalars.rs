//! Decimals, dates and timestamps, for which minijinja has no types.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Decimal128Type, DecimalType, TimeUnit};
use chrono::{DateTime, Datelike, Timelike, Utc};
use minijinja::value::{DynObject, Object, ObjectRepr, from_args};
use minijinja::{Error, ErrorKind, State, Value};

use super::operators::invalid;

pub(super) const PRECISION: u8 = DECIMAL128_MAX_PRECISION;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Decimal {
    pub(super) digits: i128,
    pub(super) scale: u8,
}

impl Decimal {
    pub(super) fn new(digits: i128, scale: u8) -> Option<Self> {
        let fits = scale <= PRECISION && Decimal128Type::is_valid_decimal_precision(digits, 38);
        fits.then_some(Self { digits, scale })
    }

    /// Reads digits with an optional point.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        Self::new(format!("{whole}{fraction}").parse().ok()?, fraction.len().try_into().ok()?)
    }

    /// A float and the digits that it was written with.
    pub(super) fn of_fraction(value: &Value) -> Option<(f64, Self)> {
        let float = f64::try_from(value.clone()).ok().filter(|_| !value.is_integer())?;
        Some((float, Self::parse(&float.to_string())?))
    }

    /// The digits at a scale that is no smaller.
    pub(super) fn at_scale(self, scale: u8) -> Option<i128> {
        self.digits.checked_mul(10i128.checked_pow((scale - self.scale).into())?)
    }

    pub(super) fn to_float(self) -> f64 {
        self.digits as f64 / 10f64.powi(self.scale.into())
    }

    pub(super) fn add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Self::new(self.at_scale(scale)?.checked_add(other.at_scale(scale)?)?, scale)
    }

    pub(super) fn negated(self) -> Self {
        Self { digits: -self.digits, ..self }
    }

    pub(super) fn multiply(self, other: Self) -> Option<Self> {
        Self::new(self.digits.checked_mul(other.digits)?, self.scale + other.scale)
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        match self.at_scale(scale).zip(other.at_scale(scale)) {
            Some((left, right)) => left.cmp(&right),
            None => self.to_float().total_cmp(&other.to_float()),
        }
    }

    /// `common` rounds halves to even, as Python does.
    pub(super) fn round(self, places: i32, method: &str) -> Option<Self> {
        let Ok(cut @ 1..) = u32::try_from(i32::from(self.scale).checked_sub(places)?) else {
            return Some(self);
        };
        let unit = 10i128.checked_pow(cut)?;
        let (floor, rest) = (self.digits.div_euclid(unit), self.digits.rem_euclid(unit));
        let goes_up = match method {
            "floor" => false,
            "ceil" => rest > 0,
            _ => rest > unit - rest || (rest == unit - rest && floor % 2 != 0),
        };
        let tens = 10i128.checked_pow(places.min(0).unsigned_abs())?;
        Self::new((floor + i128::from(goes_up)).checked_mul(tens)?, places.max(0) as u8)
    }
}

impl Object for Decimal {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.digits != 0
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.compare(*other.downcast_ref()?))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Decimal128Type::format_decimal(self.digits, PRECISION, self.scale as i8))
    }
}

/// A fraction as written, which is exact beside a decimal and a float beside anything else.
#[derive(Debug)]
pub(super) struct Literal {
    pub(super) float: f64,
    pub(super) digits: Decimal,
}

impl Object for Literal {}

/// A cell of a date or timestamp column.
#[derive(Debug)]
pub(super) struct Instant {
    pub(super) ticks: i64,
    pub(super) data_type: DataType,
    pub(super) text: String,
}

/// The nanoseconds in one unit of a date or timestamp type.
pub(super) fn tick(data_type: &DataType) -> Option<i128> {
    Some(match data_type {
        DataType::Date32 => 86_400_000_000_000,
        DataType::Timestamp(TimeUnit::Second, _) => 1_000_000_000,
        DataType::Date64 | DataType::Timestamp(TimeUnit::Millisecond, _) => 1_000_000,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 1_000,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => 1,
        _ => return None,
    })
}

/// Nanoseconds since 1970, of a date or a time written as text.
pub(super) fn nanoseconds_of(text: &str) -> Option<i128> {
    crate::parse::Moment::parse(text).ok().map(|moment| i128::from(moment.timestamp()) * 1000)
}

impl Instant {
    pub(super) fn nanoseconds(&self) -> i128 {
        i128::from(self.ticks) * tick(&self.data_type).unwrap_or(1)
    }

    fn in_utc(&self) -> Option<DateTime<Utc>> {
        let (all, second) = (self.nanoseconds(), 1_000_000_000);
        let seconds = all.div_euclid(second).try_into().ok()?;
        DateTime::from_timestamp(seconds, all.rem_euclid(second) as u32)
    }
}

impl Object for Instant {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let time = self.in_utc()?;
        Some(match key.as_str()? {
            "year" => time.year().into(),
            "month" => time.month().into(),
            "day" => time.day().into(),
            "hour" => time.hour().into(),
            "minute" => time.minute().into(),
            "second" => time.second().into(),
            _ => return None,
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        let time = self.in_utc().ok_or_else(|| invalid("the date is out of range"))?;
        match method {
            "isoformat" => Ok(self.text.as_str().into()),
            "weekday" => Ok(time.weekday().num_days_from_monday().into()),
            "strftime" => {
                let ((pattern,), mut text) = (from_args::<(&str,)>(args)?, String::new());
                write!(text, "{}", time.format(pattern))
                    .map_err(|_| invalid(format!("`{pattern}` is not a strftime pattern")))?;
                Ok(text.into())
            }
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.nanoseconds().cmp(&other.downcast_ref::<Self>()?.nanoseconds()))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
