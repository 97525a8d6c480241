//! A sink's table: its columns, and which of them each incoming column goes to.
//!
//! A table that the run creates has no declared types while it is loaded, so SQLite converts
//! nothing and a column can change type at no cost. It gets them once every value is known.

use std::collections::HashMap;

use headrace_engine::columns::free_name;
use headrace_engine::{Batch, Error, Result};
use rusqlite::{Connection, OptionalExtension};

use super::bulk;
use super::cells::Cells;
use super::incoming::Incoming;
use super::key::Key;
use super::row_by_row::{self, Pair};
use crate::sink::{PLACEHOLDER, table_exists};
use crate::sqlite::declared::{Affinity, Declared};
use crate::sqlite::quote;
use crate::{SqlWriteOptions, WriteMode};

/// The limit of SQLite as nearly everyone builds it.
const MOST_COLUMNS: usize = 2000;

pub(super) struct Column {
    pub(super) name: String,
    pub(super) affinity: Affinity,
    /// The incoming column that goes to it.
    pub(super) field: Option<String>,
}

pub(super) struct Table {
    options: SqlWriteOptions,
    /// Empty until the table exists.
    columns: Vec<Column>,
    by_field: HashMap<String, usize>,
    /// False for a table that was there before the run.
    is_ours: bool,
    key: Option<Key>,
    /// Rows without any key that came before the first column.
    blank_rows: usize,
    ignored_rows: usize,
}

impl Table {
    pub(super) fn new(options: SqlWriteOptions) -> Self {
        let (columns, by_field) = Default::default();
        Self {
            options,
            columns,
            by_field,
            is_ours: true,
            key: None,
            blank_rows: 0,
            ignored_rows: 0,
        }
    }

    /// Fails if the mode does not allow what the database has. Otherwise returns the columns
    /// that the table has, if it exists.
    pub(super) fn check(&self, connection: &Connection) -> Result<Option<Vec<Column>>> {
        const FIND: &str = "SELECT type, strict FROM pragma_table_list(?) WHERE schema = 'main'";
        let name = &self.options.table;
        let found = connection.query_one(FIND, [name], |row| Ok((row.get(0)?, row.get(1)?)));
        let Some((kind, is_strict)): Option<(String, bool)> = found.optional()? else {
            return Ok(None);
        };
        if kind == "view" {
            return Err(Error::new(format_args!("`{name}` is a view, not a table")).about("table"));
        }
        if self.options.mode == WriteMode::Fail {
            return Err(table_exists(name));
        }
        let mut list = connection.prepare("SELECT name, type FROM pragma_table_xinfo(?)")?;
        let columns = list.query_map([name], |row| {
            let declared: String = row.get(1)?;
            let keeps_any = is_strict && declared.eq_ignore_ascii_case("ANY");
            let affinity = if keeps_any { Affinity::None } else { Affinity::of(&declared) };
            Ok(Column { name: row.get(0)?, affinity, field: None })
        })?;
        Ok(Some(columns.collect::<Result<_, _>>()?))
    }

