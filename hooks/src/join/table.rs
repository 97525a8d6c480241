//! A join's right side in memory, as a hash table.

use std::hash::BuildHasher;
use std::iter::successors;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use headrace_engine::{Batch, Reservation};

use super::output::Match;
use crate::keys::Keys;
use crate::sort::Block;

pub(super) struct Table {
    block: Block,
    hasher: foldhash::fast::RandomState,
    /// The first row of each key.
    first: HashTable<u32>,
    /// For each row, the next one with the same key.
    next: Vec<Option<u32>>,
    _reservation: Reservation,
}

impl Table {
    /// About what a row takes beside its data and key.
    pub(super) const ROW_OVERHEAD: usize = 20;

    pub(super) fn new(block: Block, reservation: Reservation) -> Self {
        let hasher = foldhash::fast::RandomState::default();
        let key_of = |row: &u32| block.keys.value(*row as usize);
        let mut first = HashTable::with_capacity(block.len());
        let mut next = vec![None; block.len()];
        // Backwards, so that each chain ends up in input order. An empty key is a null one.
        for row in (0..block.len() as u32).rev().filter(|row| !key_of(row).is_empty()) {
            let key = key_of(&row);
            let rehash = |other: &u32| hasher.hash_one(key_of(other));
            match first.entry(hasher.hash_one(key), |other| key_of(other) == key, rehash) {
                Entry::Occupied(mut later) => {
                    next[row as usize] = Some(std::mem::replace(later.get_mut(), row));
                }
                Entry::Vacant(free) => drop(free.insert(row)),
            }
        }
        if next.iter().all(Option::is_none) {
            next = Vec::new();
        }
        Self { block, hasher, first, next, _reservation: reservation }
    }

    pub(super) fn rows(&self) -> &Batch {
        &self.block.rows
    }

    /// True if no key has more than one row.
    pub(super) fn is_unique(&self) -> bool {
        self.next.is_empty()
    }

    /// The first match of each left row that has one.
    pub(super) fn probe(&self, keys: &Keys) -> Vec<Match> {
        let find = |(key, left): (Option<&[u8]>, u32)| {
            let key = key?;
            let is_equal = |row: &u32| self.block.keys.value(*row as usize) == key;
            Some(Match { left, right: *self.first.find(self.hasher.hash_one(key), is_equal)? })
        };
        keys.iter().zip(0..).filter_map(find).collect()
    }

    /// A match from [`probe`](Self::probe), and the left row's further ones.
    pub(super) fn all_from(&self, first: Match) -> impl Iterator<Item = Match> {
        successors(Some(first), |found| {
            Some(Match { right: (*self.next.get(found.right as usize)?)?, ..*found })
        })
    }
}
