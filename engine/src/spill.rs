//! Batches that are kept for later: in memory while the budget allows, else in a temporary file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt32Array, UInt64Array};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type, UInt64Type};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use parking_lot::Mutex;

use crate::batch::records_of;
use crate::{Batch, Context, Error, Header, Origins, Place, Reservation, Result, Shapes};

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
    OnDisk(Box<Spilled>),
    Removed,
}

/// Where a batch lies in the file, and the small parts of it that stay in memory.
struct Spilled {
    offset: u64,
    bytes: usize,
    schema: SchemaRef,
    places: Arc<[Place]>,
    layouts: Option<Arc<[Vec<usize>]>>,
    header: Header,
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
        let bytes = serialize(batch)?;
        self.append(&bytes).map_err(|error| {
            Error::from(error)
                .context(format_args!("cannot spill to {}", std::env::temp_dir().display()))
                .with_help("point TMPDIR at a folder with room, or raise `memory`")
        })?;
        self.entries.push(Entry::OnDisk(Box::new(Spilled {
            offset: self.file_bytes,
            bytes: bytes.len(),
            schema: batch.records().schema(),
            places: batch.origins().places.clone(),
            layouts: batch.shapes().map(|shapes| shapes.layouts.clone()),
            header: batch.header(),
        })));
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
            (Some(Entry::OnDisk(spilled)), Some(file)) => {
                let mut bytes = vec![0; spilled.bytes];
                let mut file = file.lock();
                file.seek(SeekFrom::Start(spilled.offset))?;
                file.read_exact(&mut bytes)?;
                drop(file);
                deserialize(spilled, bytes.into())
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

/// An Arrow IPC stream of the batch's columns, then its origins, then its shapes if it has any.
fn serialize(batch: &Batch) -> Result<Vec<u8>> {
    let mut fields = batch.records().schema_ref().fields().to_vec();
    let mut arrays = batch.records().columns().to_vec();
    fields.push(Arc::new(Field::new("", DataType::UInt64, false)));
    arrays.push(Arc::new(UInt64Array::new(batch.origins().keys.clone(), None)) as ArrayRef);
    if let Some(shapes) = batch.shapes() {
        fields.push(Arc::new(Field::new("", DataType::UInt32, false)));
        arrays.push(Arc::new(UInt32Array::new(shapes.ids.clone(), None)));
    }
    let records = records_of(Arc::new(Schema::new(fields)), arrays, batch.num_rows())?;
    let bytes = Vec::with_capacity(batch.memory_size() * 9 / 8 + 4096);
    let mut writer = StreamWriter::try_new(bytes, records.schema_ref())?;
    writer.write(&records)?;
    Ok(writer.into_inner()?)
}

fn deserialize(spilled: &Spilled, mut bytes: Buffer) -> Result<Batch> {
    let stored = StreamDecoder::new().decode(&mut bytes)?;
    let stored = stored.ok_or_else(|| Error::new("a spill file was cut short"))?;
    let (arrays, extras) = stored.columns().split_at(spilled.schema.fields().len());
    let keys = extras[0].as_primitive::<UInt64Type>().values().clone();
    let shapes = spilled.layouts.clone().map(|layouts| Shapes {
        layouts,
        ids: extras[1].as_primitive::<UInt32Type>().values().clone(),
    });
    let records = records_of(spilled.schema.clone(), arrays.to_vec(), stored.num_rows())?;
    let origins = Origins { places: spilled.places.clone(), keys };
    Ok(Batch::assemble(records, origins, shapes, spilled.header))
}
