//! What a mapping tells the entity model about each column that it writes.

use schemars::JsonSchema;
use serde::Deserialize;

/// A column that a mapping writes, and what it is for.
#[derive(Clone, Debug)]
pub struct MappedField {
    /// The column, and the attribute or property that it fills.
    pub name: String,
    /// Present for a custom property.
    pub custom_type: Option<PropertyType>,
    /// Whether its values are also identities of the user.
    pub map_to_identity: bool,
}

/// The type of a custom property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PropertyType {
    /// Text.
    String,
    /// An integer or a fraction.
    Number,
    /// True or false.
    Boolean,
    /// A date and time in RFC 3339.
    Timestamp,
    /// A list of texts.
    StringList,
}

impl PropertyType {
    /// As configs and payloads spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "STRING",
            Self::Number => "NUMBER",
            Self::Boolean => "BOOLEAN",
            Self::Timestamp => "TIMESTAMP",
            Self::StringList => "STRING_LIST",
        }
    }
}
