//! Where a format's bytes go: a staged file that is published last, or a stream.

mod staged;
mod staged_folder;
mod target;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, is_separator};

use headrace_engine::{Context, Error, Progress, Result};
pub use staged::StagedFile;
pub(crate) use staged_folder::StagedFolder;
pub(crate) use target::Target;

use crate::codec::Codec;
use crate::remote::{Object, Upload, Variables};

const BUFFER_BYTES: usize = 64 << 10;

/// A sink's output. `Write` takes bytes as they are to be stored, so text goes through
/// [`codec`](Self::codec) or [`write_text`](Self::write_text). Its errors name the file.
pub(crate) struct Output {
    name: String,
    codec: Codec,
    destination: BufWriter<Destination>,
    /// The bytes written since the start or the last restart.
    size: u64,
    context: Context,
}

enum Destination {
    Staged(StagedFile),
    /// What is `held` goes to the stream on commit. Without it, bytes go out as they come.
    Stream {
        stream: Box<dyn Write + Send>,
        held: Option<File>,
    },
    /// The bytes wait in a temporary file, are uploaded at the end, and show on commit.
    Object {
        object: Object,
        held: File,
        upload: Option<Upload>,
    },
}

impl Output {
    /// Opens what `written` names from `base`.
    pub(crate) fn open(
        base: &Path,
        written: &Path,
        codec: Codec,
        variables: &Variables,
        context: &Context,
    ) -> Result<Self> {
        let target = Target::resolve(base, written);
        let name = match target {
            Target::Stdout => "stdout".to_owned(),
            _ => written.display().to_string(),
        };
        let stream = |stream| Destination::Stream { stream, held: None };
        let destination = match target {
            _ if name.ends_with(is_separator) => Err(io::Error::other("it names a folder")),
            Target::Stdout => Ok(stream(Box::new(io::stdout()))),
            Target::Stream(path) => {
                File::options().append(true).open(path).map(|file| stream(Box::new(file)))
            }
            Target::Object(url) => {
                let object = Object::named(&url, variables)?;
                tempfile::tempfile().map(|held| Destination::Object { object, held, upload: None })
            }
            Target::File(path) => StagedFile::create(&path).map(Destination::Staged),
        };
        let destination =
            destination.map_err(|error| Error::from(unwritable(&name, error)).about("path"))?;
        let destination = BufWriter::with_capacity(BUFFER_BYTES, destination);
        Ok(Self { name, codec, destination, size: 0, context: context.clone() })
    }

    /// How text is compressed. An encoder does that on the compute threads.
    pub(crate) fn codec(&self) -> Codec {
        self.codec
    }

    /// Compresses a little text, such as a header, and appends it.
    pub(crate) fn write_text(&mut self, text: &[u8]) -> io::Result<()> {
        self.write_all(&self.codec.compress(text.to_vec())?)
    }

    /// Lets [`restart`](Self::restart) work on a stream too, by keeping its bytes in a temporary
    /// file until the run succeeds. Must come before the first write.
    pub(crate) fn hold_back(&mut self) -> io::Result<()> {
        if let Destination::Stream { held: held @ None, .. } = self.destination.get_mut() {
            *held = Some(tempfile::tempfile().map_err(|error| unwritable(&self.name, error))?);
        }
        Ok(())
    }

    /// False for a stream whose bytes have gone out.
    pub(crate) fn can_restart(&self) -> bool {
        !matches!(self.destination.get_ref(), Destination::Stream { held: None, .. })
    }

    /// Empties the output, and returns what was written so far, to be read from its start.
    pub(crate) fn restart(&mut self) -> io::Result<File> {
        self.flush()?;
        self.size = 0;
        self.destination.get_mut().restart().map_err(|error| unwritable(&self.name, error))
    }

    /// Does everything that can fail, short of publishing.
    pub(crate) fn prepare(&mut self) -> io::Result<()> {
        if self.size == 0 {
            // No bytes at all would not be a valid gzip or zstd file.
            self.write_text(b"")?;
        }
        self.flush()?;
        match self.destination.get_mut() {
            Destination::Object { object, held, upload } => {
                *upload = Some(
                    object
                        .upload(held, &self.context)
                        .map_err(|error| unwritable(&self.name, error))?,
                );
                Ok(())
            }
            Destination::Staged(file) => file.sync().map_err(|error| unwritable(&self.name, error)),
            Destination::Stream { .. } => Ok(()),
        }
    }

    /// Publishes what has been prepared.
    pub(crate) fn commit(self) -> io::Result<()> {
        self.destination.into_parts().0.publish().map_err(|error| unwritable(&self.name, error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written =
            self.destination.write(bytes).map_err(|error| unwritable(&self.name, error))?;
        self.size += written as u64;
        self.context.set_progress(self.size, None, Progress::BYTES);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.destination.flush().map_err(|error| unwritable(&self.name, error))
    }
}

impl Destination {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Staged(file) => file,
            Self::Stream { held: Some(file), .. } | Self::Object { held: file, .. } => file,
            Self::Stream { stream, .. } => stream,
        }
    }

    fn restart(&mut self) -> io::Result<File> {
        let mut written = match self {
            Self::Staged(file) => file.restart()?,
            Self::Stream { held: Some(file), .. } | Self::Object { held: file, .. } => {
                std::mem::replace(file, tempfile::tempfile()?)
            }
            Self::Stream { .. } => return Err(io::Error::other("a stream cannot be rewritten")),
        };
        written.rewind()?;
        Ok(written)
    }

    fn publish(self) -> io::Result<()> {
        match self {
            Self::Staged(file) => file.publish(),
            Self::Object { upload, .. } => upload.map_or(Ok(()), Upload::complete),
            Self::Stream { mut stream, held: Some(mut file) } => {
                file.rewind()?;
                io::copy(&mut file, &mut stream)?;
                stream.flush()
            }
            Self::Stream { .. } => Ok(()),
        }
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Inside the `io::Error` of a sink whose pipe was closed. A lost connection has the same kind of
/// error, and must not be taken for this.
#[derive(Debug)]
pub struct ReaderLeft(String);

impl std::fmt::Display for ReaderLeft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot write {}: the program that was reading it closed the pipe", self.0)
    }
}

impl std::error::Error for ReaderLeft {}

/// Keeps the error's kind, so that it can pass through libraries that take a `Write`.
fn unwritable(name: &str, error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::BrokenPipe => io::Error::new(error.kind(), ReaderLeft(name.to_owned())),
        kind => io::Error::new(kind, format!("cannot write {name}: {error}")),
    }
}
