//! A Python hook as a step of the engine: on rows or on Arrow, here or in worker processes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::{CastOptions, cast_with_options, concat_batches};
use arrow::datatypes::{DataType, Schema};
use arrow::ffi_stream::RecordBatchStreamReader;
use arrow_pyarrow::{FromPyArrow, ToPyArrow};
use headrace::embed::NEXT_IS_HOSTED;
use headrace::{BaseHook, Batch, Result, Store};
use headrace_engine::columns::json;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::adapters::typed_batch;
use crate::entries::{Unwrapper, Wrapper};
use crate::errors::{OrRaise, in_python};
use crate::from_python::{FromPython, Style};
use crate::rows::Dicts;
use crate::to_python::ToPython;
use crate::{entries, helper, store};

const PENDING: &str = "headrace.entries";

/// Entries that the hook before has left for this one, and the position of the batch's first row.
struct Pending(Py<PyAny>, u64);

/// What a hook made of a batch.
struct Outcome {
    rows: Batch,
    /// The row of the input that each came from, if that is known.
    parents: Option<Vec<u32>>,
    /// Each failed row, its column and its reason.
    failed: Vec<(usize, Option<String>, String)>,
}

/// Wraps one of `headrace._hosting`'s runners.
pub(crate) struct ClassHook {
    runner: Py<PyAny>,
    priority: i32,
    takes_arrow: bool,
    needs_all_rows: bool,
    workers: Option<usize>,
    rows_seen: AtomicU64,
}

impl ClassHook {
    pub(crate) fn new(runner: Bound<PyAny>, workers: Option<usize>) -> PyResult<Self> {
        Ok(Self {
            priority: runner.getattr("priority")?.extract()?,
            takes_arrow: runner.getattr("takes_arrow")?.extract()?,
            needs_all_rows: runner.getattr("needs_all_rows")?.extract()?,
            runner: runner.unbind(),
            workers,
            rows_seen: AtomicU64::new(0),
        })
    }

    fn with_store(&self, method: &str, store: &mut Store) -> Result<()> {
        in_python(|py| {
            store::as_dict(py, store, |dict| {
                self.runner.call_method1(py, method, (dict,)).map(drop)
            })
        })
    }

    fn run(&self, py: Python, mut batch: Batch, store: &mut Store) -> PyResult<Batch> {
        let (runner, hands_on) =
            (self.runner.bind(py), store.remove::<()>(NEXT_IS_HOSTED).is_some());
        let mut pending = store.remove::<Pending>(PENDING);
        if let Some(Pending(entries, first)) =
            pending.take_if(|_| self.takes_arrow || self.workers.is_some())
        {
            batch = read_entries(entries.into_bound(py), first, &batch)?.apply(batch).or_raise()?;
        }
        if batch.num_rows() == 0
            && pending.is_none()
            && !(self.takes_arrow && batch.records().num_columns() > 0)
        {
            return Ok(batch);
        }
        let first = self.rows_seen.fetch_add(batch.num_rows() as u64, Relaxed);
        if self.workers.is_some() {
            let bytes = PyBytes::new(py, &py.detach(|| batch.to_bytes()).or_raise()?);
            let answer = store::as_dict(py, store, |dict| {
                runner.call_method1("execute", (bytes, first, dict))
            })?;
            let (rows, parents, failed): (Bound<PyBytes>, _, _) = answer.extract()?;
            let rows = rows.as_bytes().to_vec();
            return py
                .detach(|| Outcome { rows: Batch::from_bytes(rows)?, parents, failed }.apply(batch))
                .or_raise();
        }
        if self.takes_arrow {
            return store::as_dict(py, store, |dict| {
                run_on_arrow(&runner.getattr("execute")?, batch, dict)
            });
        }
        let (entries, first) = match pending {
            Some(Pending(entries, first)) => (entries.into_bound(py), first),
            None => (entries_of(py, &batch, first)?, first),
        };
        let entries =
            store::as_dict(py, store, |dict| runner.call_method1("execute", (entries, dict)))?;
        if hands_on {
            store.insert(PENDING, Pending(entries.unbind(), first));
            return Ok(batch);
        }
        read_entries(entries, first, &batch)?.apply(batch).or_raise()
    }
}

impl BaseHook for ClassHook {
    fn setup(&mut self, store: &mut Store) -> Result<()> {
        self.with_store("setup", store)
    }

    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch> {
        in_python(|py| self.run(py, batch, store))
    }

    fn teardown(&mut self, store: &mut Store) -> Result<()> {
        self.with_store("teardown", store)
    }

    fn priority(&self) -> i32 {
        self.priority
    }

    fn needs_all_rows(&self) -> bool {
        self.needs_all_rows
    }

    fn blocking(&self) -> bool {
        true
    }

    fn concurrency(&self) -> Option<usize> {
        self.workers
    }

    fn in_order(&self) -> bool {
        self.workers.is_none()
    }
}

fn entries_of<'py>(py: Python<'py>, batch: &Batch, first: u64) -> PyResult<Bound<'py, PyAny>> {
    let rows = Dicts::new(ToPython::new(py), batch)?;
    Wrapper::new(py, first, true)?.wrap_all(rows).map(Bound::into_any)
}

