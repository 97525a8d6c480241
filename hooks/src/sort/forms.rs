//! Config values that can be written in several forms.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use headrace_engine::columns::NameList;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

/// A boolean, a name or a list of names.
#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub(super) enum FlagOrNames {
    Flag(bool),
    Names(NameList),
}

impl<'de> Deserialize<'de> for FlagOrNames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FlagOrNamesVisitor)
    }
}

struct FlagOrNamesVisitor;

impl<'de> Visitor<'de> for FlagOrNamesVisitor {
    type Value = FlagOrNames;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`true`, a column or a list of columns")
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<FlagOrNames, E> {
        Ok(FlagOrNames::Flag(flag))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<FlagOrNames, E> {
        // `${VAR}` gives text.
        Ok(match name {
            "true" | "false" => FlagOrNames::Flag(name == "true"),
            _ => FlagOrNames::Names(NameList::from_iter([name])),
        })
    }

    fn visit_i64<E: de::Error>(self, name: i64) -> Result<FlagOrNames, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_u64<E: de::Error>(self, name: u64) -> Result<FlagOrNames, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<FlagOrNames, A::Error> {
        NameList::deserialize(SeqAccessDeserializer::new(names)).map(FlagOrNames::Names)
    }
}

/// A value whose type follows from its form. Unlike an untagged enum, it reports the real mistake.
#[derive(Debug)]
pub(super) enum Written<S, L, M> {
    Scalar(S),
    List(L),
    Map(M),
}

impl<'de, S, L, M> Deserialize<'de> for Written<S, L, M>
where
    S: Deserialize<'de>,
    L: Deserialize<'de>,
    M: Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor(PhantomData))
    }
}

struct FormVisitor<T>(PhantomData<T>);

impl<'de, S, L, M> Visitor<'de> for FormVisitor<Written<S, L, M>>
where
    S: Deserialize<'de>,
    L: Deserialize<'de>,
    M: Deserialize<'de>,
{
    type Value = Written<S, L, M>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a column or a list of columns")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        S::deserialize(value.into_deserializer()).map(Written::Scalar)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        S::deserialize(value.into_deserializer()).map(Written::Scalar)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        S::deserialize(value.into_deserializer()).map(Written::Scalar)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Self::Value, E> {
        S::deserialize(value.into_deserializer()).map(Written::Scalar)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        L::deserialize(SeqAccessDeserializer::new(items)).map(Written::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        M::deserialize(MapAccessDeserializer::new(entries)).map(Written::Map)
    }
}

impl<S: JsonSchema, L: JsonSchema, M: JsonSchema> JsonSchema for Written<S, L, M> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("{}_or_{}_or_{}", S::schema_name(), L::schema_name(), M::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let scalar = generator.subschema_for::<S>();
        let list = generator.subschema_for::<L>();
        json_schema!({"anyOf": [scalar, list, generator.subschema_for::<M>()]})
    }
}
