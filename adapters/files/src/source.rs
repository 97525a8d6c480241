//! The source that reads a file, a glob or stdin in any format.

use std::path::PathBuf;

use arrow::datatypes::SchemaRef;
use headrace_engine::{Context, Feed, Result, Source};

use crate::codec::Codec;
use crate::format::{Family, Format, Reader};
use crate::input::{self, InputFile};
use crate::remote::{Variables, url_in};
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
    variables: Variables,
    /// Which of how many.
    share: Option<(usize, usize)>,
}

impl FileSource {
    /// Checks the options. The file need not exist until the run starts.
    pub fn new(path: impl Into<PathBuf>, options: ReadOptions) -> Result<Self> {
        let path = path.into();
        let (format, codec) = Format::of(&path.to_string_lossy(), options.format.as_deref())?;
        format.check_options(options.given(), format.read_options)?;
        let reader = (format.reader)(&options)?;
        Ok(Self {
            path,
            base: PathBuf::new(),
            codec,
            format,
            options,
            reader,
            files: Vec::new(),
            share: None,
            variables: None,
        })
    }

    /// Starts a relative path at `folder`, whose own name is never taken for a pattern.
    #[must_use]
    pub fn relative_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.base = folder.into();
        self
    }

    /// Takes the settings for an object store from these variables, not from the process's.
    #[must_use]
    pub fn with_variables(self, variables: Vec<(String, String)>) -> Self {
        Self { variables: Some(variables), ..self }
    }

    fn find(&self) -> Result<Vec<InputFile>> {
        input::find(&self.base, &self.path, self.codec, &self.variables)
    }

    /// The size of its first file, and that file's parts: sheets, or the rows of row groups.
    #[doc(hidden)]
    pub fn describe(&self) -> Result<(u64, Vec<String>)> {
        let Some(file) = self.find()?.into_iter().next() else { return Ok((0, Vec::new())) };
        let parts = match self.format.family {
            Family::Parquet => crate::parquet::row_groups(&file, &Context::detached()?)?,
            #[cfg(feature = "excel")]
            Family::Workbook => crate::excel::sheet_names(&file, &Context::detached()?)?,
            _ => Vec::new(),
        };
        Ok((file.size(), parts))
    }

    /// True for a format such as CSV, whose cells are all text.
    #[doc(hidden)]
    pub fn is_untyped(&self) -> bool {
        self.format.family == Family::Delimited
    }

    /// Fails as the run would if the file is missing or the glob matches nothing.
    /// An object store is not asked.
    #[doc(hidden)]
    pub fn check_exists(&self) -> Result<()> {
        if url_in(&self.path).is_some() { Ok(()) } else { self.find().map(drop) }
    }
}

impl Source for FileSource {
    fn open(&mut self, _context: &Context) -> Result<()> {
        self.files = self.find()?;
        let is_divisible = self.format.is_text() || self.format.family == Family::Parquet;
        for file in &mut self.files {
            file.share = self.options.bytes.clone().unwrap_or(input::WHOLE);
            self.share
                .into_iter()
                .for_each(|(index, count)| file.keep_share(index, count, is_divisible));
        }
        // The others still read each header, so that every share spells its columns alike.
        self.files.retain(|file| is_divisible || !file.share.is_empty());
        Ok(())
    }

    fn can_share(&self) -> bool {
        let files = self.find();
        files.is_ok_and(|files| files.iter().all(InputFile::can_be_read_twice))
    }

    fn keep_share(&mut self, index: usize, count: usize) {
        self.share = Some((index, count));
    }

    fn headers(&self) -> Option<Vec<SchemaRef>> {
        let files = url_in(&self.path).is_none().then(|| self.find().ok()).flatten();
        let files = files.filter(|files| files.len() <= MOST_HEADERS)?;
        files.iter().map(|file| header::read(file, self.format, &self.options)).collect()
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        if let Some(last) = self.files.last() {
            self.reader.read(&self.files, feed)?;
            last.report_finished(feed);
        }
        Ok(())
    }
}
