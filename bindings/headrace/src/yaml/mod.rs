//! YAML 1.1 files as a tree in which every value and key knows where it was written.
//!
//! A file is [`read`] with its includes, its variables are [`substitute`]d, its repeated sources
//! are expanded, and its parts are then [`typed`] one by one.

mod de;
mod include;
mod limits;
mod mismatch;
mod node;
mod parse;
mod repeat;
mod scalar;
mod section;
mod syntax;
mod variables;

pub(crate) use de::typed;
pub(crate) use include::read;
pub(crate) use limits::Allowance;
pub(crate) use node::{Entry, Map, Node, Value};
pub(crate) use repeat::expand_repeats;
pub(crate) use section::{Section, keys_of};
pub(crate) use variables::{report_unset, substitute, unset_in};
