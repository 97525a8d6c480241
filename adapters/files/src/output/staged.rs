//! A file that is written beside its target and takes the target's place in one rename.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use headrace_engine::unpublished::{self, inherit_access};
use tempfile::NamedTempFile;

const WRITE_BACK_BYTES: usize = 4 << 20;

/// Unpublished output. Dropping it removes it.
pub struct StagedFile {
    file: NamedTempFile,
    target: PathBuf,
    bytes_since_write_back: usize,
}

impl StagedFile {
    /// Starts an empty file for the absolute path `target`.
    pub fn create(target: &Path) -> io::Result<Self> {
        let existing = match target.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let is_folder = existing.as_ref().is_some_and(fs::Metadata::is_dir);
        let (Some(folder), Some(name), false) = (target.parent(), target.file_name(), is_folder)
        else {
            return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder"));
        };
        let file = unpublished::create(folder, &name.to_string_lossy(), existing.as_ref())?;
        Ok(Self { file, target: target.to_owned(), bytes_since_write_back: 0 })
    }

    /// Starts again with an empty file, and returns the one written so far.
    pub(super) fn restart(&mut self) -> io::Result<File> {
        let fresh = Self::create(&self.target)?;
        Ok(std::mem::replace(self, fresh).file.into_file())
    }

    /// While it is empty: becomes the file at `path`, which is gone from there. False, with nothing
    /// changed, if that file cannot be moved here.
    pub fn take_over(&mut self, path: &Path) -> io::Result<bool> {
        let is_plain = path.symlink_metadata().is_ok_and(|found| found.is_file());
        let Some(mut file) =
            is_plain.then(|| File::options().write(true).open(path).ok()).flatten()
        else {
            return Ok(false);
        };
        file.lock().ok();
        if fs::rename(path, self.file.path()).is_err() {
            return Ok(false);
        }
        inherit_access(&file, &self.file.as_file().metadata()?)?;
        file.seek(SeekFrom::End(0))?;
        *self.file.as_file_mut() = file;
        Ok(true)
    }

    /// Appends the file at `path` from the byte `start`, which the system can do without reading it.
    pub fn append_file(&mut self, path: &Path, start: u64) -> io::Result<()> {
        let (mut part, mut own) = (File::open(path)?, self.file.as_file());
        part.seek(SeekFrom::Start(start))?;
        while io::copy(&mut io::Read::take(&part, WRITE_BACK_BYTES as u64), &mut own)? > 0 {
            start_write_back(own);
        }
        Ok(())
    }

    /// Waits until the contents are on disk.
    pub fn sync(&self) -> io::Result<()> {
        self.file.as_file().sync_all()
    }

    /// Replaces the target.
    pub fn publish(self) -> io::Result<()> {
        self.file.persist(&self.target)?;
        // Makes the rename durable. The output is published by now, and not every system can
        // sync a folder, so a failure here must not fail the run.
        if let Some(folder) = self.target.parent() {
            File::open(folder).and_then(|folder| folder.sync_all()).ok();
        }
        Ok(())
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.as_file().write(bytes)?;
        self.bytes_since_write_back += written;
        if self.bytes_since_write_back >= WRITE_BACK_BYTES {
            self.bytes_since_write_back = 0;
            start_write_back(self.file.as_file());
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Has the disk start on what is written so far, so that the final sync has little to wait for.
#[cfg(target_os = "linux")]
fn start_write_back(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the call takes no pointer, and `file` keeps the descriptor open. The final sync
    // reports any failure to write.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn start_write_back(_file: &File) {}
