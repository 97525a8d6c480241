//! Finds the distinct values of a column that has few of them.

use std::hash::{Hash, Hasher};

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use headrace_engine::Result;

use super::physical::number_bytes;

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
            DataType::Binary => {
                let strings = values.as_binary::<i32>();
                let ends = strings.value_offsets().windows(2);
                let texts = ends.map(|ends| Text::at(strings.value_data(), ends[0], ends[1]));
                number(texts, limit)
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

/// Text whose start is compared and hashed as one number, which for most values is all of it.
#[derive(Eq)]
struct Text<'a> {
    start: u128,
    whole: &'a [u8],
}

impl<'a> Text<'a> {
    const START: usize = size_of::<u128>();

    #[inline(always)]
    fn at(bytes: &'a [u8], from: i32, to: i32) -> Self {
        let (rest, whole) = (&bytes[from as usize..], &bytes[from as usize..to as usize]);
        let start = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        let others = u128::MAX.unbounded_shl(8 * whole.len().min(Self::START) as u32);
        Self { start: u128::from_le_bytes(start) & !others, whole }
    }

    #[inline(always)]
    fn rest(&self) -> Option<&[u8]> {
        (self.whole.len() > Self::START).then(|| &self.whole[Self::START..])
    }
}

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.start, self.whole.len()) == (other.start, other.whole.len())
            && self.rest() == other.rest()
    }
}

impl Hash for Text<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.rest().inspect(|rest| hasher.write(rest));
        hasher.write_u128(self.start);
    }
}

/// Numbers keys in order of appearance. Returns where each first appears, and every key's number.
fn number<K: Hash + Eq>(
    keys: impl ExactSizeIterator<Item = K>,
    limit: impl Fn(usize) -> usize,
) -> Option<(Vec<u32>, Vec<u16>)> {
    let hasher = foldhash::fast::RandomState::default();
    let mut numbers =
        hashbrown::HashMap::with_capacity_and_hasher(limit(0).min(CHECKPOINT), hasher);
    let mut first_rows = Vec::new();
    let mut codes = vec![0; keys.len()];
    for (row, (key, code)) in keys.zip(&mut codes).enumerate() {
        *code = match numbers.get(&key) {
            Some(&known) => known,
            None if first_rows.len() >= limit(row) => return None,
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