    /// Drops or adopts the table of an existing database, once every incoming column is known.
    pub(super) fn take_over(&mut self, connection: &Connection, incoming: &Incoming) -> Result<()> {
        let Some(columns) = self.check(connection)? else { return Ok(()) };
        let table = quote(&self.options.table);
        let replaces = self.options.mode == WriteMode::Replace
            || (matches!(&columns[..], [only] if only.name == PLACEHOLDER)
                && !connection.prepare(&format!("SELECT 1 FROM {table}"))?.exists([])?);
        if replaces && incoming.names().len() > 0 {
            return Ok(connection.execute_batch(&format!("DROP TABLE {table}"))?);
        }
        if replaces {
            connection.execute_batch(&format!("DELETE FROM {table}"))?;
        } else {
            Key::expect_among(&self.options.key, &columns)?;
        }
        (self.columns, self.is_ours) = (columns, false);
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        connection: &Connection,
        incoming: &Incoming,
        batch: &Batch,
        cells: &[Cells],
    ) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.add_columns(connection, incoming)?;
        let table = &self.options.table;
        if self.key.is_none() && self.options.mode == WriteMode::Upsert {
            let key = Key::find(&self.options.key, &self.columns);
            let key = key.map_err(|error| error.at(batch.location(0)))?;
            self.key = Some(key.indexed(connection, table, self.is_ours)?);
        }
        let fields = batch.records().schema_ref().fields().iter();
        let targets = fields.map(|field| self.by_field[field.name()]).zip(cells);
        if self.columns.is_empty() {
            self.blank_rows += batch.num_rows();
        } else if self.is_ours && self.key.is_none() {
            let mut columns = vec![None; self.columns.len()];
            targets.for_each(|(index, cells)| columns[index] = Some(cells));
            bulk::insert(connection, table, &columns, batch.num_rows())?;
        } else {
            let pairs = targets.map(|(index, cells)| Pair { cells, column: &self.columns[index] });
            let key = self.key.as_ref().map_or(&[][..], Key::columns);
            self.ignored_rows +=
                row_by_row::write(connection, table, key, batch, &pairs.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Finds a column for each incoming one that has none, adding those that the table lacks.
    fn add_columns(&mut self, connection: &Connection, incoming: &Incoming) -> Result<()> {
        let stored = self.columns.len();
        let fields = incoming.names().skip(self.by_field.len());
        // An exact match comes first, so that `Name` cannot take the column of `name`.
        for is_match in [str::eq, str::eq_ignore_ascii_case] {
            for field in fields.clone() {
                let is_free =
                    |column: &Column| column.field.is_none() && is_match(&column.name, field);
                if !self.by_field.contains_key(field)
                    && let Some(index) = self.columns.iter().position(is_free)
                {
                    self.assign(field, index);
                }
            }
        }
        for field in fields {
            if !self.by_field.contains_key(field) {
                let index = self.spare_column(field)?;
                self.assign(field, index);
            }
        }
        if stored == 0 && !self.columns.is_empty() {
            return self.create(connection);
        }
        let table = &self.options.table;
        for column in &self.columns[stored..] {
            let mut definition = quote(&column.name);
            if !self.is_ours {
                tracing::warn!("adding column `{}` to table `{table}`", column.name);
                definition = column.definition(incoming);
            }
            connection.execute_batch(&format!("ALTER TABLE {} ADD {definition}", quote(table)))?;
        }
        Ok(())
    }

    fn assign(&mut self, field: &str, index: usize) {
        self.columns[index].field = Some(field.to_owned());
        self.by_field.insert(field.to_owned(), index);
    }

    /// A column for a field that matches no free one: new, or `field_2` from an earlier run.
    fn spare_column(&mut self, field: &str) -> Result<usize> {
        if field.contains('\0') || self.columns.len() == MOST_COLUMNS {
            return Err(Error::new(format_args!("cannot add column `{}`", field.escape_debug()))
                .with_help(format_args!(
                    "a table has at most {MOST_COLUMNS} columns, and no NUL in their names"
                )));
        }
        let find = |name: &str| self.columns.iter().position(|c| c.name.eq_ignore_ascii_case(name));
        let name =
            free_name(field, |name| find(name).is_some_and(|i| self.columns[i].field.is_some()));
        if name != field {
            tracing::warn!(
                "SQLite ignores case in names, so column `{field}` is stored as `{name}`"
            );
        }
        Ok(find(&name).unwrap_or_else(|| {
            self.columns.push(Column { name, affinity: Affinity::None, field: None });
            self.columns.len() - 1
        }))
    }

    fn create(&self, connection: &Connection) -> Result<()> {
        connection.execute_batch(&self.create_sql(|column| quote(&column.name)))?;
        bulk::insert(
            connection,
            &self.options.table,
            &vec![None; self.columns.len()],
            self.blank_rows,
        )
    }

    fn create_sql(&self, define: impl Fn(&Column) -> String) -> String {
        let columns: Vec<String> = self.columns.iter().map(define).collect();
        format!("CREATE TABLE {} ({})", quote(&self.options.table), columns.join(", "))
    }

    /// Follows the last row.
    pub(super) fn finish(&mut self, connection: &Connection, incoming: &Incoming) -> Result<()> {
        self.add_columns(connection, incoming)?;
        if self.columns.is_empty() {
            self.spare_column(PLACEHOLDER)?;
            return self.create(connection);
        }
        let table = &self.options.table;
        if self.ignored_rows > 0 {
            tracing::warn!("the rules of table `{table}` ignored {} rows", self.ignored_rows);
        }
        match &self.key {
            Some(key) => key.release(connection)?,
            None if self.is_ours && self.options.mode == WriteMode::Upsert => {
                Key::find(&self.options.key, &self.columns)?.indexed(connection, table, true)?;
            }
            None => {}
        }
        if self.is_ours { self.declare_types(connection, incoming) } else { Ok(()) }
    }

    /// Every value is stored as its column's new affinity would store it, so only the table's
    /// definition changes: <https://sqlite.org/lang_altertable.html#otheralter>.
    fn declare_types(&self, connection: &Connection, incoming: &Incoming) -> Result<()> {
        let sql = self.create_sql(|column| column.definition(incoming));
        connection.execute_batch("PRAGMA writable_schema = ON")?;
        connection.execute(
            "UPDATE sqlite_schema SET sql = ? WHERE type = 'table' AND name = ?",
            [&sql, &self.options.table],
        )?;
        Ok(connection.execute_batch("PRAGMA writable_schema = RESET")?)
    }
}

impl Column {
    fn definition(&self, incoming: &Incoming) -> String {
        match self.field.as_deref().map_or(Declared::Any, |field| incoming.declared(field)) {
            Declared::Any => quote(&self.name),
            declared => format!("{} {declared}", quote(&self.name)),
        }
    }
}
