//! Python rows as a batch. No value is lost: what Arrow has no type for becomes text or JSON.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, Decimal128Array, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, TimeUnit};
use headrace::Batch;
use headrace_engine::columns::json::{ColumnBuilder, RowsBuilder, Value, write_string};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::dicts::borrowed_items;
use crate::errors::{OrRaise, PipelineError};
use crate::helper;
use crate::rows::Given;

const MOST_DEPTH: usize = 120;

/// How values that are not JSON's own are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Dates, times, decimals and bytes get Arrow's types, in a column that has nothing else.
    Typed,
    /// As `str()` gives them.
    Printed,
    /// The same, and a boolean is 1 or 0.
    Flat,
}

/// The cells of one column that have an Arrow type of their own, as `_values.typed` gives them.
#[derive(Default)]
struct Typed {
    kinds: Vec<String>,
    cells: Vec<(usize, Py<PyAny>, u32)>,
}

pub(crate) struct FromPython<'py> {
    py: Python<'py>,
    style: Style,
    /// Keeps the objects that no cell could give back.
    handles: Option<Bound<'py, PyList>>,
    rows: RowsBuilder,
    typed: HashMap<String, Typed>,
    json: Vec<u8>,
    /// The keys of the last row, which the next most likely shares.
    keys: Vec<(Bound<'py, PyAny>, String)>,
}

/// A cell stands for an object by the white space after its JSON, which spells a number in binary.
/// Whatever copies the cell keeps that, and whatever reads it sees only the JSON.
fn append_handle(number: usize, json: &mut Vec<u8>) {
    json.extend(format!("{number:b}").bytes().map(|bit| if bit == b'1' { b'\t' } else { b' ' }));
}

pub(crate) fn handle_in(cell: &str) -> Option<usize> {
    let bits = &cell[cell.trim_end_matches([' ', '\t']).len()..];
    (!bits.is_empty())
        .then(|| bits.bytes().fold(0, |number, bit| number << 1 | usize::from(bit == b'\t')))
}

impl<'py> FromPython<'py> {
    pub(crate) fn new(py: Python<'py>, style: Style, handles: Option<Bound<'py, PyList>>) -> Self {
        Self {
            py,
            style,
            handles,
            rows: RowsBuilder::default(),
            typed: HashMap::new(),
            json: Vec::new(),
            keys: Vec::new(),
        }
    }

