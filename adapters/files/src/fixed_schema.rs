//! Writes batches whose columns differ in a format that has one schema for the whole file.
//!
//! While every batch has the first one's schema, they go straight to the file. From the first
//! that does not, they are kept as they are until the final schema is known. The file is then
//! continued if its schema still holds, and otherwise rewritten, once.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::{ArrayRef, NullArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use headrace_engine::columns::{SchemaUnion, conform, json};
use headrace_engine::{Batch, BatchBuffer, Context, Encoder, Error, Header, Result};
use rayon::prelude::*;

use crate::format::Writer;
use crate::output::Output;

/// The rows of a file that is read back.
pub(crate) type Written = Box<dyn Iterator<Item = Result<RecordBatch>>>;

/// A format whose files have one list of columns.
pub(crate) trait TableFormat: Send + Sync + 'static {
    /// False if a file holds only the columns' names. Cells then keep the type of their own
    /// batch, and the schemas given to `start` and `read_back` have nothing but names.
    const HAS_TYPES: bool;

    /// Some rows, ready to be appended.
    type Encoded: Send + Sync + 'static;

    /// What is known about the file being written.
    type Table: Send;

    /// Converts columns that would not be read back as they are, without changing a value.
    fn storable(&self, records: &RecordBatch) -> Result<RecordBatch> {
        Ok(records.clone())
    }

    /// Runs on the compute threads, in any order. The result may go unused.
    fn encode(&self, records: &RecordBatch) -> Result<Self::Encoded>;

    /// Begins a file in an empty `output`.
    fn start(&self, schema: &SchemaRef, output: &mut Output) -> Result<Self::Table>;

    /// Appends at least one row that has the file's columns.
    fn append(
        &self,
        table: &mut Self::Table,
        rows: Self::Encoded,
        output: &mut Output,
    ) -> Result<()>;

    /// Completes the file.
    fn finish(&self, table: Self::Table, output: &mut Output) -> Result<()>;

    /// The rows of a finished file that was started with `schema`.
    fn read_back(&self, file: File, schema: &SchemaRef) -> Result<Written>;
}

/// The writer for the format that `make` returns once the output is open.
pub(crate) fn writer<F: TableFormat>(
    make: impl Fn(&Context, &Output) -> F + Send + 'static,
) -> Box<dyn Writer> {
    Box::new(FixedSchema { make, open: None })
}

struct FixedSchema<M, F: TableFormat> {
    make: M,
    open: Option<Open<F>>,
}

impl<M: Fn(&Context, &Output) -> F + Send, F: TableFormat> Writer for FixedSchema<M, F> {
    fn open(&mut self, context: &Context, output: &mut Output) -> Result<Option<Encoder>> {
        if F::HAS_TYPES {
            // Even under a fixed header, a column's type can differ from one batch to the next.
            output.hold_back()?;
        }
        let format = (self.make)(context, output);
        let shared = Arc::new(Shared { format, is_keeping: AtomicBool::new(false) });
        self.open = Some(Open {
            shared: shared.clone(),
            context: context.clone(),
            union: SchemaUnion::default(),
            started: None,
            kept: BatchBuffer::new(context),
        });
        Ok(Some(Arc::new(move |batch: &mut Batch| {
            let examined = shared.examine(batch.records())?;
            batch.attach(examined);
            Ok(())
        })))
    }

    fn write(&mut self, batch: Batch, output: &mut Output) -> Result<()> {
        self.open.as_mut().ok_or_else(not_open)?.write(batch, output)
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        self.open.take().ok_or_else(not_open)?.finish(output)
    }
}

fn not_open() -> Error {
    Error::new("the file sink is not open")
}

/// What the compute threads need.
struct Shared<F> {
    format: F,
    /// Once batches are being kept, encoding them as they come would be wasted.
    is_keeping: AtomicBool,
}

/// What a compute thread has found out about one batch.
struct Examined<F: TableFormat> {
    records: RecordBatch,
    union: SchemaUnion,
    /// The schema that the batch would have alone, and its rows in that schema.
    encoded: Option<(SchemaRef, F::Encoded)>,
}

impl<F: TableFormat> Shared<F> {
    fn examine(&self, records: &RecordBatch) -> Result<Examined<F>> {
        let records = self.format.storable(records)?;
        let mut union = SchemaUnion::default();
        union.observe(&if F::HAS_TYPES { records.clone() } else { names_only(&records)? })?;
        // Once inferred JSON has become structs, an absent key could not be told from a null one.
        let is_unsettled =
            F::HAS_TYPES && records.schema_ref().fields().iter().any(is_inferred_json);
        let mut encoded = None;
        if records.num_rows() > 0 && !is_unsettled && !self.is_keeping.load(Relaxed) {
            let schema = union.schema();
            encoded = Some((schema.clone(), self.encode_as(&records, &schema)?));
        }
        Ok(Examined { records, union, encoded })
    }

