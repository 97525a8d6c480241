//! Asks the processor for memory that is about to be read.
//!
//! A batch of Python objects outgrows the cache. Not waiting for each takes a tenth off the `hook`
//! race.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dicts::borrowed_items;

#[inline(always)]
pub(crate) fn line<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address has no effect.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[inline(always)]
fn values_of(dict: &Bound<PyAny>) {
    if let Ok(dict) = dict.cast_exact::<PyDict>() {
        // SAFETY: no Python code runs here.
        for (_, value) in unsafe { borrowed_items(dict) } {
            line(value.as_ptr());
            line(value.as_ptr().wrapping_byte_add(56));
        }
    }
}

/// `coming` are the entries after the one that is being read.
#[inline(always)]
pub(crate) fn entries(coming: &[Bound<PyAny>]) {
    let [next, after, _, later, ..] = coming else { return };
    line(later.as_ptr());
    values_of(after);
    if let Ok(entry) = next.cast_exact::<PyDict>()
        && let Ok(Some(row)) = entry.get_item(intern!(next.py(), "raw_data"))
    {
        values_of(&row);
    }
}
