//! Writes a table in one transaction. Only an append touches the table before the end: the other
//! modes fill a staging table, so the old rows stay readable, to this run's sources too.

mod upsert;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use headrace_engine::{Batch, Context, Encoder, Error, Result, Sink};
use indexmap::IndexSet;
use postgres::Client;

use super::encode::{Encoded, as_text, type_name};
use super::{Server, quoted, quoted_table, said, said_in_copy};
use crate::kind::Kind;
use crate::load::{expect_keys, runs, staging_name};
use crate::sink::{opened, table_exists};
use crate::{SqlWriteOptions, WriteMode, Writer};

/// Orders the rows of an upsert, so that the last of a key wins.
const SERIAL: &str = "headrace_row";
/// Numbers the set of columns that a row of an upsert has.
const SHAPE: &str = "headrace_shape";
/// The server cuts a longer name short.
const LONGEST_NAME: usize = 63;
/// A domain counts as the type under it.
const COLUMNS: &str = "SELECT attname::text,
        CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod)
                     ELSE format_type(atttypid, atttypmod) END,
        CASE attidentity WHEN '' THEN COALESCE(pg_get_expr(adbin, adrelid), typdefault)
                         ELSE format('nextval(%L)', pg_get_serial_sequence($1, attname)) END
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

pub(crate) struct PostgresSink {
    server: Server,
    options: SqlWriteOptions,
    load: Option<Load>,
}

struct Column {
    name: String,
    type_name: String,
    /// Present if this run made the column, which it may then widen.
    kind: Option<Kind>,
    /// As SQL.
    default: Option<String>,
    is_written: bool,
}

struct Load {
    client: Client,
    /// The quoted names of the table, and of the one that the rows go to.
    table: String,
    into: String,
    exists: bool,
    columns: Vec<Column>,
    /// The names that rows of an upsert have, by their number in [`SHAPE`].
    shapes: IndexSet<Vec<String>>,
}

impl PostgresSink {
    pub(crate) fn new(rest: &str, options: SqlWriteOptions) -> Result<Self> {
        Ok(Self { server: Server::new(rest)?, options, load: None })
    }
}

impl Writer for PostgresSink {
    fn set_folder(&mut self, _: &Path) {}
}

impl Load {
    fn run(&mut self, sql: &str) -> Result<()> {
        self.client.batch_execute(sql).map_err(said)
    }

    fn position(&self, name: &str) -> Option<usize> {
        let alike = |column: &Column| {
            column.kind.is_none() && column.name.eq_ignore_ascii_case(name.trim())
        };
        self.columns
            .iter()
            .position(|column| column.name == name)
            .or_else(|| self.columns.iter().position(alike))
    }

    /// The column for values of `kind`, which is added or widened if need be.
    fn fit(&mut self, name: &str, kind: &Kind, is_replaced: bool) -> Result<usize> {
        let (column, into) = (quoted(name), self.into.clone());
        let Some(index) = self.position(name) else {
            if name.len() > LONGEST_NAME {
                return Err(Error::new(format_args!(
                    "the name `{name}` is longer than {LONGEST_NAME} bytes"
                )));
            }
            if self.exists && !is_replaced && name != SHAPE {
                tracing::warn!("the table has no column `{name}`, so it is added");
            }
            self.run(&format!("ALTER TABLE {into} ADD {column} {}", type_name(kind)))?;
            let (name, type_name, kind) = (name.to_owned(), type_name(kind), Some(kind.clone()));
            self.columns.push(Column { name, type_name, kind, default: None, is_written: true });
            return Ok(self.columns.len() - 1);
        };
        self.columns[index].is_written = true;
        if let Some((old, new)) =
            self.columns[index].kind.clone().map(|old| (old.clone(), old.widened(kind)))
            && old != new
        {
            let to = type_name(&new);
            let converted = match (old, &new) {
                (Kind::Unknown, _) => "NULL".to_owned(),
                (_, Kind::Json) => format!("to_jsonb({column})"),
                // A direct cast of a float keeps only 15 digits.
                _ => format!("{column}::text::{to}"),
            };
            self.run(&format!("ALTER TABLE {into} ALTER {column} TYPE {to} USING {converted}"))?;
            (self.columns[index].type_name, self.columns[index].kind) = (to, Some(new));
        }
        Ok(index)
    }

    fn copy(&mut self, batch: &Batch, encoded: &Encoded, picked: &[usize]) -> Result<()> {
        let columns: Vec<_> = picked.iter().map(|index| &self.columns[*index]).collect();
        let is_same = |(column, kind): (&&Column, &Kind)| {
            *kind == Kind::Unknown || column.type_name == type_name(kind)
        };
        let binary =
            encoded.binary.as_ref().filter(|_| columns.iter().zip(&encoded.kinds).all(is_same));
        let targets: Vec<_> =
            columns.iter().map(|column| (&*column.type_name, column.kind.is_some())).collect();
        let text = if binary.is_none() { as_text(batch, &targets)? } else { Vec::new() };
        let names: Vec<_> = columns.iter().map(|column| quoted(&column.name)).collect();
        let names =
            if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) };
        let format = if binary.is_some() { "binary" } else { "text" };
        let mut copy = self
            .client
            .copy_in(&format!("COPY {} {names} FROM STDIN (FORMAT {format})", self.into))
            .map_err(said)?;
        // In pieces, so that the server works on one while the next is on its way.
        binary
            .unwrap_or(&text)
            .chunks(64 << 10)
            .try_for_each(|piece| copy.write_all(piece))
            .map_err(said_in_copy)?;
        copy.finish().map(drop).map_err(|error| {
            let place =
                error.as_db_error().and_then(|refusal| refusal.where_()).unwrap_or_default();
            let line = place
                .split(", line ")
                .nth(1)
                .and_then(|rest| rest.split([',', ':']).next()?.parse::<usize>().ok());
            let row =
                line.and_then(|line| line.checked_sub(1)).filter(|row| *row < batch.num_rows());
            row.map(|row| batch.location(row)).into_iter().fold(said(error), Error::at)
        })
    }
}

