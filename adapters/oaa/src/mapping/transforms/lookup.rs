//! Transforms that put values from the config in place of a field's own.

use arrow::array::Array;
use foldhash::{HashMap, HashSet};
use headrace_engine::columns::json::{ColumnBuilder, Value};
use headrace_engine::{Batch, Error, Result};
use headrace_hooks::NullsToBlanks;
use serde_json::Value as Json;

use super::{Made, text};
use crate::mapping::options::missing;
use crate::mapping::transform::{Convert, Verdict, put};
use crate::mapping::{Column, Mode, Options, Outcome, Transform};

pub(super) const UNQUOTED_KEY: &str = "did not match text to a key that YAML reads as a number, \
                                       a boolean or null; to match text, put the key in quotes";

/// A value of the config, with its YAML type.
fn constant(json: &Json) -> Value<'static> {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::String(text) => Value::Str(text.clone().into()),
        Json::Number(number) if let Some(int) = number.as_i64() => Value::Int(int),
        Json::Number(number) if let Some(float) = number.as_f64().filter(|_| number.is_f64()) => {
            Value::Float(float)
        }
        other => Value::Nested(other.to_string().into()),
    }
}

/// A key that is not text. As in Python, `1`, `1.0` and `true` are one key.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Null,
    Int(i64),
    Float(u64),
}

impl Key {
    fn of(value: &Value) -> Option<Self> {
        Some(match *value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Int(flag.into()),
            Value::Int(int) => Self::Int(int),
            Value::Float(float) if float == float as i64 as f64 => Self::Int(float as i64),
            Value::Float(float) => Self::Float(float.to_bits()),
            Value::Number(digits) => return Self::of(&Value::Float(digits.parse().ok()?)),
            Value::Str(_) | Value::Nested(_) => return None,
        })
    }
}

#[derive(Default)]
pub(super) struct Table {
    by_text: HashMap<String, Value<'static>>,
    by_value: HashMap<Key, Value<'static>>,
    /// How the keys of `by_value` are written.
    spellings: HashSet<String>,
}

impl Table {
    pub(super) fn new(table: Option<Json>, options: &Options) -> Result<Self> {
        let entries = match table {
            Some(Json::Object(entries)) => entries,
            None | Some(Json::Null) => return Err(missing("lookup", "{DE: Germany}")),
            Some(_) => return Err(Error::config("`lookup` takes a map").about("lookup")),
        };
        let mut table = Self::default();
        for (key, value) in entries {
            match options.typed_keys.get(&key).and_then(|typed| Key::of(&constant(typed))) {
                Some(typed) => {
                    table.by_value.insert(typed, constant(&value));
                    table.spellings.insert(key);
                }
                None => _ = table.by_text.insert(key, constant(&value)),
            }
        }
        Ok(table)
    }

    pub(super) fn apply(&self, column: &Column) -> Result<Outcome> {
        Outcome::by_cell(column, |value, out| {
            let found = match value {
                Value::Str(text) => self.by_text.get(&**text),
                other => Key::of(other).and_then(|key| self.by_value.get(&key)),
            };
            out.push(found.unwrap_or(value));
            match (found, value) {
                (None, Value::Str(text)) if self.spellings.contains(&**text) => Verdict::Doubtful,
                _ => Verdict::Fine,
            }
        })
    }
}

pub(super) fn lookup(options: &mut Options) -> Made {
    let table = match options.value.get("lookup") {
        Some(_) => options.take("lookup"),
        None => Some(options.whole().clone()),
    };
    let table = Table::new(table, options)?;
    Convert::doubting(UNQUOTED_KEY, move |column| table.apply(column))
}

pub(super) fn default_if_empty(options: &mut Options) -> Made {
    let default = constant(&options.chief("default").unwrap_or_else(|| "".into()));
    Convert::boxed(move |column| {
        Outcome::by_cell(column, |value, out| {
            put(out, if is_empty(value) { &default } else { value })
        })
    })
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.is_empty(),
        Value::Nested(json) => matches!(&**json, "[]" | "{}"),
        other => matches!(Key::of(other), Some(Key::Null | Key::Int(0))),
    }
}

pub(super) fn null_to_blank(_: &mut Options) -> Made {
    Convert::boxed(|column| {
        let blanked = NullsToBlanks::column(&column.field, &column.values)?;
        Ok(blanked
            .map_or_else(|| column.clone(), |(field, values)| Column { field, values })
            .into())
    })
}

pub(super) fn static_value(options: &mut Options) -> Made {
    match options.chief("value") {
        Some(value) => Ok(Box::new(Constant(constant(&value)))),
        None => text::to_string(options),
    }
}

pub(super) fn dummy_permission(_: &mut Options) -> Made {
    Ok(Box::new(Constant(Value::Str("DataCreate".into()))))
}

struct Constant(Value<'static>);

impl Transform for Constant {
    fn apply(&self, _: &Batch, value: &Column) -> Result<Outcome> {
        let mut out = ColumnBuilder::default();
        (0..value.values.len()).for_each(|_| out.push(&self.0));
        Ok(Column::from(out.finish(value.field.name())?).into())
    }

    fn mode(&self) -> Mode {
        Mode::Add
    }
}
