//! The sink that writes a file or stdout in any format.

use std::path::PathBuf;

use headrace_engine::{Batch, Context, Encoder, Error, Result, Sink};

use crate::WriteOptions;
use crate::codec::Codec;
use crate::format::{Family, Format, Writer};
use crate::output::{Output, Target};
use crate::remote::Variables;

/// Writes a file, which changes only when the run succeeds, or stdout if the path is `-`.
pub struct FileSink {
    path: PathBuf,
    base: PathBuf,
    pub(crate) codec: Codec,
    writer: Box<dyn Writer>,
    encoder: Option<Encoder>,
    output: Option<Output>,
    pub(crate) variables: Variables,
    is_lines: bool,
}

impl FileSink {
    /// Checks the options. Nothing is written until the run starts.
    pub fn new(path: impl Into<PathBuf>, options: WriteOptions) -> Result<Self> {
        let path = path.into();
        let (format, mut codec) = Format::of(&path.to_string_lossy(), options.format.as_deref())?;
        format.check_options(options.given(), format.write_options)?;
        if let Some(name) = options.compression.as_deref().filter(|_| format.is_text()) {
            let asked = Codec::from_option(name)?;
            if codec != Codec::None && codec != asked {
                let path = path.display();
                let message = format!("`compression: {name}` contradicts the name `{path}`");
                return Err(Error::config(message).about("compression"));
            }
            codec = asked;
        }
        let writer = (format.writer)(&options)?;
        Ok(Self {
            path,
            base: PathBuf::new(),
            codec,
            writer,
            encoder: None,
            output: None,
            variables: None,
            is_lines: format.family == Family::JsonLines,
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
}

fn opened(output: &mut Option<Output>) -> Result<&mut Output> {
    output.as_mut().ok_or_else(|| Error::new("the file sink is not open"))
}

impl Sink for FileSink {
    fn target(&self) -> Option<String> {
        Target::resolve(&self.base, &self.path).identity()
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        let output = self.output.insert(Output::open(
            &self.base,
            &self.path,
            self.codec,
            &self.variables,
            context,
        )?);
        self.encoder = self.writer.open(context, output)?;
        Ok(())
    }

    fn encoder(&self) -> Option<Encoder> {
        self.encoder.clone()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.writer.write(batch, opened(&mut self.output)?)
    }

    fn streams(&self) -> bool {
        self.is_lines
            && matches!(Target::resolve(&self.base, &self.path), Target::Stdout | Target::Stream(_))
    }

    fn flush(&mut self) -> Result<()> {
        Ok(std::io::Write::flush(opened(&mut self.output)?)?)
    }

    fn prepare(&mut self) -> Result<()> {
        let output = opened(&mut self.output)?;
        self.writer.finish(output)?;
        Ok(output.prepare()?)
    }

    fn commit(&mut self) -> Result<()> {
        Ok(self.output.take().map_or(Ok(()), Output::commit)?)
    }
}
