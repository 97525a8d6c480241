//! A batch's rows as dicts, made one at a time.

use arrow::array::StringArray;
use headrace::Batch;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::cells::Cells;
use crate::helper;
use crate::to_python::{ToPython, dict_of};

/// With more sets of keys in a batch, too few rows have each for sharing them to pay.
const FEW_LAYOUTS: usize = 8;
/// More repeated values of a column would not stay in the cache.
const MOST_KNOWN: usize = 512;

pub(crate) struct Dicts<'a, 'py> {
    batch: &'a Batch,
    keys: Vec<Bound<'py, PyString>>,
    columns: Vec<Cells<'a, 'py>>,
    /// For each set of keys, their columns in order and a dict that has them. A copy of that never
    /// grows, and never looks for a free slot.
    layouts: Vec<(Vec<usize>, Bound<'py, PyDict>)>,
    next: usize,
    memory: Option<Memory<'a, 'py>>,
}

/// The values of the latest rows.
struct Memory<'a, 'py> {
    rows: usize,
    /// Row by row, in a ring.
    values: Vec<Bound<'py, PyAny>>,
    texts: Vec<Option<&'a StringArray>>,
}

/// One row's values as they were handed out. One that comes back need not be read again.
#[derive(Clone, Copy, Default)]
pub(crate) struct Given<'a, 'py> {
    pub(crate) row: usize,
    values: &'a [Bound<'py, PyAny>],
    texts: &'a [Option<&'a StringArray>],
}

impl<'a> Given<'a, '_> {
    /// The column of text that has `value` in this row, if it is the one at `index`.
    #[inline(always)]
    pub(crate) fn source_of(&self, index: usize, value: &Bound<PyAny>) -> Option<&'a StringArray> {
        self.values.get(index).filter(|given| given.is(value)).and_then(|_| self.texts[index])
    }
}

impl<'a, 'py> Dicts<'a, 'py> {
    pub(crate) fn new(convert: ToPython<'_, 'py>, batch: &'a Batch) -> PyResult<Self> {
        let (py, fields) = (convert.py, batch.records().schema_ref().fields());
        let keys: Vec<_> = fields.iter().map(|field| PyString::intern(py, field.name())).collect();
        let whole = vec![(0..keys.len()).collect::<Vec<_>>()];
        let layouts = batch.shapes().map_or(whole, |shapes| shapes.layouts().to_vec());
        let shares_keys = layouts.len() <= FEW_LAYOUTS;
        let layouts = layouts.into_iter().map(|mut order| {
            if convert.sorts_keys {
                order.sort_by_key(|column| fields[*column].name());
            }
            let own = order.iter().map(|column| &keys[*column]);
            let blank = match shares_keys {
                true => helper(py, "_blanks", "row")?.call1(PyTuple::new(py, own)?)?,
                false => dict_of(py, own.map(|key| (key, py.None())))?,
            };
            Ok((order, blank.cast_into()?))
        });
        let (layouts, columns) =
            (layouts.collect::<PyResult<_>>()?, convert.columns(batch, MOST_KNOWN)?);
        Ok(Self { batch, keys, columns, layouts, next: 0, memory: None })
    }

    /// Keeps the values of the last `rows` rows, if all rows have the same keys.
    pub(crate) fn remembering(mut self, rows: usize) -> Self {
        if let [(order, blank)] = &self.layouts[..] {
            let (rows, none) = (rows.min(self.batch.num_rows()), blank.py().None());
            self.memory = Some(Memory {
                rows,
                values: vec![none.into_bound(blank.py()); rows * order.len()],
                texts: order.iter().map(|column| self.columns[*column].as_text()).collect(),
            });
        }
        self
    }

    #[inline(always)]
    pub(crate) fn given(&self, row: usize) -> Given<'_, 'py> {
        let is_kept = |memory: &&Memory| row < self.next && self.next - row <= memory.rows;
        self.memory.as_ref().filter(is_kept).map_or_else(Given::default, |memory| {
            let Memory { rows, values, texts } = memory;
            Given { row, values: &values[row % rows * texts.len()..][..texts.len()], texts }
        })
    }

    #[inline(always)]
    fn make(&mut self, row: usize) -> PyResult<Bound<'py, PyAny>> {
        let layout = self.batch.shapes().map_or(0, |shapes| shapes.ids()[row] as usize);
        let (order, blank) = &self.layouts[layout];
        let dict = blank.copy()?;
        let mut kept = match &mut self.memory {
            Some(Memory { rows, values, .. }) => values[row % *rows * order.len()..].iter_mut(),
            None => [].iter_mut(),
        };
        for &column in order {
            let value = self.columns[column].get(dict.py(), row);
            dict.set_item(&self.keys[column], &value)?;
            if let Some(place) = kept.next() {
                *place = value;
            }
        }
        Ok(dict.into_any())
    }
}

impl<'py> Iterator for Dicts<'_, 'py> {
    type Item = PyResult<Bound<'py, PyAny>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let row = Some(self.next).filter(|row| *row < self.batch.num_rows())?;
        self.next += 1;
        Some(self.make(row))
    }
}
