//! What an input or output adapter hands to the engine.

use std::path::PathBuf;

use arrow::array::{RecordBatch, RecordBatchOptions, RecordBatchReader};
use arrow::datatypes::Schema;
use arrow::ffi_stream::RecordBatchStreamReader;
use arrow_pyarrow::FromPyArrow;
use headrace::files::{FileSink, FileSource, ReadOptions, WriteOptions};
use headrace::sql::{SqlSink, SqlSource};
use headrace::{Batch, Context, Encoder, Feed, Result, Sink, Source};
use headrace_kafka::{KafkaSink, KafkaSource};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::errors::{ConfigError, OrRaise, in_python};
use crate::from_python::{FromPython, Style, to_serde};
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

pub(crate) enum Input {
    Engine(Box<dyn Source>),
    /// An iterator of rows, each of which may be any object.
    Objects(Py<PyIterator>),
}

/// One pass over an input.
#[pyclass(module = "headrace._native")]
pub(crate) struct Reader {
    input: Mutex<Option<Input>>,
    #[pyo3(get, set)]
    pub(crate) generate_ids: bool,
    #[pyo3(get, set)]
    pub(crate) sort_keys: bool,
    #[pyo3(get, set)]
    pub(crate) offset: u64,
    #[pyo3(get, set)]
    pub(crate) limit: Option<u64>,
    /// True if a batch that is not full should not wait for more rows.
    pub(crate) is_live: bool,
}

impl Reader {
    fn of(input: Input) -> Self {
        Self {
            input: Some(input).into(),
            generate_ids: true,
            sort_keys: false,
            offset: 0,
            limit: None,
            is_live: false,
        }
    }

    pub(crate) fn take(&self) -> PyResult<Input> {
        self.input.lock().take().ok_or_else(|| ConfigError::new_err("this reader has been used"))
    }
}

#[pymethods]
impl Reader {
    #[staticmethod]
    #[pyo3(signature = (path, settings, *, limit = None, row_groups = None, start = 0, end = None))]
    fn file(
        path: PathBuf,
        settings: &Bound<PyAny>,
        limit: Option<u64>,
        row_groups: Option<Vec<usize>>,
        start: u64,
        end: Option<u64>,
    ) -> PyResult<Self> {
        let mut read: ReadOptions = options(settings)?;
        (read.limit, read.row_groups, read.bytes) =
            (limit, row_groups, Some(start..end.unwrap_or(u64::MAX)));
        read.like_zoopipe = true;
        Ok(Self::of(Input::Engine(Box::new(FileSource::new(path, read).or_raise()?))))
    }

    /// One after another.
    #[staticmethod]
    fn files(paths: Vec<PathBuf>, settings: &Bound<PyAny>) -> PyResult<Self> {
        let read: ReadOptions = options(settings)?;
        let files = paths.into_iter().map(|path| FileSource::new(path, read.clone()));
        let files: Vec<_> = files.collect::<Result<_>>().or_raise()?;
        Ok(Self::of(Input::Engine(Box::new(files))))
    }

    #[staticmethod]
    fn sql(url: &str, settings: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self::of(Input::Engine(Box::new(SqlSource::new(url, options(settings)?).or_raise()?))))
    }

    #[staticmethod]
    fn kafka(url: &str, settings: &Bound<PyAny>) -> PyResult<Self> {
        let source = KafkaSource::new(url, options(settings)?).or_raise()?;
        Ok(Self { is_live: true, ..Self::of(Input::Engine(Box::new(source))) })
    }

    #[staticmethod]
    fn objects(rows: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self::of(Input::Objects(rows.try_iter()?.unbind())))
    }

    #[staticmethod]
    fn arrow(stream: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self::of(Input::Engine(Box::new(ArrowStream(
            RecordBatchStreamReader::from_pyarrow_bound(stream)?,
        )))))
    }
}

struct ArrowStream(RecordBatchStreamReader);

impl Source for ArrowStream {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        feed.send(Batch::new(RecordBatch::new_empty(self.0.schema())))?;
        self.0.by_ref().try_for_each(|records| feed.send(Batch::new(records?)))
    }
}

/// Reads a Python iterator a batch at a time.
pub(crate) struct Iterated<F>(pub(crate) Py<PyIterator>, pub(crate) F);

impl<F: Fn(Bound<PyList>) -> PyResult<Batch> + Send> Source for Iterated<F> {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let context = feed.context().clone();
        let next = |py: Python| {
            let rows = PyList::empty(py);
            for row in self.0.bind(py).clone().take(context.batch_rows()) {
                rows.append(row?)?;
                context.check_running().or_raise()?;
            }
            (!rows.is_empty()).then(|| self.1(rows)).transpose()
        };
        while let Some(batch) = in_python(next)? {
            feed.send(batch)?;
        }
        Ok(())
    }
}

pub(crate) fn typed_batch(rows: Bound<PyList>) -> PyResult<Batch> {
    FromPython::batch_of(rows.py(), Style::Typed, &rows.iter().collect::<Vec<_>>())
}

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

/// One pass over an output.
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
