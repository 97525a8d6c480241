//! Writes a table. MySQL commits at every change of a table's shape, so a table that exists is
//! written in one transaction and never changed, and a new one is renamed into place.

use std::path::Path;

use headrace_engine::{Batch, Context, Error, Result, Sink};
use mysql::prelude::Queryable;
use mysql::{Conn, Value};

use super::encode::{respelling, type_name, values};
use super::existing::{Column, Existing};
use super::{Server, quoted, quoted_table, said, staging};
use crate::kind::Kind;
use crate::load::{expect_keys, runs};
use crate::room::Room;
use crate::sink::{PLACEHOLDER, opened, table_exists};
use crate::{SqlWriteOptions, WriteMode, Writer};

const MOST_VALUES: usize = 16_000;
const STATEMENT_BYTES: usize = 1 << 20;
/// Warnings that a value was cut, rounded or out of range.
const LOSSES: [u32; 3] = [1264, 1265, 1292];
/// The error of the subquery with which an upsert refuses a row that has another key.
const SEVERAL_ROWS: u16 = 1242;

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
                let is_json = self.column(field.name()).is_some_and(|column| column.is_json);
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
            changes.push(format!("DROP {PLACEHOLDER}"));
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

    /// A column of the table that was there, if that is written to.
    fn column(&self, name: &str) -> Option<&Column> {
        self.existing.as_ref().filter(|_| self.staging.is_none())?.column(name)
    }

    fn expect_room(&self, name: &str, cells: &[Value], batch: &Batch) -> Result<()> {
        let Some(column) = self.column(name).filter(|column| column.room != Room::Checked) else {
            return Ok(());
        };
        let texts = cells.iter().map(|cell| match cell {
            Value::Bytes(text) => Some(String::from_utf8_lossy(text)),
            Value::Double(float) => Some(float.to_string().into()),
            Value::Int(int) if column.room != Room::Decimals(0) => Some(int.to_string().into()),
            _ => None,
        });
        Room::expect((name, &column.type_name), batch, texts, |cell| column.room.would_change(cell))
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
                    "CREATE TABLE {staging} ({PLACEHOLDER} INT) CHARSET utf8mb4 COLLATE {collation}"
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
            load.expect_room(field.name(), &cells, &batch).map(|()| cells)
        });
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        // A column that a row lacks gets its default, or in an upsert keeps its value.
        let has_default = |name: &str| load.column(name).is_some_and(|column| column.has_default);
        let is_upsert = self.options.mode == WriteMode::Upsert;
        for (mut rows, named) in runs(&batch, |name| is_upsert || has_default(name)) {
            let names: Vec<_> = named.iter().map(|at| quoted(fields[*at].name())).collect();
            while !rows.is_empty() {
                let (mut cells, mut bytes, start) = (Vec::new(), 0, rows.start);
                while cells.len() < MOST_VALUES
                    && bytes < STATEMENT_BYTES
                    && let Some(row) = rows.next()
                {
                    for column in &named {
                        let cell = std::mem::replace(&mut columns[*column][row], Value::NULL);
                        bytes += if let Value::Bytes(text) = &cell { text.len() } else { 8 };
                        cells.push(cell);
                    }
                }
                let table = load.staging.as_ref().unwrap_or(&load.table);
                let sql = statement(table, &names, rows.start - start, &self.options.key);
                load.insert(&sql, cells).map_err(|error| {
                    error.at(format_args!("in the rows from {}", batch.location(start)))
                })?;
            }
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
