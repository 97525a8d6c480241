//! The engine as the driver of an integration uses it: one segment of one source at a time.

use std::io::Write;
use std::sync::Arc;

use headrace::embed::{self, Segment};
use headrace::files::{FileSource, ReadOptions};
use headrace::{Batch, Event, Source};
use headrace_engine::Header;
use headrace_oaa::Receipt;
use indexmap::IndexSet;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::errors::{ConfigError, OrRaise, in_python};
use crate::from_python::{FromPython, Style};
use crate::provider::Provider;
use crate::to_python::{ToPython, from_serde};

/// Rows that the engine holds.
#[pyclass(frozen, module = "headrace._native")]
pub(crate) struct Table {
    rows: embed::Table,
    handles: Py<PyList>,
}

#[pymethods]
impl Table {
    /// Every column, in the order first seen.
    fn header(&self) -> PyResult<Vec<String>> {
        let mut names = IndexSet::new();
        for batch in self.rows.batches() {
            names.extend(
                batch
                    .or_raise()?
                    .records()
                    .schema_ref()
                    .fields()
                    .iter()
                    .map(|field| field.name().clone()),
            );
        }
        Ok(names.into_iter().collect())
    }

    /// The rows of one batch as tuples, or `None` after the last.
    fn rows<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        header: Vec<String>,
        gap: Bound<'py, PyAny>,
    ) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let convert = ToPython { handles: Some(self.handles.bind(py)), ..ToPython::new(py) };
        let batch = self.rows.batch(index).or_raise()?;
        crate::entries::without_collections(py, || {
            batch.map(|batch| convert.tuples(&batch, &header, &gap)).transpose()
        })
    }
}

#[pyclass(frozen, module = "headrace._native")]
pub(crate) struct Stepwise {
    pub(crate) run: Arc<embed::Stepwise>,
    pub(crate) handles: Py<PyList>,
}

impl Stepwise {
    fn table(&self, py: Python, rows: embed::Table) -> Table {
        Table { rows, handles: self.handles.clone_ref(py) }
    }
}

