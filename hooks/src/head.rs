//! Keeps the first rows.

use std::borrow::Cow;
use std::fmt;

use arrow::array::BooleanArray;
use arrow::buffer::BooleanBuffer;
use headrace_engine::{BaseHook, Batch, Result, Store};
use parking_lot::Mutex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};

/// How many rows to keep: a whole number, or its text, which is what `${VAR}` gives.
#[derive(Clone, Copy, Debug)]
pub struct HeadConfig(u64);

impl From<u64> for HeadConfig {
    fn from(rows: u64) -> Self {
        Self(rows)
    }
}

impl<'de> Deserialize<'de> for HeadConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CountVisitor).map(Self)
    }
}

struct CountVisitor;

impl Visitor<'_> for CountVisitor {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number of rows that is not negative")
    }

    fn visit_u64<E: de::Error>(self, rows: u64) -> Result<u64, E> {
        Ok(rows)
    }

    fn visit_i64<E: de::Error>(self, rows: i64) -> Result<u64, E> {
        rows.try_into().map_err(|_| E::invalid_value(Unexpected::Signed(rows), &self))
    }

    fn visit_str<E: de::Error>(self, rows: &str) -> Result<u64, E> {
        rows.trim().parse().map_err(|_| E::invalid_value(Unexpected::Str(rows), &self))
    }
}

impl JsonSchema for HeadConfig {
    fn schema_name() -> Cow<'static, str> {
        "HeadConfig".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "How many rows to keep.",
            "type": ["integer", "string"],
            "minimum": 0,
        })
    }
}

/// Keeps the first rows. The rest are still read, and count as dropped.
#[derive(Debug)]
pub struct Head {
    rows_left: Mutex<u64>,
}

impl Head {
    /// Keeps as many rows as `config` says.
    pub fn new(config: HeadConfig) -> Result<Self> {
        Ok(Self { rows_left: Mutex::new(config.0) })
    }
}

impl BaseHook for Head {
    fn name(&self) -> &str {
        "head"
    }

    fn can_rehearse(&self) -> bool {
        true
    }

    fn needs_all_rows(&self) -> bool {
        true
    }

    fn in_order(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let mut rows_left = self.rows_left.lock();
        let kept = (*rows_left).min(batch.num_rows() as u64);
        *rows_left -= kept;
        let keep = BooleanBuffer::collect_bool(batch.num_rows(), |row| (row as u64) < kept);
        batch.filter(&BooleanArray::from(keep))?;
        Ok(batch)
    }
}
