//! One open file that several threads read at their own positions.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use headrace_engine::Context;
use parking_lot::Mutex;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::input::InputFile;
use crate::remote::Object;

/// Enough for most page headers. Page bodies are read with their exact length.
const HEADER_BYTES: usize = 1024;

/// The parquet crate's own reader for a `File` shares one position between all its clones.
#[derive(Clone)]
pub(super) struct SharedFile {
    store: Arc<Store>,
    length: u64,
    position: u64,
}

enum Store {
    Local(Mutex<File>),
    /// With the latest blocks by their start, since pages are far smaller than a request should be.
    Object(Object, Mutex<VecDeque<(u64, Bytes)>>),
}

impl SharedFile {
    pub(super) fn open(input: &InputFile, context: &Context) -> headrace_engine::Result<Self> {
        let (store, length) = match input.object.clone() {
            Some(object) => (Store::Object(object, Mutex::default()), input.size()),
            None => {
                let file = input.open_seekable(context)?;
                let length = file.metadata()?.len();
                (Store::Local(file.into()), length)
            }
        };
        Ok(Self { store: store.into(), length, position: 0 })
    }

    fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const BLOCK_BYTES: u64 = 1 << 20;
        const MOST_BLOCKS: usize = 32;
        let read = match &*self.store {
            Store::Local(file) => {
                let mut file = file.lock();
                file.seek(SeekFrom::Start(self.position))?;
                file.read(buffer)?
            }
            Store::Object(..) if self.position >= self.length => 0,
            Store::Object(object, blocks) => {
                let start = self.position - self.position % BLOCK_BYTES;
                let known = blocks
                    .lock()
                    .iter()
                    .find(|(at, _)| *at == start)
                    .map(|(_, block)| block.clone());
                let block = known.map_or_else(
                    || object.range(start..self.length.min(start + BLOCK_BYTES)),
                    Ok,
                )?;
                let mut blocks = blocks.lock();
                blocks.retain(|(at, _)| *at != start);
                blocks.push_front((start, block.clone()));
                blocks.truncate(MOST_BLOCKS);
                block.get((self.position - start) as usize..).unwrap_or_default().read(buffer)?
            }
        };
        self.position += read as u64;
        Ok(read)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("a page lies past the end of the file".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
