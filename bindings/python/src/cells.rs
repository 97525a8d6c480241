//! Hands out a column's cells as Python objects.
//!
//! A batch of objects outgrows the processor's cache, so text is made only as its row is, and a
//! value that repeats is made once.

use std::hash::{BuildHasher, Hasher};

use arrow::array::{Array, StringArray};
use foldhash::fast::FixedState;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::prefetch;

pub(crate) enum Cells<'a, 'py> {
    Made(Vec<Bound<'py, PyAny>>),
    Text(Texts<'a, 'py>),
}

pub(crate) struct Texts<'a, 'py> {
    cells: &'a StringArray,
    /// By hash, a text and its object. Emptied if too few values repeat.
    known: Vec<Option<(&'a str, Bound<'py, PyAny>)>>,
    misses: usize,
}

impl<'a, 'py> Cells<'a, 'py> {
    /// It looks for repeats of up to `most_known` values, which is a power of two.
    pub(crate) fn text(cells: &'a StringArray, most_known: usize) -> Self {
        let slots = if cells.len() < 128 { 0 } else { cells.len().next_power_of_two() };
        Self::Text(Texts { cells, known: vec![None; slots.min(most_known)], misses: 0 })
    }

    pub(crate) fn as_text(&self) -> Option<&'a StringArray> {
        match self {
            Self::Made(_) => None,
            Self::Text(texts) => Some(texts.cells),
        }
    }

    #[inline(always)]
    pub(crate) fn get(&mut self, py: Python<'py>, row: usize) -> Bound<'py, PyAny> {
        match self {
            Self::Made(cells) => cells[row].clone(),
            Self::Text(texts) if texts.cells.is_null(row) => py.None().into_bound(py),
            Self::Text(texts) => texts.get(py, row),
        }
    }
}

impl<'py> Texts<'_, 'py> {
    #[inline(always)]
    fn get(&mut self, py: Python<'py>, row: usize) -> Bound<'py, PyAny> {
        let (text, slots) = (self.cells.value(row), self.known.len());
        prefetch::line(text.as_ptr().wrapping_add(192));
        prefetch::line(self.cells.value_offsets().as_ptr().wrapping_add(row + 32));
        if slots == 0 {
            return PyString::new(py, text).into_any();
        }
        let mut hasher = FixedState::default().build_hasher();
        hasher.write(text.as_bytes());
        let slot = &mut self.known[hasher.finish() as usize & (slots - 1)];
        if let Some((known, object)) = slot
            && *known == text
        {
            return object.clone();
        }
        let object = PyString::new(py, text).into_any();
        slot.get_or_insert_with(|| (text, object.clone()));
        self.misses += 1;
        if self.misses > slots / 4 && self.misses > row - row / 8 {
            self.known.clear();
        }
        object
    }
}
