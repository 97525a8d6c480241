//! One warning for all the values that deserve it, however many there are.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use headrace_engine::{Batch, Result};

use super::Column;

/// Counts doubtful values and remembers one.
#[derive(Default)]
pub(crate) struct Tally {
    count: AtomicUsize,
    example: OnceLock<String>,
}

impl Tally {
    /// Notes the cells of `column` at `rows`.
    pub(crate) fn add(&self, batch: &Batch, column: &Column, rows: &[usize]) -> Result<()> {
        let Some(&first) = rows.first() else { return Ok(()) };
        if self.count.fetch_add(rows.len(), Relaxed) == 0 {
            let example = format!("{} at {}", column.quote(first)?, batch.location(first));
            self.example.get_or_init(|| example);
        }
        Ok(())
    }

    /// Logs what was noted, if anything was.
    pub(crate) fn warn(&self, about: impl std::fmt::Display) {
        match (self.count.load(Relaxed), self.example.get()) {
            (_, None) => {}
            (1, Some(example)) => tracing::warn!("{about}: {example}"),
            (count, Some(example)) => tracing::warn!("{about}: {count} values, such as {example}"),
        }
    }
}
