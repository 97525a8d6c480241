//! Batches exactly as they are, with each row's keys and origin, for one process to hand to
//! another of the same version. Each is preceded by its length.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::Arc;

use headrace_engine::{Batch, Context, Encoder, Feed, Result};

use crate::format::{Family, Format, Reader, Writer};
use crate::input::InputFile;
use crate::output::Output;

pub(crate) const HANDOVER: Format = Format {
    names: &["headrace-part"],
    family: Family::Internal,
    read_options: &[],
    write_options: &[],
    reader: |_| Ok(Box::new(Handover)),
    writer: |_| Ok(Box::new(Handover)),
};

struct Handover;

struct Encoded(Vec<u8>);

impl Reader for Handover {
    fn read(&mut self, files: &[InputFile], feed: &mut Feed) -> Result<()> {
        for file in files {
            let mut input = BufReader::new(file.open_stream(feed.context())?.0);
            while !input.fill_buf()?.is_empty() {
                let (mut length, mut bytes) = ([0; 8], Vec::new());
                input.read_exact(&mut length)?;
                let length = u64::from_le_bytes(length);
                bytes.reserve(length.min(64 << 20) as usize);
                input.by_ref().take(length).read_to_end(&mut bytes)?;
                feed.send_chunk(bytes.len(), move || Batch::from_bytes(bytes))?;
            }
        }
        Ok(())
    }
}

impl Writer for Handover {
    fn open(&mut self, _: &Context, _: &mut Output) -> Result<Option<Encoder>> {
        Ok(Some(Arc::new(|batch| batch.to_bytes().map(|bytes| batch.attach(Encoded(bytes))))))
    }

    fn write(&mut self, mut batch: Batch, output: &mut Output) -> Result<()> {
        let encoded =
            batch.detach().map_or_else(|| batch.to_bytes().map(Encoded).map(Arc::new), Ok)?;
        output.write_all(&(encoded.0.len() as u64).to_le_bytes())?;
        Ok(output.write_all(&encoded.0)?)
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        Ok(())
    }
}
