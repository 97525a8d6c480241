//! Reads Parquet.
//!
//! Rows are decoded in steps of a bounded size, which may be a little of one row group or several
//! whole ones. Within a step, each column of each row group is a job for the compute threads. A
//! column's reader holds one page at a time, so a huge row group needs no more memory.

mod schema;
mod shared_file;

use std::collections::VecDeque;
use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::Fields;
use headrace_engine::{Context, Error, Feed, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;
use shared_file::SharedFile;

use crate::ReadOptions;
use crate::columnar::{RowSender, decoding, read_each};
use crate::format::Reader;
use crate::input::InputFile;

const STEP_BYTES_PER_THREAD: usize = 4 << 20;
/// Smaller batches are cut from ones of about this size, which cost far less to decode.
const LEAST_DECODED_ROWS: usize = 1024;
/// Very long rows come in smaller batches: Arrow's text columns end at 2 GB.
const MOST_BATCH_BYTES: u64 = 64 << 20;

pub(super) fn reader(options: &ReadOptions) -> Result<Box<dyn Reader>> {
    Ok(Box::new(Parquet { row_groups: options.row_groups.clone() }))
}

/// The number of rows in each row group, as text.
pub(crate) fn row_groups(input: &InputFile, context: &Context) -> Result<Vec<String>> {
    let file = SharedFile::open(input, context)?;
    let footer = decoding(input, "Parquet", || schema::load(&file, &input.name()))?;
    Ok(footer.metadata().row_groups().iter().map(|group| group.num_rows().to_string()).collect())
}

struct Parquet {
    row_groups: Option<Vec<usize>>,
}

impl Reader for Parquet {
    fn read(&mut self, files: &[InputFile], feed: &mut Feed) -> Result<()> {
        read_each(files, feed, |sender| self.read_file(sender))
    }
}

impl Parquet {
    fn read_file(&self, sender: &mut RowSender) -> Result<Fields> {
        let (input, context) = (sender.file, sender.context().clone());
        let file = SharedFile::open(input, &context)?;
        let mut scan = decoding(input, "Parquet", || {
            Scan::new(schema::load(&file, &input.name())?, file, self.row_groups.as_deref())
        })?;
        scan.groups.retain(|group| input.shares(group.rows.start, scan.file_rows));
        let fields = scan.metadata.schema().fields().clone();
        while !scan.groups.is_empty() {
            for decoded in decoding(input, "Parquet", || scan.step(&context))? {
                sender.report_progress(scan.bytes_before(decoded.rows.end));
                sender.send(&fields, decoded.columns, decoded.rows)?;
            }
        }
        Ok(fields)
    }
}

/// What is left to read of one file.
struct Scan {
    file: SharedFile,
    metadata: ArrowReaderMetadata,
    groups: VecDeque<Group>,
    file_rows: u64,
    /// As measured in the last step: compressed sizes say little about it.
    row_bytes: Option<usize>,
}

/// What is left to read of one row group.
struct Group {
    index: usize,
    /// Counted from the start of the file.
    rows: Range<u64>,
    /// One for each column, once reading has begun.
    readers: Vec<ParquetRecordBatchReader>,
}

struct Decoded {
    columns: Vec<ArrayRef>,
    rows: Range<u64>,
}

impl Scan {
    fn new(
        metadata: ArrowReaderMetadata,
        file: SharedFile,
        chosen: Option<&[usize]>,
    ) -> Result<Self> {
        let mut spans = Vec::new();
        let mut file_rows = 0u64;
        for group in metadata.metadata().row_groups() {
            let start = file_rows;
            file_rows = start.saturating_add(group.num_rows().try_into()?);
            spans.push(start..file_rows);
        }
        let stated = metadata.metadata().file_metadata().num_rows();
        if i64::try_from(file_rows) != Ok(stated) {
            return Err(Error::new(format_args!(
                "it should have {stated} rows, but its row groups have {file_rows}"
            )));
        }
        let mut groups = VecDeque::new();
        for index in chosen.map_or_else(|| (0..spans.len()).collect(), <[usize]>::to_vec) {
            let rows = spans.get(index).cloned().ok_or_else(|| {
                Error::new(format_args!("it has no row group {index}"))
                    .with_help(format_args!("there are {}, counted from 0", spans.len()))
            })?;
            groups.extend((!rows.is_empty()).then(|| Group { index, rows, readers: Vec::new() }));
        }
        Ok(Self { file, metadata, groups, file_rows, row_bytes: None })
    }

    /// Decodes the next rows: at least one batch.
    fn step(&mut self, context: &Context) -> Result<Vec<Decoded>> {
        let bytes = (STEP_BYTES_PER_THREAD * context.threads()).min(context.reservation().limit());
        let mut rows_left = self.row_bytes.map_or(1, |row_bytes| (bytes / row_bytes).max(1)) as u64;
        let mut jobs = Vec::new();
        for group in &mut self.groups {
            if rows_left == 0 {
                break;
            }
            let batch_rows = batch_rows(&self.metadata, group.index, context);
            let rows =
                rows_left.next_multiple_of(batch_rows).min(group.rows.end - group.rows.start);
            rows_left = rows_left.saturating_sub(rows);
            jobs.push((group, rows, batch_rows));
        }
        let (file, metadata) = (&self.file, &self.metadata);
        let decoded = context.compute(|| {
            let decode = |(group, rows, batch_rows): (&mut Group, u64, u64)| {
                group.open(file, metadata, batch_rows)?;
                group.decode(rows, batch_rows)
            };
            jobs.into_par_iter().map(decode).collect::<Vec<_>>()
        });
        let decoded: Vec<Vec<Decoded>> = decoded.into_iter().collect::<Result<_>>()?;
        let decoded: Vec<Decoded> = decoded.into_iter().flatten().collect();
        while self.groups.pop_front_if(|group| group.rows.is_empty()).is_some() {}
        self.row_bytes = decoded.iter().map(Decoded::row_bytes).max();
        Ok(decoded)
    }

    /// About how far into the file `row` lies.
    fn bytes_before(&self, row: u64) -> u64 {
        let length = parquet::file::reader::Length::len(&self.file);
        (row as f64 / self.file_rows as f64 * length as f64) as u64
    }
}

/// How many rows of a row group to decode at once.
fn batch_rows(metadata: &ArrowReaderMetadata, group: usize, context: &Context) -> u64 {
    let group = metadata.metadata().row_group(group);
    let row_bytes = (group.total_byte_size() / group.num_rows()).max(1) as u64;
    let wanted = LEAST_DECODED_ROWS.next_multiple_of(context.batch_rows()) as u64;
    wanted.min(MOST_BATCH_BYTES / row_bytes).max(1)
}

impl Group {
    fn open(
        &mut self,
        file: &SharedFile,
        metadata: &ArrowReaderMetadata,
        batch_rows: u64,
    ) -> Result<()> {
        for column in self.readers.len()..metadata.schema().fields().len() {
            let reader =
                ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone())
                    .with_row_groups(vec![self.index])
                    .with_projection(ProjectionMask::roots(metadata.parquet_schema(), [column]))
                    .with_batch_size(batch_rows as usize);
            self.readers.push(reader.build()?);
        }
        Ok(())
    }

    /// Decodes the next `rows` rows, and fails unless every column has exactly those.
    fn decode(&mut self, rows: u64, batch_rows: u64) -> Result<Vec<Decoded>> {
        let span = self.rows.start..self.rows.start + rows;
        self.rows.start = span.end;
        let starts = span.clone().step_by(batch_rows as usize);
        let batches = Vec::from_iter(starts.map(|start| start..span.end.min(start + batch_rows)));
        let is_last = self.rows.is_empty();
        let columns = self.readers.par_iter_mut().map(|reader| {
            decode_column(reader, &batches, is_last).map_err(|error| {
                let schema = arrow::array::RecordBatchReader::schema(reader);
                let column = schema.field(0).name();
                error.context(format_args!("row group {}, column `{column}`", self.index))
            })
        });
        let columns: Vec<Vec<ArrayRef>> = columns.collect::<Result<_>>()?;
        let decoded = batches.into_iter().enumerate().map(|(batch, rows)| Decoded {
            columns: columns.iter().map(|arrays| arrays[batch].clone()).collect(),
            rows,
        });
        Ok(decoded.collect())
    }
}

fn decode_column(
    reader: &mut ParquetRecordBatchReader,
    batches: &[Range<u64>],
    is_last: bool,
) -> Result<Vec<ArrayRef>> {
    let miscounted = || Error::new("it does not have as many values as the footer says");
    let mut next = |rows: &Range<u64>| {
        let records = reader.next().transpose()?;
        let records = records.filter(|records| records.num_rows() as u64 == rows.end - rows.start);
        Ok(records.ok_or_else(miscounted)?.column(0).clone())
    };
    let arrays = batches.iter().map(&mut next).collect::<Result<_>>()?;
    if is_last && reader.next().is_some() {
        return Err(miscounted());
    }
    Ok(arrays)
}

impl Decoded {
    fn row_bytes(&self) -> usize {
        let bytes: usize = self.columns.iter().map(Array::get_buffer_memory_size).sum();
        // Each row will also have its origin.
        bytes / (self.rows.end - self.rows.start) as usize + size_of::<u64>()
    }
}
