//! A file that is written beside its target and takes the target's place in one rename.
//!
//! A run holds a lock on its staging file for as long as it lives. One that nobody has locked was
//! left by a killed run, and the next run on that target removes it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const SUFFIX: &str = ".headrace-tmp";
/// Keeps the staging file's name within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;
const WRITE_BACK_BYTES: usize = 4 << 20;

/// True for output that is, or once was, being written.
pub(crate) fn is_staging_file(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(SUFFIX.as_bytes())
}

/// The folder that a staging file stands guard over, if it does.
pub(super) fn folder_of(staging_file: &Path) -> PathBuf {
    staging_file.with_extension("headrace-parts")
}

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
        let name = name.to_string_lossy();
        let prefix = format!(".{}.", &name[..name.floor_char_boundary(LONGEST_NAME)]);
        fs::create_dir_all(folder)?;
        remove_leftovers(folder, &prefix);
        let file = create_locked(folder, &prefix, existing.as_ref())?;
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

    /// Appends the file at `path`, which the system can do without reading it.
    pub fn append_file(&mut self, path: &Path) -> io::Result<()> {
        let (part, mut own) = (File::open(path)?, self.file.as_file());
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

pub(super) fn create_locked(
    folder: &Path,
    prefix: &str,
    existing: Option<&fs::Metadata>,
) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true);
    // The new contents of a private file must not be open to others, even for a moment.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, existing.map_or(0o666, |_| 0o600));
    loop {
        let mut builder = tempfile::Builder::new();
        let file =
            builder.prefix(prefix).suffix(SUFFIX).make_in(folder, |path| options.open(path))?;
        // Where locks do not work, no other run can take one and remove this file either.
        file.as_file().lock().ok();
        // Another run may have taken it for a leftover just before it was locked.
        if file.path().try_exists()? {
            existing.map_or(Ok(()), |existing| inherit_access(file.as_file(), existing))?;
            return Ok(file);
        }
    }
}

fn inherit_access(file: &File, existing: &fs::Metadata) -> io::Result<()> {
    // Only root may give a file away, and only members may set its group.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(file, None, Some(existing.gid())).ok();
        fchown(file, Some(existing.uid()), None).ok();
    }
    file.set_permissions(existing.permissions())
}

/// Tidying is a courtesy, so what cannot be listed or removed is left alone.
pub(super) fn remove_leftovers(folder: &Path, prefix: &str) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if is_staging_file(&path)
            && entry.file_name().to_string_lossy().starts_with(prefix)
            && let Ok(file) = File::open(&path)
            && file.try_lock().is_ok()
        {
            fs::remove_dir_all(folder_of(&path)).ok();
            fs::remove_file(&path).ok();
        }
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
