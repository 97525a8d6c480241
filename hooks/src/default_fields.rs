//! The `default_fields` hook: a constant for each column that the input lacks.
//!
//! A blank or null cell is a value and stays. Where rows bring their own keys, each row is judged
//! alone, so the result does not depend on which rows share its batch.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, NullArray, RecordBatch, StringArray,
    UInt32Array,
};
use arrow::compute::{interleave, take};
use headrace_engine::{BaseHook, Batch, Error, Header, Result, Shapes, Store, columns};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::schema::settle_order;

/// A column and its default: `name` for null, or `[name, value]`.
#[derive(Clone, Debug)]
pub struct DefaultField {
    name: String,
    /// One cell.
    value: ArrayRef,
}

/// Adds constant columns to the rows that lack them.
#[derive(Debug)]
pub struct DefaultFields {
    fields: Vec<DefaultField>,
}

impl DefaultFields {
    /// Fails if a column is named twice.
    pub fn new(fields: Vec<DefaultField>) -> Result<Self> {
        let mut names = std::collections::HashSet::new();
        match fields.iter().map(|field| &field.name).find(|name| !names.insert(*name)) {
            Some(name) => Err(Error::config(format_args!("`{name}` has two defaults")).about(name)),
            None => Ok(Self { fields }),
        }
    }
}

impl BaseHook for DefaultFields {
    fn execute(&self, mut batch: Batch, _store: &mut Store) -> Result<Batch> {
        let has_own_keys = batch.header() == Header::Absent;
        if has_own_keys && batch.num_rows() == 0 {
            return Ok(batch);
        }
        for field in &self.fields {
            field.add_to(&mut batch)?;
        }
        if has_own_keys {
            settle_order(&mut batch, std::iter::empty())?;
        }
        Ok(batch)
    }

    fn name(&self) -> &str {
        "default_fields"
    }

    fn can_rehearse(&self) -> bool {
        true
    }
}

impl DefaultField {
    fn add_to(&self, batch: &mut Batch) -> Result<()> {
        let schema = batch.records().schema();
        let alike: Vec<usize> = columns::resembling(&schema, &self.name).collect();
        if alike.is_empty() {
            let first_cell = UInt32Array::from_value(0, batch.num_rows());
            return batch.set_column(&self.name, take(&self.value, &first_cell, None)?);
        }
        let Some(shapes) = batch.shapes().cloned() else { return Ok(()) };
        let lacks = |layout: &Vec<usize>| !layout.iter().any(|column| alike.contains(column));
        let lacking: Vec<bool> = shapes.layouts().iter().map(lacks).collect();
        let rows: Vec<bool> = shapes.ids().iter().map(|id| lacking[*id as usize]).collect();
        if !rows.contains(&true) {
            return Ok(());
        }
        let column = self.fill(batch, &rows)?;
        let mut layouts = shapes.layouts().to_vec();
        for (layout, _) in layouts.iter_mut().zip(lacking).filter(|(_, lacks)| *lacks) {
            layout.push(column);
        }
        batch.set_shapes(Shapes::new(layouts, shapes.ids().to_vec()))
    }

    /// Puts the default in the marked rows of its column, and returns that column's index.
    fn fill(&self, batch: &mut Batch, rows: &[bool]) -> Result<usize> {
        if batch.records().column_by_name(&self.name).is_none() {
            batch.set_column(&self.name, Arc::new(NullArray::new(rows.len())))?;
        }
        let column = batch.records().schema_ref().index_of(&self.name)?;
        let given = batch.records().project(&[column])?;
        let default =
            RecordBatch::try_from_iter_with_nullable([(&self.name, self.value.clone(), true)])?;
        let parts = columns::align(&[&given, &default])?;
        let pick = |(row, lacks): (usize, &bool)| if *lacks { (1, 0) } else { (0, row) };
        let picks: Vec<_> = rows.iter().enumerate().map(pick).collect();
        let filled = interleave(&[parts[0].column(0), parts[1].column(0)], &picks)?;
        batch.set_field(parts[0].schema_ref().fields()[0].clone(), filled)?;
        Ok(column)
    }
}

impl<'de> Deserialize<'de> for DefaultField {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrPair;

        impl<'de> Visitor<'de> for NameOrPair {
            type Value = (String, Value);

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a column name, or `[name, value]`")
            }

            fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
                Ok((name.to_owned(), Value::Null))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Self::Value, A::Error> {
                let name = pair.next_element()?.ok_or(de::Error::invalid_length(0, &self))?;
                Ok((name, pair.next_element()?.unwrap_or_default()))
            }
        }

        // Asking for a string keeps the spelling of a name such as `no`, where YAML has it.
        let (name, value) = deserializer.deserialize_string(NameOrPair)?;
        let value = cell(value).ok_or_else(|| {
            de::Error::custom("a default is text, a 64-bit number, a boolean or null")
        })?;
        Ok(Self { name, value })
    }
}

fn cell(value: Value) -> Option<ArrayRef> {
    Some(match value {
        Value::Null => Arc::new(NullArray::new(1)),
        Value::Bool(value) => Arc::new(BooleanArray::from(vec![value])),
        Value::Number(value) if value.is_f64() => {
            Arc::new(Float64Array::from(vec![value.as_f64()?]))
        }
        Value::Number(value) => Arc::new(Int64Array::from(vec![value.as_i64()?])),
        Value::String(value) => Arc::new(StringArray::from(vec![value])),
        Value::Array(_) | Value::Object(_) => return None,
    })
}

impl JsonSchema for DefaultField {
    fn schema_name() -> Cow<'static, str> {
        "DefaultField".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "array"],
            "prefixItems": [{ "type": "string" }, { "type": ["string", "number", "boolean", "null"] }],
            "minItems": 1,
            "maxItems": 2,
        })
    }
}
