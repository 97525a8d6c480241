//! What an input or output adapter hands to the engine.

mod reader;
mod writer;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use headrace::Batch;
use pyo3::prelude::*;
use pyo3::types::PyList;
pub(crate) use reader::{Input, Iterated, Reader, typed_batch};
use serde::de::DeserializeOwned;
pub(crate) use writer::{Layout, Writer};

use crate::errors::{ConfigError, OrRaise};
use crate::from_python::to_serde;
use crate::to_python::ToPython;

/// Rows that have stayed Python objects. Their batch has no columns.
pub(crate) struct Objects(pub(crate) Py<PyList>);

impl Objects {
    pub(crate) fn batch(rows: Bound<PyList>) -> PyResult<Batch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        let records =
            RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &options);
        let mut batch = Batch::new(records.or_raise()?);
        batch.attach(Self(rows.unbind()));
        Ok(batch)
    }

    /// The rows of any batch.
    pub(crate) fn of<'py>(
        batch: &mut Batch,
        convert: ToPython<'_, 'py>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        match batch.detach::<Self>() {
            Some(rows) => Ok(rows.0.bind(convert.py).iter().collect()),
            None => convert.dicts(batch),
        }
    }
}

fn options<T: DeserializeOwned>(given: &Bound<PyAny>) -> PyResult<T> {
    serde_json::from_value(to_serde(given)?)
        .map_err(|error| ConfigError::new_err(error.to_string()))
}
