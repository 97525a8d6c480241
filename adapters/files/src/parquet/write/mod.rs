//! Writes Parquet.
//!
//! Flat columns of common types are encoded and compressed here, a batch at a time on the compute
//! threads. The parquet crate encodes the other columns, and writes page headers and the footer.

mod codec;
mod dictionary;
mod flat;
mod page;
mod physical;
mod row_group;
mod statistics;

use std::fs::File;
use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, IntervalUnit, SchemaRef, TimeUnit};
use codec::Codec;
use headrace_engine::{Context, Error, Result};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::arrow_writer::ArrowRowGroupWriterFactory;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use row_group::{RowGroup, Rows};

use crate::WriteOptions;
use crate::columnar::{Coalescer, convert_leaves, is_small};
use crate::fixed_schema::{self, TableFormat, Written};
use crate::format::Writer;
use crate::output::Output;

pub(super) fn writer(options: &WriteOptions) -> Result<Box<dyn Writer>> {
    let codec = options.compression.as_deref().map_or(Ok(Codec::default()), Codec::named)?;
    Ok(fixed_schema::writer(move |context, _| Parquet { codec, context: context.clone() }))
}

struct Parquet {
    codec: Codec,
    context: Context,
}

struct Table {
    /// Writes into a buffer, which is passed on to the output as it fills.
    file: SerializedFileWriter<Vec<u8>>,
    column_writers: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    small: Coalescer,
    group: RowGroup,
}

impl TableFormat for Parquet {
    const HAS_TYPES: bool = true;
    type Encoded = Rows;
    type Table = Table;

    fn storable(&self, records: &RecordBatch) -> Result<RecordBatch> {
        convert_leaves(records, storable_type)
    }

    fn encode(&self, records: &RecordBatch) -> Result<Rows> {
        if records.num_columns() == 0 {
            return Err(Error::new("Parquet cannot hold rows that have no columns"));
        }
        let rows = Rows::Waiting(records.clone());
        if is_small(records) { Ok(rows) } else { rows.encoded(self.codec).map(Rows::Encoded) }
    }

    fn start(&self, schema: &SchemaRef, _output: &mut Output) -> Result<Table> {
        let properties = WriterProperties::builder()
            .set_created_by(format!("headrace version {}", env!("CARGO_PKG_VERSION")))
            .set_compression(self.codec.compression())
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .build();
        let (file, column_writers) =
            ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties))?
                .into_serialized_writer()?;
        let (small, group) = (Coalescer::new(schema.clone()), RowGroup::default());
        Ok(Table { file, column_writers, schema: schema.clone(), small, group })
    }

    fn append(&self, table: &mut Table, rows: Rows, output: &mut Output) -> Result<()> {
        match rows {
            Rows::Waiting(records) => {
                table.group.extend(table.small.push(records)?.map(Rows::Waiting));
            }
            encoded => {
                table.group.extend(table.small.flush()?.map(Rows::Waiting));
                table.group.extend([encoded]);
            }
        }
        if table.group.is_full() { self.write_group(table, output) } else { Ok(()) }
    }

    fn finish(&self, mut table: Table, output: &mut Output) -> Result<()> {
        table.group.extend(table.small.flush()?.map(Rows::Waiting));
        if !table.group.is_empty() {
            self.write_group(&mut table, output)?;
        }
        Ok(output.write_all(&table.file.into_inner()?)?)
    }

    fn read_back(&self, file: File, _schema: &SchemaRef) -> Result<Written> {
        let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let reader = reader.with_batch_size(self.context.batch_rows()).build()?;
        Ok(Box::new(reader.map(|records| Ok(records?))))
    }
}

impl Parquet {
    fn write_group(&self, table: &mut Table, output: &mut Output) -> Result<()> {
        let group = std::mem::take(&mut table.group);
        let writers = table.column_writers.create_column_writers(0)?;
        let (schema, leaves) = (&table.schema, table.file.schema_descr());
        let chunks =
            self.context.compute(|| group.into_chunks(schema, leaves, writers, self.codec))?;
        let mut writer = table.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to(&mut writer))?;
        writer.close()?;
        output.write_all(table.file.inner())?;
        table.file.inner_mut().clear();
        Ok(())
    }
}

/// The type that holds the same values, and that every reader understands in a Parquet file.
fn storable_type(data_type: &DataType) -> Result<DataType> {
    use DataType::*;
    Ok(match data_type {
        // Parquet has no such units: other readers would see plain integers.
        Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
        Time32(TimeUnit::Second) => Time32(TimeUnit::Millisecond),
        Date64 => Date32,
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        // Narrow keys could not number the values of several batches together.
        Dictionary(_, values) if matches!(**values, Utf8 | LargeUtf8 | Utf8View) => {
            Dictionary(Box::new(Int32), Box::new(Utf8))
        }
        Dictionary(_, values) => storable_type(values)?,
        RunEndEncoded(_, values) => storable_type(values.data_type())?,
        Union(..) | Interval(IntervalUnit::MonthDayNano) => {
            return Err(Error::new(format_args!("Parquet cannot hold the type {data_type}"))
                .with_help("remove the column with `cutout`, or write an Arrow file"));
        }
        other => other.clone(),
    })
}
