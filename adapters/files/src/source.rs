//! The source that reads a file, a glob or stdin in any format.

use std::path::PathBuf;

use arrow::datatypes::SchemaRef;
use headrace_engine::{Context, Feed, Result, Source};

use crate::codec::Codec;
use crate::format::{Format, Reader};
use crate::input::{self, InputFile};
use crate::{ReadOptions, header};

/// A glob with more files than this is not looked into before the run.
const MOST_HEADERS: usize = 32;

/// Reads a file, the files that match a glob, or stdin if the path is `-`.
pub struct FileSource {
    path: PathBuf,
    base: PathBuf,
    codec: Codec,
    format: &'static Format,
    options: ReadOptions,
    reader: Box<dyn Reader>,
    files: Vec<InputFile>,
}

impl FileSource {
    /// Checks the options. The file need not exist until the run starts.
    pub fn new(path: impl Into<PathBuf>, options: ReadOptions) -> Result<Self> {
        let path = path.into();
        let (format, codec) = Format::of(&path.to_string_lossy(), options.format.as_deref())?;
        format.check_options(options.given(), format.read_options)?;
        let reader = (format.reader)(&options)?;
        Ok(Self { path, base: PathBuf::new(), codec, format, options, reader, files: Vec::new() })
    }

    /// Starts a relative path at `folder`, whose own name is never taken for a pattern.
    #[must_use]
    pub fn relative_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.base = folder.into();
        self
    }

    /// True for a format such as CSV, whose cells are all text.
    pub fn is_untyped(&self) -> bool {
        self.format.read_options.contains(&"delimiter")
    }

    /// Fails as the run would if the file is missing or the glob matches nothing.
    pub fn check_exists(&self) -> Result<()> {
        input::find(&self.base, &self.path, self.codec).map(drop)
    }
}

impl Source for FileSource {
    fn open(&mut self, _context: &Context) -> Result<()> {
        self.files = input::find(&self.base, &self.path, self.codec)?;
        Ok(())
    }

    fn headers(&self) -> Option<Vec<SchemaRef>> {
        let files = input::find(&self.base, &self.path, self.codec).ok();
        let files = files.filter(|files| files.len() <= MOST_HEADERS)?;
        files.iter().map(|file| header::read(file, self.format, &self.options)).collect()
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.reader.read(&self.files, feed)?;
        if let Some(last) = self.files.last() {
            last.report_finished(feed);
        }
        Ok(())
    }
}
