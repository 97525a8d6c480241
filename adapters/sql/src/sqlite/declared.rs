//! Declared column types: the names that a sink gives them and a source understands.
//!
//! SQLite converts values on the way in, by an affinity that it derives from the type's name.
//! Each name here has one that leaves the values of its type alone.

use std::fmt::{self, Display};

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};

/// A float holds any decimal of this many digits. Longer ones are stored as text.
pub(super) const NUMERIC_DIGITS: u8 = 15;

/// The storage class that SQLite tries to convert a column's values to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Affinity {
    Integer,
    Text,
    None,
    Real,
    Numeric,
}

impl Affinity {
    /// Follows section 3.1 of <https://sqlite.org/datatype3.html>.
    pub(super) fn of(declared: &str) -> Self {
        let declared = declared.to_ascii_uppercase();
        let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
        if has(&["INT"]) {
            Self::Integer
        } else if has(&["CHAR", "CLOB", "TEXT"]) {
            Self::Text
        } else if has(&["BLOB"]) || declared.is_empty() {
            Self::None
        } else if has(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Numeric
        }
    }
}

/// What a column is declared to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Declared {
    /// No declared type, so every value stays as it is.
    Any,
    Integer,
    Real,
    Text,
    Blob,
    Boolean,
    Date,
    Timestamp,
    Json,
    Decimal {
        precision: u8,
        scale: u8,
    },
}

impl Declared {
    pub(super) fn parse(declared: &str) -> Self {
        let upper = declared.to_ascii_uppercase();
        let (name, size) = upper.split_once('(').unwrap_or((&upper, ""));
        match (name.trim(), Affinity::of(declared)) {
            ("" | "ANY", _) => Self::Any,
            ("BOOLEAN" | "BOOL", _) => Self::Boolean,
            ("DATE", _) => Self::Date,
            ("TIMESTAMP" | "DATETIME", _) => Self::Timestamp,
            ("JSON" | "JSON_TEXT", _) => Self::Json,
            ("DECIMAL" | "DECIMAL_TEXT" | "NUMERIC", _) => {
                Self::sized_decimal(size).unwrap_or(Self::Real)
            }
            (_, Affinity::Integer) => Self::Integer,
            (_, Affinity::Text) => Self::Text,
            (_, Affinity::None) => Self::Blob,
            (_, Affinity::Real) => Self::Real,
            (_, Affinity::Numeric) => Self::Any,
        }
    }

    fn sized_decimal(size: &str) -> Option<Self> {
        let size = size.trim().strip_suffix(')')?;
        let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
        Self::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
    }

    /// `None` for a size that a 128-bit decimal cannot have.
    pub(super) fn decimal(precision: u8, scale: i8) -> Option<Self> {
        let scale = u8::try_from(scale).ok().filter(|scale| *scale <= precision)?;
        let fits = (1..=DECIMAL128_MAX_PRECISION).contains(&precision);
        fits.then_some(Self::Decimal { precision, scale })
    }

    /// The type of a column that holds values of both, stored as they are.
    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (
                Self::Decimal { precision: left, scale: left_scale },
                Self::Decimal { precision: right, scale: right_scale },
            ) => {
                let scale = left_scale.max(right_scale);
                let whole = (left - left_scale).max(right - right_scale);
                let precision = (whole + scale).min(DECIMAL128_MAX_PRECISION);
                let stored_alike = precision <= NUMERIC_DIGITS || left.min(right) > NUMERIC_DIGITS;
                if stored_alike { Self::Decimal { precision, scale } } else { Self::Any }
            }
            _ => Self::Any,
        }
    }

    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Any => DataType::Null,
            Self::Integer => DataType::Int64,
            Self::Real => DataType::Float64,
            Self::Text | Self::Json => DataType::Utf8,
            Self::Blob => DataType::Binary,
            Self::Boolean => DataType::Boolean,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        }
    }
}

impl Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Any => "",
            Self::Integer => "INTEGER",
            Self::Real => "REAL",
            Self::Text => "TEXT",
            Self::Blob => "BLOB",
            Self::Boolean => "BOOLEAN",
            Self::Date => "DATE",
            Self::Timestamp => "TIMESTAMP",
            Self::Json => "JSON_TEXT",
            Self::Decimal { precision, scale } => {
                let name = if precision <= NUMERIC_DIGITS { "DECIMAL" } else { "DECIMAL_TEXT" };
                return write!(f, "{name}({precision},{scale})");
            }
        })
    }
}
