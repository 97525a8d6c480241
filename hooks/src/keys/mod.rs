//! Turns the key columns of each row into bytes that compare as the values do.
//!
//! The bytes depend on the value alone, never on its Arrow type, so keys from batches of different
//! types compare correctly. No key is a prefix of another: columns can follow each other, and
//! inverting a column's bytes reverses its order.

mod cells;
mod number;

use arrow::array::{ArrayRef, LargeBinaryArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::cast;
use headrace_engine::{Batch, Result};

use self::cells::{CellWriter, Purpose};
pub(crate) use self::number::is_canonical;
use crate::plain::plain_type;

/// One key for each row of a batch.
pub(crate) type Keys = LargeBinaryArray;

/// The first byte of a value, which orders the kinds. Numbers lie between `NULL` and `INSTANT`.
mod tag {
    /// Closes a value of variable length, and sorts before anything that could continue it.
    pub(super) const END: u8 = 0;
    pub(super) const NULL: u8 = 1;
    pub(super) const INSTANT: u8 = 0x90;
    pub(super) const TEXT: u8 = 0xA0;
    pub(super) const BYTES: u8 = 0xB0;
    pub(super) const LIST: u8 = 0xC0;
    pub(super) const OBJECT: u8 = 0xD0;
}

/// One column of a sort key.
#[derive(Clone, Copy)]
pub(crate) struct KeyPart {
    /// Where the column is in this batch. One that the batch lacks is null.
    pub(crate) column: Option<usize>,
    pub(crate) descending: bool,
}

/// Keys that order rows by `parts`.
pub(crate) fn for_sorting(batch: &Batch, parts: &[KeyPart]) -> Result<Keys> {
    let columns: Vec<_> = parts.iter().map(|part| part.column).collect();
    encode(batch, &columns, Purpose::Order, |cells, row, out| {
        for (cell, part) in cells.iter().zip(parts) {
            let start = out.len();
            cell(row, out)?;
            if part.descending {
                invert(&mut out[start..]);
            }
        }
        Ok(())
    })
}

/// Keys that order whole rows. Trailing nulls are left out, so a row's key stays the same when
/// later batches lengthen `columns`.
pub(crate) fn for_whole_rows(batch: &Batch, columns: &[Option<usize>]) -> Result<Keys> {
    encode(batch, columns, Purpose::Order, |cells, row, out| {
        let mut end = out.len();
        for cell in cells {
            let start = out.len();
            cell(row, out)?;
            if out[start] != tag::NULL {
                end = out.len();
            }
        }
        out.truncate(end);
        out.push(tag::END);
        Ok(())
    })
}

/// Keys that are equal where rows join. A row with a null in its key gets an empty one.
pub(crate) fn for_joining(batch: &Batch, columns: &[Option<usize>]) -> Result<Keys> {
    encode(batch, columns, Purpose::Match, |cells, row, out| {
        let key_start = out.len();
        for cell in cells {
            let start = out.len();
            cell(row, out)?;
            if out[start] == tag::NULL {
                out.truncate(key_start);
                break;
            }
        }
        Ok(())
    })
}

fn encode(
    batch: &Batch,
    columns: &[Option<usize>],
    purpose: Purpose,
    write_key: impl Fn(&[CellWriter], usize, &mut Vec<u8>) -> Result<()>,
) -> Result<Keys> {
    let records = batch.records();
    let unpack = |array: &ArrayRef| cast(array, &plain_type(array.data_type()));
    let arrays = columns.iter().map(|column| column.map(|i| unpack(records.column(i))).transpose());
    let arrays = arrays.collect::<Result<Vec<_>, _>>()?;
    let cells = columns.iter().zip(&arrays).map(|found| match found {
        (Some(index), Some(array)) => {
            cells::writer(records.schema_ref().field(*index), array, purpose)
        }
        _ => Ok(cells::nulls()),
    });
    let cells = cells.collect::<Result<Vec<_>>>()?;

    let mut bytes = Vec::with_capacity(batch.num_rows() * columns.len() * 8);
    let mut offsets = Vec::with_capacity(batch.num_rows() + 1);
    offsets.push(0);
    for row in 0..batch.num_rows() {
        write_key(&cells, row, &mut bytes).map_err(|error| error.at(batch.location(row)))?;
        offsets.push(bytes.len() as i64);
    }
    Ok(Keys::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), None)?)
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// Sixteen bytes of a key from `depth` on, padded with zeros, as a number that compares like them.
#[inline]
pub(crate) fn prefix(keys: &Keys, row: usize, depth: usize) -> u128 {
    let offsets = keys.value_offsets();
    let end = offsets[row + 1] as usize;
    let start = (offsets[row] as usize + depth).min(end);
    // Reading on into the next key and masking is faster than a copy of variable length.
    let rest = &keys.value_data()[start..];
    let bytes = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    let beyond = if end - start < 16 { u128::MAX >> (8 * (end - start)) } else { 0 };
    u128::from_be_bytes(bytes) & !beyond
}
