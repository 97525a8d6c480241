//! The one connection and transaction that all sinks of a database file share.
//!
//! The first failure ends it for all of them. SQLite may have rolled back by itself, and a later
//! statement would then be published at once.

use headrace_engine::{Context, Error, ErrorKind, Result};
use parking_lot::Mutex;
use rusqlite::Connection;

use super::new_file::NewFile;
use crate::sqlite::url::{Access, SqliteUrl};
use crate::sqlite::{connect, wait};

#[derive(Default)]
pub(super) struct Transaction(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Unopened,
    Open(Session),
    Committed,
    /// With the failure's message, unless the run was stopped.
    Abandoned(Option<String>),
}

/// The connection comes first, so that it closes before its file is removed.
struct Session {
    connection: Connection,
    new_file: Option<NewFile>,
}

pub(super) struct Opened {
    /// True if the database does not exist until the commit, so nobody else can be using it.
    pub(super) is_new: bool,
}

impl Session {
    fn open(url: &SqliteUrl) -> Result<Self> {
        let path = url.path();
        let (connection, new_file) = match (path.try_exists()?, url.access) {
            (true, _) => (connect(&path)?, None),
            (false, Access::Create) => {
                let file = NewFile::create(path)?;
                (file.connect()?, Some(file))
            }
            (false, _) => return Err(url.missing()),
        };
        // Off is SQLite's own default. On, replacing a table would delete rows of other tables.
        connection.execute_batch("PRAGMA foreign_keys = OFF")?;
        Ok(Self { connection, new_file })
    }
}

impl Transaction {
    pub(super) fn open(&self, url: &SqliteUrl) -> Result<Opened> {
        let mut state = self.0.lock();
        if let State::Unopened = *state {
            *state = State::Open(Session::open(url)?);
        }
        Ok(Opened { is_new: matches!(*state, State::Open(Session { new_file: Some(_), .. })) })
    }

    fn with_session(&self, work: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        let mut state = self.0.lock();
        let outcome = match &mut *state {
            State::Open(session) => work(session),
            State::Abandoned(Some(message)) => {
                return Err(Error::new(format_args!("another sink on it failed: {message}")));
            }
            _ => return Err(Error::interrupted()),
        };
        outcome.inspect_err(|error| {
            let is_failure = error.kind() != ErrorKind::Interrupted;
            *state = State::Abandoned(is_failure.then(|| error.to_string()));
        })
    }

    /// Makes sure that the database can be written, runs `check`, and lets go of it again.
    pub(super) fn rehearse(
        &self,
        context: &Context,
        check: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<()> {
        self.with_session(|Session { connection, .. }| {
            if connection.is_readonly(rusqlite::MAIN_DB)? {
                return Err(Error::new("the file is read-only"));
            }
            wait::for_lock(connection, context, "BEGIN IMMEDIATE")?;
            check(connection)?;
            Ok(connection.execute_batch("ROLLBACK")?)
        })
    }

    /// Runs `work` in the transaction, and begins that if no sink has yet.
    pub(super) fn write(
        &self,
        context: &Context,
        work: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<()> {
        self.with_session(|Session { connection, new_file }| {
            if connection.is_autocommit() {
                // Exclusive, so that no reader can hold up the commit once others have published.
                wait::for_lock(connection, context, "BEGIN EXCLUSIVE")?;
            }
            work(connection)?;
            new_file.iter().for_each(NewFile::sync_soon);
            Ok(())
        })
    }

    /// Puts what has been written on disk, unpublished, so that a full disk is found now.
    pub(super) fn flush(&self) -> Result<()> {
        self.with_session(|Session { connection, new_file }| match new_file {
            Some(file) => {
                if !connection.is_autocommit() {
                    connection.execute_batch("COMMIT")?;
                }
                file.sync()
            }
            None => Ok(connection.cache_flush()?),
        })
    }

    /// Publishes the work of every sink. For all but the first, that leaves nothing to do.
    pub(super) fn commit(&self, context: &Context) -> Result<()> {
        let state = std::mem::replace(&mut *self.0.lock(), State::Committed);
        match state {
            State::Open(Session { connection, new_file: Some(file) }) => {
                connection.close().map_err(|(_, error)| error)?;
                file.publish()
            }
            State::Open(Session { connection, .. }) => {
                wait::for_lock(&connection, context, "COMMIT")
            }
            State::Committed => Ok(()),
            _ => Err(Error::new("its transaction has ended")),
        }
    }

    /// Rolls back, and removes a new database's file.
    pub(super) fn abandon(&self) {
        let mut state = self.0.lock();
        if let State::Open(_) = *state {
            *state = State::Abandoned(None);
        }
    }
}