    fn encode_as(&self, records: &RecordBatch, schema: &SchemaRef) -> Result<F::Encoded> {
        let convert = if F::HAS_TYPES { conform } else { arrange };
        self.format.encode(&convert(records, schema)?)
    }
}

struct Open<F: TableFormat> {
    shared: Arc<Shared<F>>,
    context: Context,
    union: SchemaUnion,
    started: Option<(SchemaRef, F::Table)>,
    kept: BatchBuffer,
}

impl<F: TableFormat> Open<F> {
    fn write(&mut self, mut batch: Batch, output: &mut Output) -> Result<()> {
        let shared = &*self.shared;
        let examined = match batch.detach::<Examined<F>>().and_then(Arc::into_inner) {
            Some(examined) => examined,
            None => self.context.compute(|| shared.examine(batch.records()))?,
        };
        self.union.merge(&examined.union);
        if examined.records.num_rows() == 0 {
            return Ok(());
        }
        if let Some((schema, rows)) = examined.encoded.filter(|_| self.kept.is_empty()) {
            if self.started.is_none() {
                if batch.header() != Header::Fixed {
                    output.hold_back()?;
                }
                self.started = Some((schema.clone(), shared.format.start(&schema, output)?));
            }
            if let Some((_, table)) = self.started.as_mut().filter(|(own, _)| *own == schema) {
                return shared.format.append(table, rows, output);
            }
        }
        shared.is_keeping.store(true, Relaxed);
        self.kept.push(Batch::new(examined.records)).map(drop)
    }

    fn finish(self, output: &mut Output) -> Result<()> {
        let Self { shared, context, union, started, mut kept } = self;
        let (format, schema) = (&shared.format, union.schema());
        let nothing = || -> Written { Box::new(std::iter::empty()) };
        let (written, mut table) = match started {
            None => (nothing(), format.start(&schema, output)?),
            Some((first, table)) if first == schema => (nothing(), table),
            Some((first, table)) => {
                if !output.can_restart() {
                    return Err(header_already_sent(&first, &schema));
                }
                tracing::debug!("rewriting the output, because later rows have other columns");
                format.finish(table, output)?;
                (format.read_back(output.restart()?, &first)?, format.start(&schema, output)?)
            }
        };
        let kept = (0..kept.len()).map(|index| Ok(kept.remove(index)?.records().clone()));
        let mut rest = written.chain(kept).peekable();
        while rest.peek().is_some() {
            context.check_running()?;
            let wave: Vec<_> = rest.by_ref().take(2 * context.threads()).collect::<Result<_>>()?;
            let encode = |records| shared.encode_as(records, &schema);
            for rows in context.compute(|| wave.par_iter().map(encode).collect::<Vec<_>>()) {
                format.append(&mut table, rows?, output)?;
            }
        }
        format.finish(table, output)
    }
}

fn is_inferred_json(field: &FieldRef) -> bool {
    json::is_json(field) && field.metadata() == json::inferred_field("").metadata()
}

fn header_already_sent(sent: &Schema, needed: &Schema) -> Error {
    let late = needed.fields().iter().skip(sent.fields().len());
    let late: Vec<_> = late.map(|field| format!("`{}`", field.name())).collect();
    Error::new(format_args!("{} turned up after the header had been sent", late.join(", ")))
        .with_help("write to a file, or name the columns with `columns`")
}

fn names_only(records: &RecordBatch) -> Result<RecordBatch> {
    let names = records.schema_ref().fields().iter().map(|field| field.name());
    table_of(names.map(|name| null_column(name, records.num_rows())), records.num_rows())
}

/// Puts the columns in the order of `schema`, with nulls for missing ones. No type changes.
fn arrange(records: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let own = records.schema_ref().fields().iter().zip(records.columns());
    let own: hashbrown::HashMap<_, _> = own.map(|column| (column.0.name(), column)).collect();
    let columns = schema.fields().iter().map(|wanted| match own.get(wanted.name()) {
        Some(&(field, values)) => (field.clone(), values.clone()),
        None => null_column(wanted.name(), records.num_rows()),
    });
    table_of(columns, records.num_rows())
}

pub(crate) fn null_column(name: &str, rows: usize) -> (FieldRef, ArrayRef) {
    (Arc::new(Field::new(name, DataType::Null, true)), Arc::new(NullArray::new(rows)))
}

/// Unlike `RecordBatch::try_new`, this keeps the row count when there are no columns.
pub(crate) fn table_of(
    columns: impl IntoIterator<Item = (FieldRef, ArrayRef)>,
    rows: usize,
) -> Result<RecordBatch> {
    let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)?)
}
