//! Collects rows until they fill a row group, then turns them into its column chunks.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema};
use bytes::Bytes;
use headrace_engine::{Error, Result};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use rayon::prelude::*;

use super::codec::Codec;
use super::flat::{self, Part};
use super::physical::physical_type;
use crate::columnar::slice_bytes;

/// A row group ends with the batch that takes it to either size. The bytes are those in memory.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 32 << 20;
/// A larger batch is cut into several pages.
const PAGE_ROWS: usize = 1 << 15;
const PIECE_BYTES: usize = 16 << 20;

/// Consecutive rows.
pub(super) enum Rows {
    /// Too few for pages of their own, or joined from such batches.
    Waiting(RecordBatch),
    Encoded(Vec<Piece>),
}

/// Rows that make one page of each flat column.
pub(super) struct Piece {
    rows: usize,
    columns: Vec<Column>,
}

enum Column {
    Flat(Part),
    /// Left to the parquet crate, which encodes a whole chunk at once.
    Other(ArrayRef),
}

impl Rows {
    pub(super) fn encoded(self, codec: Codec) -> Result<Vec<Piece>> {
        let records = match self {
            Self::Waiting(records) => records,
            Self::Encoded(pieces) => return Ok(pieces),
        };
        let rows = records.num_rows();
        let widest = records.columns().iter().map(slice_bytes).max().unwrap_or(0);
        let step = rows.div_ceil(rows.div_ceil(PAGE_ROWS).max(widest.div_ceil(PIECE_BYTES)));
        let piece = |start| Piece::new(&records.slice(start, step.min(rows - start)), codec);
        (0..rows).step_by(step).map(piece).collect()
    }
}

impl Piece {
    fn new(records: &RecordBatch, codec: Codec) -> Result<Self> {
        let columns = records.schema_ref().fields().iter().zip(records.columns());
        let columns = columns.map(|(field, values)| match physical_type(field.data_type()) {
            Some(physical) => {
                Part::new(field, values, &physical, codec).map(Column::Flat).map_err(naming(field))
            }
            None => Ok(Column::Other(values.clone())),
        });
        Ok(Self { rows: records.num_rows(), columns: columns.collect::<Result<_>>()? })
    }

    fn memory_size(&self) -> usize {
        let size = |column: &Column| match column {
            Column::Flat(part) => part.memory_size(),
            Column::Other(values) => slice_bytes(values),
        };
        self.columns.iter().map(size).sum()
    }
}

fn naming(field: &Field) -> impl Fn(Error) -> Error {
    |error| error.context(format_args!("column `{}`", field.name()))
}

#[derive(Default)]
pub(super) struct RowGroup {
    contents: Vec<Rows>,
    rows: usize,
    bytes: usize,
}

impl RowGroup {
    pub(super) fn extend(&mut self, more: impl IntoIterator<Item = Rows>) {
        for rows in more {
            match &rows {
                Rows::Waiting(records) => {
                    self.rows += records.num_rows();
                    self.bytes += records.get_array_memory_size();
                }
                Rows::Encoded(pieces) => {
                    self.rows += pieces.iter().map(|piece| piece.rows).sum::<usize>();
                    self.bytes += pieces.iter().map(Piece::memory_size).sum::<usize>();
                }
            }
            self.contents.push(rows);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.rows >= GROUP_ROWS || self.bytes >= GROUP_BYTES
    }

    /// Finishes the chunk of each of `leaves`, in parallel. There is one of `writers` for each.
    pub(super) fn into_chunks(
        self,
        schema: &Schema,
        leaves: &SchemaDescriptor,
        writers: Vec<ArrowColumnWriter>,
        codec: Codec,
    ) -> Result<Vec<Chunk>> {
        let pieces: Vec<_> =
            self.contents.into_par_iter().map(|rows| rows.encoded(codec)).collect::<Result<_>>()?;
        let mut leaves_of = Vec::from_iter(schema.fields().iter().map(|_| Vec::new()));
        for (leaf, writer) in writers.into_iter().enumerate() {
            leaves_of[leaves.get_column_root_idx(leaf)].push((leaves.column(leaf), writer));
        }
        let chunks = leaves_of.into_par_iter().enumerate().map(|(index, leaves)| {
            let field = schema.field(index);
            let columns = pieces.iter().flatten().map(|piece| &piece.columns[index]);
            chunks_of(field, columns, leaves, codec).map_err(naming(field))
        });
        Ok(chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

fn chunks_of<'a>(
    field: &Field,
    columns: impl Iterator<Item = &'a Column>,
    mut leaves: Vec<(ColumnDescPtr, ArrowColumnWriter)>,
    codec: Codec,
) -> Result<Vec<Chunk>> {
    let mut parts = Vec::new();
    for column in columns {
        match column {
            Column::Flat(part) => parts.push(part),
            Column::Other(values) => {
                let values = compute_leaves(field, values)?;
                let pairs = leaves.par_iter_mut().zip(values);
                pairs.try_for_each(|((_, writer), values)| writer.write(&values))?;
            }
        }
    }
    let finish = |(leaf, writer): (_, ArrowColumnWriter)| {
        if parts.is_empty() {
            return Ok(Chunk::Other(writer.close()?));
        }
        flat::join(&parts, leaf, codec).map(|(bytes, described)| Chunk::Flat(bytes, described))
    };
    leaves.into_par_iter().map(finish).collect()
}

/// One leaf column of one row group, ready to be copied to the file.
pub(super) enum Chunk {
    Flat(Bytes, ColumnCloseResult),
    Other(ArrowColumnChunk),
}

impl Chunk {
    pub(super) fn append_to(self, group: &mut SerializedRowGroupWriter<Vec<u8>>) -> Result<()> {
        Ok(match self {
            Self::Flat(bytes, described) => group.append_column(&bytes, described),
            Self::Other(chunk) => chunk.append_to_row_group(group),
        }?)
    }
}
