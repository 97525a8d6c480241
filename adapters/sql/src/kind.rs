//! What a column holds, in terms that a database server's types map to.

use arrow::array::{Array, ArrayRef, StringArray, StringBuilder};
use arrow::datatypes::{DataType, Field};
use headrace_engine::columns::json::{self, CellEncoder, Value};
use headrace_engine::columns::to_text;
use headrace_engine::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Nothing but nulls so far.
    Unknown,
    Bool,
    Int32,
    Int64,
    Float,
    /// With its precision and scale, if those are known.
    Decimal(Option<(u8, i8)>),
    Text,
    Bytes,
    Date,
    Time,
    Timestamp {
        has_zone: bool,
    },
    Duration,
    Json,
    List(Box<Kind>),
}

impl Kind {
    fn of_type(field: &Field, data_type: &DataType) -> Result<Self> {
        use DataType::*;
        Ok(match data_type {
            _ if json::is_json(field) => Self::Json,
            Null => Self::Unknown,
            Boolean => Self::Bool,
            Int8 | Int16 | Int32 | UInt8 | UInt16 => Self::Int32,
            Int64 | UInt32 => Self::Int64,
            UInt64 => Self::Decimal(Some((20, 0))),
            Float16 | Float32 | Float64 => Self::Float,
            Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
                Self::Decimal((*s >= 0).then_some((*p, *s)))
            }
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Bytes,
            Date32 | Date64 => Self::Date,
            Time32(_) | Time64(_) => Self::Time,
            Timestamp(_, zone) => Self::Timestamp { has_zone: zone.is_some() },
            Duration(_) | Interval(_) => Self::Duration,
            Dictionary(_, values) => Self::of_type(field, values)?,
            List(item) | LargeList(item) | FixedSizeList(item, _) => {
                match Self::of_type(item, item.data_type())? {
                    Self::Json | Self::List(_) | Self::Bytes | Self::Unknown => Self::Json,
                    item => Self::List(item.into()),
                }
            }
            Struct(_) | Map(..) => Self::Json,
            other => {
                return Err(Error::new(format_args!(
                    "column `{}`: no SQL type holds {other}",
                    field.name()
                )));
            }
        })
    }

    /// For a column of mixed values, the same as its values would give one at a time.
    pub(crate) fn of(field: &Field, array: &ArrayRef) -> Result<Self> {
        if !json::is_inferred(field) {
            return Self::of_type(field, field.data_type());
        }
        to_text(field, array)?.iter().flatten().try_fold(Self::Unknown, |kind, cell| {
            Ok(kind.widened(&match Value::parse(cell)? {
                Value::Null => Self::Unknown,
                Value::Bool(_) => Self::Bool,
                Value::Int(_) => Self::Int64,
                Value::Float(_) => Self::Float,
                Value::Number(_) => Self::Decimal(None),
                Value::Str(_) => Self::Text,
                Value::Nested(_) => Self::Json,
            }))
        })
    }

    /// The narrowest kind that holds the values of both.
    pub(crate) fn widened(&self, other: &Self) -> Self {
        use Kind::*;
        match (self, other) {
            (same, other) if same == other => same.clone(),
            (Unknown, known) | (known, Unknown) => known.clone(),
            (Int32 | Int64, Int32 | Int64) => Int64,
            (Int32 | Int64 | Float | Decimal(_), Int32 | Int64 | Float | Decimal(_)) => {
                Decimal(None)
            }
            (Timestamp { .. }, Timestamp { .. }) => Timestamp { has_zone: true },
            (Json | List(_), _) | (_, Json | List(_)) => Json,
            _ => Text,
        }
    }
}

/// Each cell as a server parses it: as JSON for a JSON column, and otherwise bare.
/// With `text_is_json`, a column of text is taken to hold JSON already.
pub(crate) fn texts(
    field: &Field,
    array: &ArrayRef,
    as_json: bool,
    text_is_json: bool,
) -> Result<StringArray> {
    if !json::is_json(field) && (!as_json || (text_is_json && array.data_type().is_string())) {
        return to_text(field, array);
    }
    let (encoder, nulls) = (CellEncoder::new(field, array)?, array.logical_nulls());
    let (mut texts, mut cell) = (StringBuilder::new(), Vec::new());
    for row in 0..array.len() {
        cell.clear();
        match as_json {
            true => encoder.write_json(row, &mut cell)?,
            false => encoder.write_text(row, &mut cell)?,
        }
        texts.append_option(
            nulls
                .as_ref()
                .is_none_or(|nulls| nulls.is_valid(row))
                .then_some(str::from_utf8(&cell)?),
        );
    }
    Ok(texts.finish())
}
