//! A column that a config names, looked up batch by batch.
//!
//! With one header, a missing column is a mistake at once. Where columns come and go, as in JSON,
//! it is null in the batches that lack it, and a mistake only if no batch ever had it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::datatypes::SchemaRef;
use headrace_engine::{Batch, Header, Result, columns};

/// A column name, and whether any batch has had it.
#[derive(Debug)]
pub struct ColumnRef {
    name: String,
    seen: AtomicBool,
    first_miss: OnceLock<(Header, SchemaRef)>,
}

impl ColumnRef {
    /// A column that has not been seen yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), seen: AtomicBool::new(false), first_miss: OnceLock::new() }
    }

    /// The name as the config spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The column's index, or `None` if this batch lacks it and another may not.
    pub fn resolve(&self, batch: &Batch) -> Result<Option<usize>> {
        let schema = batch.records().schema_ref();
        let found = match batch.header() {
            Header::Fixed => Some(columns::require(schema, &self.name)?),
            Header::Varies | Header::Absent => columns::find(schema, &self.name),
        };
        if found.is_some() {
            self.seen.store(true, Relaxed);
        } else if batch.num_rows() > 0 {
            self.first_miss.get_or_init(|| (batch.header(), schema.clone()));
        }
        Ok(found)
    }

    /// After the last batch: fails if rows went by and none had the column.
    pub fn expect_seen(&self) -> Result<()> {
        match self.first_miss.get() {
            Some((_, schema)) if !self.seen.load(Relaxed) => {
                columns::require(schema, &self.name).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Like [`expect_seen`](Self::expect_seen), but only warns for rows without a header, where an
    /// optional key may well be missing from all of today's data.
    pub fn finish(&self) -> Result<()> {
        match (self.expect_seen(), self.first_miss.get()) {
            (Err(error), Some((Header::Absent, _))) => {
                let help = error.help().map(|help| format!("; {help}")).unwrap_or_default();
                tracing::warn!("no row has the key `{}`{help}", self.name);
                Ok(())
            }
            (outcome, _) => outcome,
        }
    }
}
