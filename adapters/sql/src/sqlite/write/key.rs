//! The key of an upsert, and the index that makes finding a row by it quick.

use arrow::datatypes::{DataType, Field, Schema};
use headrace_engine::columns::free_name;
use headrace_engine::{Result, columns};
use rusqlite::Connection;

use super::table::Column;
use crate::sqlite::{names, quote};

pub(super) struct Key {
    /// As the table spells them.
    columns: Vec<String>,
    /// An index that lasts only as long as the load, so that someone's table stays as designed.
    scratch_index: Option<String>,
}

impl Key {
    /// Finds `key` among the columns that rows are written to.
    pub(super) fn find(key: &[String], table: &[Column]) -> Result<Self> {
        let written = table.iter().filter_map(|column| {
            Some((Field::new(column.field.as_ref()?, DataType::Null, true), &column.name))
        });
        let (fields, names): (Vec<_>, Vec<_>) = written.unzip();
        let schema = Schema::new(fields);
        let found = key.iter().map(|name| match columns::require(&schema, name) {
            Ok(index) => Ok(names[index].clone()),
            Err(error) => Err(error.context("`key`").about("key")),
        });
        Ok(Self { columns: found.collect::<Result<_>>()?, scratch_index: None })
    }

    /// Fails if an existing table lacks a column of `key`, since no row of it could then match.
    pub(super) fn expect_among(key: &[String], table: &[Column]) -> Result<()> {
        let fields = table.iter().map(|column| Field::new(&column.name, DataType::Null, true));
        let schema = Schema::new(fields.collect::<Vec<_>>());
        let found = key.iter().try_for_each(|name| columns::require(&schema, name).map(drop));
        found.map_err(|error| error.context("`key` is not in the table").about("key"))
    }

    pub(super) fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Gives a new table a unique index for good, and an existing one a scratch index if it has
    /// none that serves.
    pub(super) fn indexed(
        mut self,
        connection: &Connection,
        table: &str,
        is_new: bool,
    ) -> Result<Self> {
        if !is_new && self.has_index(connection, table)? {
            return Ok(self);
        }
        let taken = names(connection, "SELECT name FROM sqlite_schema", [])?;
        let is_taken = |name: &str| taken.iter().any(|other| other.eq_ignore_ascii_case(name));
        let index = quote(&free_name(&format!("{table}_headrace_key"), is_taken));
        let columns: Vec<String> = self.columns.iter().map(|name| quote(name)).collect();
        let (unique, table) = (if is_new { "UNIQUE" } else { "" }, quote(table));
        let sql = format!("CREATE {unique} INDEX {index} ON {table} ({})", columns.join(", "));
        connection.execute_batch(&sql)?;
        self.scratch_index = (!is_new).then_some(index);
        Ok(self)
    }

    fn has_index(&self, connection: &Connection, table: &str) -> Result<bool> {
        const PRIMARY_KEY: &str = "SELECT name FROM pragma_table_info(?) WHERE pk > 0";
        const INDEXES: &str = "SELECT name FROM pragma_index_list(?) WHERE NOT partial";
        const LEADING: &str = "SELECT coalesce(name, '') FROM pragma_index_info(?) WHERE seqno < ?";
        let size = self.columns.len();
        let mut candidates = vec![names(connection, PRIMARY_KEY, [table])?];
        for index in names(connection, INDEXES, [table])? {
            candidates.push(names(connection, LEADING, (index, size as i64))?);
        }
        let is_key = |columns: &Vec<String>| {
            columns.len() == size && self.columns.iter().all(|name| columns.contains(name))
        };
        Ok(candidates.iter().any(is_key))
    }

    /// Follows the last row.
    pub(super) fn release(&self, connection: &Connection) -> Result<()> {
        let Some(index) = &self.scratch_index else { return Ok(()) };
        Ok(connection.execute_batch(&format!("DROP INDEX {index}"))?)
    }
}
