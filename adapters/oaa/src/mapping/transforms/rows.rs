//! Transforms that read other columns, or decide which rows stay.

use std::fmt::Write;

use arrow::array::{Array, StringArray, StringBuilder};
use foldhash::HashSet;
use headrace_engine::columns::json::{RowEncoder, Value};
use headrace_engine::{Batch, Error, Result};
use headrace_hooks::{ColumnRef, Template};
use serde_json::Value as Json;

use super::Made;
use super::lookup::{Table, UNQUOTED_KEY};
use super::text::trim;
use crate::mapping::options::{self, missing};
use crate::mapping::{Column, Mode, Options, Outcome, Transform};

struct Render {
    template: Template,
    mode: Mode,
}

pub(super) fn jinja_render(options: &mut Options) -> Made {
    render(options, &[], Mode::Add)
}

pub(super) fn jinja_render_convert(options: &mut Options) -> Made {
    render(options, &["value"], Mode::Convert)
}

fn render(options: &mut Options, variables: &[&str], mode: Mode) -> Made {
    let text = options.required_text("template", "\"{{ row.first }} {{ row.last }}\"")?;
    let template = Template::new(&text, variables, &options.globals);
    Ok(Box::new(Render { template: template.map_err(|error| error.about("template"))?, mode }))
}

impl Transform for Render {
    fn apply(&self, rows: &Batch, value: &Column) -> Result<Outcome> {
        let bound = (self.mode == Mode::Convert).then_some((&*value.field, &value.values));
        let rendered = self.template.render(rows, bound.as_slice())?;
        Ok(Outcome { bad: rendered.errors, ..Column::of(rendered.text).into() })
    }

    fn mode(&self) -> Mode {
        self.mode
    }

    fn finish(&self) -> Result<()> {
        self.template.finish()
    }
}

struct Join {
    separator: String,
    columns: Vec<ColumnRef>,
}

pub(super) fn join_fields(options: &mut Options) -> Made {
    let written = options.chief("options").map(serde_json::from_value::<(String, Vec<String>)>);
    let Some(Ok((separator, columns))) = written else {
        return Err(Error::config("expected a separator and a list of columns")
            .with_help("write `options: {options: [\" \", [first, last]]}`"));
    };
    Ok(Box::new(Join { separator, columns: columns.into_iter().map(ColumnRef::new).collect() }))
}

impl Transform for Join {
    fn apply(&self, rows: &Batch, _: &Column) -> Result<Outcome> {
        let parts = self.columns.iter().map(|name| Column::named(name, rows)?.printed());
        let parts: Vec<StringArray> = parts.collect::<Result<_>>()?;
        let mut joined = StringBuilder::with_capacity(rows.num_rows(), 0);
        for row in 0..rows.num_rows() {
            for (index, part) in parts.iter().enumerate() {
                joined.write_str(if index == 0 { "" } else { &self.separator })?;
                joined.write_str(if part.is_valid(row) { part.value(row) } else { "" })?;
            }
            joined.append_value("");
        }
        Ok(Column::of(joined.finish()).into())
    }

    fn mode(&self) -> Mode {
        Mode::Add
    }

    fn finish(&self) -> Result<()> {
        self.columns.iter().try_for_each(ColumnRef::finish)
    }
}

struct Pull {
    column: ColumnRef,
    table: Option<Table>,
}

pub(super) fn pull_from(options: &mut Options) -> Made {
    pull(options, None)
}

pub(super) fn pull_from_lookup(options: &mut Options) -> Made {
    let table = Table::new(options.take("lookup"), options)?;
    pull(options, Some(table))
}

fn pull(options: &mut Options, table: Option<Table>) -> Made {
    let column = ColumnRef::new(options.required_text("pull_from", "COLUMN")?);
    Ok(Box::new(Pull { column, table }))
}

impl Transform for Pull {
    fn apply(&self, rows: &Batch, _: &Column) -> Result<Outcome> {
        let column = Column::named(&self.column, rows)?;
        self.table.as_ref().map_or_else(|| Ok(column.clone().into()), |table| table.apply(&column))
    }

    fn mode(&self) -> Mode {
        Mode::Add
    }

    fn doubt(&self) -> &str {
        UNQUOTED_KEY
    }

    fn finish(&self) -> Result<()> {
        self.column.finish()
    }
}

/// The values to keep, and the same in lower case.
struct Among(HashSet<String>, HashSet<String>);

pub(super) fn filter_by_field(options: &mut Options) -> Made {
    let text = |item| Ok(options::text("options", Some(item))?.unwrap_or_default());
    let items: HashSet<String> = match options.chief("options") {
        None | Some(Json::Null) => return Err(missing("options", "\"active, invited\"")),
        Some(Json::Array(items)) => items.into_iter().map(text).collect::<Result<_>>()?,
        Some(items) => text(items)?.split(',').map(|item| trim(item).to_owned()).collect(),
    };
    let lowered = items.iter().map(|item| trim(item).to_lowercase()).collect();
    Ok(Box::new(Among(items, lowered)))
}

impl Transform for Among {
    fn apply(&self, rows: &Batch, value: &Column) -> Result<Outcome> {
        let (cells, mut doubtful) = (value.cells()?, Vec::new());
        let keep = (0..rows.num_rows()).map(|row| match cells.get(row)? {
            Value::Str(text) if self.0.contains(&*text) => Ok(true),
            Value::Str(text) => {
                doubtful.extend(self.1.contains(&trim(&text).to_lowercase()).then_some(row));
                Ok(false)
            }
            other => {
                doubtful.extend((other != Value::Null).then_some(row));
                Ok(false)
            }
        });
        let keep = keep.collect::<Result<Vec<bool>>>()?;
        Ok(Outcome { doubtful, ..Outcome::keeping(value, keep.into()) })
    }

    fn mode(&self) -> Mode {
        Mode::Select
    }

    fn doubt(&self) -> &str {
        "dropped what is not text, or differs only in case or spaces; to compare it, put \
         `to_string`, `lowercase` or `strip` first"
    }
}

struct Log;

pub(super) fn debug(_: &mut Options) -> Made {
    Ok(Box::new(Log))
}

impl Transform for Log {
    fn apply(&self, rows: &Batch, value: &Column) -> Result<Outcome> {
        let (encoder, mut json) = (RowEncoder::new(rows)?, Vec::new());
        for row in 0..rows.num_rows() {
            json.clear();
            encoder.write(row, &mut json)?;
            tracing::info!("{}: {}", rows.location(row), str::from_utf8(&json)?);
        }
        Ok(value.clone().into())
    }

    fn in_order(&self) -> bool {
        true
    }
}
