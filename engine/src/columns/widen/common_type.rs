//! The wider of two Arrow types that mean the same kind of value.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field};

use crate::columns::json;

/// A field that holds the values of both, if they are of one kind.
pub(super) fn common_field(a: &Field, b: &Field) -> Option<Field> {
    let same_meaning = a.extension_type_name() == b.extension_type_name()
        && json::is_inferred(a) == json::is_inferred(b);
    let data_type = common_type(a.data_type(), b.data_type()).filter(|_| same_meaning)?;
    let field = Field::new(a.name(), data_type, true);
    let keeps_metadata = a.metadata() == b.metadata() || a.extension_type_name().is_some();
    Some(if keeps_metadata { field.with_metadata(a.metadata().clone()) } else { field })
}

/// The type of the values, however they are encoded.
pub(super) fn decoded(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => decoded(values),
        DataType::RunEndEncoded(_, values) => decoded(values.data_type()),
        plain => plain,
    }
}

pub(super) fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType as T;
    if a == b {
        return Some(a.clone());
    }
    let (a, b) = (decoded(a), decoded(b));
    let both = |test: fn(&T) -> bool| test(a) && test(b);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        _ if both(|t| t.is_integer() && *t != T::UInt64) => T::Int64,
        _ if both(T::is_floating) => T::Float64,
        _ if both(T::is_string) => T::Utf8,
        _ if both(T::is_binary) => T::Binary,
        (T::Date32 | T::Date64, T::Date32 | T::Date64) => T::Date64,
        (T::Timestamp(a, zone), T::Timestamp(b, other_zone)) => T::Timestamp(
            *a.max(b),
            if zone == other_zone { zone.clone() } else { Some("UTC".into()) },
        ),
        (T::Duration(a), T::Duration(b)) => T::Duration(*a.max(b)),
        (T::Time32(x) | T::Time64(x), T::Time32(y) | T::Time64(y)) => {
            if x > y { a } else { b }.clone()
        }
        _ => common_decimal(decimal_digits(a)?, decimal_digits(b)?)?,
    })
}

/// The digits before and after the point.
pub(super) fn decimal_digits(data_type: &DataType) -> Option<(i16, i8)> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match *data_type {
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            Some((i16::from(p) - i16::from(s), s))
        }
        _ => None,
    }
}

fn common_decimal(a: (i16, i8), b: (i16, i8)) -> Option<DataType> {
    let scale = a.1.max(b.1);
    let precision = u8::try_from(a.0.max(b.0) + i16::from(scale)).ok()?;
    if precision <= DECIMAL128_MAX_PRECISION {
        return Some(DataType::Decimal128(precision, scale));
    }
    (precision <= DECIMAL256_MAX_PRECISION).then_some(DataType::Decimal256(precision, scale))
}
