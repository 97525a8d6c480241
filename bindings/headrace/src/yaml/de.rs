//! Types a node with serde, so that any config struct gets errors with exact places.
//!
//! Serde stops at its first error. To find the rest, the value at fault is left out and the node
//! is typed again, until it fits or nothing is left.

use std::collections::HashSet;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor,
};

use super::mismatch::{Mismatch, NodeId, Placed};
use super::scalar::Typed;
use super::{Entry, Node, Value};
use crate::diagnostics::{Diagnostics, MOST_SHOWN};

type Outcome<T> = Result<T, Mismatch>;

/// `node` as a `T`, or `None` after reporting every reason why it is not one.
pub(crate) fn typed<T: DeserializeOwned>(node: &Node, diagnostics: &Diagnostics) -> Option<T> {
    let (mut left_out, mut forgiven) = (HashSet::new(), HashSet::new());
    while !left_out.contains(&NodeId::from(node)) && left_out.len() <= MOST_SHOWN {
        let typer = Typer { node, left_out: &left_out, forgiven: &forgiven };
        let mismatch = match typer.read(T::deserialize) {
            Ok(value) => return left_out.is_empty().then_some(value),
            Err(mismatch) => mismatch,
        };
        let Placed { culprit, diagnostic, is_stray } = *mismatch.placed?;
        let forgives = diagnostics.forgives_unknown_keys.get() && forgiven.len() < MOST_SHOWN;
        if is_stray && forgives && forgiven.insert(culprit) {
            diagnostic.into_iter().for_each(|stray| diagnostics.push_unknown_key(stray));
            continue;
        }
        diagnostic.into_iter().for_each(|diagnostic| diagnostics.push(diagnostic));
        if !left_out.insert(culprit) {
            break;
        }
    }
    None
}

#[derive(Clone, Copy)]
struct Typer<'a> {
    node: &'a Node,
    left_out: &'a HashSet<NodeId>,
    /// Values under unknown keys that were only warned about.
    forgiven: &'a HashSet<NodeId>,
}

impl<'a> Typer<'a> {
    fn at(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    fn keeps(self, node: &Node) -> bool {
        [self.left_out, self.forgiven].iter().all(|nodes| !nodes.contains(&NodeId::from(node)))
    }

    /// Runs `deserialize` on this node, and places its error here unless it has a place.
    fn read<T>(self, deserialize: impl FnOnce(Self) -> Outcome<T>) -> Outcome<T> {
        deserialize(self).map_err(|mut mismatch| {
            if mismatch.placed.is_none() {
                let is_left_out = |node: &Node| self.left_out.contains(&NodeId::from(node));
                let is_whole = !self.node.walk().into_iter().any(is_left_out);
                let diagnostic = is_whole.then(|| mismatch.describe(self.node));
                let placed = Placed { culprit: self.node, diagnostic, is_stray: false };
                mismatch.placed = Some(Box::new(placed));
            }
            mismatch
        })
    }

    /// Like [`read`](Self::read) for the key of `entry`; a bad key takes its value with it.
    fn read_key<T>(
        self,
        (key, entry): (&str, &Entry),
        deserialize: impl FnOnce(Typer) -> Outcome<T>,
    ) -> Outcome<T> {
        let key = Node::text(entry.key_span.clone(), key);
        self.at(&key).read(deserialize).map_err(|mut mismatch| {
            let is_stray = mismatch.is_unknown_key();
            if let Some(placed) = &mut mismatch.placed {
                (placed.culprit, placed.is_stray) = (&entry.node, is_stray);
            }
            mismatch
        })
    }

    /// A blank is an empty map.
    fn map<'de, V: Visitor<'de>>(self, known: Keys, visitor: V) -> Outcome<V::Value> {
        if self.node.as_map().is_none() && !self.node.is_null() {
            return Err(Mismatch::expected(&visitor as &dyn de::Expected));
        }
        let entries = self.node.as_map().into_iter().flatten();
        let entries = entries.filter(|(_, entry)| self.keeps(&entry.node));
        visitor.visit_map(Entries { typer: self, entries, known })
    }

    fn list<'de, V: Visitor<'de>>(self, items: &'a [Node], visitor: V) -> Outcome<V::Value> {
        let items = items.iter().filter(|item| self.keeps(item)).map(|item| self.at(item));
        let mut items = Items(items);
        let value = visitor.visit_seq(&mut items)?;
        match items.0.next() {
            Some(extra) => extra.read(|_| Err(Mismatch::custom("the list has too many items"))),
            None => Ok(value),
        }
    }

    fn scalar<'de, V: Visitor<'de>>(self, typed: Typed, visitor: V) -> Outcome<V::Value> {
        match typed {
            Typed::Null => visitor.visit_unit(),
            Typed::Bool(value) => visitor.visit_bool(value),
            Typed::Int(value) => match (u64::try_from(value), i64::try_from(value)) {
                (Ok(value), _) => visitor.visit_u64(value),
                (_, Ok(value)) => visitor.visit_i64(value),
                _ => visitor.visit_i128(value),
            },
            Typed::Float(value) => visitor.visit_f64(value),
            Typed::Text => visitor.visit_str(self.node.as_text().unwrap_or_default()),
        }
    }

    fn number<'de, V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match &self.node.value {
            Value::Scalar(scalar) => self.scalar(scalar.to_number(), visitor),
            _ => self.deserialize_any(visitor),
        }
    }

    /// Whoever wants text gets what was written: `1.10`, `no` and `NULL` included.
    fn text<'de, V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.node.as_text() {
            Some(text) if !text.is_empty() => visitor.visit_str(text),
            _ => self.deserialize_any(visitor),
        }
    }
}

