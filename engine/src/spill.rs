//! Batches that are kept for later: in memory while the budget allows, else in a temporary file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use parking_lot::Mutex;

use crate::{Batch, Context, Error, Reservation, Result};

/// A list of batches that never exceeds the memory budget.
///
/// The file has no name and lies in `TMPDIR`, so it is private and goes with the process.
pub struct BatchBuffer {
    entries: Vec<Entry>,
    reservation: Reservation,
    file: Option<Mutex<File>>,
    file_bytes: u64,
}

enum Entry {
    InMemory { batch: Box<Batch>, bytes: usize },
    OnDisk { offset: u64, bytes: usize },
    Removed,
}

impl BatchBuffer {
    /// An empty list that draws on the run's budget.
    pub fn new(context: &Context) -> Self {
        Self { entries: Vec::new(), reservation: context.reservation(), file: None, file_bytes: 0 }
    }

    /// Appends a batch, in memory if there is room, and returns its index.
    pub fn push(&mut self, batch: Batch) -> Result<usize> {
        let bytes = batch.memory_size();
        if !self.reservation.try_grow(bytes) {
            return self.push_to_disk(&batch);
        }
        self.entries.push(Entry::InMemory { batch: Box::new(batch), bytes });
        Ok(self.entries.len() - 1)
    }

    /// Appends a batch on disk, leaving the budget to others, and returns its index.
    pub fn push_to_disk(&mut self, batch: &Batch) -> Result<usize> {
        let bytes = batch.to_bytes()?;
        self.append(&bytes).map_err(|error| {
            Error::from(error)
                .context(format_args!("cannot spill to {}", std::env::temp_dir().display()))
                .with_help("point TMPDIR at a folder with room, or raise `memory`")
        })?;
        self.entries.push(Entry::OnDisk { offset: self.file_bytes, bytes: bytes.len() });
        self.file_bytes += bytes.len() as u64;
        self.reservation.meter.spilled.add(bytes.len());
        Ok(self.entries.len() - 1)
    }

    fn append(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                tracing::debug!("spilling to disk");
                none.insert(Mutex::new(tempfile::tempfile()?))
            }
        };
        file.get_mut().seek(SeekFrom::Start(self.file_bytes))?;
        file.get_mut().write_all(bytes)
    }

    /// How many batches were appended.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// True if no batch was appended.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The batch at `index`, which stays in the list.
    pub fn get(&self, index: usize) -> Result<Batch> {
        match (self.entries.get(index), &self.file) {
            (Some(Entry::InMemory { batch, .. }), _) => Ok(Batch::clone(batch)),
            (Some(&Entry::OnDisk { offset, bytes }), Some(file)) => {
                let mut bytes = vec![0; bytes];
                let mut file = file.lock();
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes)?;
                drop(file);
                Batch::from_bytes(bytes)
            }
            _ => Err(Error::new(format_args!("no batch {index} in the buffer"))),
        }
    }

    /// Takes out the batch at `index` and frees its memory. Other indices stay as they are.
    pub fn remove(&mut self, index: usize) -> Result<Batch> {
        let batch = self.get(index)?;
        if let Entry::InMemory { bytes, .. } =
            std::mem::replace(&mut self.entries[index], Entry::Removed)
        {
            self.reservation.shrink(bytes);
        }
        Ok(batch)
    }
}
