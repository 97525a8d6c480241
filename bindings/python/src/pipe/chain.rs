//! The one step in which a pipe's hooks and validation run, and the ways to its error output.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use headrace::{BaseHook, Batch, Control, Error, Result, Store};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::layout::Gathered;
use super::row_hooks::RowHooks;
use crate::adapters::{Layout, Objects, Reader};
use crate::class_hook::run_on_arrow;
use crate::entries::Wrapper;
use crate::errors::{OrRaise, in_python};
use crate::from_python::{FromPython, Style};
use crate::rows::Dicts;
use crate::to_python::ToPython;

const FIRST: &str = "first position";
/// Up to so many rows travel together, because passing them between threads has a cost.
const BUNDLE_ROWS: usize = 4096;

/// Leaves in each batch's store the position of its first row.
#[derive(Default)]
pub(super) struct Numbering(AtomicU64);

impl Numbering {
    fn next(&self, batch: &Batch) -> u64 {
        self.0.fetch_add(batch.num_rows() as u64, Relaxed)
    }
}

impl BaseHook for Numbering {
    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch> {
        store.insert(FIRST, self.next(&batch));
        Ok(batch)
    }

    fn in_order(&self) -> bool {
        true
    }
}

/// The good rows of a batch, with the failed ones beside them.
struct Routed {
    good: Batch,
    failed: Batch,
}

pub(super) struct Chain {
    chain: Py<PyAny>,
    /// The `execute` of each Arrow hook that comes before any row hook.
    arrow_hooks: Vec<Py<PyAny>>,
    takes_rows: bool,
    /// `None` for the single-thread executor.
    threads: Option<usize>,
    /// The columns of an output with no rows, if a model says what they are.
    fields: Option<Vec<String>>,
    generate_ids: bool,
    sorts_keys: bool,
    /// Of the output and of the error output.
    layouts: [Option<Layout>; 2],
    positions: Numbering,
    /// The rows in one call of a hook.
    batch_size: usize,
    control: Control,
}

impl Chain {
    pub(super) fn new(
        chain: &Bound<PyAny>,
        reader: &Reader,
        layouts: [Option<Layout>; 2],
        control: Control,
    ) -> PyResult<Self> {
        Ok(Self {
            chain: chain.clone().unbind(),
            arrow_hooks: chain.getattr("arrow_hooks")?.extract()?,
            takes_rows: chain.getattr("takes_rows")?.extract()?,
            threads: chain.getattr("threads")?.extract()?,
            fields: chain.getattr("fields")?.extract()?,
            generate_ids: reader.generate_ids,
            sorts_keys: reader.sort_keys,
            layouts,
            positions: Numbering::default(),
            batch_size: chain.getattr("batch_size")?.extract()?,
            control,
        })
    }

    pub(super) fn runs_python(&self) -> bool {
        self.takes_rows || !self.arrow_hooks.is_empty()
    }

    /// How many rows to hand it at once: several of the hooks' batches, unless anyone could tell.
    pub(super) fn rows_wanted(&self, reader: &Reader) -> usize {
        let is_seen_at_once = |layout| matches!(layout, Some(Layout::Objects | Layout::Messages));
        let can_bundle = self.threads.is_none()
            && self.arrow_hooks.is_empty()
            && !reader.is_live
            && !self.layouts.into_iter().any(is_seen_at_once);
        self.batch_size * if can_bundle { (BUNDLE_ROWS / self.batch_size).max(1) } else { 1 }
    }

    /// True if one thread's Python sets the pace.
    pub(super) fn is_serial(&self) -> bool {
        self.takes_rows && self.threads.is_none()
    }

    /// A step to put before this one, if this one does not see the batches in order.
    pub(super) fn numbering(&self) -> Option<Numbering> {
        self.threads.map(|_| Numbering::default())
    }

