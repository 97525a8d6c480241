//! ZooPipe's order of columns and spelling of values, for each kind of output.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use headrace::{Batch, Result};
use headrace_engine::Shapes;
use headrace_engine::columns::to_text;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use crate::adapters::{Layout, Objects};
use crate::errors::OrRaise;
use crate::from_python::{FromPython, Style, write_json};
use crate::rows::Given;

/// The rows for one output, if there is one, on their way into a batch.
pub(super) struct Gathered<'py> {
    layout: Option<Layout>,
    cells: Option<FromPython<'py>>,
    /// For the layouts that have no cells.
    whole: Vec<Bound<'py, PyAny>>,
    pub(super) count: usize,
}

impl<'py> Gathered<'py> {
    pub(super) fn new(py: Python<'py>, layout: Option<Layout>) -> Self {
        let cells = layout.and_then(Layout::style).map(|style| FromPython::new(py, style, None));
        Self { layout, cells, whole: Vec::new(), count: 0 }
    }

    pub(super) fn push(&mut self, row: Bound<'py, PyAny>) -> PyResult<()> {
        self.push_beside(row, Given::default())
    }

    /// `given` is what the row most likely still has.
    #[inline]
    pub(super) fn push_beside(&mut self, row: Bound<'py, PyAny>, given: Given) -> PyResult<()> {
        self.count += 1;
        match &mut self.cells {
            Some(cells) => cells.push_beside(&row, given)?,
            None => self.whole.push(row),
        }
        Ok(())
    }

    pub(super) fn finish(self, py: Python<'py>) -> PyResult<Batch> {
        match (self.layout, self.cells) {
            (None, _) => Ok(Batch::with_no_rows(&[])),
            (Some(Layout::Messages), _) => messages(&self.whole),
            (Some(_), None) => Objects::batch(PyList::new(py, self.whole)?),
            (Some(layout), Some(cells)) => {
                let mut batch = cells.finish()?;
                layout.arrange(&mut batch, false).map(|()| batch).or_raise()
            }
        }
    }
}

impl Layout {
    fn style(self) -> Option<Style> {
        match self {
            Self::Objects | Self::Messages => None,
            Self::Json => Some(Style::Printed),
            Self::Csv | Self::Sheet | Self::Text => Some(Style::Flat),
            Self::Typed => Some(Style::Typed),
        }
    }

    pub(super) fn arrange(self, batch: &mut Batch, sorts_keys: bool) -> Result<()> {
        if matches!(self, Self::Objects | Self::Messages) {
            return Ok(());
        }
        if sorts_keys || matches!(self, Self::Sheet | Self::Text | Self::Typed) {
            sort_columns(batch)?;
        }
        if matches!(self, Self::Json | Self::Typed) {
            return Ok(());
        }
        for (index, field) in batch.records().schema().fields().iter().enumerate() {
            let mut cells = batch.records().column(index).clone();
            if cells.data_type() == &DataType::Boolean {
                cells = cast(&cells, &DataType::Int64)?;
            }
            let mut field = field.as_ref().clone().with_data_type(cells.data_type().clone());
            if self == Self::Text && !field.data_type().is_binary() {
                cells = Arc::new(flat_text(&field, &cells)?);
                field = Field::new(field.name(), DataType::Utf8, true);
            }
            batch.convert_column(index, field, cells)?;
        }
        Ok(())
    }
}

/// Unlike `to_text`, this takes the quotes off the text in a column of mixed values.
fn flat_text(field: &Field, cells: &ArrayRef) -> Result<arrow::array::StringArray> {
    use headrace_engine::columns::json::{Value, is_inferred};
    let text = to_text(field, cells)?;
    if !is_inferred(field) {
        return Ok(text);
    }
    let bare =
        |cell| Ok(if let Value::Str(text) = Value::parse(cell)? { text } else { cell.into() });
    text.iter().map(|cell| cell.map(bare).transpose()).collect()
}

fn sort_columns(batch: &mut Batch) -> Result<()> {
    let (schema, header) = (batch.records().schema(), batch.header());
    let mut order: Vec<_> = (0..schema.fields().len()).collect();
    order.sort_by_key(|column| schema.field(*column).name());
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, column)| places[*column] = place);
    let shapes = batch.shapes().map(|shapes| {
        let mut layouts = shapes.layouts().to_vec();
        for layout in &mut layouts {
            layout.iter_mut().for_each(|column| *column = places[*column]);
            layout.sort_unstable();
        }
        Shapes::new(layouts, shapes.ids().to_vec())
    });
    batch.set_records(batch.records().project(&order)?)?;
    batch.set_header(header);
    shapes.map_or(Ok(()), |shapes| batch.set_shapes(shapes))
}

fn messages(rows: &[Bound<PyAny>]) -> PyResult<Batch> {
    let message = |row: &Bound<PyAny>| {
        let mut bytes = Vec::new();
        match (row.cast::<PyBytes>(), row.cast::<PyString>()) {
            (Ok(raw), _) => bytes.extend(raw.as_bytes()),
            (_, Ok(text)) => bytes.extend(text.to_str()?.as_bytes()),
            _ => _ = write_json(row, 0, &mut bytes)?,
        }
        Ok(Some(bytes))
    };
    let values: BinaryArray = rows.iter().map(message).collect::<PyResult<_>>()?;
    Ok(Batch::new(
        RecordBatch::try_from_iter([("value", Arc::new(values) as ArrayRef)]).or_raise()?,
    ))
}
