//! Format-free hooks and stages: types, expressions, sorting and joins.

mod column_ref;
mod schema;

pub use column_ref::ColumnRef;
pub use schema::{ColumnSpec, Literal, SchemaCheck, SchemaConfig};
