//! One pass over an output.

use std::path::PathBuf;

use headrace::files::{FileSink, WriteOptions};
use headrace::sql::SqlSink;
use headrace::{Batch, Context, Encoder, Result, Sink};
use headrace_kafka::KafkaSink;
use parking_lot::Mutex;
use pyo3::prelude::*;
use tempfile::TempDir;

use super::{Objects, options};
use crate::errors::{ConfigError, OrRaise, in_python};
use crate::to_python::ToPython;

/// How a `Pipe` lays rows out for an output, as ZooPipe does.
#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layout {
    /// The rows themselves.
    Objects,
    /// Each row's own keys.
    Json,
    /// Booleans as digits.
    Csv,
    /// The same, with the columns in alphabetical order.
    Sheet,
    /// The same, and all is text.
    Text,
    /// Arrow's types, with the columns in alphabetical order.
    Typed,
    /// A column `value`, of bytes and text as they are or else of JSON.
    Messages,
}

#[pyclass(module = "headrace._native")]
pub(crate) struct Writer {
    sink: Mutex<Option<Box<dyn Sink>>>,
    pub(crate) layout: Layout,
}

impl Writer {
    fn of(sink: impl Sink + 'static, layout: Layout) -> Self {
        Self { sink: Mutex::new(Some(Box::new(sink))), layout }
    }

    pub(crate) fn take(&self) -> PyResult<Box<dyn Sink>> {
        self.sink.lock().take().ok_or_else(|| ConfigError::new_err("this writer has been used"))
    }
}

#[pymethods]
impl Writer {
    #[staticmethod]
    fn file(path: PathBuf, settings: &Bound<PyAny>, layout: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self::of(FileSink::new(path, options(settings)?).or_raise()?, options(layout)?))
    }

    #[staticmethod]
    fn sql(url: &str, settings: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self::of(SqlSink::new(url, options(settings)?).or_raise()?, Layout::Text))
    }

    #[staticmethod]
    fn kafka(url: &str, settings: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self::of(KafkaSink::new(url, options(settings)?).or_raise()?.eager(), Layout::Messages))
    }

    /// Calls the adapter's `open`, `write`, and then `commit` or `abort`.
    #[staticmethod]
    fn objects(adapter: Py<PyAny>) -> Self {
        Self::of(Adapter { adapter, is_open: false }, Layout::Objects)
    }

    /// Gives all the rows one schema in an Arrow file, whose path `commit` then gets.
    #[staticmethod]
    fn arrow(commit: Py<PyAny>) -> PyResult<Self> {
        let folder = TempDir::new()?;
        let file = FileSink::new(folder.path().join(ViaArrow::FILE), WriteOptions::default())
            .or_raise()?;
        Ok(Self::of(ViaArrow { file, folder, commit }, Layout::Typed))
    }

    #[getter]
    fn layout(&self) -> &'static str {
        ["objects", "json", "csv", "sheet", "text", "typed", "messages"][self.layout as usize]
    }
}

struct Adapter {
    adapter: Py<PyAny>,
    is_open: bool,
}

impl Adapter {
    fn call(&self, method: &str) -> Result<()> {
        in_python(|py| self.adapter.call_method0(py, method).map(drop))
    }
}

impl Sink for Adapter {
    fn open(&mut self, _: &Context) -> Result<()> {
        self.call("open").map(|()| self.is_open = true)
    }

    fn write(&mut self, mut batch: Batch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        in_python(|py| {
            self.adapter
                .call_method1(py, "write", (Objects::of(&mut batch, ToPython::new(py))?,))
                .map(drop)
        })
    }

    fn streams(&self) -> bool {
        in_python(|py| self.adapter.getattr(py, "streams")?.is_truthy(py)).unwrap_or(false)
    }

    fn commit(&mut self) -> Result<()> {
        self.call("commit").map(|()| self.is_open = false)
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        if self.is_open
            && let Err(error) = self.call("abort")
        {
            tracing::warn!("`abort` failed too: {error}");
        }
    }
}

struct ViaArrow {
    file: FileSink,
    folder: TempDir,
    commit: Py<PyAny>,
}

impl ViaArrow {
    const FILE: &str = "rows.arrow";
}

impl Sink for ViaArrow {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.file.open(context)
    }

    fn encoder(&self) -> Option<Encoder> {
        self.file.encoder()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.file.write(batch)
    }

    fn prepare(&mut self) -> Result<()> {
        self.file.prepare().and_then(|()| self.file.commit())
    }

    fn commit(&mut self) -> Result<()> {
        in_python(|py| self.commit.call1(py, (self.folder.path().join(Self::FILE),)).map(drop))
    }
}
