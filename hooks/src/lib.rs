//! Format-free hooks and stages: types, expressions, sorting and joins.

mod column_ref;

pub use column_ref::ColumnRef;
