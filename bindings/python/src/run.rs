//! `headrace.run` and the `headrace` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use headrace::{NodeKind, Registry, Report, RunOptions};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::{ConfigError, OrRaise};
use crate::from_python::to_serde;
use crate::host::Interpreter;

pub(crate) fn registry() -> Registry {
    Registry::new().host(Interpreter)
}

/// Stops a run from another thread.
#[pyclass(frozen, module = "headrace._native")]
#[derive(Default)]
pub(crate) struct Control(pub(crate) headrace::Control);

#[pymethods]
impl Control {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn cancel(&self) {
        self.0.cancel();
    }

    #[getter]
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// A pipeline file's folder and variables.
#[pyclass(frozen, module = "headrace._native")]
pub(crate) struct Scope(pub(crate) headrace::Scope);

#[pymethods]
impl Scope {
    #[getter]
    fn folder(&self) -> PyResult<PathBuf> {
        Ok(std::path::absolute(self.0.path("."))?)
    }

    #[getter]
    fn needs_stdout(&self) -> bool {
        self.0.needs_stdout()
    }

    fn variables(&self) -> Vec<(String, String)> {
        self.0.variables()
    }

    fn set_variable(&self, name: &str, value: &str) {
        self.0.set_variable(name, value);
    }
}

/// Each node's name, whether it is a sink, and its rows in, added, dropped, rejected and out.
type Nodes = Vec<(String, bool, [u64; 5])>;

fn summary(report: Report) -> (Nodes, f64) {
    let nodes = report.nodes.into_iter().map(|node| {
        let counts = [node.rows_in, node.added, node.dropped, node.rejected, node.rows_out];
        (node.name, node.kind == NodeKind::Sink, counts)
    });
    (nodes.collect(), report.elapsed.as_secs_f64())
}

#[pyfunction]
pub(crate) fn run(
    py: Python,
    path: PathBuf,
    threads: Option<usize>,
    batch_rows: Option<usize>,
    memory: Option<usize>,
    push: &Bound<PyAny>,
) -> PyResult<(Nodes, f64)> {
    crate::logs::start();
    let push = serde_json::from_value(to_serde(push)?)
        .map_err(|error| ConfigError::new_err(error.to_string()))?;
    let signalled = Arc::new(Mutex::new(None));
    let raised = signalled.clone();
    let control = headrace::Control::asking(move || {
        Python::attach(|py| {
            py.check_signals().map_err(|error| *raised.lock() = Some(error)).is_err()
        })
    });
    let mut options = RunOptions::default().with_control(control);
    options = threads.into_iter().fold(options, RunOptions::with_threads);
    options = batch_rows.into_iter().fold(options, RunOptions::with_batch_rows);
    options = memory.into_iter().fold(options, RunOptions::with_memory);
    let outcome = py.detach(|| headrace::embed::run(&path, &registry(), &options, &push));
    signalled.lock().take().map_or_else(|| outcome.map(summary).or_raise(), Err)
}

#[pyfunction]
pub(crate) fn cli(py: Python, args: Vec<OsString>) -> u8 {
    crate::logs::IS_COMMAND.store(true, std::sync::atomic::Ordering::Relaxed);
    py.detach(|| headrace::embed::cli_with_args(registry(), args))
}

/// The memory that this process has in use.
#[pyfunction]
pub(crate) fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem)
}