    /// `at` follows the row at which the hooks' current batch starts.
    fn run(&self, py: Python, mut batch: Batch, first: u64, at: &Cell<usize>) -> PyResult<Routed> {
        let (chain, store) = (self.chain.bind(py), PyDict::new(py));
        let convert = ToPython { sorts_keys: self.sorts_keys, ..ToPython::new(py) };
        let mut objects =
            batch.detach::<Objects>().map(|rows| rows.0.bind(py).iter().collect::<Vec<_>>());
        if let Some(rows) = objects.take_if(|_| !self.arrow_hooks.is_empty()) {
            batch = FromPython::batch_of(py, Style::Typed, &rows)?;
        }
        for execute in &self.arrow_hooks {
            batch = run_on_arrow(execute.bind(py), batch, &store)?;
        }
        let [output, errors] = self.layouts;
        let (mut good, mut failed) = (Gathered::new(py, output), Gathered::new(py, errors));
        if self.takes_rows && batch.num_rows() > 0 {
            // What an Arrow hook returns stays one batch.
            let batch_size =
                if self.arrow_hooks.is_empty() { self.batch_size } else { batch.num_rows() };
            let (wrapper, control) = (Wrapper::new(py, first, self.generate_ids)?, &self.control);
            let hooks = RowHooks {
                chain,
                control,
                batch_size,
                wrapper,
                at,
                good: &mut good,
                failed: &mut failed,
            };
            match objects {
                Some(rows) => {
                    hooks.run(Vec::from_iter(rows.into_iter().map(Ok)).into_iter(), store)?
                }
                None => hooks.run(Dicts::new(convert, &batch)?.remembering(batch_size), store)?,
            }
        } else if objects.is_some() || matches!(output, Some(Layout::Objects | Layout::Messages)) {
            let rows = objects.map_or_else(|| convert.dicts(&batch), Ok)?;
            rows.into_iter().try_for_each(|row| good.push(row))?;
            chain.call_method1("count", (good.count, 0))?;
        } else {
            chain.call_method1("count", (batch.num_rows(), 0))?;
            let mut good = self.fields.as_deref().map_or(batch, Batch::with_no_rows);
            output
                .map_or(Ok(()), |layout| layout.arrange(&mut good, self.sorts_keys))
                .or_raise()?;
            return Ok(Routed { good, failed: Batch::with_no_rows(&[]) });
        }
        Ok(Routed { good: good.finish(py)?, failed: failed.finish(py)? })
    }
}

impl BaseHook for Chain {
    fn name(&self) -> &str {
        "hooks"
    }

    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch> {
        let first = store.remove(FIRST).unwrap_or_else(|| self.positions.next(&batch));
        let (at, rows) = (Cell::new(0), batch.slice(0, usize::MAX));
        let routed = in_python(|py| self.run(py, batch, first, &at)).map_err(|error| {
            let span = rows.slice(at.get(), self.batch_size).origins().span();
            span.into_iter().fold(error, Error::at)
        })?;
        if self.layouts[1].is_none() {
            return Ok(routed.good);
        }
        let mut carrier = routed.good.slice(0, usize::MAX);
        carrier.attach(routed);
        Ok(carrier)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        in_python(|py| self.chain.call_method0(py, "teardown").map(drop))
    }

    fn blocking(&self) -> bool {
        true
    }

    fn concurrency(&self) -> Option<usize> {
        self.threads
    }

    fn in_order(&self) -> bool {
        self.threads.is_none()
    }
}

/// Picks one side of what [`Chain`] has routed.
pub(super) enum Side {
    Good,
    Failed,
}

impl BaseHook for Side {
    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        Ok(match (batch.detach::<Routed>(), self) {
            (Some(routed), Self::Good) => routed.good.clone(),
            (Some(routed), Self::Failed) => routed.failed.clone(),
            (None, _) => batch,
        })
    }
}

/// Counts the input that could not be read as rows, and lays it out for the error output.
pub(super) struct Unread(pub(super) Py<PyAny>, pub(super) Layout);

impl BaseHook for Unread {
    fn execute(&self, batch: Batch, _: &mut Store) -> Result<Batch> {
        // An empty table would still add its columns to the output.
        if batch.num_rows() == 0 {
            return Ok(Batch::with_no_rows(&[]));
        }
        in_python(|py| {
            self.0.call_method1(py, "count", (0, batch.num_rows()))?;
            let mut rows = Gathered::new(py, Some(self.1));
            Dicts::new(ToPython::new(py), &batch)?.try_for_each(|row| rows.push(row?))?;
            rows.finish(py)
        })
    }

    fn blocking(&self) -> bool {
        true
    }

    fn concurrency(&self) -> Option<usize> {
        Some(1)
    }
}
