//! `field_mapping`: copies columns to new names and passes them through transforms.
//!
//! Entries run in written order on one table, so each sees what earlier ones wrote. A bad row is
//! set aside as it came in, whichever entry finds it.

mod cells;
mod entry;
mod field;
mod options;
mod tally;
mod transform;
mod transforms;

use arrow::array::BooleanArray;
pub use cells::{Cells, Column};
pub(crate) use cells::{as_list, is_blank};
pub(crate) use entry::Draft;
pub use entry::{BadRow, Entry};
pub use field::{MappedField, PropertyType};
use headrace_engine::{BaseHook, Batch, Result, Store};
pub use options::Options;
pub(crate) use tally::Tally;
pub use transform::{Mode, Outcome, Transform};
pub(crate) use transforms::numbers::points;
pub use transforms::{built_in, built_in_names};

/// Runs entries, one after another.
pub struct FieldMapping {
    entries: Vec<Entry>,
}

impl FieldMapping {
    /// A mapping of these entries.
    pub fn new(entries: Vec<Entry>) -> Self {
        Self { entries }
    }
}

impl BaseHook for FieldMapping {
    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        // A source with no rows may not know its columns.
        if batch.num_rows() == 0 && batch.records().num_columns() == 0 {
            return Ok(batch);
        }
        let mut draft = Draft::of(&batch);
        let written = self.entries.iter().map(|entry| entry.apply(&mut draft));
        let written: Vec<String> = written.collect::<Result<_>>()?;
        if let Some(kept) = &draft.kept {
            remove_rows(&mut batch, kept, &draft.bad)?;
        }
        for name in &written {
            let Column { field, values } = draft.column(name)?;
            batch.set_field(field, values)?;
        }
        Ok(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        self.entries.iter().try_for_each(Entry::finish)
    }

    fn name(&self) -> &str {
        "field_mapping"
    }

    fn in_order(&self) -> bool {
        self.entries.iter().any(Entry::in_order)
    }

    fn can_rehearse(&self) -> bool {
        true
    }
}

/// Rejects the `bad` rows, and drops the others that are not `kept`.
fn remove_rows(batch: &mut Batch, kept: &[u32], bad: &[BadRow]) -> Result<()> {
    let mut fates = vec![Some(false); batch.num_rows()];
    kept.iter().for_each(|&row| fates[row as usize] = Some(true));
    bad.iter().for_each(|bad| fates[bad.row] = None);
    batch.reject(bad.iter().map(|bad| (bad.row, Some(&*bad.column), bad.reason.clone())))?;
    batch.filter(&BooleanArray::from(fates.into_iter().flatten().collect::<Vec<_>>()))
}
