//! One entry of a mapping, and the table that entries work on.

use arrow::array::{BooleanArray, NullArray};
use headrace_engine::{Batch, Result};
use headrace_hooks::ColumnRef;

use super::{Column, Mode, Outcome, Tally, Transform};

/// A row that a transform or a generator cannot handle.
#[derive(Debug)]
pub struct BadRow {
    /// Its index in the batch that was given.
    pub row: usize,
    /// The column at fault.
    pub column: String,
    /// What is wrong, with the value.
    pub reason: String,
}

/// Fills one column from another, through transforms.
pub struct Entry {
    source: ColumnRef,
    destination: String,
    steps: Vec<Step>,
}

struct Step {
    name: String,
    transform: Box<dyn Transform>,
    doubts: Tally,
}

impl Entry {
    /// Copies `source` to `destination`, which may be the same column.
    pub fn new(source: &str, destination: &str) -> Self {
        let (source, destination) = (ColumnRef::new(source), destination.to_owned());
        Self { source, destination, steps: Vec::new() }
    }

    /// Adds a transform, which messages call `name`.
    pub fn push(&mut self, name: &str, transform: Box<dyn Transform>) {
        self.steps.push(Step { name: name.to_owned(), transform, doubts: Tally::default() });
    }

    pub(super) fn in_order(&self) -> bool {
        self.steps.iter().any(|step| step.transform.in_order())
    }

    fn has_input(&self) -> bool {
        self.steps.first().is_none_or(|step| step.transform.mode() != Mode::Add)
    }

    /// The column that messages name.
    fn label(&self) -> &str {
        if self.has_input() { self.source.name() } else { &self.destination }
    }

    /// Returns the name of the column that it wrote.
    pub(crate) fn apply(&self, draft: &mut Draft) -> Result<String> {
        let mut name = self.destination.clone();
        if self.has_input() {
            let input = Column::named(&self.source, &draft.rows)?;
            // Under another spelling, the untransformed values would stay in the table.
            if self.source.name() == name {
                name.clone_from(input.field.name());
            }
            draft.set(&name, input)?;
        }
        for (index, step) in self.steps.iter().enumerate() {
            let value = match index {
                0 if !self.has_input() => Column::of(NullArray::new(draft.rows.num_rows())),
                _ => draft.column(&name)?,
            };
            let Outcome { column, keep, bad, doubtful } =
                step.transform.apply(&draft.rows, &value)?;
            step.doubts.add(&draft.rows, &value, &doubtful)?;
            let bad = bad.into_iter().map(|(row, why)| {
                let reason = step.explain(&value, row, &why)?;
                Ok(BadRow { row, column: self.label().to_owned(), reason })
            });
            draft.set(&name, column)?;
            draft.remove(keep, bad.collect::<Result<_>>()?)?;
        }
        Ok(name)
    }

    /// After the last batch: warns of doubtful values, and of columns that no row had.
    pub(crate) fn finish(&self) -> Result<()> {
        for Step { name, transform, doubts } in &self.steps {
            doubts.warn(format_args!("column `{}`: `{name}` {}", self.label(), transform.doubt()));
            transform.finish()?;
        }
        self.source.finish()
    }
}

impl Step {
    fn explain(&self, value: &Column, row: usize, why: &str) -> Result<String> {
        Ok(match self.transform.mode() {
            Mode::Add => format!("`{}` fails: {why}", self.name),
            _ => format!("`{}` fails on {}: {why}", self.name, value.quote(row)?),
        })
    }
}

/// A copy of a batch that entries change. Rows leave it at once, so later entries never see them.
pub(crate) struct Draft {
    rows: Batch,
    /// Where each remaining row is in the batch, once any has left.
    pub(crate) kept: Option<Vec<u32>>,
    pub(crate) bad: Vec<BadRow>,
}

impl Draft {
    pub(crate) fn of(batch: &Batch) -> Self {
        Self { rows: batch.slice(0, batch.num_rows()), kept: None, bad: Vec::new() }
    }

    pub(crate) fn column(&self, name: &str) -> Result<Column> {
        Ok(Column::at(&self.rows, self.rows.records().schema_ref().index_of(name)?))
    }

    fn set(&mut self, name: &str, column: Column) -> Result<()> {
        let Column { field, values } = column.renamed(name);
        self.rows.set_field(field, values)
    }

    fn remove(&mut self, keep: Option<BooleanArray>, bad: Vec<BadRow>) -> Result<()> {
        let rows = self.rows.num_rows();
        let mut keep: Vec<bool> = match keep {
            Some(keep) => keep.iter().map(|keep| keep == Some(true)).collect(),
            None if bad.is_empty() => return Ok(()),
            None => vec![true; rows],
        };
        let kept = self.kept.get_or_insert_with(|| (0..rows as u32).collect());
        for bad in bad {
            keep[bad.row] = false;
            self.bad.push(BadRow { row: kept[bad.row] as usize, ..bad });
        }
        let mut fates = keep.iter();
        kept.retain(|_| fates.next() == Some(&true));
        self.rows.filter(&keep.into())
    }
}
