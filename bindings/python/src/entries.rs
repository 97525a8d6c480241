//! The entries that row hooks work on, and what becomes of each afterwards.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::dicts::borrowed_items;
use crate::helper;

/// Makes an entry of each row.
pub(crate) struct Wrapper<'py> {
    blank: Bound<'py, PyDict>,
    /// The blank's keys and values, in order.
    items: Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    /// Present if entries get ids.
    random: Option<fastrand::Rng>,
    position: u64,
}

impl<'py> Wrapper<'py> {
    /// `first` is the first row's position.
    pub(crate) fn new(py: Python<'py>, first: u64, with_ids: bool) -> PyResult<Self> {
        // Seeded by the system, or forked workers would all draw the same ids.
        let seed = py.import("os")?.call_method1("urandom", (8,))?.extract::<[u8; 8]>()?;
        let blank = helper(py, "_blanks", "ENTRY")?.cast_into::<PyDict>()?;
        Ok(Self {
            items: blank.iter().collect(),
            blank,
            random: with_ids.then(|| fastrand::Rng::with_seed(u64::from_le_bytes(seed))),
            position: first,
        })
    }

    #[inline]
    pub(crate) fn wrap(&mut self, row: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
        let (py, entry) = (row.py(), self.blank.copy()?);
        entry.set_item(intern!(py, "errors"), PyList::empty(py))?;
        entry.set_item(intern!(py, "metadata"), PyDict::new(py))?;
        self.refill(entry, row)
    }

    /// Makes an entry that is [as new](Self::row_if_as_new) stand for the next row.
    #[inline]
    pub(crate) fn refill(
        &mut self,
        entry: Bound<'py, PyDict>,
        row: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let py = row.py();
        if let Some(random) = &mut self.random {
            entry.set_item(intern!(py, "id"), random_id(py, random)?)?;
        }
        entry.set_item(intern!(py, "position"), self.position)?;
        entry.set_item(intern!(py, "raw_data"), row)?;
        self.position += 1;
        Ok(entry)
    }

    /// The entry's row, if the hooks changed nothing else and kept no part of it. Nobody can then
    /// tell it from a new one.
    #[inline]
    pub(crate) fn row_if_as_new(&self, entry: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
        // SAFETY: the object is live, and the GIL is held.
        let is_sole = |object: &Bound<PyAny>| unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) } == 1;
        let entry = entry.cast_exact::<PyDict>().ok().filter(|entry| is_sole(entry))?;
        // SAFETY: no Python code runs here.
        let mut items = unsafe { borrowed_items(entry) };
        let mut next = |at: usize| items.next().filter(|(key, _)| key.is(&self.items[at].0));
        let [id, _, status, row, errors, metadata] =
            [next(0)?.1, next(1)?.1, next(2)?.1, next(3)?.1, next(4)?.1, next(5)?.1];
        let is_as_new = entry.len() == self.items.len()
            && (self.random.is_some() || id.is_none())
            && status.is(&self.items[2].1)
            && is_sole(&errors)
            && is_sole(&metadata)
            && errors.cast_exact::<PyList>().is_ok_and(|errors| errors.is_empty())
            && metadata.cast_exact::<PyDict>().is_ok_and(|metadata| metadata.is_empty());
        is_as_new.then(|| row.to_owned())
    }

    pub(crate) fn wrap_all(
        &mut self,
        rows: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let py = self.blank.py();
        let entries = || rows.map(|row| self.wrap(row?)).collect::<PyResult<Vec<_>>>();
        PyList::new(py, without_collections(py, entries)?)
    }
}

static HEX: [[u8; 2]; 256] = {
    let (mut pairs, mut byte) = ([[0; 2]; 256], 0);
    while byte < pairs.len() {
        pairs[byte] = [b"0123456789abcdef"[byte >> 4], b"0123456789abcdef"[byte & 15]];
        byte += 1;
    }
    pairs
};

/// The 32 hex digits of a random UUID.
fn random_id<'py>(py: Python<'py>, random: &mut fastrand::Rng) -> PyResult<Bound<'py, PyString>> {
    let bits = random.u128(..) & !(0xf << 76 | 0x3 << 62) | (0x4 << 76 | 0x2 << 62);
    let mut digits = [[0; 2]; 16];
    digits
        .iter_mut()
        .zip(bits.to_be_bytes())
        .for_each(|(pair, byte)| *pair = HEX[usize::from(byte)]);
    PyString::from_bytes(py, digits.as_flattened())
}

/// Runs `work` with the cycle collector off. What is built there is all alive, so a collection
/// would only walk it.
pub(crate) fn without_collections<T>(
    py: Python,
    work: impl FnOnce() -> PyResult<T>,
) -> PyResult<T> {
    let gc = py.import("gc")?;
    if !gc.call_method0("isenabled")?.is_truthy()? {
        return work();
    }
    gc.call_method0("disable")?;
    let outcome = work();
    gc.call_method0("enable").and(outcome)
}

/// The entries of a list. Unless a hook has kept the list, each is freed as it is dropped.
pub(crate) fn taken_from(entries: Bound<PyAny>) -> PyResult<Vec<Bound<PyAny>>> {
    Ok(entries.cast_into::<PyList>()?.into_iter().collect())
}

/// Reads the entries that the hooks are done with.
pub(crate) struct Unwrapper<'py> {
    validated: Bound<'py, PyAny>,
    failed: Bound<'py, PyAny>,
}

impl<'py> Unwrapper<'py> {
    pub(crate) fn new(py: Python<'py>) -> PyResult<Self> {
        let statuses = helper(py, "structs", "EntryStatus")?;
        Ok(Self { validated: statuses.getattr("VALIDATED")?, failed: statuses.getattr("FAILED")? })
    }

    /// The row that `entry` stands for, and whether it has failed.
    pub(crate) fn unwrap(&self, entry: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyAny>, bool)> {
        let malformed =
            || PyTypeError::new_err("an entry must be a dict with `status` and `raw_data`");
        let (py, entry) = (entry.py(), entry.cast::<PyDict>().map_err(|_| malformed())?);
        let status = entry.get_item(intern!(py, "status"))?.ok_or_else(malformed)?;
        let checked = match status.is(&self.validated) {
            true => entry.get_item(intern!(py, "validated_data"))?.filter(|row| !row.is_none()),
            false => None,
        };
        let row = checked
            .map_or_else(|| entry.get_item(intern!(py, "raw_data"))?.ok_or_else(malformed), Ok)?;
        Ok((row, status.is(&self.failed)))
    }
}
