//! Many small texts in little memory.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use headrace_engine::columns::append_range;
use headrace_engine::{Error, Result};

/// Texts end to end, numbered as they come.
#[derive(Default)]
pub(super) struct Texts {
    text: String,
    ends: Vec<u32>,
}

impl Texts {
    #[inline]
    pub(super) fn push(&mut self, text: &str) -> Result<u32> {
        Ok(self.push_all(text, &[text.len()])?.start)
    }

    /// Adds the texts that lie end to end in `text`, and returns their numbers.
    #[inline]
    pub(super) fn push_all(&mut self, text: &str, ends: &[usize]) -> Result<Range<u32>> {
        let (start, first) = (self.text.len(), self.ends.len() as u32);
        if u32::try_from(start + text.len()).is_err() {
            return Err(Error::new("one field of the payload has passed 4 GB"));
        }
        if self.text.capacity() < start + text.len() {
            self.text.reserve(room_after(start));
        }
        if self.ends.capacity() < self.ends.len() + ends.len() {
            self.ends.reserve(room_after(self.ends.len()));
        }
        self.text.push_str(text);
        self.ends.extend(ends.iter().map(|end| (start + end) as u32));
        Ok(first..self.ends.len() as u32)
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> &str {
        &self.text[self.range(number)]
    }

    #[inline]
    fn range(&self, number: u32) -> Range<usize> {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        start as usize..self.ends[number as usize] as usize
    }

    #[inline]
    fn is(&self, number: u32, text: &str) -> bool {
        self.text.as_bytes()[self.range(number)] == *text.as_bytes()
    }

    #[inline(always)]
    pub(super) fn append(&self, number: u32, out: &mut Vec<u8>) {
        append_range(self.text.as_bytes(), self.range(number), out);
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }
}

/// Unused room is never touched and costs no memory, whereas each outgrown buffer lingers.
fn room_after(items: usize) -> usize {
    (7 * items).min(16 << 20)
}

/// Texts that are each kept once.
#[derive(Default)]
pub(super) struct Interner {
    pub(super) texts: Texts,
    /// Each text's number and part of its hash, so that growing reads no text.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
    last_found: u32,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Interner {
    #[inline]
    pub(super) fn find(&self, text: &str) -> Option<u32> {
        self.find_hashed(text, self.hasher.hash_one(text) as u32)
    }

    #[inline(always)]
    fn find_hashed(&self, text: &str, hash: u32) -> Option<u32> {
        let is_it = |&(number, known): &(u32, u32)| known == hash && self.texts.is(number, text);
        self.table.find(spread(hash), is_it).map(|(number, _)| *number)
    }

    /// The same, but first tries the last one found and the next: links often come in that order.
    #[inline]
    pub(super) fn find_again(&mut self, text: &str) -> Option<u32> {
        let mut near = self.last_found..(self.last_found + 2).min(self.texts.len() as u32);
        let found = near.find(|number| self.texts.is(*number, text));
        let found = found.or_else(|| self.find(text))?;
        self.last_found = found;
        Some(found)
    }

    /// The text's number. A new one gets the next.
    #[inline]
    pub(super) fn intern(&mut self, text: &str) -> Result<u32> {
        let hash = self.hasher.hash_one(text) as u32;
        if let Some(number) = self.find_hashed(text, hash) {
            return Ok(number);
        }
        let number = self.texts.push(text)?;
        self.table.insert_unique(spread(hash), (number, hash), |(_, hash)| spread(*hash));
        Ok(number)
    }
}

/// Ids are compared in lower case.
#[inline]
pub(super) fn lowered<'a>(id: &'a str, buffer: &'a mut String) -> &'a str {
    if id.bytes().fold(true, |all, byte| all & byte.is_ascii() & !byte.is_ascii_uppercase()) {
        return id;
    }
    buffer.clear();
    if id.is_ascii() {
        buffer.push_str(id);
        buffer.make_ascii_lowercase();
    } else {
        buffer.push_str(&id.to_lowercase());
    }
    buffer
}