impl Sink for PostgresSink {
    fn target(&self) -> Option<String> {
        Some(format!("the table `{}` of {}", self.options.table, self.server.place()))
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        let (mut client, SqlWriteOptions { table: name, mode, .. }) =
            (self.server.connect()?, &self.options);
        let table = quoted_table(name);
        // This run's own source may hold the table, and then the wait would never end.
        client.batch_execute("BEGIN; SET LOCAL lock_timeout = '60s'").map_err(said)?;
        let exists: bool =
            client.query_one("SELECT to_regclass($1) IS NOT NULL", &[&table]).map_err(said)?.get(0);
        if exists && *mode == WriteMode::Fail {
            return Err(table_exists(name));
        }
        let columns = client
            .query(COLUMNS, &[&table])
            .map_err(said)?
            .into_iter()
            .filter(|_| *mode != WriteMode::Replace);
        let columns = columns.map(|row| Column {
            name: row.get(0),
            type_name: row.get(1),
            kind: None,
            default: row.get(2),
            is_written: false,
        });
        let schema = name
            .split_once('.')
            .map(|(schema, _)| format!("{}.", quoted(schema)))
            .unwrap_or_default();
        let (into, create) = match (mode, exists) {
            (WriteMode::Append, true) => (table.clone(), String::new()),
            (WriteMode::Upsert, _) => {
                let (into, like) = (
                    staging_name(),
                    if exists { format!("* FROM {table}") } else { String::new() },
                );
                let create = format!(
                    "CREATE TEMP TABLE {into} ON COMMIT DROP AS SELECT {like} WITH NO DATA;
                     ALTER TABLE {into} ADD {SERIAL} bigint GENERATED ALWAYS AS IDENTITY"
                );
                (into, create)
            }
            _ => {
                let into = schema + &staging_name();
                (into.clone(), format!("CREATE TABLE {into} ()"))
            }
        };
        self.load
            .insert(Load {
                client,
                table,
                into,
                exists,
                columns: columns.collect(),
                shapes: IndexSet::new(),
            })
            .run(&create)
    }

    fn encoder(&self) -> Option<Encoder> {
        let encode: Encoder =
            Arc::new(|batch| Encoded::of(batch).map(|encoded| batch.attach(encoded)));
        (self.options.mode != WriteMode::Upsert).then_some(encode)
    }

    fn write(&mut self, mut batch: Batch) -> Result<()> {
        expect_keys(&batch, &self.options.key)?;
        let (load, is_replaced) =
            (opened(&mut self.load)?, self.options.mode == WriteMode::Replace);
        if self.options.mode == WriteMode::Upsert {
            load.note_shapes(&mut batch)?;
        }
        let encoded = batch.detach().map_or_else(|| Encoded::of(&batch).map(Arc::new), Ok)?;
        let fields = batch.records().schema_ref().fields().iter().zip(&encoded.kinds);
        let picked = fields
            .map(|(field, kind)| load.fit(field.name(), kind, is_replaced))
            .collect::<Result<Vec<_>>>()?;
        let is_append = self.options.mode == WriteMode::Append;
        let has_default = |name: &str| {
            is_append && load.position(name).is_some_and(|at| load.columns[at].default.is_some())
        };
        runs(&batch, has_default).into_iter().try_for_each(|(rows, named)| match rows.len() {
            0 => Ok(()),
            all if all == batch.num_rows() && named.len() == picked.len() => {
                load.copy(&batch, &encoded, &picked)
            }
            some => {
                let mut run = batch.slice(rows.start, some);
                run.set_records(run.records().project(&named)?)?;
                load.copy(
                    &run,
                    &Encoded::of(&run)?,
                    &Vec::from_iter(named.iter().map(|at| picked[*at])),
                )
            }
        })
    }

    fn prepare(&mut self) -> Result<()> {
        let load = opened(&mut self.load)?;
        let (table, into) = (load.table.clone(), load.into.clone());
        let name = quoted(self.options.table.splitn(2, '.').last().unwrap_or_default());
        match self.options.mode {
            WriteMode::Upsert => load.upsert(&self.options.key)?,
            _ if into == table => {}
            // With no columns to make a new table of, the old ones stay.
            WriteMode::Replace if load.exists && load.columns.is_empty() => {
                load.run(&format!("DROP TABLE {into}; TRUNCATE {table}"))?;
            }
            WriteMode::Replace => load.run(&format!(
                "DROP TABLE IF EXISTS {table}; ALTER TABLE {into} RENAME TO {name}"
            ))?,
            _ => load.run(&format!("ALTER TABLE {into} RENAME TO {name}"))?,
        }
        load.run("SET CONSTRAINTS ALL IMMEDIATE")
    }

    fn commit(&mut self) -> Result<()> {
        opened(&mut self.load)?.run("COMMIT")
    }
}
