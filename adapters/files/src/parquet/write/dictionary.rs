//! Finds the distinct values of a column that has few of them.

use std::hash::Hash;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use headrace_engine::Result;

use super::physical::number_bytes;

/// So many values tell whether the rest are worth hashing.
const SAMPLE: usize = 256;
/// A sample with fewer repeats comes from some 8,000 distinct values or more.
const LEAST_REPEATS: usize = 4;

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
        Self::of_at_most(values, SAMPLE.max(values.len() / 2))
    }

    /// The dictionary of a physical array, unless it has more than `limit` distinct values.
    pub(super) fn of_at_most(values: &dyn Array, limit: usize) -> Result<Option<Self>> {
        let limit = limit.min(u16::MAX.into());
        let numbered = match values.data_type() {
            DataType::Boolean => None,
            DataType::Binary => {
                let strings = values.as_binary::<i32>();
                number((0..strings.len()).map(|row| strings.value(row)), limit)
            }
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

/// Numbers keys in order of appearance. Returns where each first appears, and every key's number.
fn number<K: Hash + Eq>(
    keys: impl ExactSizeIterator<Item = K>,
    limit: usize,
) -> Option<(Vec<u32>, Vec<u16>)> {
    let hasher = foldhash::fast::RandomState::default();
    let mut numbers = hashbrown::HashMap::with_capacity_and_hasher(SAMPLE, hasher);
    let mut first_rows = Vec::new();
    let mut codes = vec![0; keys.len()];
    for (row, (key, code)) in keys.zip(&mut codes).enumerate() {
        *code = match numbers.get(&key) {
            Some(&known) => known,
            None if first_rows.len() == limit => return None,
            None => {
                let next = first_rows.len() as u16;
                first_rows.push(row as u32);
                numbers.insert(key, next);
                next
            }
        };
    }
    Some((first_rows, codes))
}
