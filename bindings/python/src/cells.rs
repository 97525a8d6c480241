//! Hands out a column's cells as Python objects.
//!
//! A batch of objects outgrows the processor's cache, so text is made only as its row is, and a
//! value that repeats is made once.

use std::hash::BuildHasher;

use arrow::array::{Array, StringArray};
use foldhash::fast::FixedState;
use pyo3::prelude::*;
use pyo3::types::PyString;

pub(crate) enum Cells<'py> {
    Made(Vec<Bound<'py, PyAny>>),
    Text(Texts<'py>),
}

pub(crate) struct Texts<'py> {
    cells: StringArray,
    /// By hash, a row and its object. Emptied if too few values repeat.
    known: Vec<Option<(usize, Bound<'py, PyAny>)>>,
    misses: usize,
}

impl<'py> Cells<'py> {
    pub(crate) fn text(cells: StringArray) -> Self {
        let slots = if cells.len() < 128 { 0 } else { cells.len().next_power_of_two() / 2 };
        Self::Text(Texts { cells, known: vec![None; slots], misses: 0 })
    }

    #[inline]
    pub(crate) fn get(&mut self, py: Python<'py>, row: usize) -> Bound<'py, PyAny> {
        match self {
            Self::Made(cells) => cells[row].clone(),
            Self::Text(texts) if texts.cells.is_null(row) => py.None().into_bound(py),
            Self::Text(texts) => texts.get(py, row),
        }
    }
}

impl<'py> Texts<'py> {
    #[inline]
    fn get(&mut self, py: Python<'py>, row: usize) -> Bound<'py, PyAny> {
        let text = self.cells.value(row);
        if self.known.is_empty() {
            return PyString::new(py, text).into_any();
        }
        let slots = self.known.len();
        let slot = &mut self.known[FixedState::default().hash_one(text) as usize & (slots - 1)];
        if let Some((first, object)) = slot
            && self.cells.value(*first) == text
        {
            return object.clone();
        }
        let object = PyString::new(py, text).into_any();
        slot.get_or_insert_with(|| (row, object.clone()));
        self.misses += 1;
        if self.misses > slots / 4 && self.misses > row - row / 8 {
            self.known.clear();
        }
        object
    }
}
