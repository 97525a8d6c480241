//! Writes a table. MySQL commits at every change of a table's shape, so a table that exists is
//! written in one transaction and never changed, and a new one is renamed into place.

use std::path::Path;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type};
use headrace_engine::{Batch, Context, Error, Result, Sink};
use mysql::prelude::Queryable;
use mysql::{Conn, Value};

use super::existing::Existing;
use super::{Server, quoted, quoted_table, said, staging};
use crate::kind::{Kind, texts};
use crate::load::{expect_keys, opened, table_exists};
use crate::{SqlWriteOptions, WriteMode, Writer};

const MOST_VALUES: usize = 16_000;
const STATEMENT_BYTES: usize = 1 << 20;
/// Warnings that a value was cut, rounded or out of range.
const LOSSES: [u32; 3] = [1264, 1265, 1292];
/// The error of the subquery with which an upsert refuses a row that has another key.
const SEVERAL_ROWS: u16 = 1242;
/// A table needs a column, and the input may bring none.
const FILLER: &str = "_empty";

pub(crate) struct MysqlSink {
    server: Server,
    options: SqlWriteOptions,
    load: Option<Load>,
}

struct Load {
    session: Conn,
    table: String,
    existing: Option<Existing>,
    /// Present while a new table is being filled.
    staging: Option<String>,
    /// The columns of that table.
    made: Vec<(String, Kind)>,
}

fn type_name(kind: &Kind, is_key: bool) -> String {
    match kind {
        Kind::Bool => "BOOLEAN",
        Kind::Int32 => "INT",
        Kind::Int64 => "BIGINT",
        Kind::Float => "DOUBLE",
        Kind::Decimal(Some((precision @ ..=65, scale @ ..=30))) => {
            return format!("DECIMAL({precision},{scale})");
        }
        Kind::Decimal(_) => "DECIMAL(65,30)",
        Kind::Bytes if is_key => "VARBINARY(255)",
        Kind::Bytes => "LONGBLOB",
        Kind::Date => "DATE",
        Kind::Time => "TIME(6)",
        Kind::Timestamp { .. } => "DATETIME(6)",
        Kind::Json | Kind::List(_) => "JSON",
        _ if is_key => "VARCHAR(255)",
        Kind::Unknown | Kind::Text | Kind::Duration => "LONGTEXT",
    }
    .to_owned()
}

fn values(field: &Field, array: &ArrayRef, column: &Kind) -> Result<Vec<Value>> {
    fn all<T: Into<Value>>(cells: impl IntoIterator<Item = Option<T>>) -> Result<Vec<Value>> {
        Ok(cells.into_iter().map(Value::from).collect())
    }
    match Kind::of(field, array)? {
        _ if matches!(column, Kind::Json | Kind::List(_)) => {
            all(&texts(field, array, true, false)?)
        }
        _ if *column == Kind::Text || headrace_engine::columns::json::is_json(field) => {
            all(&texts(field, array, false, false)?)
        }
        Kind::Bool | Kind::Int32 | Kind::Int64 => {
            all(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>())
        }
        Kind::Float => all(cast(array, &DataType::Float64)?.as_primitive::<Float64Type>()),
        Kind::Bytes => all(cast(array, &DataType::Binary)?.as_binary::<i32>()),
        Kind::Timestamp { .. } => all(texts(field, array, false, false)?
            .iter()
            .map(|cell| cell.map(|cell| cell.trim_end_matches('Z')))),
        _ => all(&texts(field, array, false, false)?),
    }
}

/// SQL that spells the text of a widened column's old values as they would be written now.
fn respelling(column: &str, old: &Kind, new: &Kind) -> Option<String> {
    Some(match (old, new) {
        (Kind::Bool, Kind::Text | Kind::Json) => format!("ELT({column} + 1, 'false', 'true')"),
        (Kind::Decimal(None), Kind::Text | Kind::Json) => {
            format!("TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {column}))")
        }
        (Kind::Text, Kind::Json) => format!("JSON_QUOTE({column})"),
        _ => return None,
    })
}

/// Inserts `rows` rows, or with a `key` upserts them.
fn statement(table: &str, names: &[String], rows: usize, key: &[String]) -> String {
    let one_row = format!("({})", vec!["?"; names.len()].join(","));
    let rows = vec![&*one_row; rows].join(",");
    let insert = format!("INSERT INTO {table} ({}) VALUES {rows}", names.join(", "));
    // The update is set off by any unique index, and must not hit a row with another key.
    let guards = key.iter().map(|name| quoted(name)).map(|name| {
        format!("{name} = IF({name} <=> VALUES({name}), {name}, (SELECT 1 UNION ALL SELECT 2))")
    });
    let changes = names.iter().map(|name| format!("{name} = VALUES({name})"));
    let changes: Vec<_> = guards.chain(changes).collect();
    if key.is_empty() {
        insert
    } else {
        format!("{insert} ON DUPLICATE KEY UPDATE {}", changes.join(", "))
    }
}

impl MysqlSink {
    pub(crate) fn new(rest: &str, options: SqlWriteOptions) -> Result<Self> {
        Ok(Self { server: Server::new(rest)?, options, load: None })
    }
}

