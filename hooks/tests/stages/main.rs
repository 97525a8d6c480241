//! Sort, distinct and join against naive models, under every tuning.

mod harness;
mod join;
mod key_types;
mod model;
mod sort;
