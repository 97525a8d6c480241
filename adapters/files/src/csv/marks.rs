//! Finds a few chosen bytes in a text, 64 bytes at a time.
//!
//! In CSV they lie so close together that starting a `memchr` for each costs more than the search.

use std::ops::Range;

const BLOCK: usize = 64;

/// The positions of any of `N` bytes, in order.
pub(super) struct Marks<'a, const N: usize> {
    text: &'a [u8],
    wanted: [u8; N],
    block_start: usize,
    end: usize,
    /// A bit for each position in the block that is still to be returned.
    found: u64,
}

impl<'a, const N: usize> Marks<'a, N> {
    /// Whole blocks are searched, so the last positions may lie past the end of `within`.
    #[inline(always)]
    pub(super) fn new(text: &'a [u8], within: Range<usize>, wanted: [u8; N]) -> Self {
        let Range { start, end } = within;
        Self { text, wanted, block_start: start, end, found: search(text, start, wanted) }
    }
}

impl<const N: usize> Iterator for Marks<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            self.block_start += BLOCK;
            if self.block_start >= self.end {
                return None;
            }
            self.found = search(self.text, self.block_start, self.wanted);
        }
        let position = self.block_start + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(position)
    }
}

#[inline(always)]
fn search<const N: usize>(text: &[u8], from: usize, wanted: [u8; N]) -> u64 {
    let rest = &text[from..];
    match rest.first_chunk() {
        Some(block) => search_block(block, wanted),
        None => search_tail(rest, wanted),
    }
}

#[cold]
fn search_tail<const N: usize>(tail: &[u8], wanted: [u8; N]) -> u64 {
    let mut block = [0; BLOCK];
    block[..tail.len()].copy_from_slice(tail);
    search_block(&block, wanted) & ((1 << tail.len()) - 1)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn search_block<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u64 {
    use std::arch::x86_64::{
        _mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_or_si128, _mm_set1_epi8,
        _mm_setzero_si128,
    };
    let mut found = 0;
    for (index, part) in block.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 processor has SSE2, and the load reads the 16 bytes of `part`.
        let bits = unsafe {
            let part = _mm_loadu_si128(part.as_ptr().cast());
            let mut equal = _mm_setzero_si128();
            for byte in wanted {
                equal = _mm_or_si128(equal, _mm_cmpeq_epi8(part, _mm_set1_epi8(byte as i8)));
            }
            _mm_movemask_epi8(equal)
        };
        found |= u64::from(bits as u16) << (16 * index);
    }
    found
}

#[cfg(not(target_arch = "x86_64"))]
use search_block_portably as search_block;

/// The comparisons vectorize, and a multiplication gathers eight of their results into a byte.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn search_block_portably<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u64 {
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let equal = block.map(|byte| wanted.iter().fold(0, |any, &one| any | u8::from(one == byte)));
    u64::from_le_bytes(std::array::from_fn(|index| {
        let eight = u64::from_le_bytes(equal.as_chunks().0[index]);
        (eight.wrapping_mul(GATHER) >> 56) as u8
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_searches_find_every_position() {
        for position in 0..BLOCK {
            let mut block = [b'x'; BLOCK];
            (block[63 - position / 2], block[position]) = (0xC2, b',');
            let expected = 1 << position | 1 << (63 - position / 2);
            assert_eq!(search_block(&block, [b',', 0xC2]), expected);
            assert_eq!(search_block_portably(&block, [b',', 0xC2]), expected);
        }
    }
}
