//! Finds the distinct values of a column that has few of them.

use std::hash::{BuildHasher, Hash};

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use hashbrown::HashTable;
use headrace_engine::Result;

use super::physical::{number_bytes, starts};

/// So many values tell whether the rest are worth hashing.
const SAMPLE: usize = 256;
/// A sample with fewer repeats comes from some 8,000 distinct values or more.
const LEAST_REPEATS: usize = 4;

/// A second look, for a column whose repeats are those of a few values, such as blanks.
const CHECKPOINT: usize = 1024;
const MOST_AT_CHECKPOINT: usize = 896;

/// A physical array as its distinct values and, for each element, which of them it is.
pub(super) struct Dictionary {
    pub(super) values: ArrayRef,
    pub(super) codes: Vec<u16>,
}

impl Dictionary {
    /// The dictionary of a physical array, if its values repeat enough to gain from one.
    pub(super) fn if_repetitive(values: &dyn Array) -> Result<Option<Self>> {
        if values.len() > SAMPLE
            && Self::of_at_most(&values.slice(0, SAMPLE), SAMPLE - LEAST_REPEATS)?.is_none()
        {
            return Ok(None);
        }
        let limit = SAMPLE.max(values.len() / 2);
        Self::within(
            values,
            |row| if row < CHECKPOINT { limit.min(MOST_AT_CHECKPOINT) } else { limit },
        )
    }

    /// The dictionary of a physical array, unless it has more than `limit` distinct values.
    pub(super) fn of_at_most(values: &dyn Array, limit: usize) -> Result<Option<Self>> {
        Self::within(values, |_| limit)
    }

    /// `limit` says how many distinct values there may be up to each row.
    fn within(values: &dyn Array, limit: impl Fn(usize) -> usize) -> Result<Option<Self>> {
        let limit = |row| limit(row).min(u16::MAX.into());
        let numbered = match values.data_type() {
            DataType::Boolean => None,
            DataType::Binary => number_texts(values.as_binary(), limit),
            DataType::Int32 | DataType::Float32 => {
                number(number_bytes(values).typed_data::<u32>().iter().copied(), limit)
            }
            _ => number(number_bytes(values).typed_data::<u64>().iter().copied(), limit),
        };
        let Some((first_rows, codes)) = numbered else { return Ok(None) };
        Ok(Some(Self { values: take(values, &UInt32Array::from(first_rows), None)?, codes }))
    }

    /// The array that this was made from.
    pub(super) fn expand(&self) -> Result<ArrayRef> {
        let codes = UInt32Array::from_iter_values(self.codes.iter().map(|&code| code.into()));
        Ok(take(&self.values, &codes, None)?)
    }
}

/// Short texts are hashed and compared as numbers, with their length in the last byte.
fn number_texts(
    strings: &BinaryArray,
    limit: impl Fn(usize) -> usize,
) -> Option<(Vec<u32>, Vec<u16>)> {
    let longest = strings.value_offsets().array_windows().map(|[from, to]| to - from).max();
    match longest.unwrap_or(0) {
        ..16 => {
            let key = |(start, length)| u128::from_le_bytes(start) | (length as u128) << 120;
            number(starts(strings).map(key), limit)
        }
        16..32 => {
            let key = |(start, length): ([u8; 32], usize)| {
                let half = |at: usize| u128::from_le_bytes(start.as_chunks().0[at]);
                (half(0), half(1) | (length as u128) << 120)
            };
            number(starts(strings).map(key), limit)
        }
        _ => number(strings.iter(), limit),
    }
}

/// Numbers keys in order of appearance. Returns where each first appears, and every key's number.
fn number<K: Hash + Eq + Copy>(
    keys: impl ExactSizeIterator<Item = K>,
    limit: impl Fn(usize) -> usize,
) -> Option<(Vec<u32>, Vec<u16>)> {
    let hasher = foldhash::fast::RandomState::default();
    let mut numbers = HashTable::<(K, u16)>::with_capacity(limit(0).min(CHECKPOINT));
    let mut first_rows = Vec::new();
    let mut codes = vec![0; keys.len()];
    for (row, (key, code)) in keys.zip(&mut codes).enumerate() {
        let hash = hasher.hash_one(key);
        *code = match numbers.find(hash, |(known, _)| *known == key) {
            Some(&(_, known)) => known,
            None if first_rows.len() >= limit(row) => return None,
            None => {
                let next = first_rows.len() as u16;
                first_rows.push(row as u32);
                numbers.insert_unique(hash, (key, next), |(key, _)| hasher.hash_one(key));
                next
            }
        };
    }
    Some((first_rows, codes))
}
