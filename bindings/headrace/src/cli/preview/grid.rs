//! Rows as a table, with each column's type under its name.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field};
use console::{Alignment, Term, style, truncate_str};
use headrace_engine::columns::{json, to_text};
use headrace_engine::{Batch, Result};

use crate::cli::table::{self, Column, GAP};

const WIDEST_CELL: usize = 60;

pub(super) fn render(name: &str, batches: &[Batch], has_more: bool) -> Result<String> {
    let name = style(name).bold();
    if batches.is_empty() {
        return Ok(format!("{name}: no rows"));
    }
    let batch = Batch::concat(&batches.iter().collect::<Vec<_>>())?;
    let (records, first) = (batch.records(), if has_more { "the first " } else { "" });
    let mut blocks = Vec::new();
    let columns = records.schema_ref().fields().iter().zip(records.columns());
    let columns = columns.map(|(field, values)| column(field, values));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let width = Term::stdout().size_checked().map_or(usize::MAX, |(_, width)| width.into());
    let mut rest = &columns[..];
    while let Some(block) = rest.split_off(..fitting(rest, width)) {
        blocks.push(table::lines(block).join("\n"));
    }
    let rows = match batch.num_rows() {
        1 => "1 row".to_owned(),
        rows => format!("{rows} rows"),
    };
    Ok(format!("{name}: {first}{rows}\n{}", blocks.join("\n\n")))
}

/// How many of `columns` go on one line. The others continue below, and one always fits.
fn fitting(columns: &[Column], width: usize) -> usize {
    let mut used = 0;
    let fits = |column: &&Column| {
        used += column.width() + GAP.len();
        used - GAP.len() <= width
    };
    columns.iter().take_while(fits).count().max(1)
}

fn column(field: &Field, values: &ArrayRef) -> Result<Column> {
    let mut cells = vec![
        style(printable(field.name())).bold().to_string(),
        style(printable(&type_name(field))).dim().to_string(),
    ];
    let null = || style("null").dim().to_string();
    cells.extend(to_text(field, values)?.iter().map(|cell| cell.map_or_else(null, printable)));
    let side = if field.data_type().is_numeric() { Alignment::Right } else { Alignment::Left };
    Ok(Column { cells, side })
}

/// Data must not move the cursor or colour the terminal.
fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    let escaped: String = text.chars().take(2 * WIDEST_CELL).map(escape).collect();
    truncate_str(&escaped, WIDEST_CELL, "...").into_owned()
}

/// As a `schema` would say it, where it can.
fn type_name(field: &Field) -> String {
    match field.data_type() {
        kind if json::is_json(field) || kind.is_nested() => "json".to_owned(),
        kind if kind.is_string() => "string".to_owned(),
        DataType::Boolean => "bool".to_owned(),
        DataType::Date32 | DataType::Date64 => "date".to_owned(),
        DataType::Timestamp(..) => "timestamp".to_owned(),
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        kind => kind.to_string().to_lowercase(),
    }
}
