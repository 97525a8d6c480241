//! A hidden folder for unpublished files.
//!
//! It is named after a locked staging file beside it, and the next run removes the two together if
//! nobody holds that lock.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use headrace_engine::unpublished::{self, folder_of};
use tempfile::NamedTempFile;

/// Dropping it removes it.
pub(crate) struct StagedFolder {
    path: PathBuf,
    _lock: NamedTempFile,
}

impl StagedFolder {
    pub(crate) fn create_in(parent: &Path) -> io::Result<Self> {
        let lock = unpublished::create(parent, "headrace-staging", None)?;
        let path = folder_of(lock.path());
        fs::create_dir(&path)?;
        Ok(Self { path, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Takes the place of `target`, whose old contents are removed.
    pub(crate) fn publish(self, target: &Path) -> io::Result<()> {
        File::open(&self.path).and_then(|folder| folder.sync_all()).ok();
        match target.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => fs::rename(&self.path, target)?,
            found => {
                fs::set_permissions(&self.path, found?.permissions())?;
                self.swap_with(target)?;
            }
        }
        target.parent().map(|parent| File::open(parent).and_then(|parent| parent.sync_all()));
        Ok(())
    }

    fn swap_with(&self, target: &Path) -> io::Result<()> {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        match renameat_with(CWD, &self.path, CWD, target, RenameFlags::EXCHANGE) {
            // NFS cannot swap, so there the target is missing for a moment.
            Err(rustix::io::Errno::INVAL) => {
                // No later run clears this name, which may hold the only copy.
                let old = self.path.with_extension("previous");
                fs::rename(target, &old)?;
                fs::rename(&self.path, target).inspect_err(|_| drop(fs::rename(&old, target)))?;
                fs::remove_dir_all(old).or(Ok(()))
            }
            swapped => Ok(swapped?),
        }
    }
}

impl Drop for StagedFolder {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.path).ok();
    }
}
