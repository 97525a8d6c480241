//! The types that a `schema` can name.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};
use headrace_engine::suggest;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// What a column's values are converted to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum ColumnType {
    #[default]
    String,
    Bool,
    Int32,
    Int64,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    Timestamp,
    Json,
}

impl ColumnType {
    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Int32 | Self::Int64 | Self::Float64 | Self::Decimal { .. })
    }

    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::String | Self::Json => DataType::Utf8,
            Self::Bool => DataType::Boolean,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Float64 => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        }
    }
}

const NAMED: [(&str, ColumnType); 8] = [
    ("string", ColumnType::String),
    ("bool", ColumnType::Bool),
    ("int32", ColumnType::Int32),
    ("int64", ColumnType::Int64),
    ("float64", ColumnType::Float64),
    ("date", ColumnType::Date),
    ("timestamp", ColumnType::Timestamp),
    ("json", ColumnType::Json),
];

const DECIMAL: &str = "decimal(p,s)";

fn names() -> impl Iterator<Item = &'static str> {
    NAMED.iter().map(|(name, _)| *name)
}

/// Our name for what other tools call `name`.
fn synonym(name: &str) -> Option<&'static str> {
    Some(match name.split('(').next()?.trim() {
        "str" | "text" | "varchar" | "char" | "utf8" => "string",
        "boolean" => "bool",
        "int" | "integer" | "long" | "bigint" => "int64",
        "float" | "double" | "real" | "number" => "float64",
        "numeric" | "money" => DECIMAL,
        "datetime" | "timestamptz" => "timestamp",
        _ => return None,
    })
}

fn decimal(arguments: &str) -> Option<ColumnType> {
    let arguments = arguments.trim().strip_prefix('(')?.strip_suffix(')')?;
    let (precision, scale) = arguments.split_once(',')?;
    let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
    let fits = (1..=DECIMAL128_MAX_PRECISION).contains(&precision) && scale <= precision;
    fits.then_some(ColumnType::Decimal { precision, scale })
}

impl FromStr for ColumnType {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let name = written.trim().to_lowercase();
        if let Some(arguments) = name.strip_prefix("decimal") {
            return decimal(arguments).ok_or_else(|| {
                if arguments.contains('(') && !arguments.contains(')') {
                    return format!(
                        "`{written}` is cut short; inside `{{...}}` a comma ends the value, so \
                         quote it: \"decimal(12,2)\""
                    );
                }
                format!(
                    "`{written}` is not `{DECIMAL}`, with p digits in all (1 to \
                     {DECIMAL128_MAX_PRECISION}) and s of them after the decimal mark"
                )
            });
        }
        let known = NAMED.iter().find(|(known, _)| *known == name);
        known.map(|(_, kind)| *kind).ok_or_else(|| {
            let help = match synonym(&name) {
                Some(ours) => Some(format!("did you mean `{ours}`?")),
                None => suggest(&name, names().chain([DECIMAL])),
            };
            format!("unknown type `{written}`; {}", help.unwrap_or_default())
        })
    }
}

impl TryFrom<String> for ColumnType {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Decimal { precision, scale } = self {
            return write!(f, "decimal({precision},{scale})");
        }
        NAMED.iter().filter(|(_, kind)| kind == self).try_for_each(|(name, _)| f.write_str(name))
    }
}

impl JsonSchema for ColumnType {
    fn schema_name() -> Cow<'static, str> {
        "ColumnType".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let examples: Vec<_> = names().chain(["decimal(12,2)"]).collect();
        json_schema!({ "type": "string", "examples": examples })
    }
}
