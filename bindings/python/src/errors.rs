//! Exceptions pass through the engine whole, and come out with a note of where they happened.

use std::fmt;

use headrace::{Error, ErrorKind, Result};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;

use crate::helper;

pyo3::create_exception!(headrace, PipelineError, PyRuntimeError, "A run failed.");
pyo3::create_exception!(headrace, ConfigError, PipelineError, "A pipeline is wrong as written.");

/// An exception, and how the command line shows it.
#[derive(Debug)]
struct Raised(PyErr, String);

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Raised {}

/// Runs Python code for the engine, from any thread.
pub(crate) fn in_python<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
    let outcome = Python::try_attach(|py| work(py).map_err(|error| from_exception(py, error)));
    outcome.unwrap_or_else(|| Err(Error::interrupted()))
}

fn from_exception(py: Python, error: PyErr) -> Error {
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        return Error::interrupted();
    }
    if error.is_instance_of::<ConfigError>(py) {
        return Error::config(error.value(py));
    }
    let exception = error.clone_ref(py).into_value(py);
    let text = helper(py, "_errors", "describe")
        .and_then(|describe| describe.call1((exception,))?.extract());
    let text = text.unwrap_or_else(|_: PyErr| error.to_string());
    Raised(error, text).into()
}

pub(crate) fn to_exception(error: Error) -> PyErr {
    let Some(Raised(original, _)) = error.cause() else {
        return match error.kind() {
            ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
            ErrorKind::Config => ConfigError::new_err(error.to_string()),
            _ => PipelineError::new_err(error.to_string()),
        };
    };
    Python::attach(|py| {
        let place = (original.value(py), error.node(), error.hook(), error.location());
        // The exception matters more than its note.
        let _ = helper(py, "_errors", "locate").and_then(|locate| locate.call1(place));
        original.clone_ref(py)
    })
}

/// Lets `?` turn the engine's errors into exceptions.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| to_exception(error.into()))
    }
}
