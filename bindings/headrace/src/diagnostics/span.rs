//! A config file's text, and places in it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) struct TextFile {
    pub(crate) path: PathBuf,
    /// With no byte-order mark, and `\n` at the end of each line.
    pub(crate) text: String,
}

impl TextFile {
    pub(crate) fn read(path: &Path, most_bytes: usize) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > most_bytes {
            return Err(io::Error::other(format!("it is over {} MB", most_bytes / 1_000_000)));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let is_bad = |line: &str| line.contains(char::REPLACEMENT_CHARACTER);
            let line = text.lines().position(is_bad).unwrap_or(0) + 1;
            return Err(io::Error::other(format!("line {line} is not UTF-8; save it as UTF-8")));
        }
        Ok(Self { path: path.to_owned(), text: text.replace("\r\n", "\n").replace('\r', "\n") })
    }

    /// The line of that number, counted from 1.
    pub(crate) fn line(&self, number: usize) -> &str {
        number.checked_sub(1).and_then(|index| self.text.lines().nth(index)).unwrap_or_default()
    }
}

/// Some characters on one line of a file.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) file: Arc<TextFile>,
    /// Counted from 1.
    pub(crate) line: usize,
    /// The number of characters before it on the line.
    pub(super) offset: usize,
    /// With none, it is the rest of the line.
    pub(super) width: Option<usize>,
}

impl Span {
    pub(crate) fn new(
        file: &Arc<TextFile>,
        line: usize,
        offset: usize,
        width: Option<usize>,
    ) -> Self {
        Self { file: file.clone(), line, offset, width }
    }

    pub(crate) fn start_of(file: &Arc<TextFile>) -> Self {
        Self::new(file, 1, 0, None)
    }

    /// Orders places as a reader meets them.
    pub(super) fn position(&self) -> (PathBuf, usize, usize) {
        (self.file.path.clone(), self.line, self.offset)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.path.display(), self.line, self.offset + 1)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
