//! Many small texts in little memory.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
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
        self.text.push_str(text);
        let end = u32::try_from(self.text.len());
        self.ends.push(end.map_err(|_| Error::new("one field of the payload has passed 4 GB"))?);
        Ok(self.ends.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> &str {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start as usize..self.ends[number as usize] as usize]
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }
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
        let hash = self.hasher.hash_one(text) as u32;
        let is_it = |&(number, known): &(u32, u32)| known == hash && self.texts.get(number) == text;
        self.table.find(spread(hash), is_it).map(|(number, _)| *number)
    }

    /// The same, but first tries the last one found and the next: links often come in that order.
    #[inline]
    pub(super) fn find_again(&mut self, text: &str) -> Option<u32> {
        let mut near = self.last_found..(self.last_found + 2).min(self.texts.len() as u32);
        let found = near.find(|number| self.texts.get(*number) == text);
        let found = found.or_else(|| self.find(text))?;
        self.last_found = found;
        Some(found)
    }

    /// Adds a text that is not there.
    #[inline]
    pub(super) fn add(&mut self, text: &str) -> Result<u32> {
        let (number, hash) = (self.texts.push(text)?, self.hasher.hash_one(text) as u32);
        self.table.insert_unique(spread(hash), (number, hash), |(_, hash)| spread(*hash));
        Ok(number)
    }

    #[inline]
    pub(super) fn intern(&mut self, text: &str) -> Result<u32> {
        self.find(text).map_or_else(|| self.add(text), Ok)
    }
}

/// Ids are compared in lower case.
#[inline]
pub(super) fn lowered<'a>(id: &'a str, buffer: &'a mut String) -> &'a str {
    if id.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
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
