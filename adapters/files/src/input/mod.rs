//! The files that a source reads. Messages name them as the user wrote them.

mod paths;
mod pipe;
mod text;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use headrace_engine::{Context, Error, Feed, Progress, Result};
pub(crate) use paths::find;
use pipe::Pipe;
pub(crate) use text::{TextCheck, TextInput, count_line_ends, parse_encoding};

use crate::codec::Codec;

/// One file, named pipe or stdin.
#[derive(Clone)]
pub(crate) struct InputFile {
    name: Arc<str>,
    /// `None` for stdin.
    path: Option<PathBuf>,
    codec: Codec,
    /// `None` for a pipe.
    size: Option<u64>,
    /// The size of the source's earlier files, and of all its files if that is known.
    bytes_before: u64,
    source_bytes: Option<u64>,
}

impl InputFile {
    /// The name for messages and row locations.
    pub(crate) fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    /// False for a pipe, whose bytes come only once.
    pub(crate) fn can_be_read_twice(&self) -> bool {
        self.size.is_some()
    }

    /// Opens it for a format that needs to seek. A pipe is first copied to a temporary file.
    pub(crate) fn open_seekable(&self, context: &Context) -> Result<File> {
        if let Some(file) = self.open_regular()? {
            return Ok(file);
        }
        let copy = || {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut Pipe::open(self.path.clone(), context)?, &mut file)?;
            file.rewind()?;
            Ok(file)
        };
        copy().map_err(|error| context.check_running().err().unwrap_or(self.unreadable(error)))
    }

    /// Opens it for reading from start to end. For a regular file there is also a handle whose
    /// position tells how far reading has come.
    fn open_stream(&self, context: &Context) -> Result<(Box<dyn Read + Send>, Option<File>)> {
        Ok(match self.open_regular()? {
            Some(file) => (Box::new(file.try_clone()?), Some(file)),
            None => (Box::new(Pipe::open(self.path.clone(), context)?), None),
        })
    }

    fn open_regular(&self) -> Result<Option<File>> {
        let path = self.path.as_ref().filter(|_| self.can_be_read_twice());
        path.map(File::open).transpose().map_err(|error| self.unreadable(error))
    }

    /// Tells the progress bar that `bytes` of this file have been read.
    pub(crate) fn report_progress(&self, feed: &mut Feed, bytes: u64) {
        feed.context().set_progress(self.bytes_before + bytes, self.source_bytes, Progress::BYTES);
    }

    pub(crate) fn report_finished(&self, feed: &mut Feed) {
        if let Some(size) = self.size {
            self.report_progress(feed, size);
        }
    }

    fn unreadable(&self, error: io::Error) -> Error {
        Error::from(error).context(format_args!("cannot read {}", self.name))
    }
}
