//! Column names and types, and what happens when they differ between batches.

pub mod json;
mod names;
mod widen;

pub use names::{find, require};
pub use widen::{SchemaUnion, align, conform};