macro_rules! read_as {
    ($kind:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            self.$kind(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Typer<'_> {
    type Error = Mismatch;

    read_as!(number: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    read_as!(number: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    read_as!(number: deserialize_i128 deserialize_u128 deserialize_f32 deserialize_f64);
    read_as!(text: deserialize_char deserialize_str deserialize_string deserialize_identifier);
    serde::forward_to_deserialize_any!(bytes byte_buf tuple tuple_struct ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match &self.node.value {
            Value::Scalar(scalar) => {
                if scalar.is_in_other_base() {
                    let at = &self.node.span;
                    tracing::warn!(
                        "{at}: YAML reads this as a number in base 8 or 60; for text, use quotes"
                    );
                }
                self.scalar(scalar.typed(), visitor)
            }
            Value::List(items) => self.list(items, visitor),
            Value::Map(_) => self.map(None, visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match &self.node.value {
            Value::Scalar(scalar) if let Some(value) = scalar.to_bool() => {
                visitor.visit_bool(value)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.map(Some(&[]), de::IgnoredAny).and_then(|_| visitor.visit_unit())
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if self.node.is_null() { self.list(&[], visitor) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.map(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.map(Some(fields), visitor)
    }

    /// A variant is its name in any case, or a map with its name as the only key.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match &self.node.value {
            Value::Scalar(scalar) if !scalar.text.is_empty() => {
                let text = scalar.text.as_str();
                let alike = variants.iter().find(|variant| variant.eq_ignore_ascii_case(text));
                let variant = alike.filter(|_| !variants.contains(&text)).unwrap_or(&text);
                visitor.visit_enum(variant.into_deserializer())
            }
            Value::Map(map) if map.len() == 1 => {
                let entries = map.iter().filter(|(_, entry)| self.keeps(&entry.node));
                de::value::MapAccessDeserializer::new(Entries { typer: self, entries, known: None })
                    .deserialize_enum(name, variants, visitor)
            }
            _ => Err(Mismatch::expected(format_args!("one of `{}`", variants.join("`, `")))),
        }
    }
}

struct Items<I>(I);

impl<'de, 'a, I: Iterator<Item = Typer<'a>>> de::SeqAccess<'de> for Items<I> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.0.next().map(|item| item.read(|item| seed.deserialize(item))).transpose()
    }
}

/// A struct's keys. Others are refused even if the struct would ignore them.
type Keys = Option<&'static [&'static str]>;

struct Entries<'a, I> {
    /// At the value of the last key.
    typer: Typer<'a>,
    entries: I,
    known: Keys,
}

impl<'de, 'a, I: Iterator<Item = (&'a String, &'a Entry)>> de::MapAccess<'de> for Entries<'a, I> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let Some((key, entry)) = self.entries.next() else { return Ok(None) };
        self.typer = self.typer.at(&entry.node);
        self.typer.read_key((key, entry), |typer| match self.known {
            Some(known) if !known.contains(&key.as_str()) => {
                Err(Mismatch::unknown_field(key, known))
            }
            _ => seed.deserialize(typer).map(Some),
        })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        self.typer.read(|value| seed.deserialize(value))
    }
}
