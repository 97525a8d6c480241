//! What a sink's path leads to.

use std::path::{Component, Path, PathBuf};

use crate::STANDARD_STREAM;

/// As many as Linux follows, which ends a loop of links.
const MOST_LINKS: usize = 40;

/// Where output ends up.
pub(crate) enum Target {
    Stdout,
    /// A named pipe, a device or an open descriptor, which is written in place.
    Stream(PathBuf),
    /// A file that is replaced, by its absolute path with no links in it.
    File(PathBuf),
    /// An object in a store, by its URL.
    Object(String),
}

impl Target {
    /// What `written` names from `base`. It need not exist.
    pub(crate) fn resolve(base: &Path, written: &Path) -> Self {
        if [STANDARD_STREAM, "/dev/stdout", "/dev/fd/1"].map(Path::new).contains(&written) {
            return Self::Stdout;
        }
        if let Some(url) = crate::remote::url_in(written) {
            return Self::Object(url.to_owned());
        }
        let path = base.join(written);
        // These may lead to a regular file, but one that the shell has opened for us.
        let is_descriptor =
            ["/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|open| path.starts_with(open));
        if is_descriptor || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            return Self::Stream(path);
        }
        let mut links_left = MOST_LINKS;
        Self::File(follow_links(&std::path::absolute(&path).unwrap_or(path), &mut links_left))
    }

    /// Equal for two sinks that would spoil each other's output.
    pub(crate) fn identity(&self) -> Option<String> {
        match self {
            Self::Object(url) => Some(url.clone()),
            Self::Stdout => Some("stdout".to_owned()),
            Self::Stream(path) if path == Path::new("/dev/null") => None,
            Self::Stream(path) | Self::File(path) => Some(path.display().to_string()),
        }
    }
}

/// Like `canonicalize`, but the end of the path, or of a link in it, need not exist yet.
fn follow_links(path: &Path, links_left: &mut usize) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }
        let next = resolved.join(part);
        resolved = match next.read_link() {
            Ok(link) if *links_left > 0 => {
                *links_left -= 1;
                follow_links(&resolved.join(link), links_left)
            }
            _ => next,
        };
    }
    resolved
}
