//! One store for the Python and Rust hooks of a chain. Text, numbers, booleans and JSON values
//! are seen by both; anything else stays on its own side.

use headrace::Store;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::Value as Json;

use crate::from_python::{to_serde, write_json};
use crate::to_python::from_serde;

const OWN: &str = "headrace.python";
/// Larger values are not copied for Rust hooks that most likely never look.
const MOST_ITEMS: usize = 1000;

/// The dict, and what Rust's side held when the two were last brought in step.
struct Shared(Py<PyDict>, Vec<(String, Json)>);

fn plain(store: &Store, name: &str) -> Option<Json> {
    (store.get::<String>(name).map(|text| text.as_str().into()))
        .or_else(|| store.get::<&str>(name).map(|text| (*text).into()))
        .or_else(|| store.get::<bool>(name).map(|flag| (*flag).into()))
        .or_else(|| store.get::<i64>(name).map(|int| (*int).into()))
        .or_else(|| store.get::<f64>(name).map(|float| (*float).into()))
        .or_else(|| store.get::<Json>(name).cloned())
}

fn plain_values(store: &Store) -> impl Iterator<Item = (String, Json)> {
    store.names().filter_map(|name| Some((name.to_owned(), plain(store, name)?)))
}

/// Calls `work` with the store as a dict.
pub(crate) fn as_dict<'py, T>(
    py: Python<'py>,
    store: &mut Store,
    work: impl FnOnce(&Bound<'py, PyDict>) -> PyResult<T>,
) -> PyResult<T> {
    let Shared(dict, known) =
        store.remove(OWN).unwrap_or_else(|| Shared(PyDict::new(py).unbind(), Vec::new()));
    let dict = dict.into_bound(py);
    for pair in plain_values(store) {
        if !known.contains(&pair) {
            dict.set_item(&pair.0, from_serde(py, &pair.1)?)?;
        }
    }
    let outcome = work(&dict);
    for (name, value) in dict.iter() {
        let is_small = value.len().map_or(true, |items| items <= MOST_ITEMS)
            || value.extract::<&str>().is_ok();
        let (Ok(name), true) = (name.extract::<String>(), is_small && is_json(&value)) else {
            continue;
        };
        let json = to_serde(&value)?;
        match &json {
            Json::String(text) => store.insert(&name, text.clone()),
            Json::Bool(flag) => store.insert(&name, *flag),
            Json::Number(number) if let Some(int) = number.as_i64() => store.insert(&name, int),
            Json::Number(number)
                if let Some(float) = number.as_f64().filter(|_| number.is_f64()) =>
            {
                store.insert(&name, float);
            }
            other => store.insert(&name, other.clone()),
        }
    }
    let known = plain_values(store).collect();
    store.insert(OWN, Shared(dict.unbind(), known));
    outcome
}

fn is_json(value: &Bound<PyAny>) -> bool {
    let is_builtin = value.get_type().module().is_ok_and(|module| module == "builtins");
    is_builtin && write_json(value, 0, &mut Vec::new()).unwrap_or(false)
}
