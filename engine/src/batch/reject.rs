//! A bad row, and the table that a node's rejects port carries.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};

use super::{Batch, Location, Origins};
use crate::{Error, Result};

/// A row that was set aside, with where it came from and why.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reject {
    /// Where the row came from.
    pub location: Location,
    /// The column at fault, if one is.
    pub column: Option<String>,
    /// What is wrong, and how to fix it where that is known.
    pub reason: String,
    /// The row as a JSON object, or the input's own text if it could not be read as a row.
    pub record: String,
}

impl Reject {
    /// Input that could not be read as a row; `record` is its text.
    pub fn new(location: Location, reason: impl Into<String>, record: impl Into<String>) -> Self {
        Self { location, column: None, reason: reason.into(), record: record.into() }
    }

    /// Names the column at fault.
    #[must_use]
    pub fn in_column(mut self, column: impl Into<String>) -> Self {
        self.column = Some(column.into());
        self
    }

    /// What becomes of the rejects of `node` when nothing reads them.
    #[doc(hidden)]
    pub fn fail_on_first(node: &str, rejects: Vec<Self>) -> Result<()> {
        let Some(first) = rejects.into_iter().next() else { return Ok(()) };
        let mut error = Error::new(first.reason);
        if let Some(column) = first.column {
            error = error.context(format_args!("column `{column}`"));
        }
        Err(error.at(first.location).in_node(node).with_help(format_args!(
            "to set bad rows aside and go on, add a sink with `input: {node}.rejects`"
        )))
    }

    /// The rows that `<node>.rejects` gives for them.
    #[doc(hidden)]
    pub fn table(node: &str, rejects: &[Self]) -> Result<Batch> {
        let column = |cell: fn(&Self) -> Option<&str>| -> ArrayRef {
            Arc::new(rejects.iter().map(cell).collect::<StringArray>())
        };
        let locations = rejects.iter().map(|reject| reject.location.to_string());
        let records = RecordBatch::try_from_iter_with_nullable([
            ("source", Arc::new(StringArray::new_repeated(node, rejects.len())) as ArrayRef, true),
            ("location", Arc::new(StringArray::from_iter_values(locations)), true),
            ("column", column(|reject| reject.column.as_deref()), true),
            ("reason", column(|reject| Some(&reject.reason)), true),
            ("record", column(|reject| Some(&reject.record)), true),
        ])?;
        Batch::with_origins(records, Origins::of(rejects.iter().map(|reject| &reject.location)))
    }
}
