//! The fast way into a table of our own, where no affinity or constraint can object to a row:
//! many rows to a statement, and text bound without a copy.

use std::ops::Range;

use headrace_engine::Result;
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, Statement, ffi};

use super::cells::Cells;
use crate::sqlite::quote;

/// Enough to spread a statement's overhead thinly, and few enough to stay in cache.
const VALUES_PER_STATEMENT: usize = 640;

/// Inserts `rows` rows. `columns` has an entry for each of the table's, `None` for all nulls.
pub(super) fn insert(
    connection: &Connection,
    table: &str,
    columns: &[Option<&Cells>],
    rows: usize,
) -> Result<()> {
    let group = (VALUES_PER_STATEMENT / columns.len()).max(1);
    let in_groups = rows - rows % group;
    for (range, group) in [(0..in_groups, group), (in_groups..rows, 1)] {
        if range.is_empty() {
            continue;
        }
        let row = format!("({})", vec!["?"; columns.len()].join(","));
        let sql = format!("INSERT INTO {} VALUES {}", quote(table), vec![row; group].join(","));
        // On its way back to the cache, the statement forgets what was bound to it.
        let mut statement = connection.prepare_cached(&sql)?;
        for first in range.step_by(group) {
            insert_group(&mut statement, columns, first..first + group)?;
        }
    }
    Ok(())
}

fn insert_group(
    statement: &mut Statement<'_>,
    columns: &[Option<&Cells>],
    rows: Range<usize>,
) -> rusqlite::Result<usize> {
    let mut parameter = 0;
    for row in rows {
        for cells in columns {
            parameter += 1;
            let value = cells.map_or(ValueRef::Null, |cells| cells.get(row));
            statement.raw_bind_parameter(parameter, Uncopied(value))?;
        }
    }
    statement.raw_execute()
}

/// A value whose text SQLite reads where it lies.
struct Uncopied<'a>(ValueRef<'a>);

impl ToSql for Uncopied<'_> {
    #[inline]
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self.0 {
            // SAFETY: the text belongs to `insert`'s `columns`, which outlive its use of the
            // statement. The bindings are cleared when that ends, by an error or a panic too.
            ValueRef::Text(text) => unsafe {
                parameter.assign_text_slice(text, ffi::SQLITE_STATIC())
            },
            value => value.to_sql(parameter),
        }
    }
}
