//! The items of `rowmapmany`: the elements of a list, or the pieces of a text.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Field;
use headrace_engine::columns::json::{CellEncoder, ColumnBuilder, Value};
use headrace_engine::{Batch, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::expr::{Evaluated, Expression, RowErrors};
use crate::{Globals, python_text};

/// Where the items of a row come from.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct IterableConfig {
    /// An expression that gives a list, or the text to split. Null gives no item.
    field: String,
    /// The default is `array`.
    #[serde(default, rename = "type")]
    kind: IterableKind,
    /// What `split_string` splits at. The default is a comma.
    delimiter: Option<String>,
    /// Whether `split_string` trims each piece. The default is true.
    strip: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IterableKind {
    /// A value that is no list is one item.
    #[default]
    Array,
    /// Text is split, and empty pieces are kept.
    SplitString,
}

pub(super) struct Items {
    field: Expression,
    /// Present for `split_string`.
    delimiter: Option<String>,
    strip: bool,
    wrapped: AtomicUsize,
}

impl Items {
    pub(super) fn new(config: IterableConfig, globals: &Globals) -> Result<Self> {
        let IterableConfig { field, kind, delimiter, strip } = config;
        if delimiter.as_deref() == Some("") {
            return Err(Error::config("`delimiter` is empty").about("delimiter"));
        }
        if kind == IterableKind::Array && (delimiter.is_some() || strip.is_some()) {
            tracing::warn!("`delimiter` and `strip` have no effect without `type: split_string`");
        }
        Ok(Self {
            field: Expression::new(&field, &[], globals).map_err(|error| error.about("field"))?,
            delimiter: (kind == IterableKind::SplitString)
                .then(|| delimiter.unwrap_or_else(|| ",".to_owned())),
            strip: strip.unwrap_or(true),
            wrapped: AtomicUsize::new(0),
        })
    }

    /// The row of each item, the items, and the rows on which `field` fails.
    pub(super) fn of(&self, batch: &Batch) -> Result<(Vec<u32>, (Field, ArrayRef), RowErrors)> {
        let Evaluated { field, values, errors } = self.field.evaluate(batch, &[], "item")?;
        let mut rows = Vec::new();
        if let Some(lists) = values.as_list_opt::<i32>() {
            let (offsets, mut picked) = (lists.offsets(), Vec::new());
            for row in (0..lists.len()).filter(|&row| lists.is_valid(row)) {
                picked.extend(offsets[row] as u32..offsets[row + 1] as u32);
                rows.resize(picked.len(), row as u32);
            }
            let (field, _, items, _) = lists.clone().into_parts();
            let items = take(&items, &UInt32Array::from(picked), None)?;
            return Ok((rows, (field.as_ref().clone(), items), errors));
        }
        let texts = self.delimiter.as_ref().map(|_| python_text(&field, &values)).transpose()?;
        let (encoder, mut json) = (CellEncoder::new(&field, &values)?, Vec::new());
        let mut items = ColumnBuilder::default();
        for row in 0..values.len() {
            json.clear();
            encoder.write_json(row, &mut json)?;
            let mut push = |item: &Value| {
                items.push(item);
                rows.push(row as u32);
            };
            match (
                Value::parse(str::from_utf8(&json)?)?,
                texts.as_ref().zip(self.delimiter.as_ref()),
            ) {
                (Value::Null, _) => {}
                (Value::Nested(list), _) if list.starts_with('[') => {
                    Value::parse_items(&list)?.iter().for_each(push);
                }
                (_, Some((texts, delimiter))) => {
                    texts.value(row).split(delimiter).for_each(|piece| {
                        push(&Value::Str(if self.strip { piece.trim() } else { piece }.into()));
                    })
                }
                (other, None) => {
                    self.wrapped.fetch_add(1, Relaxed);
                    push(&other);
                }
            }
        }
        Ok((rows, items.finish("item")?, errors))
    }

    pub(super) fn finish(&self) -> Result<()> {
        if let count @ 1.. = self.wrapped.load(Relaxed) {
            tracing::warn!(
                "`rowmapmany` took {count} values that are not lists as one item each; \
                 to split text, set `type: split_string`"
            );
        }
        self.field.finish()
    }
}