impl Writer for MysqlSink {
    fn set_folder(&mut self, _: &Path) {}
}

impl Load {
    fn run(&mut self, sql: &str) -> Result<()> {
        self.session.query_drop(sql).map_err(said)
    }

    /// Adds and widens the new table's columns for `batch`, and gives the kind that each is written as.
    fn fit(&mut self, batch: &Batch, key: &[String]) -> Result<Vec<Kind>> {
        let (mut changes, mut kinds, was_bare) = (Vec::new(), Vec::new(), self.made.is_empty());
        for (field, array) in
            batch.records().schema_ref().fields().iter().zip(batch.records().columns())
        {
            let (kind, column) = (Kind::of(field, array)?, quoted(field.name()));
            let Some(staging) = self.staging.clone() else {
                let is_json = self.existing.as_ref().is_some_and(|t| t.is_json(field.name()));
                let is_nested = matches!(kind, Kind::Json | Kind::List(_));
                kinds.push(if is_nested && !is_json { Kind::Text } else { kind });
                continue;
            };
            let is_key = key.iter().any(|name| name.eq_ignore_ascii_case(field.name()));
            let known = self.made.iter().position(|(name, _)| name == field.name());
            let old = known.map(|at| self.made[at].1.clone());
            let new = old.as_ref().map_or(kind.clone(), |old| old.widened(&kind));
            match known {
                None => changes.push(format!("ADD {column} {}", type_name(&new, is_key))),
                Some(_) if old.as_ref() == Some(&new) => {}
                Some(_) => changes.push(format!("MODIFY {column} {}", type_name(&new, is_key))),
            }
            if let Some(respelt) = old.as_ref().and_then(|old| respelling(&column, old, &new)) {
                let text = type_name(&Kind::Text, is_key);
                self.run(&format!("ALTER TABLE {staging} MODIFY {column} {text}"))?;
                self.run(&format!("UPDATE {staging} SET {column} = {respelt}"))?;
            }
            kinds.push(new.clone());
            match known {
                Some(at) => self.made[at].1 = new,
                None => self.made.push((field.name().clone(), new)),
            }
        }
        if was_bare && !self.made.is_empty() {
            changes.push(format!("DROP {FILLER}"));
            let key: Vec<_> = key.iter().map(|name| quoted(name)).collect();
            changes
                .extend((!key.is_empty()).then(|| format!("ADD PRIMARY KEY ({})", key.join(", "))));
        }
        if let Some(staging) = self.staging.clone().filter(|_| !changes.is_empty()) {
            self.run(&format!("ALTER TABLE {staging} {}", changes.join(", ")))?;
            self.expect_no_loss()?;
        }
        Ok(kinds)
    }

    fn insert(&mut self, sql: &str, values: Vec<Value>) -> Result<()> {
        self.session.exec_drop(sql, values).map_err(|error| match error {
            mysql::Error::MySqlError(refusal) if refusal.code == SEVERAL_ROWS => {
                Error::new("a row has the value of another row in a unique index other than `key`")
            }
            other => said(other),
        })?;
        self.expect_no_loss()
    }

    fn expect_whole(&self, name: &str, cells: &[Value], batch: &Batch) -> Result<()> {
        let has_fraction = |cell: &Value| {
            mysql::from_value_opt::<f64>(cell.clone()).is_ok_and(|number| number.fract() != 0.0)
        };
        let written_to = self.existing.as_ref().filter(|_| self.staging.is_none());
        let is_integer = written_to.is_some_and(|table| table.is_integer(name));
        match is_integer.then(|| cells.iter().position(has_fraction)).flatten() {
            Some(row) => {
                let rounded = format_args!("the integer column `{name}` would round this value");
                Err(Error::new(rounded).at(batch.location(row)))
            }
            None => Ok(()),
        }
    }

    fn expect_no_loss(&mut self) -> Result<()> {
        if self.session.warnings() == 0 {
            return Ok(());
        }
        let warnings: Vec<(String, u32, String)> =
            self.session.query("SHOW WARNINGS").map_err(said)?;
        warnings
            .into_iter()
            .find(|(_, code, _)| LOSSES.contains(code))
            .map_or(Ok(()), |loss| Err(Error::new(loss.2)))
    }

    /// Without such an index, every row would be added.
    fn expect_unique(&mut self, key: &[String]) -> Result<()> {
        let rows: Vec<mysql::Row> = self
            .session
            .query(format!("SHOW INDEX FROM {} WHERE Non_unique = 0", self.table))
            .map_err(said)?;
        let text = |row: &mysql::Row, name: &str| {
            row.get_opt::<String, _>(name).and_then(Result::ok).unwrap_or_default()
        };
        let is_key = |index: &[mysql::Row]| {
            index.len() == key.len()
                && index.iter().all(|row| {
                    key.iter().any(|name| name.eq_ignore_ascii_case(&text(row, "Column_name")))
                })
        };
        if rows.chunk_by(|a, b| text(a, "Key_name") == text(b, "Key_name")).any(is_key) {
            return Ok(());
        }
        Err(Error::new("an upsert needs a primary key or a unique index on exactly its `key`"))
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        if let Some(staging) = self.staging.take()
            && self.run(&format!("DROP TABLE IF EXISTS {staging}")).is_err()
        {
            tracing::warn!("the staging table {staging} is left; drop it");
        }
    }
}

