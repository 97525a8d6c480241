//! What an integration's Python modules have registered, as the loader asks for it.

use std::sync::Arc;

use arrow::array::BooleanArray;
use headrace::embed::{HookPhase, Modules, Stepwise};
use headrace::{Batch, Result};
use headrace_oaa::mapping::{Column, Mode, Outcome, Transform};
use pyo3::prelude::*;
use pyo3::types::PyList;
use serde_json::Value as Json;

use crate::errors::in_python;
use crate::from_python::{FromPython, Style};
use crate::to_python::{ToPython, from_serde};

/// Wraps a `headrace.oaa._host.Integration`.
pub(crate) struct Integration {
    object: Py<PyAny>,
    common_hooks: Vec<(String, String)>,
    backends: Vec<String>,
    transforms: Vec<String>,
    listens_to_pre_run: bool,
}

impl Integration {
    pub(crate) fn new(object: Bound<PyAny>) -> PyResult<Self> {
        let (common_hooks, backends, transforms, listens_to_pre_run) =
            object.call_method0("registered")?.extract()?;
        Ok(Self { object: object.unbind(), common_hooks, backends, transforms, listens_to_pre_run })
    }
}

impl Drop for Integration {
    fn drop(&mut self) {
        if let Err(error) = in_python(|py| self.object.call_method0(py, "close").map(drop)) {
            tracing::warn!("{error}");
        }
    }
}

impl Modules for Integration {
    fn common_hooks(&self) -> Vec<(String, HookPhase)> {
        let phase = |name: &str| match name {
            "fetch" => HookPhase::Fetch,
            "PRE_RUN" => HookPhase::PreRun,
            _ => HookPhase::Other,
        };
        self.common_hooks.iter().map(|(name, when)| (name.clone(), phase(when))).collect()
    }

    fn backends(&self) -> Vec<String> {
        self.backends.clone()
    }

    fn transforms(&self) -> Vec<String> {
        self.transforms.clone()
    }

    fn listens_to_pre_run(&self) -> bool {
        self.listens_to_pre_run
    }

    fn pre_run(&self, hook: Option<(&str, &Json)>) -> Result<()> {
        in_python(|py| {
            let hook =
                hook.map(|(name, options)| from_serde(py, options).map(|options| (name, options)));
            self.object.call_method1(py, "pre_run", (hook.transpose()?,)).map(drop)
        })
    }

    fn connected(&self, source: &str) -> Result<Vec<String>> {
        in_python(|py| self.object.call_method1(py, "connected", (source,))?.extract(py))
    }

    fn credential(&self, backend: &str, options: &Json) -> Result<String> {
        in_python(|py| {
            self.object
                .call_method1(py, "credential", (backend, from_serde(py, options)?))?
                .extract(py)
        })
    }

    fn transform(&self, name: &str, options: Json) -> Result<Box<dyn Transform>> {
        let made = in_python(|py| {
            let (mode, apply): (String, _) = self
                .object
                .call_method1(py, "transform", (name, from_serde(py, &options)?))?
                .extract(py)?;
            let mode = match &*mode {
                "add" => Mode::Add,
                "select" => Mode::Select,
                _ => Mode::Convert,
            };
            Ok(Transformer {
                apply,
                mode,
                handles: self.object.bind(py).getattr("handles")?.cast_into()?.unbind(),
            })
        });
        Ok(Box::new(made?))
    }

    fn drive(&self, run: Arc<Stepwise>, command: Option<&str>) -> Result<()> {
        in_python(|py| {
            let handles = self.object.bind(py).getattr("handles")?.cast_into()?.unbind();
            self.object
                .call_method1(py, "drive", (crate::stepwise::Stepwise { run, handles }, command))
                .map(drop)
        })
    }
}

/// A `@transformer`. `apply` takes a header, the rows, the values and a way to name a row's place.
struct Transformer {
    apply: Py<PyAny>,
    mode: Mode,
    handles: Py<PyList>,
}

impl Transform for Transformer {
    fn apply(&self, rows: &Batch, value: &Column) -> Result<Outcome> {
        let mut done = 0;
        let outcome = in_python(|py| {
            let handles = self.handles.bind(py);
            let convert = ToPython { handles: Some(handles), ..ToPython::new(py) };
            let header: Vec<_> = rows
                .records()
                .schema_ref()
                .fields()
                .iter()
                .map(|field| field.name().clone())
                .collect();
            let records = convert.tuples(rows, &header, py.None().bind(py))?;
            let values = convert.column(&value.field, &value.values)?;
            let mut results = Vec::new();
            for result in self.apply.bind(py).call1((header, records, values))?.try_iter()? {
                results.push(result?);
                done += 1;
            }
            if self.mode == Mode::Select {
                let keep = results
                    .iter()
                    .map(|result| result.is_truthy())
                    .collect::<PyResult<Vec<_>>>()?;
                return Ok(Outcome::keeping(value, BooleanArray::from(keep)));
            }
            Ok(Column::from(
                FromPython::new(py, Style::Printed, Some(handles.clone())).column(&results)?,
            )
            .into())
        });
        outcome.map_err(
            |error| if done < rows.num_rows() { error.at(rows.location(done)) } else { error },
        )
    }

    fn mode(&self) -> Mode {
        self.mode
    }

    fn in_order(&self) -> bool {
        true
    }
}