#[pymethods]
impl Stepwise {
    fn config<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        from_serde(py, self.run.config())
    }

    #[getter]
    fn is_cancelled(&self) -> bool {
        self.run.control().is_cancelled()
    }

    /// The data sources, and which of `no_push`, `dry_run` and the like are on.
    fn push(&self) -> Option<(Vec<String>, Vec<&'static str>)> {
        let (datasources, options) = self.run.push()?;
        let flags = [
            ("no_push", options.no_push),
            ("dry_run", options.dry_run),
            ("print_json", options.print_json),
            ("save_json", options.save_json),
            ("priority_push", options.priority_push),
        ];
        Some((
            datasources,
            flags.into_iter().filter(|flag| flag.1 == Some(true)).map(|flag| flag.0).collect(),
        ))
    }

    fn is_written(&self, source: &str) -> bool {
        self.run.is_written(source)
    }

    fn feeds(&self, source: &str) -> Option<(String, bool)> {
        self.run.feeds(source)
    }

    fn announce(
        &self,
        py: Python,
        event: &str,
        subject: &str,
        receipt: Option<(String, String)>,
    ) -> PyResult<bool> {
        use Event::*;
        let events = [PreFetch, PreTransform, PostTransform, PreCreateOaa, PrePushOaa, PostPushOaa];
        let event = events.into_iter().find(|known| known.to_string() == event);
        let event = event.ok_or_else(|| ConfigError::new_err("no such event"))?;
        let receipt = receipt.map(|(datasource_id, response)| Receipt { datasource_id, response });
        py.detach(|| self.run.announce(event, subject, receipt.as_ref())).or_raise()
    }

    /// Stores the rows that follow `header` in `rows`, which is read on this thread.
    fn store(
        &self,
        py: Python,
        header: Vec<String>,
        rows: &Bound<PyAny>,
        on_disk: bool,
    ) -> PyResult<Table> {
        const BATCH_ROWS: usize = 4096;
        let (table, mut rows) = (embed::Table::detached(on_disk).or_raise()?, rows.try_iter()?);
        loop {
            let mut batch =
                FromPython::new(py, Style::Printed, Some(self.handles.bind(py).clone()));
            let mut count = 0;
            for row in rows.by_ref().take(BATCH_ROWS) {
                let mut cells = row?.try_iter()?;
                for name in &header {
                    batch.cell(
                        name,
                        &cells.next().unwrap_or_else(|| Ok(py.None().into_bound(py)))?,
                    )?;
                }
                batch.end_row();
                count += 1;
            }
            let mut batch =
                if count == 0 { Batch::with_no_rows(&header) } else { batch.finish()? };
            // Like an API's rows, these may lack a column that is only sometimes there.
            batch.set_header(Header::Absent);
            table.push(batch).or_raise()?;
            if count < BATCH_ROWS {
                return Ok(self.table(py, table));
            }
        }
    }

    /// `rows` is a table, the path and delimiter of a CSV file, or `None` for the source's own.
    fn run(
        &self,
        py: Python,
        source: &str,
        segment: &str,
        rows: &Bound<PyAny>,
        side: Py<PyAny>,
    ) -> PyResult<Table> {
        let segment = match segment {
            "read" => Segment::Read,
            "stream" => Segment::Stream,
            "filter" => Segment::Filter,
            _ => Segment::Mapping,
        };
        let input: Option<Box<dyn Source>> = if let Ok(table) = rows.cast::<Table>() {
            Some(Box::new(table.get().rows.clone()))
        } else if let Some((path, delimiter)) = rows.extract::<Option<(std::path::PathBuf, _)>>()? {
            let mut options = ReadOptions::default();
            (options.format, options.delimiter, options.pad_short_rows) =
                (Some("csv".to_owned()), delimiter, true);
            Some(Box::new(FileSource::new(path, options).or_raise()?))
        } else {
            None
        };
        let side = |name: &str| {
            in_python(|py| Ok(side.bind(py).call1((name,))?.cast::<Table>()?.get().rows.clone()))
        };
        let rows = py.detach(|| self.run.run((source, segment), input, &side)).or_raise()?;
        Ok(self.table(py, rows))
    }

    fn open_delivery(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.run.open_delivery()).or_raise()
    }

    /// `store` is a `headrace.oaa._provider.Store`.
    fn fold(
        &self,
        py: Python,
        source: &str,
        rows: Option<&Table>,
        store: Py<PyAny>,
    ) -> PyResult<()> {
        let prepared =
            py.detach(|| rows.map(|rows| self.run.prepare(source, rows.rows.clone())).transpose());
        self.run
            .fold(source, prepared.or_raise()?, &mut Provider::new(store.into_bound(py))?)
            .or_raise()
    }

    /// `pieces` gives the payload's JSON.
    fn stage(
        &self,
        py: Python,
        datasource: &str,
        pieces: Py<PyAny>,
        free: Py<PyAny>,
    ) -> PyResult<()> {
        let write = |out: &mut dyn Write| {
            in_python(|py| {
                let mut pieces = pieces.bind(py).try_iter()?;
                pieces.try_for_each(|piece| {
                    Ok(out.write_all(piece?.cast::<PyString>()?.to_str()?.as_bytes())?)
                })
            })
        };
        py.detach(|| self.run.stage(datasource, write, || in_python(|py| free.call0(py).map(drop))))
            .or_raise()
    }

    /// The data source's id and Veza's answer as JSON, if it was pushed.
    fn send(&self, py: Python, datasource: &str) -> PyResult<Option<(String, String)>> {
        let receipt = py.detach(|| self.run.send(datasource)).or_raise()?;
        Ok(receipt.map(|receipt| (receipt.datasource_id, receipt.response)))
    }

    fn finish(
        &self,
        py: Python,
        tables: Vec<(String, PyRef<Table>)>,
        with_payloads: bool,
    ) -> PyResult<()> {
        let tables = tables.into_iter().map(|(name, table)| (name, table.rows.clone())).collect();
        py.detach(|| self.run.finish(tables, with_payloads)).or_raise()
    }
}
