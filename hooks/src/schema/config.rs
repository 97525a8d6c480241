//! The `schema` option of a source, as it is written in YAML.

use std::borrow::Cow;
use std::fmt;

use headrace_engine::{Error, Result};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::ColumnType;
use crate::parse::NumberFormat;

/// Types and checks for some of a source's columns. The rest pass through.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SchemaConfig {
    /// For each column, its type or a map of `type` and checks.
    #[doc(hidden)]
    pub schema: IndexMap<String, ColumnSpec>,
    /// Text that means null in the columns of `schema`, such as `[NA, "-"]`. An empty cell always
    /// does.
    #[doc(hidden)]
    pub null_values: Vec<Literal>,
    /// The decimal mark of numbers in `schema`: `.` (the default) or `,`.
    pub decimal: Option<char>,
    /// The mark between groups of digits of numbers in `schema`, such as `,` or a space.
    pub thousands: Option<char>,
}

impl SchemaConfig {
    pub(super) fn check(&self) -> Result<()> {
        let options = [
            ("null_values", !self.null_values.is_empty()),
            ("decimal", self.decimal.is_some()),
            ("thousands", self.thousands.is_some()),
        ];
        match options.iter().find(|(_, is_set)| *is_set && self.schema.is_empty()) {
            Some((option, _)) => Err(Error::config(format_args!(
                "`{option}` applies to the columns in `schema`, and there are none"
            ))
            .with_help("give columns their types, as in `schema: {total: float64}`")
            .about(option)),
            None => check_marks(self.decimal, self.thousands),
        }
    }
}

fn check_marks(decimal: Option<char>, thousands: Option<char>) -> Result<()> {
    if decimal.is_some_and(|mark| !".,".contains(mark)) {
        return Err(Error::config("`decimal` must be \".\" or \",\"").about("decimal"));
    }
    let message = match thousands {
        Some(mark) if !".,'’_".contains(mark) && !mark.is_whitespace() => {
            "`thousands` must be a comma, a point, a space, an apostrophe or an underscore"
        }
        Some(_) if thousands == decimal => "`thousands` and `decimal` must differ",
        _ => return Ok(()),
    };
    Err(Error::config(message).about("thousands"))
}

/// One column of a `schema`: a type's name, or a map of `type` and checks.
#[derive(Clone, Debug)]
pub struct ColumnSpec(pub(super) ColumnOptions);

/// A column's type and checks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ColumnOptions {
    /// What the values are converted to. The default is `string`.
    #[serde(rename = "type")]
    pub(super) kind: ColumnType,
    /// How a date or timestamp is written, such as `"%d/%m/%Y"`.
    pub(super) format: Option<String>,
    /// Rejects rows in which the value is null or absent.
    pub(super) required: bool,
    /// The lowest number, date or timestamp allowed.
    pub(super) min: Option<Literal>,
    /// The highest number, date or timestamp allowed.
    pub(super) max: Option<Literal>,
    /// A regular expression that the whole value must match, unless it has its own `^` or `$`.
    pub(super) pattern: Option<String>,
    /// The only values allowed.
    pub(super) one_of: Option<Vec<Literal>>,
    /// Replaces the source's `null_values` for this column.
    pub(super) null_values: Option<Vec<Literal>>,
    /// Replaces the source's `decimal` for this column.
    pub(super) decimal: Option<char>,
    /// Replaces the source's `thousands` for this column.
    pub(super) thousands: Option<char>,
}

impl ColumnOptions {
    /// Refuses options that mean nothing for the column's type.
    pub(super) fn check(&self) -> Result<()> {
        use ColumnType::{Date, Json, Timestamp};
        let is_number = self.kind.is_number();
        let is_time = matches!(self.kind, Date | Timestamp);
        let options = [
            ("format", self.format.is_some(), is_time),
            ("min", self.min.is_some(), is_number || is_time),
            ("max", self.max.is_some(), is_number || is_time),
            ("one_of", self.one_of.is_some(), self.kind != Json),
            ("decimal", self.decimal.is_some(), is_number),
            ("thousands", self.thousands.is_some(), is_number),
        ];
        match options.iter().find(|(_, is_set, applies)| *is_set && !applies) {
            Some((option, ..)) => {
                Err(Error::config(format_args!("`{option}` does not apply to {}", self.kind))
                    .with_help("remove it, or change the column's `type`")
                    .about(option))
            }
            None => check_marks(self.decimal, self.thousands),
        }
    }

    pub(super) fn lacks_marks(&self, source: &SchemaConfig) -> bool {
        let marks = [self.decimal, self.thousands, source.decimal, source.thousands];
        self.kind.is_number() && marks == [None; 4]
    }

    /// The column's own marks, then those of the source that do not clash with them.
    pub(super) fn number_format(&self, source: &SchemaConfig) -> NumberFormat {
        let thousands = self.thousands.or(source.thousands.filter(|&m| Some(m) != self.decimal));
        let decimal = self.decimal.or(source.decimal.filter(|&mark| Some(mark) != thousands));
        let implied = if thousands == Some('.') { ',' } else { '.' };
        NumberFormat::new(decimal.unwrap_or(implied), thousands)
    }
}

// Written by hand because an untagged enum would hide which key of the map is wrong.
impl<'de> Deserialize<'de> for ColumnSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrMap;

        impl<'de> Visitor<'de> for NameOrMap {
            type Value = ColumnOptions;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a type such as `int64`, or a map with `type` and checks")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
                Ok(ColumnOptions { kind: name.parse().map_err(E::custom)?, ..Default::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                ColumnOptions::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(NameOrMap).map(Self)
    }
}

impl JsonSchema for ColumnSpec {
    fn schema_name() -> Cow<'static, str> {
        "ColumnSpec".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let name = generator.subschema_for::<ColumnType>();
        let map = generator.subschema_for::<ColumnOptions>();
        json_schema!({ "anyOf": [name, map] })
    }
}

/// A single value in a config, kept as text until the column's type says how to read it.
#[derive(Clone, Debug)]
pub struct Literal(pub(super) String);

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyScalar;

        impl Visitor<'_> for AnyScalar {
            type Value = String;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text, a number or a boolean")
            }

            fn visit_str<E>(self, value: &str) -> Result<String, E> {
                Ok(value.to_owned())
            }

            fn visit_bool<E>(self, value: bool) -> Result<String, E> {
                Ok(value.to_string())
            }

            fn visit_i64<E>(self, value: i64) -> Result<String, E> {
                Ok(value.to_string())
            }

            fn visit_u64<E>(self, value: u64) -> Result<String, E> {
                Ok(value.to_string())
            }

            fn visit_f64<E>(self, value: f64) -> Result<String, E> {
                Ok(value.to_string())
            }
        }

        // Asking for a string keeps the spelling of `NULL`, `NO` and `007`, where YAML has it.
        deserializer.deserialize_string(AnyScalar).map(Self)
    }
}

impl JsonSchema for Literal {
    fn schema_name() -> Cow<'static, str> {
        "Literal".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean", "null"] })
    }
}
