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

    /// The place of `word` within the value `text` that starts here, if `text` has that word.
    pub(crate) fn word(&self, text: &str, word: &str) -> Option<Self> {
        find_word(text, word)?;
        let lines = (self.line..).zip(self.file.text.lines().skip(self.line - 1));
        let mut skipped = [self.offset].into_iter();
        // A folded value has fewer lines than the file gives it, but never fewer words.
        let exact = lines.take(text.split_whitespace().count() + 1).find_map(|(number, line)| {
            let start = skipped.next().unwrap_or(0);
            let rest: String = line.chars().skip(start).collect();
            let offset = start + rest[..find_word(&rest, word)?].chars().count();
            Some(Self::new(&self.file, number, offset, Some(word.chars().count())))
        });
        exact.or_else(|| Some(self.clone()))
    }

    /// Orders places as a reader meets them.
    pub(super) fn position(&self) -> (PathBuf, usize, usize) {
        (self.file.path.clone(), self.line, self.offset)
    }
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut starts = text.match_indices(word).map(|(start, _)| start);
    starts
        .find(|&at| !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word))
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
