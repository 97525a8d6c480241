//! Arrow columns as Python values.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type, TimeUnit, UInt64Type};
use chrono::{DateTime, Datelike, NaiveDateTime, Timelike};
use headrace::Batch;
use headrace_engine::columns::json::{self, Value};
use headrace_engine::columns::to_text;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{
    PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyInt, PyList, PyTime, PyTuple, PyTzInfo,
};

use crate::cells::Cells;
use crate::errors::{OrRaise, PipelineError};
use crate::from_python::handle_in;
use crate::rows::Dicts;

type Values<'py> = Vec<Bound<'py, PyAny>>;

#[derive(Clone, Copy)]
pub(crate) struct ToPython<'a, 'py> {
    pub(crate) py: Python<'py>,
    /// Whether the keys of objects are put in order, at every depth.
    pub(crate) sorts_keys: bool,
    /// The objects that cells may stand for.
    pub(crate) handles: Option<&'a Bound<'py, PyList>>,
}

impl<'py> ToPython<'_, 'py> {
    pub(crate) fn new(py: Python<'py>) -> Self {
        Self { py, sorts_keys: false, handles: None }
    }

    pub(crate) fn columns<'b>(
        self,
        batch: &'b Batch,
        most_known: usize,
    ) -> PyResult<Vec<Cells<'b, 'py>>> {
        let columns = batch.records().schema_ref().fields().iter().zip(batch.records().columns());
        let cells = columns.map(|(field, array)| match array.as_string_opt() {
            Some(text) if !json::is_json(field) => Ok(Cells::text(text, most_known)),
            _ => self.column(field, array).map(Cells::Made),
        });
        cells.collect()
    }

    /// Each row with its own keys.
    pub(crate) fn dicts(self, batch: &Batch) -> PyResult<Values<'py>> {
        Dicts::new(self, batch)?.collect()
    }

    /// Each row as the cells of the columns named in `header`, with `gap` for a null.
    pub(crate) fn tuples(
        self,
        batch: &Batch,
        header: &[String],
        gap: &Bound<'py, PyAny>,
    ) -> PyResult<Values<'py>> {
        // Hooks tend to keep these values, so sharing more of them saves memory.
        let (mut columns, schema) = (self.columns(batch, 8192)?, batch.records().schema_ref());
        let picked: Vec<_> = header.iter().map(|name| schema.index_of(name).ok()).collect();
        let row = |row: usize| {
            let cells = picked.iter().map(|column| column.map(|at| columns[at].get(self.py, row)));
            let cells = cells
                .map(|cell| cell.filter(|cell| !cell.is_none()).unwrap_or_else(|| gap.clone()));
            PyTuple::new(self.py, cells).map(Bound::into_any)
        };
        (0..batch.num_rows()).map(row).collect()
    }

    fn each<T>(
        self,
        cells: impl IntoIterator<Item = Option<T>>,
        convert: impl Fn(T) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Values<'py>> {
        let cells = cells.into_iter();
        let mut values = Vec::with_capacity(cells.size_hint().0);
        for cell in cells {
            values.push(cell.map_or_else(|| Ok(self.py.None().into_bound(self.py)), &convert)?);
        }
        Ok(values)
    }

    fn plain<T: IntoPyObject<'py>>(
        self,
        cells: impl IntoIterator<Item = Option<T>>,
    ) -> PyResult<Values<'py>> {
        self.each(cells, |cell| cell.into_bound_py_any(self.py))
    }

    pub(crate) fn column(self, field: &Field, array: &ArrayRef) -> PyResult<Values<'py>> {
        use DataType::*;
        let (py, as_type) = (self.py, |to: &DataType| cast(array, to).or_raise());
        let valid = || (0..array.len()).map(|row| array.is_valid(row).then_some(row));
        match array.data_type() {
            _ if json::is_json(field) => self.each(&to_text(field, array).or_raise()?, |cell| {
                match self.handles.zip(handle_in(cell)) {
                    Some((handles, number)) => handles.get_item(number),
                    None => self.json(Value::parse(cell).or_raise()?),
                }
            }),
            Null => self.plain(vec![None::<bool>; array.len()]),
            Boolean => self.plain(array.as_boolean()),
            Utf8 | LargeUtf8 | Utf8View => self.plain(&to_text(field, array).or_raise()?),
            UInt64 => self.plain(array.as_primitive::<UInt64Type>()),
            whole if whole.is_integer() => self.plain(as_type(&Int64)?.as_primitive::<Int64Type>()),
            float if float.is_floating() => {
                self.plain(as_type(&Float64)?.as_primitive::<Float64Type>())
            }
            Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => {
                let decimal = py.import("decimal")?.getattr("Decimal")?;
                self.each(&to_text(field, array).or_raise()?, |digits| decimal.call1((digits,)))
            }
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
                let bytes = as_type(&LargeBinary)?;
                self.each(bytes.as_binary::<i64>(), |cell| Ok(PyBytes::new(py, cell).into_any()))
            }
            Date32 | Date64 | Timestamp(..) | Time32(_) | Time64(_) | Duration(_) => {
                let ticks = as_type(&Int64)?;
                self.each(ticks.as_primitive::<Int64Type>(), |ticks| temporal(py, field, ticks))
            }
            Dictionary(_, values) => self.column(&retyped(field, values), &as_type(values)?),
            RunEndEncoded(_, values) => self.column(values, &as_type(values.data_type())?),
            List(item)
            | LargeList(item)
            | FixedSizeList(item, _)
            | ListView(item)
            | LargeListView(item) => {
                let lists = as_type(&LargeList(item.clone()))?;
                self.each(lists.as_list::<i64>().iter(), |items| {
                    self.column(item, &items)?.into_bound_py_any(py)
                })
            }
            Struct(members) => {
                let columns = members.iter().zip(array.as_struct().columns());
                let columns =
                    columns.map(|(member, cells)| Ok((member.name(), self.column(member, cells)?)));
                let columns = columns.collect::<PyResult<Vec<_>>>()?;
                self.each(valid(), |row| {
                    dict_of(py, columns.iter().map(|(key, cells)| (key, &cells[row])))
                })
            }
            Map(..) => self.each(array.as_map().iter(), |entries| {
                let part = |at: usize| self.column(&entries.fields()[at], entries.column(at));
                dict_of(py, part(0)?.into_iter().zip(part(1)?))
            }),
            other => Err(PipelineError::new_err(format!(
                "column `{}`: Python has no {other}",
                field.name()
            ))),
        }
    }

    pub(crate) fn json(self, value: Value) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match value {
            Value::Null => Ok(py.None().into_bound(py)),
            Value::Bool(flag) => flag.into_bound_py_any(py),
            Value::Int(int) => int.into_bound_py_any(py),
            Value::Float(float) => float.into_bound_py_any(py),
            Value::Str(text) => text.into_bound_py_any(py),
            Value::Number(digits) if digits.contains(['.', 'e', 'E']) => {
                digits.parse::<f64>().or_raise()?.into_bound_py_any(py)
            }
            Value::Number(digits) => py.get_type::<PyInt>().call1((digits,)),
            Value::Nested(list) if list.starts_with('[') => {
                let items =
                    Value::parse_items(&list).or_raise()?.into_iter().map(|item| self.json(item));
                items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
            }
            Value::Nested(object) => {
                let mut members = Value::parse_members(&object).or_raise()?;
                if self.sorts_keys {
                    members.sort_by(|a, b| a.0.cmp(&b.0));
                }
                let members = members.into_iter().map(|(key, value)| Ok((key, self.json(value)?)));
                dict_of(py, members.collect::<PyResult<Vec<_>>>()?)
            }
        }
    }
}

