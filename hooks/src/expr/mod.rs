//! Jinja expressions and templates, evaluated for a whole batch.
//!
//! Kernels work on whole columns and give up on whatever they do not cover, failures included.
//! minijinja then evaluates that batch row by row, and its result is the definition of both.

mod bounds;
mod doubts;
mod environment;
mod kernel;
mod operators;
mod program;
mod row;
mod scalars;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Field;
use headrace_engine::{Batch, Result};
use kernel::Frame;
use program::{Form, Program};
pub use values::python_text;
use values::{ResultColumn, selects};

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;
/// A column for each variable besides `row`.
type Bound<'a> = &'a [(&'a Field, &'a ArrayRef)];
/// Bad rows, each with its reason.
pub(crate) type RowErrors = Vec<(usize, String)>;

/// What every expression and template of one run can call.
#[derive(Clone)]
pub struct Globals(Arc<minijinja::Environment<'static>>);

impl Globals {
    /// `getenv()` reads its variables from `lookup`.
    pub fn new(lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(environment::new(Arc::new(lookup))))
    }
}

impl Default for Globals {
    fn default() -> Self {
        Self::new(|_| None)
    }
}

/// A template's text for each row.
#[non_exhaustive]
pub struct Rendered {
    /// Never null, and empty in a bad row.
    pub text: StringArray,
    /// The bad rows, each with its reason.
    pub errors: RowErrors,
}

/// Text with `{{ }}` and `{% %}` in it.
pub struct Template(Program);

impl Template {
    /// `variables` are the names that it sees besides `row`.
    pub fn new(text: &str, variables: &[&str], globals: &Globals) -> Result<Self> {
        Program::new(Form::Template, text, variables, globals).map(Self)
    }

    /// `bound` has a column for each variable.
    pub fn render(&self, batch: &Batch, bound: Bound) -> Result<Rendered> {
        let kernel = self.0.kernel_for(batch)?;
        match kernel.and_then(|kernel| Frame { batch, bound }.column(kernel)) {
            Some((_, text)) => Ok(Rendered { text: text.as_string().clone(), errors: Vec::new() }),
            None => self.render_by_row(batch, bound),
        }
    }

    fn render_by_row(&self, batch: &Batch, bound: Bound) -> Result<Rendered> {
        let mut text = arrow::array::StringBuilder::with_capacity(batch.num_rows(), 0);
        let errors = self.0.each_row(batch, bound, |_, printed| text.append_value(printed))?;
        Ok(Rendered { text: text.finish(), errors })
    }

    /// After the last batch: reports the columns that no row had.
    pub fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}

/// An expression's value for each row.
pub(crate) struct Evaluated {
    pub(crate) field: Field,
    /// Null in a bad row.
    pub(crate) values: ArrayRef,
    pub(crate) errors: RowErrors,
}

/// Jinja without braces. Its result keeps its type.
pub(crate) struct Expression(Program);

impl Expression {
    pub(crate) fn new(text: &str, variables: &[&str], globals: &Globals) -> Result<Self> {
        Program::new(Form::Expression, text, variables, globals).map(Self)
    }

    /// The column `name`.
    pub(crate) fn evaluate(&self, batch: &Batch, bound: Bound, name: &str) -> Result<Evaluated> {
        let kernel = self.0.kernel_for(batch)?;
        match kernel.and_then(|kernel| Frame { batch, bound }.column(kernel)) {
            Some((field, values)) => {
                let field = field.with_name(name).with_nullable(true);
                Ok(Evaluated { field, values, errors: Vec::new() })
            }
            None => self.evaluate_by_row(batch, bound, name),
        }
    }

    fn evaluate_by_row(&self, batch: &Batch, bound: Bound, name: &str) -> Result<Evaluated> {
        let mut column = ResultColumn::default();
        let mut errors = self.0.each_row(batch, bound, |value, _| column.push(value))?;
        let (field, values) = column.finish(name, &mut errors)?;
        Ok(Evaluated { field, values, errors })
    }

    /// Where it is true by the rule of `select`. That is nowhere in a bad row.
    pub(crate) fn test(&self, batch: &Batch, bound: Bound) -> Result<(BooleanBuffer, RowErrors)> {
        let kernel = self.0.kernel_for(batch)?;
        match kernel.and_then(|kernel| Frame { batch, bound }.selected(kernel)) {
            Some(selected) => Ok((selected, Vec::new())),
            None => self.test_by_row(batch, bound),
        }
    }

    fn test_by_row(&self, batch: &Batch, bound: Bound) -> Result<(BooleanBuffer, RowErrors)> {
        let mut selected = Vec::with_capacity(batch.num_rows());
        let errors = self.0.each_row(batch, bound, |value, _| selected.push(selects(&value)))?;
        Ok((selected.into(), errors))
    }

    pub(crate) fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}
