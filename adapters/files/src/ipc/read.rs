//! Reads either form of Arrow IPC. The first bytes tell which it is, whatever the file's name.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use arrow::ipc::reader::{FileReader, StreamReader};
use headrace_engine::{Error, Feed, Result};

use crate::ReadOptions;
use crate::columnar::{RowSender, decoding, read_each};
use crate::format::Reader;
use crate::input::InputFile;

pub(super) fn reader(_options: &ReadOptions) -> Result<Box<dyn Reader>> {
    Ok(Box::new(Ipc))
}

struct Ipc;

impl Reader for Ipc {
    fn read(&mut self, files: &[InputFile], feed: &mut Feed) -> Result<()> {
        read_each(files, feed, read_file)
    }
}

fn read_file(sender: &mut RowSender) -> Result<Fields> {
    let input = sender.file;
    let file = input.open_seekable(sender.context())?;
    // Shares its position with the decoder's handle.
    let mut progress = file.try_clone()?;
    let mut decoder = decoding(input, "Arrow", || Decoder::open(file))?;
    let fields = decoder.schema().fields().clone();
    let mut end = 0;
    while let Some(records) = decoding(input, "Arrow", || decoder.next())? {
        let rows = end..end + records.num_rows() as u64;
        end = rows.end;
        sender.report_progress(progress.stream_position()?);
        sender.send(&fields, records.columns().to_vec(), rows)?;
    }
    Ok(fields)
}

pub(super) enum Decoder {
    File(FileReader<BufReader<File>>),
    Stream(StreamReader<NoEarlyEnd>),
}

impl Decoder {
    pub(super) fn open(file: File) -> Result<Self> {
        let mut bytes = BufReader::new(file);
        match bytes.fill_buf()? {
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] => {
                Ok(Self::File(FileReader::try_new(bytes, None)?))
            }
            [b'F', b'E', b'A', b'1', ..] => Err(Error::new("it is in Feather version 1")
                .with_help("save it again with a current pyarrow, which writes version 2")),
            _ => Ok(Self::Stream(StreamReader::try_new(NoEarlyEnd(bytes), None)?)),
        }
    }

    fn schema(&self) -> SchemaRef {
        match self {
            Self::File(reader) => reader.schema(),
            Self::Stream(reader) => reader.schema(),
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<RecordBatch>> {
        match self {
            Self::File(reader) => Ok(reader.next().transpose()?),
            Self::Stream(reader) => {
                let records = reader.next().transpose()?;
                if records.is_none() && !reader.get_mut().0.fill_buf()?.is_empty() {
                    return Err(Error::new("more data follows the end of the stream").with_help(
                        "keep each stream in a file of its own, and name them by a glob",
                    ));
                }
                Ok(records)
            }
        }
    }
}

/// Makes a stream that lacks its end marker an error. Arrow would take it for complete, even if
/// its writer died between two batches.
pub(super) struct NoEarlyEnd(BufReader<File>);

impl Read for NoEarlyEnd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("it ends before its end marker")),
            read => Ok(read),
        }
    }
}
