//! What Parquet and Arrow IPC have in common: files of typed columns that libraries decode.

mod coalesce;
mod read;
mod retype;

pub(crate) use coalesce::{Coalescer, is_small, slice_bytes};
pub(crate) use read::{RowSender, decoding, read_each};
pub(crate) use retype::{convert_leaves, map_leaves};
