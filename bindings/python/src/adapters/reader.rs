//! One pass over an input.

use std::path::PathBuf;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::ffi_stream::RecordBatchStreamReader;
use arrow_pyarrow::FromPyArrow;
use headrace::files::{FileSource, ReadOptions};
use headrace::sql::SqlSource;
use headrace::{Batch, Feed, Result, Source};
use headrace_kafka::KafkaSource;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};

use super::options;
use crate::errors::{ConfigError, OrRaise, in_python};
use crate::from_python::{FromPython, Style};

pub(crate) enum Input {
    Engine(Box<dyn Source>),
    /// An iterator of rows, each of which may be any object.
    Objects(Py<PyIterator>),
}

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
