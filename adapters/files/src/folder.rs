//! The sink that writes a folder of parts: one from a single process, or one from each task.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use headrace_engine::{Batch, Context, Encoder, Error, InParts, Result, Sink};

use crate::codec::Codec;
use crate::format::Format;
use crate::output::{Output, StagedFolder, Target};
use crate::remote::{Object, Variables, url_in};
use crate::{FileSink, WriteOptions, input};

const PREFIX: &str = "part-";

/// Replaces a folder with `part-00000.EXT` and so on, whose rows in name order are the output.
pub struct FolderSink {
    path: PathBuf,
    base: PathBuf,
    options: WriteOptions,
    extension: String,
    variables: Variables,
    context: Option<Context>,
    /// The one part, unless tasks have written them.
    own: Option<FileSink>,
    adopted: Vec<String>,
    copies: Vec<Output>,
    /// Last, so that it is dropped after the files in it.
    staged: Option<StagedFolder>,
}

impl FolderSink {
    /// Checks the options, which must have a `format`. Nothing is written until the run starts.
    pub fn new(path: impl Into<PathBuf>, options: WriteOptions) -> Result<Self> {
        let path = path.into();
        if options.format.is_none() {
            return Err(Error::config(format_args!("`{}` names a folder", path.display()))
                .with_help("name a file, or set `format` to write a folder of parts")
                .about("path"));
        }
        let (format, _) = Format::of("", options.format.as_deref())?;
        let codec = FileSink::new(PREFIX, options.clone())?.codec;
        Ok(Self {
            extension: format!("{}{}", format.names[0], codec.extension()),
            path,
            base: PathBuf::new(),
            options,
            variables: None,
            context: None,
            own: None,
            adopted: Vec::new(),
            copies: Vec::new(),
            staged: None,
        })
    }

    /// Starts a relative path at `folder`.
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

    fn name_of(&self, part: usize) -> String {
        format!("{PREFIX}{part:05}.{}", self.extension)
    }

    /// Where a part waits for the commit. In a store, that is as an unfinished upload.
    fn path_of(&self, part: usize) -> PathBuf {
        self.staged.as_ref().map_or(&*self.path, StagedFolder::path).join(self.name_of(part))
    }

    fn file_at(&self, path: impl Into<PathBuf>) -> Result<FileSink> {
        let mut file = FileSink::new(path, self.options.clone())?;
        file.variables.clone_from(&self.variables);
        Ok(file)
    }

    fn on_disk(&self) -> Option<PathBuf> {
        match Target::resolve(&self.base, &self.path) {
            Target::File(path) | Target::Stream(path) => Some(path),
            Target::Object(_) | Target::Stdout => None,
        }
    }

    /// The whole folder is replaced, which must not cost the user any other file.
    fn expect_only_parts(&self) -> Result<()> {
        let entries = match self.on_disk().map(|folder| folder.read_dir()) {
            None => return Ok(()),
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Some(entries) => entries.map_err(|error| self.unwritable(error))?,
        };
        for entry in entries {
            let (name, is_folder) = entry.map(|e| (e.file_name(), e.path().is_dir()))?;
            if is_folder || !name.to_str().is_some_and(is_part) {
                let other = io::Error::other(format!("it holds `{}`", name.display()));
                return Err(self
                    .unwritable(other)
                    .with_help("give the parts a folder of their own"));
            }
        }
        Ok(())
    }

    fn unwritable(&self, error: io::Error) -> Error {
        Error::from(error)
            .context(format_args!("cannot write {}", self.path.display()))
            .about("path")
    }

    /// Brings a task's file in, unless a link can do that, as a copy that is still to be committed.
    fn bring_in(&self, from: &Path, to: &Path, context: &Context) -> Result<Option<Output>> {
        if url_in(from).or(url_in(to)).is_none() && std::fs::hard_link(from, to).is_ok() {
            return Ok(None);
        }
        let here = Path::new("");
        let mut copy = Output::open(here, to, Codec::None, &self.variables, context)?;
        for file in input::find(here, from, Codec::None, &self.variables)? {
            io::copy(&mut file.open_stream(context)?.0, &mut copy)?;
        }
        copy.prepare()?;
        Ok(Some(copy))
    }
}

fn is_part(name: &str) -> bool {
    let number = name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('.'));
    number.is_some_and(|(number, _)| number.len() == 5 && number.parse::<u32>().is_ok())
}

impl Sink for FolderSink {
    fn target(&self) -> Option<String> {
        Target::resolve(&self.base, &self.path).identity()
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        self.expect_only_parts()?;
        let parent = self.on_disk().and_then(|folder| folder.parent().map(Path::to_owned));
        let staged = parent.map(|parent| StagedFolder::create_in(&parent)).transpose();
        self.staged = staged.map_err(|error| self.unwritable(error))?;
        self.context = Some(context.clone());
        if self.adopted.is_empty() {
            self.own.insert(self.file_at(self.path_of(0))?).open(context)?;
        }
        Ok(())
    }

    fn encoder(&self) -> Option<Encoder> {
        self.own.as_ref()?.encoder()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.own.as_mut().map_or(Ok(()), |own| own.write(batch))
    }

    fn prepare(&mut self) -> Result<()> {
        self.own.as_mut().map_or(Ok(()), Sink::prepare)?;
        let context = self.context.as_ref().ok_or_else(|| Error::new("the sink is not open"))?;
        for (part, from) in self.adopted.iter().enumerate() {
            let copy = self.bring_in(Path::new(from), &self.path_of(part), context)?;
            self.copies.extend(copy);
        }
        self.expect_only_parts()
    }

    fn commit(&mut self) -> Result<()> {
        self.own.as_mut().map_or(Ok(()), Sink::commit)?;
        self.copies.drain(..).try_for_each(Output::commit)?;
        if let Some((staged, target)) = self.staged.take().zip(self.on_disk()) {
            self.expect_only_parts()?;
            return staged.publish(&target).map_err(|error| self.unwritable(error));
        }
        let new: Vec<_> = (0..self.adopted.len().max(1)).map(|part| self.name_of(part)).collect();
        Object::named(&self.path.to_string_lossy(), &self.variables)?
            .remove_children(|name| is_part(name) && !new.iter().any(|new| new == name))
    }

    fn in_parts(&mut self) -> Option<&mut dyn InParts> {
        Some(self)
    }
}

impl InParts for FolderSink {
    fn part(&self, path: &str) -> Result<Box<dyn Sink>> {
        Ok(Box::new(self.file_at(path)?))
    }

    fn adopt(&mut self, paths: Vec<String>) {
        self.adopted = paths;
    }
}
