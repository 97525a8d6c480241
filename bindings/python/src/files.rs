//! What sharding and merging need to do with whole files.

use std::path::PathBuf;

use headrace::Error;
use headrace::files::{FileSource, ReadOptions};
use headrace_files::StagedFile;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::OrRaise;

/// Publishes the bytes of `parts`, one after another, as the local file `target`. If they are
/// `spent`, the first may be moved rather than copied. The others lose `header` bytes.
#[pyfunction]
#[pyo3(signature = (parts, target, spent, header = 0))]
pub(crate) fn concatenate(
    py: Python,
    parts: Vec<PathBuf>,
    target: PathBuf,
    spent: bool,
    header: u64,
) -> PyResult<()> {
    let join = || -> std::io::Result<()> {
        let mut staged =
            StagedFile::create(&target.canonicalize().or_else(|_| std::path::absolute(&target))?)?;
        for (index, part) in parts.iter().enumerate() {
            if !(spent && index == 0 && staged.take_over(part)?) {
                staged.append_file(part, if index == 0 { 0 } else { header })?;
            }
        }
        staged.sync().and_then(|()| staged.publish())
    };
    py.detach(join)
        .map_err(|error| Error::from(error).context(format!("cannot write {}", target.display())))
        .or_raise()
}

/// A file's size, and its parts: the sheets of a workbook, or the row groups of a Parquet file.
#[pyfunction]
pub(crate) fn describe_file(
    py: Python,
    path: PathBuf,
    format: String,
) -> PyResult<(u64, Vec<String>)> {
    let mut read = ReadOptions::default();
    read.format = Some(format);
    py.detach(|| FileSource::new(path, read)?.describe()).or_raise()
}

#[pyfunction]
pub(crate) fn remove_object(py: Python, url: String) -> PyResult<()> {
    py.detach(|| headrace_files::remove_object(&url)).or_raise()
}

/// A new hidden folder in a folder or a bucket.
#[pyclass(frozen, module = "headrace._native")]
pub(crate) struct Workspace {
    #[pyo3(get)]
    path: String,
    folder: Mutex<Option<headrace_files::Workspace>>,
}

#[pymethods]
impl Workspace {
    #[new]
    fn new(place: &str) -> PyResult<Self> {
        let folder = headrace_files::Workspace::create_in(place, None).or_raise()?;
        Ok(Self { path: folder.path().to_owned(), folder: Some(folder).into() })
    }

    fn remove(&self, py: Python) {
        py.detach(|| drop(self.folder.lock().take()));
    }
}