    pub(crate) fn batch_of(
        py: Python<'py>,
        style: Style,
        rows: &[Bound<'py, PyAny>],
    ) -> PyResult<Batch> {
        let mut builder = Self::new(py, style, None);
        rows.iter().try_for_each(|row| builder.push_dict(row))?;
        builder.finish()
    }

    pub(crate) fn push_dict(&mut self, row: &Bound<'py, PyAny>) -> PyResult<()> {
        self.push_beside(row, Given::default())
    }

    /// `given` is what the row most likely still has.
    pub(crate) fn push_beside(&mut self, row: &Bound<'py, PyAny>, given: Given) -> PyResult<()> {
        let Ok(dict) = row.cast::<PyDict>() else {
            return self.push_dict(&helper(self.py, "_values", "as_dict")?.call1((row,))?);
        };
        let (mut keys, mut index, style) = (std::mem::take(&mut self.keys), 0, self.style);
        // SAFETY: neither loop runs Python code while it has a key or a value that is not its own.
        let (mut items, mut first_other) = (unsafe { borrowed_items(dict) }, None);
        self.rows.start_like_last(|column| {
            let Some((key, value)) = items.next() else { return false };
            let is_pushed = keys.get(index).is_some_and(|(known, _)| known.is(key))
                && match given.source_of(index, &value) {
                    Some(texts) => {
                        column.push_cell_of(texts, given.row);
                        true
                    }
                    None => push_plain(&value, style, column),
                };
            if is_pushed {
                index += 1
            } else {
                first_other = Some((key, value))
            }
            is_pushed
        });
        for (key, value) in first_other.into_iter().chain(items) {
            let (key, value) = (key.to_owned(), value.to_owned());
            if !keys.get(index).is_some_and(|(known, _)| known.is(&key)) {
                let name = key.cast::<PyString>().cloned().or_else(|_| key.str())?;
                keys.truncate(index);
                keys.push((key, name.to_str()?.to_owned()));
            }
            self.cell(&keys[index].1, &value)?;
            index += 1;
        }
        self.keys = keys;
        self.end_row();
        Ok(())
    }

    pub(crate) fn end_row(&mut self) {
        self.rows.end_row();
    }

    pub(crate) fn cell(&mut self, key: &str, value: &Bound<'py, PyAny>) -> PyResult<()> {
        let scalar = match scalar(value) {
            Ok(Some(Value::Bool(flag))) if self.style == Style::Flat => Value::Int(flag.into()),
            Ok(Some(scalar)) => scalar,
            Ok(None) => return self.other(key, value),
            Err(error) => return Err(unfit(key, &error)),
        };
        self.rows.cell(key).or_raise()?.push(&scalar);
        Ok(())
    }

    #[cold]
    fn other(&mut self, key: &str, value: &Bound<'py, PyAny>) -> PyResult<()> {
        self.json.clear();
        let is_exact = write_json(value, 0, &mut self.json).map_err(|error| unfit(key, &error))?;
        if let Some(handles) = self.handles.as_ref().filter(|_| !is_exact) {
            append_handle(handles.len(), &mut self.json);
            handles.append(value)?;
            let json = str::from_utf8(&self.json).or_raise()?;
            self.rows.cell(key).or_raise()?.push(&Value::Nested(json.into()));
            return Ok(());
        }
        if self.style == Style::Typed
            && !is_exact
            && let Some((kind, cell, scale)) =
                helper(self.py, "_values", "typed")?.call1((value,))?.extract()?
        {
            let column = self.typed.entry(key.to_owned()).or_default();
            column.kinds.extend(Some(kind).filter(|kind| !column.kinds.contains(kind)));
            column.cells.push((self.rows.num_rows(), cell, scale));
        }
        let parsed = Value::parse(str::from_utf8(&self.json).or_raise()?).or_raise()?;
        self.rows.cell(key).or_raise()?.push(&parsed);
        Ok(())
    }

    pub(crate) fn finish(self) -> PyResult<Batch> {
        let mut batch = self.rows.finish().or_raise()?;
        for (name, column) in self.typed {
            let index = batch.records().schema_ref().index_of(&name).or_raise()?;
            let filled = batch.num_rows() - batch.records().column(index).logical_null_count();
            if let ([kind], true) = (&column.kinds[..], filled == column.cells.len())
                && let Some(array) = typed_array(self.py, kind, &column.cells, batch.num_rows())?
            {
                batch
                    .convert_column(index, Field::new(name, array.data_type().clone(), true), array)
                    .or_raise()?;
            }
        }
        Ok(batch)
    }

    /// One column, with the name `value`.
    pub(crate) fn column(mut self, cells: &[Bound<'py, PyAny>]) -> PyResult<(Field, ArrayRef)> {
        cells.iter().try_for_each(|cell| self.cell("value", cell).map(|()| self.end_row()))?;
        let batch = self.finish()?;
        match batch.records().columns() {
            [array] => Ok((batch.records().schema_ref().field(0).clone(), array.clone())),
            _ => ColumnBuilder::default().finish("value").or_raise(),
        }
    }
}

fn unfit(key: &str, error: &PyErr) -> PyErr {
    PipelineError::new_err(format!("column `{key}` has a value that cannot be written: {error}"))
}

/// Pushes a value that needs no Python code to read, or returns false.
#[inline(always)]
fn push_plain(value: &Bound<PyAny>, style: Style, column: &mut ColumnBuilder) -> bool {
    if let Ok(text) = value.cast_exact::<PyString>() {
        return text.to_str().map(|text| column.push_str(text)).is_ok();
    }
    match scalar(value) {
        Ok(Some(Value::Bool(flag))) if style == Style::Flat => column.push_int(flag.into()),
        Ok(Some(scalar)) => column.push(&scalar),
        _ => return false,
    }
    true
}

#[inline(always)]
fn scalar<'a>(value: &'a Bound<PyAny>) -> PyResult<Option<Value<'a>>> {
    Ok(Some(if let Ok(text) = value.cast_exact::<PyString>() {
        Value::Str(text.to_str()?.into())
    } else if value.is_none() {
        Value::Null
    } else if let Ok(float) = value.cast_exact::<PyFloat>() {
        Value::Float(float.value())
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        Value::Bool(flag.is_true())
    } else if let Some(int) = value.cast_exact::<PyInt>().ok().and_then(|int| int.extract().ok()) {
        Value::Int(int)
    } else {
        return Ok(None);
    }))
}

