//! Calls a pipe's row hooks on a bundle of rows, a batch at a time.
//!
//! A row of the next batch is made as one of the last is freed, so that it gets memory that is in
//! the cache and, if it can, the same entry.

use std::cell::Cell;

use headrace::{Control, Error};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::layout::Gathered;
use crate::entries::{self, Unwrapper, Wrapper};
use crate::errors::OrRaise;
use crate::prefetch;
use crate::rows::{Dicts, Given};

pub(super) trait Rows<'py>: Iterator<Item = PyResult<Bound<'py, PyAny>>> {
    fn given(&self, _row: usize) -> Given<'_, 'py> {
        Given::default()
    }
}

impl<'py> Rows<'py> for std::vec::IntoIter<PyResult<Bound<'py, PyAny>>> {}

impl<'py> Rows<'py> for Dicts<'_, 'py> {
    #[inline(always)]
    fn given(&self, row: usize) -> Given<'_, 'py> {
        Dicts::given(self, row)
    }
}

pub(super) struct RowHooks<'a, 'py> {
    /// A `headrace._chain.Chain`.
    pub(super) chain: &'a Bound<'py, PyAny>,
    pub(super) control: &'a Control,
    pub(super) batch_size: usize,
    pub(super) wrapper: Wrapper<'py>,
    /// Follows the row at which the current batch starts.
    pub(super) at: &'a Cell<usize>,
    pub(super) good: &'a mut Gathered<'py>,
    pub(super) failed: &'a mut Gathered<'py>,
}

impl<'py> RowHooks<'_, 'py> {
    /// `store` is the first batch's.
    pub(super) fn run(
        mut self,
        mut rows: impl Rows<'py>,
        mut store: Bound<'py, PyDict>,
    ) -> PyResult<()> {
        let py = store.py();
        let mut entries = self.wrapper.wrap_all(rows.by_ref().take(self.batch_size))?;
        loop {
            let before = (self.good.count, self.failed.count);
            let done = entries::taken_from(self.chain.call_method1("process", (entries, store))?)?;
            let next = self.exchange(done, &mut rows)?;
            let counts = (self.good.count - before.0, self.failed.count - before.1);
            self.chain.call_method1("count", counts)?;
            if next.is_empty() {
                return Ok(());
            }
            if self.control.is_cancelled() {
                return Err(Error::interrupted()).or_raise();
            }
            self.at.set(self.at.get() + self.batch_size);
            (entries, store) = (PyList::new(py, next)?, PyDict::new(py));
        }
    }

    /// Reads the entries that are `done`, and returns the next batch's.
    fn exchange(
        &mut self,
        done: Vec<Bound<'py, PyAny>>,
        rows: &mut impl Rows<'py>,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let unwrapper = Unwrapper::new(self.chain.py())?;
        let (mut next, mut number) = (Vec::with_capacity(done.len()), self.at.get());
        let mut done = done.into_iter();
        while let Some(entry) = done.next() {
            prefetch::entries(done.as_slice());
            let (row, has_failed, spare) = match self.wrapper.row_if_as_new(&entry) {
                Some(row) => (row, false, Some(entry.cast_into()?)),
                None => unwrapper.unwrap(&{ entry }).map(|(row, failed)| (row, failed, None))?,
            };
            let side = if has_failed { &mut *self.failed } else { &mut *self.good };
            side.push_beside(row, rows.given(number))?;
            number += 1;
            if let Some(row) = (next.len() < self.batch_size).then(|| rows.next()).flatten() {
                next.push(match spare {
                    Some(entry) => self.wrapper.refill(entry, row?)?,
                    None => self.wrapper.wrap(row?)?,
                });
            }
        }
        for row in rows.take(self.batch_size - next.len()) {
            next.push(self.wrapper.wrap(row?)?);
        }
        Ok(next)
    }
}
