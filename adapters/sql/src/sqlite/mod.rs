//! SQLite: a file, dynamically typed, with one writer at a time.

mod declared;
mod read;
mod url;
mod wait;
mod write;

use std::path::Path;

use headrace_engine::{Error, Result};
pub(crate) use read::SqliteSource;
use rusqlite::{Connection, OpenFlags};
pub(crate) use write::SqliteSink;

/// Opens a file without creating it. One thread at a time uses a connection, so it needs no mutex.
const OPEN_FLAGS: OpenFlags =
    OpenFlags::SQLITE_OPEN_READ_WRITE.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);

fn connect(path: &Path) -> Result<Connection> {
    if path.is_dir() {
        return Err(Error::new("it is a folder"));
    }
    let connection = Connection::open_with_flags(path, OPEN_FLAGS)?;
    connection.busy_timeout(wait::POLL)?;
    Ok(connection)
}

/// A table's or a column's name as SQL.
fn quote(name: &str) -> String {
    crate::names::quoted(name, '"')
}

/// The first column of every row of a query about the schema.
fn names(connection: &Connection, sql: &str, params: impl rusqlite::Params) -> Result<Vec<String>> {
    let mut statement = connection.prepare(sql)?;
    let names = statement.query_map(params, |row| row.get(0))?;
    Ok(names.collect::<Result<_, _>>()?)
}
