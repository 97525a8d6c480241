//! Writes either form of Arrow IPC.

use std::fs::File;
use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use headrace_engine::{Error, Result};

use super::read::Decoder;
use crate::WriteOptions;
use crate::columnar::{Coalescer, convert_leaves, is_small};
use crate::fixed_schema::{self, TableFormat, Written};
use crate::format::Writer;
use crate::output::Output;

#[derive(Clone, Copy)]
pub(super) enum Form {
    File,
    Stream,
}

pub(super) fn writer(form: Form, options: &WriteOptions) -> Result<Box<dyn Writer>> {
    let name = options.compression.as_deref().unwrap_or("none");
    let compression = match name.to_ascii_lowercase().as_str() {
        "none" | "uncompressed" => None,
        "lz4" => Some(CompressionType::LZ4_FRAME),
        "zstd" => Some(CompressionType::ZSTD),
        _ => {
            return Err(Error::config(format_args!("Arrow has no compression `{name}`"))
                .with_suggestion(name, ["none", "lz4", "zstd"])
                .about("compression"));
        }
    };
    let options = IpcWriteOptions::default().try_with_compression(compression)?;
    Ok(fixed_schema::writer(move |_, _| Ipc { form, options: options.clone() }))
}

struct Ipc {
    form: Form,
    options: IpcWriteOptions,
}

struct Table {
    encoder: Encoder,
    small: Coalescer,
}

/// Writes into a buffer, which is passed on to the output after each batch.
enum Encoder {
    File(FileWriter<Vec<u8>>),
    Stream(StreamWriter<Vec<u8>>),
}

impl Encoder {
    fn write(&mut self, records: Option<RecordBatch>, output: &mut Output) -> Result<()> {
        let Some(records) = records else { return Ok(()) };
        let buffer = match self {
            Self::File(writer) => writer.write(&records).map(|()| writer.get_mut()),
            Self::Stream(writer) => writer.write(&records).map(|()| writer.get_mut()),
        }?;
        output.write_all(buffer)?;
        buffer.clear();
        Ok(())
    }
}

impl TableFormat for Ipc {
    const HAS_TYPES: bool = true;
    type Encoded = RecordBatch;
    type Table = Table;

    /// A file has one dictionary for each column, while each batch may bring its own.
    fn storable(&self, records: &RecordBatch) -> Result<RecordBatch> {
        convert_leaves(records, |data_type| match data_type {
            DataType::Dictionary(_, values) => Ok(values.as_ref().clone()),
            other => Ok(other.clone()),
        })
    }

    fn encode(&self, records: &RecordBatch) -> Result<RecordBatch> {
        Ok(records.clone())
    }

    fn start(&self, schema: &SchemaRef, _output: &mut Output) -> Result<Table> {
        let (buffer, options) = (Vec::new(), self.options.clone());
        let encoder = match self.form {
            Form::File => Encoder::File(FileWriter::try_new_with_options(buffer, schema, options)?),
            Form::Stream => {
                Encoder::Stream(StreamWriter::try_new_with_options(buffer, schema, options)?)
            }
        };
        Ok(Table { encoder, small: Coalescer::new(schema.clone()) })
    }

    fn append(&self, table: &mut Table, rows: RecordBatch, output: &mut Output) -> Result<()> {
        if is_small(&rows) && rows.num_columns() > 0 {
            return table.encoder.write(table.small.push(rows)?, output);
        }
        table.encoder.write(table.small.flush()?, output)?;
        table.encoder.write(Some(rows), output)
    }

    fn finish(&self, mut table: Table, output: &mut Output) -> Result<()> {
        table.encoder.write(table.small.flush()?, output)?;
        let rest = match table.encoder {
            Encoder::File(writer) => writer.into_inner()?,
            Encoder::Stream(writer) => writer.into_inner()?,
        };
        Ok(output.write_all(&rest)?)
    }

    fn read_back(&self, file: File, _schema: &SchemaRef) -> Result<Written> {
        let mut decoder = Decoder::open(file)?;
        Ok(Box::new(std::iter::from_fn(move || decoder.next().transpose())))
    }
}
