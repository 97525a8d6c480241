//! Keeps the rows where an expression is true.

use arrow::array::BooleanArray;
use arrow::buffer::BooleanBuffer;
use headrace_engine::{BaseHook, Batch, Result, Store};

use crate::Globals;
use crate::expr::Expression;

/// Keeps the rows where a Jinja expression is true. A row on which it fails is a bad row.
pub struct Select(Expression);

impl Select {
    /// Fails if `condition` is not a valid expression.
    pub fn new(condition: &str, globals: &Globals) -> Result<Self> {
        Expression::new(condition, &[], globals).map(Self)
    }
}

impl BaseHook for Select {
    fn name(&self) -> &str {
        "select"
    }

    fn can_rehearse(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let (mut keep, errors) = self.0.test(&batch, &[])?;
        if !errors.is_empty() {
            let mut bad = errors.iter().map(|(row, _)| *row).peekable();
            let good = (0..keep.len()).filter(|row| bad.next_if_eq(row).is_none());
            keep = good.map(|row| keep.value(row)).collect::<BooleanBuffer>();
            let reason = |why| format!("`select` fails: {why}");
            batch.reject(errors.into_iter().map(|(row, why)| (row, None, reason(why))))?;
        }
        batch.filter(&BooleanArray::new(keep, None))?;
        Ok(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        self.0.finish()
    }
}