pub(crate) fn from_serde<'py>(
    py: Python<'py>,
    value: &serde_json::Value,
) -> PyResult<Bound<'py, PyAny>> {
    ToPython::new(py).json(Value::parse(&value.to_string()).or_raise()?)
}

fn retyped(field: &Field, to: &DataType) -> Field {
    field.clone().with_data_type(to.clone())
}

pub(crate) fn dict_of<'py>(
    py: Python<'py>,
    members: impl IntoIterator<Item = (impl IntoPyObject<'py>, impl IntoPyObject<'py>)>,
) -> PyResult<Bound<'py, PyAny>> {
    let dict = PyDict::new(py);
    members.into_iter().try_for_each(|(key, value)| dict.set_item(key, value))?;
    Ok(dict.into_any())
}

fn temporal<'py>(py: Python<'py>, field: &Field, ticks: i64) -> PyResult<Bound<'py, PyAny>> {
    use DataType::*;
    const DAY: i128 = 86_400_000_000;
    let unfit = |why: &str| PipelineError::new_err(format!("column `{}`: {why}", field.name()));
    let micros = match field.data_type() {
        Date32 => i128::from(ticks) * DAY,
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => match unit {
            TimeUnit::Second => i128::from(ticks) * 1_000_000,
            TimeUnit::Millisecond => i128::from(ticks) * 1000,
            TimeUnit::Microsecond => ticks.into(),
            TimeUnit::Nanosecond if ticks % 1000 == 0 => (ticks / 1000).into(),
            TimeUnit::Nanosecond => {
                return Err(unfit("Python cannot hold nanoseconds; use an ArrowHook"));
            }
        },
        _ => i128::from(ticks) * 1000,
    };
    let out_of_range = || unfit("a value is outside Python's years 1 to 9999");
    if let Duration(_) = field.data_type() {
        let (days, rest) = (
            micros.div_euclid(DAY).try_into().map_err(|_| out_of_range())?,
            micros.rem_euclid(DAY),
        );
        return Ok(PyDelta::new(
            py,
            days,
            (rest / 1_000_000) as i32,
            (rest % 1_000_000) as i32,
            true,
        )?
        .into_any());
    }
    let at =
        micros.try_into().ok().and_then(DateTime::from_timestamp_micros).map(|at| at.naive_utc());
    let at: NaiveDateTime =
        at.filter(|at| (1..=9999).contains(&at.year())).ok_or_else(out_of_range)?;
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u8);
    let micro = at.nanosecond() / 1000;
    Ok(match field.data_type() {
        Date32 | Date64 => PyDate::new(py, at.year(), month, day)?.into_any(),
        Timestamp(_, zone) => {
            let utc = zone.as_ref().map(|_| PyTzInfo::utc(py)).transpose()?;
            PyDateTime::new(py, at.year(), month, day, hour, minute, second, micro, utc.as_deref())?
                .into_any()
        }
        _ => PyTime::new(py, hour, minute, second, micro, None)?.into_any(),
    })
}
