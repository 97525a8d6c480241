//! JSON strings, and the buffers of a text column.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};

use crate::{Error, Result};

fn needs_escape(byte: u8) -> bool {
    (byte < 0x20) | (byte == b'"') | (byte == b'\\')
}

/// True if `bytes` can stand between quotes as they are. Written so that it vectorizes.
pub(super) fn is_plain(bytes: &[u8]) -> bool {
    bytes.chunks(256).all(|chunk| !chunk.iter().fold(false, |any, &b| any | needs_escape(b)))
}

/// The number of bytes before the first quote, backslash or control character.
#[inline]
pub fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // Sets the high bit of the first byte below `limit`; the bits of later bytes mean nothing.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, 0x20) | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&byte| !needs_escape(byte)).count()
}

/// Appends `text` as a JSON string, quotes included.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut rest = text.as_bytes();
    loop {
        let (plain, special) = rest.split_at(plain_len(rest));
        out.extend_from_slice(plain);
        let Some((&byte, after)) = special.split_first() else { break };
        write_escape(byte, out);
        rest = after;
    }
    out.push(b'"');
}

fn write_escape(byte: u8, out: &mut Vec<u8>) {
    let letter = match byte {
        b'"' | b'\\' => byte,
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        0x08 => b'b',
        0x0c => b'f',
        _ => {
            let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
            return out.extend([b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte & 0xf)]);
        }
    };
    out.extend([b'\\', letter]);
}

/// The cells of a text column. Unlike Arrow's builder, it can be written to in place and does not
/// panic when it outgrows its offsets.
pub(crate) struct Texts {
    pub(crate) bytes: Vec<u8>,
    offsets: Vec<i32>,
}

impl Default for Texts {
    fn default() -> Self {
        Self::empty_cells(0)
    }
}

impl Texts {
    /// Starts with that many empty cells.
    pub(crate) fn empty_cells(cells: usize) -> Self {
        Self { bytes: Vec::new(), offsets: vec![0; cells + 1] }
    }

    /// Makes a cell of the bytes written since the last one.
    #[inline]
    pub(crate) fn end_cell(&mut self) {
        self.offsets.push(self.bytes.len() as i32);
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
        self.end_cell();
    }

    pub(crate) fn extend_from(&mut self, source: &StringArray, rows: Range<usize>) {
        let offsets = &source.value_offsets()[rows.start..=rows.end];
        let (start, end) = (offsets[0], offsets[rows.len()]);
        let shift = (self.bytes.len() as i32).wrapping_sub(start);
        self.bytes.extend_from_slice(&source.value_data()[start as usize..end as usize]);
        self.offsets.extend(offsets[1..].iter().map(|offset| offset.wrapping_add(shift)));
    }

    /// Adds empty cells until there are `cells`.
    pub(crate) fn pad_to(&mut self, cells: usize) {
        self.offsets.resize(cells + 1, self.bytes.len() as i32);
    }

    pub(super) fn get(&self, cell: usize) -> &str {
        let range = self.offsets[cell] as usize..self.offsets[cell + 1] as usize;
        // Offsets are wrong only in a column that `finish` will refuse.
        self.bytes.get(range).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    pub(super) fn check_size(&self) -> Result<()> {
        if i32::try_from(self.bytes.len()).is_ok() {
            return Ok(());
        }
        Err(Error::new("one batch holds more than 2 GB of text").with_help("lower `batch_rows`"))
    }

    pub(crate) fn finish(self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        self.check_size()?;
        let offsets = OffsetBuffer::new(self.offsets.into());
        Ok(Arc::new(StringArray::try_new(offsets, self.bytes.into(), nulls)?))
    }
}
