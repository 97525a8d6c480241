//! The entries that row hooks work on, and what becomes of each afterwards.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::helper;

/// Makes an entry of each row.
pub(crate) struct Wrapper<'py> {
    blank: Bound<'py, PyDict>,
    /// Present if entries get ids.
    random: Option<fastrand::Rng>,
    position: u64,
}

impl<'py> Wrapper<'py> {
    /// `first` is the first row's position.
    pub(crate) fn new(py: Python<'py>, first: u64, with_ids: bool) -> PyResult<Self> {
        // Seeded by the system, or forked workers would all draw the same ids.
        let seed = py.import("os")?.call_method1("urandom", (8,))?.extract::<[u8; 8]>()?;
        Ok(Self {
            blank: helper(py, "_blanks", "ENTRY")?.cast_into()?,
            random: with_ids.then(|| fastrand::Rng::with_seed(u64::from_le_bytes(seed))),
            position: first,
        })
    }

    #[inline]
    pub(crate) fn wrap(&mut self, row: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
        let (py, entry) = (row.py(), self.blank.copy()?);
        if let Some(random) = &mut self.random {
            entry.set_item(intern!(py, "id"), random_id(py, random))?;
        }
        entry.set_item(intern!(py, "position"), self.position)?;
        entry.set_item(intern!(py, "raw_data"), row)?;
        entry.set_item(intern!(py, "errors"), PyList::empty(py))?;
        entry.set_item(intern!(py, "metadata"), PyDict::new(py))?;
        self.position += 1;
        Ok(entry)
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

/// The 32 hex digits of a random UUID.
fn random_id<'py>(py: Python<'py>, random: &mut fastrand::Rng) -> Bound<'py, PyString> {
    let bits = random.u128(..) & !(0xf << 76 | 0x3 << 62) | (0x4 << 76 | 0x2 << 62);
    let nibbles = bits.to_be_bytes().map(|byte| [byte >> 4, byte & 15]);
    let digits: [u8; 32] = std::array::from_fn(|at| {
        let nibble = nibbles.as_flattened()[at];
        nibble + if nibble < 10 { b'0' } else { b'a' - 10 }
    });
    PyString::new(py, str::from_utf8(&digits).unwrap_or_default())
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

/// An entry that the hooks are done with.
pub(crate) struct Finished<'py> {
    pub(crate) entry: Bound<'py, PyDict>,
    /// The row that it stands for.
    pub(crate) row: Bound<'py, PyAny>,
    pub(crate) has_failed: bool,
}

/// Reads a list of entries. Unless a hook has kept the list, each is freed as it is dropped.
pub(crate) fn unwrap<'py>(
    entries: Bound<'py, PyAny>,
) -> PyResult<impl Iterator<Item = PyResult<Finished<'py>>>> {
    let py = entries.py();
    let statuses = helper(py, "structs", "EntryStatus")?;
    let (validated, failed) = (statuses.getattr("VALIDATED")?, statuses.getattr("FAILED")?);
    let malformed = || PyTypeError::new_err("an entry must be a dict with `status` and `raw_data`");
    let entries: Vec<_> = entries.cast_into::<PyList>()?.into_iter().collect();
    Ok(entries.into_iter().map(move |entry| {
        let entry = entry.cast_into::<PyDict>().map_err(|_| malformed())?;
        let status = entry.get_item(intern!(py, "status"))?.ok_or_else(malformed)?;
        let checked = match status.is(&validated) {
            true => entry.get_item(intern!(py, "validated_data"))?.filter(|row| !row.is_none()),
            false => None,
        };
        let row = checked
            .map_or_else(|| entry.get_item(intern!(py, "raw_data"))?.ok_or_else(malformed), Ok)?;
        Ok(Finished { entry, row, has_failed: status.is(&failed) })
    }))
}
