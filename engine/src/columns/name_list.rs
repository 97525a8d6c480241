//! The config value that is one name or a list of names.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

/// Names of columns or sources, written as `id` or `[id, day]`. A whole number is a name too,
/// since a header may well be `2024`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NameList(Vec<String>);

impl Deref for NameList {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl<S: Into<String>> FromIterator<S> for NameList {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}

impl IntoIterator for NameList {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'de> Deserialize<'de> for NameList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameVisitor { in_list: false })
    }
}

#[derive(Clone, Copy)]
struct NameVisitor {
    in_list: bool,
}

impl<'de> de::DeserializeSeed<'de> for NameVisitor {
    type Value = NameList;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<NameList, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for NameVisitor {
    type Value = NameList;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.in_list { "a name" } else { "a name or a list of names" })
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<NameList, E> {
        Ok(NameList::from_iter([name]))
    }

    fn visit_u64<E: de::Error>(self, name: u64) -> Result<NameList, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_i64<E: de::Error>(self, name: i64) -> Result<NameList, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<NameList, E> {
        Err(E::custom(format_args!(
            "expected a name, but this reads as `{value}`; put a name such as `on` or `no` in quotes"
        )))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<NameList, A::Error> {
        if self.in_list {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let mut names = Vec::new();
        while let Some(name) = items.next_element_seed(Self { in_list: true })? {
            names.extend(name);
        }
        Ok(NameList(names))
    }
}

impl JsonSchema for NameList {
    fn schema_name() -> Cow<'static, str> {
        "NameList".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A name or a list of names.",
            "type": ["string", "integer", "array"],
            "items": {"type": ["string", "integer"]},
        })
    }
}
