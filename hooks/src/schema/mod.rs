//! The `schema` hook: gives columns their types and rejects the rows that do not fit.
//!
//! A value is converted exactly or its row is rejected. Nothing in a batch changes until all its
//! bad rows are known, so a reject shows the row as it was read.

mod absent;
mod cells;
mod checks;
mod column;
mod column_type;
mod config;
mod convert;
mod spellings;

pub(crate) use absent::settle_order;
use arrow::array::BooleanArray;
use arrow::compute;
use column::Column;
use column_type::ColumnType;
pub use config::{ColumnSpec, Literal, SchemaConfig};
use headrace_engine::{BaseHook, Batch, Error, Header, Result, Store};

/// Converts and checks the columns that a [`SchemaConfig`] names.
pub struct SchemaCheck {
    columns: Vec<Column>,
}

impl SchemaCheck {
    /// Fails if an option is invalid or does not fit its column's type.
    pub fn new(config: SchemaConfig) -> Result<Self> {
        config.check()?;
        let columns = config.schema.iter().map(|(name, spec)| Column::new(name, &spec.0, &config));
        Ok(Self { columns: columns.collect::<Result<_>>()? })
    }

    /// Where each declared column is in `batch`, if it is there.
    fn locate(&self, batch: &Batch) -> Result<Vec<Option<usize>>> {
        let fields = batch.records().schema_ref().fields();
        if fields.is_empty() && batch.num_rows() == 0 {
            return Ok(vec![None; self.columns.len()]);
        }
        let mut indices: Vec<Option<usize>> = Vec::with_capacity(self.columns.len());
        for column in &self.columns {
            // `id` and `ID` may both be declared, and only one of them can have a column.
            let belongs_to_another = |index: &usize| {
                let found = fields[*index].name();
                let is_declared = || self.columns.iter().any(|other| other.name() == found);
                found != column.name() && (is_declared() || indices.contains(&Some(*index)))
            };
            let index = column.reference.resolve(batch)?;
            match index.filter(belongs_to_another) {
                None => indices.push(index),
                Some(_) if batch.header() != Header::Fixed => indices.push(None),
                Some(index) => {
                    let found = fields[index].name();
                    return Err(Error::new(format_args!("`schema` names column `{found}` twice")));
                }
            }
        }
        Ok(indices)
    }
}

impl BaseHook for SchemaCheck {
    fn execute(&self, mut batch: Batch, _store: &mut Store) -> Result<Batch> {
        spellings::unify(&mut batch, &Vec::from_iter(self.columns.iter().map(Column::name)))?;
        let indices = self.locate(&batch)?;
        let mut bad_rows = Vec::new();
        let mut arrays = Vec::with_capacity(indices.len());
        for (column, index) in self.columns.iter().zip(&indices) {
            let (array, faults) = column.apply(&batch, *index)?;
            let name = Some(column.name());
            bad_rows.extend(faults.into_iter().map(|(row, reason)| (row, name, reason)));
            arrays.push(array);
        }
        if !bad_rows.is_empty() {
            let mut keep = vec![true; batch.num_rows()];
            bad_rows.iter().for_each(|bad| keep[bad.0] = false);
            let keep = BooleanArray::from(keep);
            for array in &mut arrays {
                *array = compute::filter(array, &keep)?;
            }
            batch.reject(bad_rows)?;
        }
        for ((column, index), array) in self.columns.iter().zip(indices).zip(arrays) {
            match index {
                Some(index) => batch.convert_column(index, column.field.clone(), array)?,
                None => absent::add_column(&mut batch, column.field.clone(), array)?,
            }
        }
        if batch.header() == Header::Absent {
            settle_order(&mut batch, self.columns.iter().map(Column::name))?;
        }
        Ok(batch)
    }

    fn teardown(&mut self, _store: &mut Store) -> Result<()> {
        self.columns.iter().try_for_each(Column::finish)
    }

    fn name(&self) -> &str {
        "schema"
    }

    fn can_rehearse(&self) -> bool {
        true
    }
}
