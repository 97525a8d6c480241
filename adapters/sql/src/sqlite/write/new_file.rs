//! A database that does not exist yet: written beside its place, without a journal, and renamed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use headrace_engine::{Error, Result, unpublished};
use rusqlite::Connection;
use tempfile::NamedTempFile;

use crate::sqlite::OPEN_FLAGS;

/// SQLite's own locks would clash with ours on some systems.
const LOCKLESS_VFS: &str = if cfg!(windows) { "win32-none" } else { "unix-none" };

/// An unpublished database. Dropping it removes it.
pub(super) struct NewFile {
    file: NamedTempFile,
    target: PathBuf,
    /// Syncs while rows are still being written, so that little is left for the end.
    syncer: Option<(SyncSender<()>, JoinHandle<io::Result<()>>)>,
}

impl NewFile {
    pub(super) fn create(target: PathBuf) -> Result<Self> {
        let folder = target.parent().unwrap_or(&target);
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let file = unpublished::create(folder, &name, None)?;
        let (requests, requested) = mpsc::sync_channel(1);
        let handle = file.as_file().try_clone()?;
        let syncer = thread::Builder::new()
            .name("sqlite-sync".into())
            .spawn(move || requested.iter().try_for_each(|()| handle.sync_data()))?;
        Ok(Self { file, target, syncer: Some((requests, syncer)) })
    }

    pub(super) fn connect(&self) -> Result<Connection> {
        let connection =
            Connection::open_with_flags_and_vfs(self.file.path(), OPEN_FLAGS, LOCKLESS_VFS)?;
        connection.execute_batch(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
        )?;
        Ok(connection)
    }

    pub(super) fn sync_soon(&self) {
        if let Some((requests, _)) = &self.syncer {
            requests.try_send(()).ok();
        }
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        if let Some((requests, syncer)) = self.syncer.take() {
            drop(requests);
            syncer.join().map_err(|_| Error::new("the thread that syncs it failed"))??;
        }
        Ok(self.file.as_file().sync_all()?)
    }

    pub(super) fn publish(self) -> Result<()> {
        let taken =
            || Error::new("another program created it during the run").with_help("run this again");
        if self.target.exists() {
            return Err(taken());
        }
        // SQLite would apply the journal of a deleted database to its namesake.
        for ending in ["-journal", "-wal", "-shm"] {
            let mut companion = self.target.clone().into_os_string();
            companion.push(ending);
            match fs::remove_file(companion) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(error.into());
                }
                _ => {}
            }
        }
        self.file.persist_noclobber(&self.target).map_err(|failed| match failed.error.kind() {
            ErrorKind::AlreadyExists => taken(),
            _ => failed.error.into(),
        })?;
        // Makes the rename durable. It is published by now, so this must not fail the run.
        self.target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}
