//! `sqlite_streaming_push`: the entities wait in SQLite, so that their memory is free for the push.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use headrace_engine::{Error, Result};
use rusqlite::{Connection, Statement};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{PART_SIZE, file_name};

/// The most bytes whose base64 stays within Veza's limit for a request.
const MOST_PART_SIZE: u64 = 100_000_000;

/// Stages the payload in SQLite, and pushes it in parts.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StreamingPush {
    /// Frees the entities once they are staged, so `POST_PUSH_OAA` sees none. The default is true.
    free_memory: Option<bool>,
    /// The bytes in one part. The default is 50,000,000.
    part_size: Option<u64>,
    /// The database. The default is a temporary file.
    pub db_path: Option<PathBuf>,
    /// Keeps the database, and the payload as a `.json` file beside it.
    #[serde(default)]
    keep_files: bool,
}

impl StreamingPush {
    /// Fails if `part_size` is out of range.
    pub fn checked(self) -> Result<Self> {
        if (1..=MOST_PART_SIZE).contains(&self.part_size()) {
            return Ok(self);
        }
        let range = format_args!("`part_size` must be from 1 to {MOST_PART_SIZE}");
        Err(Error::config(range).about("part_size"))
    }

    pub(super) fn part_size(&self) -> u64 {
        self.part_size.unwrap_or(PART_SIZE)
    }

    pub(super) fn stage<P>(
        &self,
        datasource: &str,
        payload: &mut P,
        write: impl FnOnce(&P, &mut dyn Write) -> Result<()>,
        free: impl FnOnce(&mut P) -> Result<()>,
    ) -> Result<File> {
        log_memory("before staging");
        let path = match &self.db_path {
            Some(path) => path.clone(),
            None => {
                tempfile::Builder::new().prefix("headrace-").suffix(".db").tempfile()?.keep()?.1
            }
        };
        // A database that was there holds someone's tables, and is never removed.
        let is_ours = self.db_path.is_none() || !path.exists();
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let staged = through_database(&path, datasource, payload, write, |payload| {
            log_memory("after staging");
            if self.free_memory == Some(false) {
                return Ok(());
            }
            free(payload).inspect(|()| log_memory("after freeing"))
        });
        match (&staged, self.keep_files) {
            (Ok(file), true) => {
                let json = path.with_extension("json");
                let own = path.with_extension(format!("{}.json", file_name(datasource)));
                let is_shared =
                    Connection::open(&path)?
                        .query_row(HAS_OTHERS, [datasource], |row| row.get(0))?;
                let json = if is_shared { own } else { json };
                super::save(file, &json)?;
                tracing::info!("kept {} and {}", path.display(), json.display());
            }
            _ if is_ours => drop(std::fs::remove_file(&path)),
            _ => drop(Connection::open(&path)?.execute("DROP TABLE headrace_payload", [])),
        }
        staged.map_err(|error| error.context(path.display()))
    }
}

const HAS_OTHERS: &str = "SELECT EXISTS (SELECT 1 FROM headrace_payload WHERE datasource != ?)";

fn through_database<P>(
    path: &PathBuf,
    datasource: &str,
    payload: &mut P,
    write: impl FnOnce(&P, &mut dyn Write) -> Result<()>,
    free: impl FnOnce(&mut P) -> Result<()>,
) -> Result<File> {
    let database = Connection::open(path)?;
    database.execute_batch(
        "PRAGMA page_size = 65536; PRAGMA synchronous = OFF; BEGIN;
         CREATE TABLE IF NOT EXISTS headrace_payload (datasource TEXT, entities BLOB)",
    )?;
    database.execute("DELETE FROM headrace_payload WHERE datasource = ?", [datasource])?;
    let insert = database.prepare("INSERT INTO headrace_payload VALUES (?, ?)")?;
    write(payload, &mut Rows { insert, datasource })?;
    database.execute_batch("COMMIT")?;
    free(payload)?;
    let mut file = tempfile::tempfile()?;
    let query = "SELECT entities FROM headrace_payload WHERE datasource = ? ORDER BY rowid";
    let mut query = database.prepare(query)?;
    let mut rows = query.query([datasource])?;
    while let Some(row) = rows.next()? {
        file.write_all(row.get_ref(0)?.as_blob()?)?;
    }
    Ok(file)
}

/// Makes a row of each run of serialized entities.
struct Rows<'a> {
    insert: Statement<'a>,
    datasource: &'a str,
}

impl Write for Rows<'_> {
    fn write(&mut self, entities: &[u8]) -> io::Result<usize> {
        self.insert.execute((self.datasource, entities)).map_err(io::Error::other)?;
        Ok(entities.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn log_memory(phase: &str) {
    if let Some(memory) = memory_stats::memory_stats() {
        tracing::info!("RSS {phase}: {} MB", memory.physical_mem / 1_000_000);
    }
}
