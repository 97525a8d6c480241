//! Column names and types, and what happens when they differ between batches.

pub mod json;
mod name_list;
mod names;
mod widen;

pub use name_list::NameList;
pub use names::{find, require};
pub use widen::{SchemaUnion, align, conform};
