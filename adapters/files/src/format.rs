//! The table of file formats, and what a format's reader and writer must do.

use headrace_engine::{Batch, Context, Encoder, Error, Feed, Result};

use crate::codec::Codec;
use crate::input::InputFile;
use crate::output::Output;
use crate::{ReadOptions, WriteOptions};

const FORMATS: &[&Format] = &[
    // One line for each format.
    &crate::csv::CSV,
    &crate::csv::TSV,
    &crate::json::JSON,
    &crate::json::JSON_LINES,
    &crate::parquet::PARQUET,
    &crate::ipc::ARROW,
    &crate::ipc::ARROW_STREAM,
    #[cfg(feature = "excel")]
    &crate::excel::XLSX,
    #[cfg(feature = "excel")]
    &crate::excel::OTHER_WORKBOOKS,
    &crate::handover::HANDOVER,
];

/// One file format.
pub(crate) struct Format {
    /// What `format:` and extensions call it, in lower case. Messages use the first.
    pub(crate) names: &'static [&'static str],
    pub(crate) family: Family,
    /// The [`ReadOptions`] that it takes besides `format`.
    pub(crate) read_options: &'static [&'static str],
    /// The [`WriteOptions`] that it takes besides `format` and `compression`.
    pub(crate) write_options: &'static [&'static str],
    /// Checks the options' values. Touches no file.
    pub(crate) reader: fn(&ReadOptions) -> Result<Box<dyn Reader>>,
    /// Checks the options' values. Touches no file.
    pub(crate) writer: fn(&WriteOptions) -> Result<Box<dyn Writer>>,
}

/// What the rest of the crate must know of a format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Delimited,
    Json,
    JsonLines,
    Parquet,
    Arrow,
    #[cfg(feature = "excel")]
    Workbook,
    /// Passes between headrace's own processes, so `format` does not name it.
    Internal,
}

/// Turns files into batches.
pub(crate) trait Reader: Send {
    /// Sends the rows of `files`, of which there is at least one, in order.
    fn read(&mut self, files: &[InputFile], feed: &mut Feed) -> Result<()>;
}

/// Turns batches into one file. The methods are called as those of a `Sink` are.
pub(crate) trait Writer: Send {
    /// Gets ready to write, and returns the work to do on the compute threads.
    fn open(&mut self, context: &Context, output: &mut Output) -> Result<Option<Encoder>>;

    /// Takes the batches in order.
    fn write(&mut self, batch: Batch, output: &mut Output) -> Result<()>;

    /// Leaves a complete file in `output`, even if no batch came.
    fn finish(&mut self, output: &mut Output) -> Result<()>;
}

impl Format {
    /// Text is compressed as a whole, by a [`Codec`]. Other formats read `compression` themselves.
    pub(crate) fn is_text(&self) -> bool {
        matches!(self.family, Family::Delimited | Family::Json | Family::JsonLines)
    }

    /// The format that the `format` option names, or else `path`'s extension, and the compression
    /// that either of them shows.
    pub(crate) fn of(path: &str, option: Option<&str>) -> Result<(&'static Self, Codec)> {
        let (stem, path_codec) = Codec::split_extension(path);
        let (format, codec) = match option {
            Some(option) => {
                let (name, codec) = Codec::split_extension(option);
                let format = Self::named(name)
                    .filter(|format| format.family != Family::Internal)
                    .ok_or_else(|| {
                    Error::config(format_args!("unknown format `{option}`"))
                        .with_suggestion(name, Self::main_names())
                        .about("format")
                })?;
                (format, if codec == Codec::None { path_codec } else { codec })
            }
            None => {
                let format = stem.rsplit_once('.').and_then(|(_, name)| Self::named(name));
                (format.ok_or_else(|| Self::not_shown_by(path))?, path_codec)
            }
        };
        if codec != Codec::None && !format.is_text() {
            let name = format.names[0];
            return Err(Error::config(format_args!(
                "{name} files cannot be compressed as a whole"
            ))
            .with_help("they are compressed inside, as a sink's `compression` says")
            .about("path"));
        }
        Ok((format, codec))
    }

    fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase();
        FORMATS.iter().copied().find(|format| format.names.contains(&name.as_str()))
    }

    fn main_names() -> Vec<&'static str> {
        FORMATS
            .iter()
            .filter(|format| format.family != Family::Internal)
            .map(|format| format.names[0])
            .collect()
    }

    fn not_shown_by(path: &str) -> Error {
        Error::config(format_args!("cannot tell the format of `{path}` from its name"))
            .with_help(format_args!("set `format` to one of {}", Self::main_names().join(", ")))
            .about("path")
    }

    /// Fails for the first of the `given` options that is not among those `taken`.
    pub(crate) fn check_options(
        &self,
        mut given: impl Iterator<Item = &'static str>,
        taken: &[&str],
    ) -> Result<()> {
        let Some(key) = given.find(|key| !taken.contains(key)) else { return Ok(()) };
        Err(Error::config(format_args!("`{key}` does not apply to {} files", self.names[0]))
            .with_help("remove it, or set `format` if the file is of another kind")
            .about(key))
    }
}
