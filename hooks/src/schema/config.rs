//! The `schema` option of a source, as it is written in YAML.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::ColumnType;

/// Types and checks for some of a source's columns. The rest pass through.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SchemaConfig {
    /// For each column, its type or a map of `type` and checks.
    pub schema: IndexMap<String, ColumnSpec>,
    /// Text that means null in the columns of `schema`, such as `[NA, "-"]`. An empty cell always
    /// does.
    pub null_values: Vec<Literal>,
    /// The decimal mark of numbers in `schema`: `.` (the default) or `,`.
    pub decimal: Option<char>,
    /// The mark between groups of digits of numbers in `schema`, such as `,` or a space.
    pub thousands: Option<char>,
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
    /// A regular expression that the whole value must match.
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