fn read_entries(entries: Bound<PyAny>, first: u64, input: &Batch) -> PyResult<Outcome> {
    let py = entries.py();
    let (mut rows, mut parents, mut failed) =
        (FromPython::new(py, Style::Typed, None), Vec::new(), Vec::new());
    let unwrapper = Unwrapper::new(py)?;
    for entry in entries::taken_from(entries)? {
        let (row, has_failed) = unwrapper.unwrap(&entry)?;
        if has_failed {
            let (column, reason) =
                helper(py, "_hosting", "explain")?.call1((&entry,))?.extract()?;
            failed.push((parents.len(), column, reason));
        }
        // An entry that a hook has made is put down to the row before it.
        let position = entry
            .cast::<PyDict>()?
            .get_item(pyo3::intern!(py, "position"))?
            .and_then(|at| at.extract::<u64>().ok());
        let own = position
            .and_then(|at| at.checked_sub(first))
            .filter(|row| *row < input.num_rows() as u64);
        parents.push(own.map(|row| row as u32).or(parents.last().copied()).unwrap_or(0));
        rows.push_dict(&row)?;
    }
    let mut rows = rows.finish()?;
    restore_types(&mut rows, input.records().schema_ref()).or_raise()?;
    Ok(Outcome { rows, parents: (input.num_rows() > 0).then_some(parents), failed })
}

/// Gives back the declared type to a column whose values still fit it.
fn restore_types(rows: &mut Batch, before: &Schema) -> Result<()> {
    use DataType::*;
    for (index, field) in rows.records().schema().fields().iter().enumerate() {
        let Ok(old) = before.field_with_name(field.name()) else { continue };
        let fits = match (field.data_type(), old.data_type()) {
            (Null, _) => true,
            _ if json::is_json(field) || json::is_json(old) => {
                json::is_json(field) && json::is_json(old)
            }
            (Int64, old) => old.is_integer(),
            (Decimal128(_, now), Decimal128(_, was)) => now <= was,
            _ => false,
        };
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        if fits
            && let Ok(cells) =
                cast_with_options(rows.records().column(index), old.data_type(), &strictly)
        {
            rows.convert_column(index, Arc::new(old.clone().with_nullable(true)), cells)?;
        }
    }
    Ok(())
}

impl Outcome {
    fn apply(self, mut batch: Batch) -> Result<Batch> {
        let Self { rows, parents, failed } = self;
        match parents {
            Some(parents) => {
                batch.set_records(batch.records().project(&[])?)?;
                batch.expand(&parents)?;
            }
            None => batch = Batch::new(rows.records().clone()),
        }
        batch.set_records(rows.records().clone())?;
        batch.set_header(rows.header());
        rows.shapes().map_or(Ok(()), |shapes| batch.set_shapes(shapes.clone()))?;
        batch.reject(
            failed.iter().map(|(row, column, reason)| (*row, column.as_deref(), reason.clone())),
        )?;
        Ok(batch)
    }
}

fn records_of(data: &Bound<PyAny>) -> PyResult<RecordBatch> {
    if data.hasattr("__arrow_c_array__")? {
        return RecordBatch::from_pyarrow_bound(data);
    }
    if !data.hasattr("__arrow_c_stream__")? {
        let found = data.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "an ArrowHook must return Arrow data, not {found}"
        )));
    }
    let stream = RecordBatchStreamReader::from_pyarrow_bound(data)?;
    // The producer may be waiting for the GIL on a thread of its own.
    let read = || concat_batches(&stream.schema(), &stream.collect::<Result<Vec<_>, _>>()?);
    data.py().detach(read).or_raise()
}

/// Calls `execute` with the batch's own memory.
pub(crate) fn run_on_arrow(
    execute: &Bound<PyAny>,
    mut batch: Batch,
    store: &Bound<PyDict>,
) -> PyResult<Batch> {
    let given = batch.records().to_pyarrow(execute.py())?;
    let result = execute.call1((&given, store))?;
    if result.is(&given) {
        return Ok(batch);
    }
    let (records, header) = (records_of(&result)?, batch.header());
    if records.num_rows() == batch.num_rows() {
        batch.set_records(records).or_raise()?;
    } else {
        batch = Batch::new(records);
    }
    batch.set_header(header);
    Ok(batch)
}

type Answer<'py> = (Bound<'py, PyBytes>, Option<Vec<u32>>, Vec<(usize, Option<String>, String)>);

/// In a worker process: runs a hook on a batch that came as bytes.
#[pyfunction]
pub(crate) fn run_batch<'py>(
    runner: &Bound<'py, PyAny>,
    bytes: &[u8],
    first: u64,
    store: &Bound<'py, PyDict>,
) -> PyResult<Answer<'py>> {
    let (py, batch) = (runner.py(), Batch::from_bytes(bytes.to_vec()).or_raise()?);
    let execute = runner.getattr("execute")?;
    let Outcome { rows, parents, failed } = if runner.getattr("takes_arrow")?.is_truthy()? {
        let (count, rows) = (batch.num_rows(), run_on_arrow(&execute, batch, store)?);
        Outcome {
            parents: (rows.num_rows() == count).then(|| (0..count as u32).collect()),
            rows,
            failed: Vec::new(),
        }
    } else {
        read_entries(execute.call1((entries_of(py, &batch, first)?, store))?, first, &batch)?
    };
    Ok((PyBytes::new(py, &rows.to_bytes().or_raise()?), parents, failed))
}

/// Rows as a `pyarrow.RecordBatch`.
#[pyfunction]
pub(crate) fn rows_to_arrow<'py>(rows: Bound<'py, PyList>) -> PyResult<Bound<'py, PyAny>> {
    typed_batch(rows.clone())?.records().to_pyarrow(rows.py())
}

/// Any Arrow data as rows.
#[pyfunction]
pub(crate) fn rows_of_arrow<'py>(data: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    ToPython::new(data.py()).dicts(&Batch::new(records_of(data)?))
}
