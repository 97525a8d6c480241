//! Jinja expressions and templates, evaluated for a whole batch.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringArray};
use arrow::datatypes::Field;
use headrace_engine::columns::json::{CellEncoder, ColumnBuilder, RowEncoder, Value as Json};
use headrace_engine::{Batch, Error, Result};
use minijinja::value::Serde;
use minijinja::{Environment, Value};

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

/// What every expression and template of one run can call.
#[derive(Clone)]
pub struct Globals(Arc<Lookup>);

impl Globals {
    /// `getenv()` reads its variables from `lookup`.
    pub fn new(lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(lookup))
    }
}

impl Default for Globals {
    fn default() -> Self {
        Self::new(|_| None)
    }
}

/// An expression's value for each row.
#[non_exhaustive]
pub struct Evaluated {
    /// The name and type of `values`.
    pub field: Field,
    /// Null in a bad row.
    pub values: ArrayRef,
    /// The bad rows, each with its reason.
    pub errors: Vec<(usize, String)>,
}

/// A template's text for each row.
#[non_exhaustive]
pub struct Rendered {
    /// Never null, and empty in a bad row.
    pub text: StringArray,
    /// The bad rows, each with its reason.
    pub errors: Vec<(usize, String)>,
}

/// Text with `{{ }}` and `{% %}` in it.
pub struct Template {
    env: Environment<'static>,
    variables: Vec<String>,
}

impl Template {
    /// `variables` are the names that it sees besides `row`.
    pub fn new(text: &str, variables: &[&str], globals: &Globals) -> Result<Self> {
        let mut env = Environment::new();
        env.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        let lookup = globals.0.clone();
        env.add_function("getenv", move |name: &str, default: Option<Value>| {
            lookup(name).map(Value::from).or(default).unwrap_or(Value::from(()))
        });
        env.add_template_owned("", text.to_owned()).map_err(Error::config)?;
        Ok(Self { env, variables: variables.iter().map(|&name| name.to_owned()).collect() })
    }

    /// `bound` has a column for each variable.
    pub fn render(&self, batch: &Batch, bound: &[(&Field, &ArrayRef)]) -> Result<Rendered> {
        let (template, rows) = (self.env.get_template("")?, RowEncoder::new(batch)?);
        let (mut texts, mut errors) = (Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            let mut context = vec![("row", decode(|out| rows.write(row, out))?)];
            for (name, (field, array)) in self.variables.iter().zip(bound) {
                let cells = CellEncoder::new(field, array)?;
                context.push((name, decode(|out| cells.write_json(row, out))?));
            }
            texts.push(template.render(Value::from_pairs(context)).unwrap_or_else(|error| {
                errors.push((row, error.to_string()));
                String::new()
            }));
        }
        Ok(Rendered { text: texts.into(), errors })
    }

    /// After the last batch.
    pub fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// Jinja without braces. Its result keeps its type.
pub struct Expression(Template);

impl Expression {
    /// `variables` are the names that it sees besides `row`.
    pub fn new(text: &str, variables: &[&str], globals: &Globals) -> Result<Self> {
        Template::new(&format!("{{{{ ({text}) | tojson }}}}"), variables, globals).map(Self)
    }

    /// The column `name`. `bound` has a column for each variable.
    pub fn evaluate(
        &self,
        batch: &Batch,
        bound: &[(&Field, &ArrayRef)],
        name: &str,
    ) -> Result<Evaluated> {
        let Rendered { text, errors } = self.0.render(batch, bound)?;
        let mut column = ColumnBuilder::default();
        for json in text.iter().flatten() {
            column.push(&if json.is_empty() { Json::Null } else { Json::parse(json)? });
        }
        let (field, values) = column.finish(name)?;
        Ok(Evaluated { field, values, errors })
    }

    /// After the last batch.
    pub fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}

/// Each cell as Python's `str()` gives it. Nulls stay null.
pub fn python_text(field: &Field, array: &ArrayRef) -> Result<StringArray> {
    let cells = CellEncoder::new(field, array)?;
    let values = (0..array.len()).map(|row| decode(|out| cells.write_json(row, out)));
    values.map(|value| value.map(|value| (!value.is_none()).then(|| value.to_string()))).collect()
}

fn decode(write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Value> {
    let mut json = Vec::new();
    write(&mut json)?;
    Ok(Value::from(Serde(serde_json::from_slice::<serde_json::Value>(&json)?)))
}
