//! The careful way into a table, for one that has types and constraints or is upserted into.
//!
//! A failure names its row. A key that a row lacks is left out of its statement, so the column
//! takes its default or keeps its value.

use headrace_engine::{Batch, Error, Result};
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, Statement};

use super::cells::Cells;
use super::fit::fit;
use super::table::Column;
use crate::sqlite::quote;

/// A column of a batch, and the table's column that it goes to.
pub(super) struct Pair<'a> {
    pub(super) cells: &'a Cells,
    pub(super) column: &'a Column,
}

/// Writes `batch`, which has one of `pairs` for each column. With a `key`, a row that the table
/// has is updated. Returns how many rows the table's own rules ignored.
pub(super) fn write(
    connection: &Connection,
    table: &str,
    key: &[String],
    batch: &Batch,
    pairs: &[Pair<'_>],
) -> Result<usize> {
    let runs: Vec<usize> = match batch.shapes() {
        Some(shapes) => shapes.ids().chunk_by(|a, b| a == b).map(<[u32]>::len).collect(),
        None => vec![batch.num_rows()],
    };
    let (mut first, mut ignored) = (0, 0);
    for rows in runs {
        let present = match batch.shapes() {
            Some(shapes) => shapes.columns_of(first).iter().map(|&index| &pairs[index]).collect(),
            None => pairs.iter().collect(),
        };
        let mut statements = Statements::new(connection, table, key, present)
            .map_err(|error| error.at(batch.location(first)))?;
        for row in first..first + rows {
            let changed = statements.write(row).map_err(|error| error.at(batch.location(row)))?;
            ignored += usize::from(changed == 0);
        }
        first += rows;
    }
    Ok(ignored)
}

/// The statements for rows that have the same columns. Parameter `n` is the `n`th of `pairs`.
struct Statements<'a> {
    pairs: Vec<&'a Pair<'a>>,
    key: Vec<usize>,
    insert: CachedStatement<'a>,
    /// Unlike `ON CONFLICT`, this needs no unique index, nor values for `NOT NULL` columns that
    /// it leaves alone.
    update: Option<CachedStatement<'a>>,
}

impl<'a> Statements<'a> {
    fn new(
        connection: &'a Connection,
        table: &str,
        key: &[String],
        pairs: Vec<&'a Pair<'a>>,
    ) -> Result<Self> {
        let position = |name: &String| {
            pairs.iter().position(|pair| pair.column.name == *name).ok_or_else(|| no_key(name))
        };
        let key = key.iter().map(position).collect::<Result<Vec<_>>>()?;
        let names: Vec<String> = pairs.iter().map(|pair| quote(&pair.column.name)).collect();
        let table = quote(table);
        let insert = connection.prepare_cached(&insert_sql(&table, &names))?;
        let update = (!key.is_empty()).then(|| update_sql(&table, &names, &key));
        let update = update.map(|sql| connection.prepare_cached(&sql)).transpose()?;
        Ok(Self { pairs, key, insert, update })
    }

    /// Returns how many of the table's rows changed.
    fn write(&mut self, row: usize) -> Result<usize> {
        let mut key = self.key.iter().map(|&index| self.pairs[index]);
        if let Some(pair) = key.find(|pair| pair.cells.get(row) == ValueRef::Null) {
            return Err(no_key(&pair.column.name));
        }
        match self.update.as_mut().map_or(Ok(0), |update| execute(update, &self.pairs, row))? {
            0 => execute(&mut self.insert, &self.pairs, row),
            updated => Ok(updated),
        }
    }
}

fn no_key(name: &str) -> Error {
    Error::new(format_args!("the row has no value in the key column `{name}`"))
        .with_help("to set such rows aside, list the column in `schema` with `required: true`")
}

fn insert_sql(table: &str, names: &[String]) -> String {
    if names.is_empty() {
        return format!("INSERT INTO {table} DEFAULT VALUES");
    }
    let parameters = vec!["?"; names.len()].join(", ");
    format!("INSERT INTO {table} ({}) VALUES ({parameters})", names.join(", "))
}

fn update_sql(table: &str, names: &[String], key: &[usize]) -> String {
    let equals = |index: usize| format!("{} = ?{}", names[index], index + 1);
    let matches: Vec<_> = key.iter().copied().map(equals).collect();
    let others: Vec<_> =
        (0..names.len()).filter(|index| !key.contains(index)).map(equals).collect();
    let changes = if others.is_empty() { &matches } else { &others };
    format!("UPDATE {table} SET {} WHERE {}", changes.join(", "), matches.join(" AND "))
}

fn execute(statement: &mut Statement<'_>, pairs: &[&Pair<'_>], row: usize) -> Result<usize> {
    for (Pair { cells, column }, parameter) in pairs.iter().zip(1..) {
        let value = cells.get(row);
        let fitted = fit(value, cells.declared, column.affinity)
            .map_err(|error| error.context(format_args!("column `{}`", column.name)))?;
        statement.raw_bind_parameter::<usize, _>(
            parameter,
            fitted.as_ref().map_or(value, ValueRef::from),
        )?;
    }
    Ok(statement.raw_execute()?)
}
