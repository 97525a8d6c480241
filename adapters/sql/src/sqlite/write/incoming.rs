//! The columns that a sink has been sent, and the type that each one's values call for.

use headrace_engine::Batch;
use indexmap::IndexMap;

use super::cells::Cells;
use crate::sqlite::declared::Declared;

#[derive(Clone, Copy, Default)]
struct Seen {
    in_values: Option<Declared>,
    /// What batches with nothing but nulls said, which counts only if there never is a value.
    in_nulls: Option<Declared>,
}

/// Columns in the order in which they first appeared.
#[derive(Default)]
pub(super) struct Incoming(IndexMap<String, Seen>);

impl Incoming {
    pub(super) fn observe(&mut self, batch: &Batch, columns: &[Cells]) {
        for (field, cells) in batch.records().schema_ref().fields().iter().zip(columns) {
            let seen = self.0.entry(field.name().clone()).or_default();
            let slot = if cells.has_values { &mut seen.in_values } else { &mut seen.in_nulls };
            *slot = slot.iter().copied().chain(cells.declared).reduce(Declared::join);
        }
    }

    pub(super) fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn declared(&self, name: &str) -> Declared {
        let seen = self.0.get(name).copied().unwrap_or_default();
        seen.in_values.or(seen.in_nulls).unwrap_or(Declared::Any)
    }
}
