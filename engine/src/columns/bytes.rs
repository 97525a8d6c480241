//! Copies many short runs of bytes.

use std::ops::Range;

/// Appends `from[range]`. Copying a fixed length and dropping the excess needs no call.
#[inline(always)]
pub fn append_range(from: &[u8], range: Range<usize>, out: &mut Vec<u8>) {
    const SHORT: usize = 32;
    match from[range.start..].first_chunk::<SHORT>() {
        Some(window) if range.len() <= SHORT => {
            let end = out.len() + range.len();
            out.extend_from_slice(window);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&from[range]),
    }
}