/// Returns whether reading the JSON gives an equal value back.
pub(crate) fn write_json(value: &Bound<PyAny>, depth: usize, out: &mut Vec<u8>) -> PyResult<bool> {
    if depth > MOST_DEPTH {
        return Err(PipelineError::new_err(format!("it nests deeper than {MOST_DEPTH} levels")));
    }
    let mut is_exact = true;
    match scalar(value)? {
        Some(Value::Str(text)) => write_string(&text, out),
        Some(Value::Bool(flag)) => out.extend(flag.to_string().bytes()),
        Some(Value::Int(int)) => out.extend(int.to_string().bytes()),
        Some(Value::Float(float)) if float.is_finite() => out.extend(format!("{float:?}").bytes()),
        Some(other) => {
            out.extend(b"null");
            is_exact = other == Value::Null;
        }
        None if value.is_exact_instance_of::<PyInt>() => out.extend(value.str()?.to_str()?.bytes()),
        None if let Ok(dict) = value.cast::<PyDict>() => {
            out.push(b'{');
            for (index, (key, member)) in dict.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                is_exact &= key.is_exact_instance_of::<PyString>();
                match key.cast::<PyString>() {
                    Ok(key) => write_string(key.to_str()?, out),
                    Err(_) => write_string(key.str()?.to_str()?, out),
                }
                out.push(b':');
                is_exact &= write_json(&member, depth + 1, out)?;
            }
            out.push(b'}');
        }
        None if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() => {
            is_exact = value.is_exact_instance_of::<PyList>();
            out.push(b'[');
            for (index, item) in value.try_iter()?.enumerate() {
                out.extend((index > 0).then_some(b','));
                is_exact &= write_json(&item?, depth + 1, out)?;
            }
            out.push(b']');
        }
        None => {
            write_json(&helper(value.py(), "_values", "plain")?.call1((value,))?, depth + 1, out)?;
            is_exact = false;
        }
    }
    Ok(is_exact)
}

pub(crate) fn to_serde(value: &Bound<PyAny>) -> PyResult<serde_json::Value> {
    let mut json = Vec::new();
    write_json(value, 0, &mut json)?;
    serde_json::from_slice(&json).or_raise()
}

/// `None` if the values do not fit the type, and so stay text.
fn typed_array(
    py: Python,
    kind: &str,
    cells: &[(usize, Py<PyAny>, u32)],
    rows: usize,
) -> PyResult<Option<ArrayRef>> {
    fn spread<T: Clone>(
        rows: usize,
        cells: impl Iterator<Item = Option<(usize, T)>>,
    ) -> Option<Vec<Option<T>>> {
        let mut all = vec![None; rows];
        cells.into_iter().try_for_each(|cell| cell.map(|(row, value)| all[row] = Some(value)))?;
        Some(all)
    }
    let to = match kind {
        "bytes" => {
            let bytes = spread(
                rows,
                cells.iter().map(|(row, cell, _)| Some((*row, cell.extract::<&[u8]>(py).ok()?))),
            );
            return Ok(bytes.map(|bytes| Arc::new(BinaryArray::from(bytes)) as ArrayRef));
        }
        "decimal" => {
            let scale = cells.iter().map(|(.., scale)| *scale).max().unwrap_or(0).min(127);
            let digits = cells.iter().map(|(row, cell, own)| {
                let tens = 10i128.checked_pow(scale.checked_sub(*own)?)?;
                Some((*row, cell.extract::<i128>(py).ok()?.checked_mul(tens)?))
            });
            let array = spread(rows, digits).map(Decimal128Array::from);
            let array =
                array.and_then(|array| array.with_precision_and_scale(38, scale as i8).ok());
            let array = array.filter(|array| array.validate_decimal_precision(38).is_ok());
            return Ok(array.map(|array| Arc::new(array) as ArrayRef));
        }
        "date" => DataType::Date32,
        "time" => DataType::Time64(TimeUnit::Microsecond),
        "duration" => DataType::Duration(TimeUnit::Microsecond),
        "naive" => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
    };
    let ticks = spread(
        rows,
        cells.iter().map(|(row, cell, _)| Some((*row, cell.extract::<i64>(py).ok()?))),
    );
    ticks.map(|ticks| cast(&Int64Array::from(ticks), &to).or_raise()).transpose()
}
