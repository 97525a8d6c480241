//! Walks a dict without counting references.
//!
//! Under the stable ABI each count is a call, which cost 5% of the `hook` race.

use pyo3::ffi::PyDict_Next;
use pyo3::prelude::*;
use pyo3::types::PyDict;

type Item<'a, 'py> = (Borrowed<'a, 'py, PyAny>, Borrowed<'a, 'py, PyAny>);

/// The keys and values, in order.
///
/// # Safety
///
/// Python code may change the dict, so after any has run, an earlier item must not be used unless
/// it was made an owned reference first.
#[inline(always)]
pub(crate) unsafe fn borrowed_items<'a, 'py>(
    dict: &'a Bound<'py, PyDict>,
) -> impl Iterator<Item = Item<'a, 'py>> {
    let mut cursor = 0;
    std::iter::from_fn(move || {
        let (py, mut key, mut value) = (dict.py(), std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: `dict` is live and the GIL is held. Any cursor is safe, changed or not, and the
        // dict owns what the call gives.
        unsafe {
            (PyDict_Next(dict.as_ptr(), &mut cursor, &mut key, &mut value) != 0)
                .then(|| (Borrowed::from_ptr(py, key), Borrowed::from_ptr(py, value)))
        }
    })
}
