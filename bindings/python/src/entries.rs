//! The entries that row hooks work on, and what becomes of each afterwards.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::helper;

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

/// Wraps each row. `first` is the first one's position.
pub(crate) fn wrap<'py>(
    py: Python<'py>,
    rows: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
    first: u64,
    with_ids: bool,
) -> PyResult<Bound<'py, PyList>> {
    let blank = helper(py, "structs", "_BLANK_ENTRY")?.cast_into::<PyDict>()?;
    // Seeded by the system for each batch, or forked workers would all draw the same ids.
    let seed = py.import("os")?.call_method1("urandom", (8,))?.extract::<[u8; 8]>()?;
    let mut random = fastrand::Rng::with_seed(u64::from_le_bytes(seed));
    let entries = PyList::empty(py);
    for (position, row) in (first..).zip(rows) {
        let entry = blank.copy()?;
        if with_ids {
            entry.set_item(intern!(py, "id"), random_id(py, &mut random))?;
        }
        entry.set_item(intern!(py, "position"), position)?;
        entry.set_item(intern!(py, "raw_data"), row?)?;
        entry.set_item(intern!(py, "errors"), PyList::empty(py))?;
        entry.set_item(intern!(py, "metadata"), PyDict::new(py))?;
        entries.append(entry)?;
    }
    Ok(entries)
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

/// Gives `take` each entry, the row that it stands for, and whether it has failed.
pub(crate) fn unwrap<'py>(
    entries: Bound<'py, PyAny>,
    mut take: impl FnMut(&Bound<'py, PyDict>, Bound<'py, PyAny>, bool) -> PyResult<()>,
) -> PyResult<()> {
    let py = entries.py();
    let statuses = helper(py, "structs", "EntryStatus")?;
    let (validated, failed) = (statuses.getattr("VALIDATED")?, statuses.getattr("FAILED")?);
    let malformed = || PyTypeError::new_err("an entry must be a dict with `status` and `raw_data`");
    // Unless a hook has kept the list, each entry is now freed while it is still in the cache.
    let entries: Vec<_> = entries.cast_into::<PyList>()?.into_iter().collect();
    for entry in entries {
        let entry = entry.cast::<PyDict>().map_err(|_| malformed())?;
        let status = entry.get_item(intern!(py, "status"))?.ok_or_else(malformed)?;
        let checked = match status.is(&validated) {
            true => entry.get_item(intern!(py, "validated_data"))?.filter(|row| !row.is_none()),
            false => None,
        };
        let row = checked
            .map_or_else(|| entry.get_item(intern!(py, "raw_data"))?.ok_or_else(malformed), Ok)?;
        take(entry, row, status.is(&failed))?;
    }
    Ok(())
}
