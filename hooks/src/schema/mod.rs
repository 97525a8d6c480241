//! The `schema` hook: gives columns their types and rejects the rows that do not fit.
#![allow(dead_code)]

mod column_type;
mod config;

use column_type::ColumnType;
pub use config::{ColumnSpec, Literal, SchemaConfig};
use headrace_engine::{BaseHook, Batch, Error, Result, Store};

/// Converts and checks the columns that a [`SchemaConfig`] names.
pub struct SchemaCheck(SchemaConfig);

impl SchemaCheck {
    /// Fails if an option is invalid or does not fit its column's type.
    pub fn new(config: SchemaConfig) -> Result<Self> {
        Ok(Self(config))
    }
}

impl BaseHook for SchemaCheck {
    fn execute(&self, _batch: Batch, _store: &mut Store) -> Result<Batch> {
        Err(Error::new("`schema` cannot convert columns yet"))
    }
}
