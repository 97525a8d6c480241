//! Identity data to Veza: field mapping, the entity model and the push.

pub mod diff;
