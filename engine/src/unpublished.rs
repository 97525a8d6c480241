//! Files that wait beside their target to be published.
//!
//! A run holds a lock on such a file for as long as it lives. One that nobody has locked was left
//! by a killed run, and the next run on that target removes it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const SUFFIX: &str = ".headrace-tmp";
/// Keeps the staging file's name within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;

/// True for output that is, or once was, being written.
pub fn is_staging_file(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(SUFFIX.as_bytes())
}

/// The folder that a staging file stands guard over, if it does.
pub fn folder_of(staging_file: &Path) -> PathBuf {
    staging_file.with_extension("headrace-parts")
}

/// An empty file for `name` in `folder`, as open to others as the `existing` one. What killed runs
/// left for that name is removed.
pub fn create(
    folder: &Path,
    name: &str,
    existing: Option<&fs::Metadata>,
) -> io::Result<NamedTempFile> {
    let prefix = format!(".{}.", &name[..name.floor_char_boundary(LONGEST_NAME)]);
    fs::create_dir_all(folder)?;
    remove_leftovers(folder, &prefix);
    create_locked(folder, &prefix, existing)
}

fn create_locked(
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

/// Gives `file` the owner, group and permissions of the `existing` one, as far as that is allowed.
pub fn inherit_access(file: &File, existing: &fs::Metadata) -> io::Result<()> {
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
fn remove_leftovers(folder: &Path, prefix: &str) {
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
