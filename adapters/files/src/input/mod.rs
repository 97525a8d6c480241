//! The files that a source reads. Messages name them as the user wrote them.

mod paths;
mod pipe;
mod text;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use headrace_engine::{Context, Error, Feed, Progress, Result};
pub(crate) use paths::find;
use pipe::Pipe;
pub(crate) use text::{TextCheck, TextInput, count_line_ends, parse_encoding};

use crate::codec::Codec;
use crate::remote::Object;

/// One file, named pipe or stdin.
#[derive(Clone)]
pub(crate) struct InputFile {
    name: Arc<str>,
    /// `None` for stdin.
    path: Option<PathBuf>,
    /// Present in place of `path` for a file in an object store.
    pub(crate) object: Option<Object>,
    codec: Codec,
    /// `None` for a pipe.
    size: Option<u64>,
    /// The size of the source's earlier files, and of all its files if that is known.
    bytes_before: u64,
    source_bytes: Option<u64>,
    /// The bytes of the whole source that count as this task's progress.
    counted: Range<u64>,
    /// Only the records that start in these bytes of its text are read.
    pub(crate) share: Range<u64>,
}

pub(crate) const WHOLE: Range<u64> = 0..u64::MAX;

impl InputFile {
    /// Keeps its part of share `index` of `count`, which are cut from all the source's bytes.
    /// Unless it is `divisible`, it goes whole to the share that it starts in.
    pub(crate) fn keep_share(&mut self, index: usize, count: usize, divisible: bool) {
        let total = u128::from(self.source_bytes.unwrap_or(0)) + 1;
        let edge = |index: usize| (total * index as u128).div_ceil(count as u128) as u64;
        self.counted = edge(index)..edge(index + 1);
        let [start, end] = [index, index + 1].map(|at| edge(at).saturating_sub(self.bytes_before));
        // Decoded text can be longer than the file, so its last share is open-ended.
        let open = |at: u64| if at > 0 && at >= self.size.unwrap_or(0) { u64::MAX } else { at };
        self.share = match divisible && self.codec == Codec::None {
            true => open(start)..open(end),
            false if start == 0 && end > 0 => WHOLE,
            false => 0..0,
        };
    }

    /// Whether the share has the thing that starts `part` out of `whole` into the file.
    pub(crate) fn shares(&self, part: u64, whole: u64) -> bool {
        let at = u128::from(self.size.unwrap_or(0)) * u128::from(part) / u128::from(whole.max(1));
        self.share.contains(&(at as u64))
    }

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
            io::copy(&mut self.open_unseekable(context)?, &mut file)?;
            file.rewind()?;
            Ok(file)
        };
        copy().map_err(|error| context.check_running().err().unwrap_or(self.unreadable(error)))
    }

    /// Opens it for reading from start to end. For a regular file there is also a handle whose
    /// position tells how far reading has come.
    pub(crate) fn open_stream(
        &self,
        context: &Context,
    ) -> Result<(Box<dyn Read + Send>, Option<File>)> {
        Ok(match self.open_regular()? {
            Some(file) => (Box::new(file.try_clone()?), Some(file)),
            None => (self.open_unseekable(context)?, None),
        })
    }

    fn open_unseekable(&self, context: &Context) -> io::Result<Box<dyn Read + Send>> {
        Ok(match &self.object {
            Some(object) => object.stream(self.size(), context),
            None => Box::new(Pipe::open(self.path.clone(), context)?),
        })
    }

    /// Zero for a pipe.
    pub(crate) fn size(&self) -> u64 {
        self.size.unwrap_or(0)
    }

    fn open_regular(&self) -> Result<Option<File>> {
        let path = self.path.as_ref().filter(|_| self.can_be_read_twice());
        path.map(File::open).transpose().map_err(|error| self.unreadable(error))
    }

    /// Tells the progress bar that `bytes` of this file have been read.
    pub(crate) fn report_progress(&self, feed: &mut Feed, bytes: u64) {
        let Range { start, end } = self.counted;
        let done = (self.bytes_before + bytes).clamp(start, end) - start;
        feed.context().set_progress(done, self.source_bytes, Progress::BYTES);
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
