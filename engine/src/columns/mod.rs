//! Column names and types, and what happens when they differ between batches.

mod bytes;
pub mod json;
mod name_list;
mod names;
mod text;
mod widen;

pub use bytes::append_range;
pub use name_list::NameList;
pub use names::{NoSuchColumn, find, free_name, number_repeats, require, resembling};
pub use text::to_text;
pub use widen::{SchemaUnion, align, conform};

/// The most keys that one row may have, and the most columns that differing rows may add up to.
const MAX_COLUMNS: usize = 10_000;
