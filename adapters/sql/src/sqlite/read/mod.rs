//! Streams a table or a query. The database is never changed, and never created.

mod cell;
mod column;
mod rows;

use std::path::Path;

use headrace_engine::{Context, Error, Feed, Place, Result, Source};
use rows::Rows;
use rusqlite::{Connection, Statement};

use super::url::{Access, SqliteUrl};
use super::wait::{self, Streaming};
use super::{connect, names, quote};
use crate::options::Selection;
use crate::{OnConnect, Reader};

pub(crate) struct SqliteSource {
    url: SqliteUrl,
    selection: Selection,
    on_connect: Option<OnConnect>,
    opened: Option<(Connection, Streaming)>,
}

impl SqliteSource {
    pub(crate) fn new(url: &str, selection: Selection) -> Result<Self> {
        Ok(Self { url: SqliteUrl::parse(url)?, selection, on_connect: None, opened: None })
    }

    fn connect(&self, context: &Context) -> Result<Connection> {
        // A connection that may write can roll back what a killed writer left half done.
        let connection = match self.url.access {
            Access::Memory => Connection::open_in_memory()?,
            _ if !self.url.path().try_exists()? => return Err(self.url.missing()),
            _ => connect(&self.url.path())?,
        };
        if let Some(prepare) = &self.on_connect {
            prepare(&|sql| connection.execute_batch(sql).map_err(|e| explain(e, &connection)))?;
        }
        connection.execute_batch("PRAGMA query_only = ON")?;
        begin(&connection, context)?;
        self.prepare(&connection)?;
        connection.execute_batch("ROLLBACK")?;
        Ok(connection)
    }

    fn prepare<'a>(&self, connection: &'a Connection) -> Result<Statement<'a>> {
        let (sql, option) = match &self.selection {
            Selection::Table(table) => (format!("SELECT * FROM {}", quote(table)), "table"),
            Selection::Query(query) => (query.clone(), "query"),
        };
        let statement =
            connection.prepare(&sql).map_err(|error| explain(error, connection).about(option))?;
        if statement.column_count() == 0 || !statement.readonly() {
            return Err(Error::config("`query` must return rows and change nothing").about(option));
        }
        Ok(statement)
    }

    fn stream(&self, connection: &Connection, feed: &mut Feed) -> Result<()> {
        let place = match &self.selection {
            Selection::Table(table) => format!("{}, table {table}", self.url.name),
            Selection::Query(_) => format!("{}, query", self.url.name),
        };
        let mut statement = self.prepare(connection)?;
        let mut rows = Rows::new(&statement, Place::counted(place, "row"), feed);
        let mut cursor = statement.query([])?;
        while let Some(row) = cursor.next()? {
            rows.push(row)?;
        }
        rows.finish()
    }
}

/// Takes the read lock, so that no later statement has to wait for it.
fn begin(connection: &Connection, context: &Context) -> Result<()> {
    connection.execute_batch("BEGIN")?;
    wait::for_lock(connection, context, "SELECT 1 FROM sqlite_schema WHERE name IS NULL")
}

fn explain(error: rusqlite::Error, connection: &Connection) -> Error {
    const TABLES: &str = "SELECT name FROM sqlite_schema \
        WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name";
    // The query itself is left out, since a secret may have been put into it.
    let message = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        rusqlite::Error::MultipleStatement => "`query` must be a single statement".to_owned(),
        error => error.to_string(),
    };
    let Some(table) = message.strip_prefix("no such table: ") else { return Error::new(message) };
    Error::new(format_args!("no table `{table}`"))
        .with_help("the database has no tables")
        .with_suggestion(table, names(connection, TABLES, []).unwrap_or_default())
}

impl Reader for SqliteSource {
    fn set_folder(&mut self, folder: &Path) {
        folder.clone_into(&mut self.url.folder);
    }

    fn set_on_connect(&mut self, call: OnConnect) {
        self.on_connect = Some(call);
    }
}

impl Source for SqliteSource {
    fn open(&mut self, context: &Context) -> Result<()> {
        let connection = self.connect(context).map_err(|error| self.url.cannot("read", error))?;
        self.opened = Some((connection, Streaming::begin(context, &self.url.key())));
        Ok(())
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let (connection, streaming) =
            self.opened.take().ok_or_else(|| Error::new("the source is not open"))?;
        let context = feed.context().clone();
        let outcome = begin(&connection, &context).and_then(|()| {
            wait::interruptibly(&connection, &context, || self.stream(&connection, feed))
        });
        // The lock must be gone before a sink on this file learns that it may write.
        drop(connection);
        drop(streaming);
        outcome.map_err(|error| self.url.cannot("read", error))
    }
}
