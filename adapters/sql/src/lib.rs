//! SQL sources and sinks.
#![allow(dead_code)]

mod options;

use std::path::Path;

use headrace_engine::{Batch, Error, Feed, Result, Sink, Source};
pub use options::{KeyColumns, SqlReadOptions, SqlWriteOptions, WriteMode};

/// Reads a table, or the result of a query.
pub struct SqlSource(options::Selection);

impl SqlSource {
    /// Checks the URL and the options. Nothing is opened before the run.
    pub fn new(_url: &str, options: SqlReadOptions) -> Result<Self> {
        options.into_selection().map(Self)
    }

    /// Makes a relative database path start at `folder` instead of the working directory.
    #[must_use]
    pub fn relative_to(self, _folder: &Path) -> Self {
        self
    }
}

impl Source for SqlSource {
    fn read(&mut self, _feed: &mut Feed) -> Result<()> {
        Err(Error::new("databases cannot be read yet"))
    }
}

/// Writes a table.
pub struct SqlSink(SqlWriteOptions);

impl SqlSink {
    /// Checks the URL and the options. Nothing is opened before the run.
    pub fn new(_url: &str, options: SqlWriteOptions) -> Result<Self> {
        options.check()?;
        Ok(Self(options))
    }

    /// Makes a relative database path start at `folder` instead of the working directory.
    #[must_use]
    pub fn relative_to(self, _folder: &Path) -> Self {
        self
    }
}

impl Sink for SqlSink {
    fn write(&mut self, _batch: Batch) -> Result<()> {
        Err(Error::new("databases cannot be written yet"))
    }
}
