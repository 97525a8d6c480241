//! Compares the values of fields, in a form that leaves out order and emptiness.

use std::collections::BTreeSet;

use headrace_engine::Result;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::FieldChange;

/// Beyond this, a float no longer stands for one whole number.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// Keys and items sorted, `1.0` as `1`, and null for what is absent or empty.
pub(super) fn canonical(json: Option<&RawValue>) -> Result<Value> {
    Ok(json.map(|json| serde_json::from_str(json.get())).transpose()?.map(tidy).unwrap_or_default())
}

fn tidy(value: Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => {
            let mut items: Vec<_> = items.into_iter().map(tidy).collect();
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        Value::Object(members) => {
            let tidied = members.into_iter().map(|(key, value)| (key, tidy(value)));
            let mut members: Map<_, _> = tidied.filter(|(_, value)| !value.is_null()).collect();
            members.sort_keys();
            if members.is_empty() { Value::Null } else { members.into() }
        }
        value => match value.as_f64() {
            Some(number) if number.fract() == 0.0 && number.abs() < LARGEST_EXACT => {
                (number as i64).into()
            }
            _ => value,
        },
    }
}

/// Text as it is, null as nothing, and anything else as JSON.
pub(super) fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Adds the differences between two canonical values, going down to the members that differ.
pub(super) fn changes(field: String, old: Value, new: Value, found: &mut Vec<FieldChange>) {
    if old == new {
        return;
    }
    let (Some(mut olds), Some(mut news)) = (members(&old), members(&new)) else {
        return found.push(FieldChange { field, old, new });
    };
    let keys: BTreeSet<_> = olds.keys().chain(news.keys()).cloned().collect();
    let before = found.len();
    for key in keys {
        let [old, new] =
            [&mut olds, &mut news].map(|side| side.swap_remove(&key).unwrap_or_default());
        changes(format!("{field}.{key}"), old, new, found);
    }
    if found.len() == before {
        found.push(FieldChange { field, old, new });
    }
}

/// A map's members, or a list of property definitions by the type that each is for.
fn members(value: &Value) -> Option<Map<String, Value>> {
    const TYPE_KEYS: [&str; 3] = ["application_type", "resource_type", "entity_type"];
    let by_type = |definition: &Value| {
        let mut definition = definition.as_object()?.clone();
        let name = TYPE_KEYS.iter().find_map(|key| definition.shift_remove(*key))?;
        Some((text_of(name), definition.into()))
    };
    match value {
        Value::Null => Some(Map::new()),
        Value::Object(members) => Some(members.clone()),
        Value::Array(items) => {
            let members: Map<_, _> = items.iter().map(by_type).collect::<Option<_>>()?;
            (members.len() == items.len()).then_some(members)
        }
        _ => None,
    }
}