impl Sink for MysqlSink {
    fn target(&self) -> Option<String> {
        let (server, database) = (&self.server.0, self.server.0.get_db_name().unwrap_or_default());
        Some(format!(
            "the table `{}` of {}:{}/{database}",
            self.options.table,
            server.get_ip_or_hostname(),
            server.get_tcp_port()
        ))
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        let (mut session, SqlWriteOptions { table: name, mode, key }) =
            (self.server.connect()?, &self.options);
        let (database, table) = name
            .split_once('.')
            .map_or((None, &**name), |(database, table)| (Some(database), table));
        let existing = Existing::find(&mut session, (database, table))?;
        // The plain binary collation takes `a` and `a ` for one key.
        let query = "SELECT collation_name FROM information_schema.collations \
                     WHERE collation_name IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin') ORDER BY 1 DESC";
        let collation: Option<String> = session.query_first(query).map_err(said)?;
        let collation = collation.as_deref().unwrap_or("utf8mb4_bin");
        let load = self.load.insert(Load {
            session,
            table: quoted_table(name),
            existing,
            staging: None,
            made: Vec::new(),
        });
        load.run("SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO', autocommit = 0")?;
        match (mode, &load.existing) {
            (WriteMode::Fail, Some(_)) => Err(table_exists(name)),
            (WriteMode::Replace, _) | (_, None) => {
                load.existing.iter().try_for_each(Existing::expect_replaceable)?;
                let staging = staging::claim(&mut load.session, database)?;
                load.run(&format!(
                    "CREATE TABLE {staging} ({FILLER} INT) CHARSET utf8mb4 COLLATE {collation}"
                ))?;
                load.staging = Some(staging);
                Ok(())
            }
            (WriteMode::Upsert, Some(table)) => {
                table.expect_transactions().and_then(|()| load.expect_unique(key))
            }
            (_, Some(table)) => table.expect_transactions(),
        }
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        expect_keys(&batch, &self.options.key)?;
        let (load, fields) = (opened(&mut self.load)?, batch.records().schema_ref().fields());
        let kinds = load.fit(&batch, &self.options.key)?;
        let columns = fields.iter().zip(batch.records().columns()).zip(kinds);
        let columns = columns.map(|((field, array), kind)| {
            let cells = values(field, array, &kind)?;
            load.expect_whole(field.name(), &cells, &batch).map(|()| cells)
        });
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        // A column that a row lacks keeps its value in an upsert, so rows go in runs of one shape.
        let all: Vec<_> = (0..fields.len()).collect();
        let shapes = batch.shapes().filter(|_| self.options.mode == WriteMode::Upsert);
        let own = |row| shapes.map_or(&all[..], |shapes| shapes.columns_of(row));
        let mut start = 0;
        while start < batch.num_rows() {
            let (mut cells, mut bytes, mut end) = (Vec::new(), 0, start);
            while end < batch.num_rows()
                && own(end) == own(start)
                && cells.len() < MOST_VALUES
                && bytes < STATEMENT_BYTES
            {
                for column in own(start) {
                    let cell = std::mem::replace(&mut columns[*column][end], Value::NULL);
                    bytes += if let Value::Bytes(text) = &cell { text.len() } else { 8 };
                    cells.push(cell);
                }
                end += 1;
            }
            let names: Vec<_> = own(start).iter().map(|at| quoted(fields[*at].name())).collect();
            let table = load.staging.as_ref().unwrap_or(&load.table);
            let sql = statement(table, &names, end - start, &self.options.key);
            load.insert(&sql, cells).map_err(|error| {
                error.at(format_args!("in the rows from {}", batch.location(start)))
            })?;
            start = end;
        }
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        let load = opened(&mut self.load)?;
        // With no columns to make a new table of, the old ones stay.
        if let Some(table) = load.existing.as_ref().filter(|_| load.made.is_empty())
            && let Some(staging) = load.staging.clone()
        {
            table.expect_transactions()?;
            load.run(&format!("DROP TABLE {staging}"))?;
            load.staging = None;
            return load.run(&format!("DELETE FROM {}", load.table));
        }
        load.run(if load.staging.is_some() { "COMMIT" } else { "DO 0" })
    }

    fn commit(&mut self) -> Result<()> {
        let load = opened(&mut self.load)?;
        let table = load.table.clone();
        match load.staging.clone() {
            None => load.run("COMMIT"),
            Some(staging) if load.existing.is_some() => {
                load.run(&format!("RENAME TABLE {table} TO {staging}_old, {staging} TO {table}"))?;
                load.staging = Some(staging + "_old");
                Ok(())
            }
            Some(staging) => load
                .run(&format!("RENAME TABLE {staging} TO {table}"))
                .map(|()| load.staging = None),
        }
    }
}
