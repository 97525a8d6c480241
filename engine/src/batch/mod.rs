//! The unit of work: Arrow records, where each row came from, and the rows set aside on the way.

mod bytes;
mod origins;
mod reject;
mod rows;
mod shapes;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, FieldRef, Schema};
pub use origins::{Location, Origins, Place};
pub use reject::Reject;
pub use shapes::Shapes;

use crate::{Error, Result, columns};

/// Whether a column that one batch lacks can turn up in another.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize,
)]
pub enum Header {
    /// Every batch has the same columns, so a name that is not among them is a mistake.
    Fixed,
    /// Tables with different headers were joined. A name that no batch has is a mistake.
    Varies,
    /// Rows bring their own keys, as in JSON. A name that no batch has is only suspicious.
    Absent,
}

/// What left a batch since the engine last looked.
#[derive(Clone, Default)]
pub(crate) struct Ledger {
    pub(crate) rejects: Vec<Reject>,
    pub(crate) dropped: usize,
}

/// Some rows on their way through the graph. Cloning shares the data.
#[derive(Clone)]
pub struct Batch {
    records: RecordBatch,
    origins: Origins,
    shapes: Option<Shapes>,
    header: Header,
    pub(crate) ledger: Ledger,
    attachment: Option<Arc<dyn Any + Send + Sync>>,
}

impl Batch {
    /// Rows with no known place in a file; the engine numbers them.
    pub fn new(records: RecordBatch) -> Self {
        let origins = Origins::unknown(records.num_rows());
        Self::assemble(records, origins, None, Header::Fixed)
    }

    /// No rows, under these column names.
    #[doc(hidden)]
    pub fn with_no_rows(columns: &[String]) -> Self {
        let field = |name| Field::new(name, arrow::datatypes::DataType::Null, true);
        Self::new(RecordBatch::new_empty(
            Schema::new(columns.iter().map(field).collect::<Vec<_>>()).into(),
        ))
    }

    /// Rows and the place that each came from.
    pub fn with_origins(records: RecordBatch, origins: Origins) -> Result<Self> {
        expect_rows("origins", origins.keys.len(), records.num_rows())?;
        Ok(Self::assemble(records, origins, None, Header::Fixed))
    }

    pub(crate) fn assemble(
        records: RecordBatch,
        origins: Origins,
        shapes: Option<Shapes>,
        header: Header,
    ) -> Self {
        Self { records, origins, shapes, header, ledger: Ledger::default(), attachment: None }
    }

    /// The Arrow data.
    pub fn records(&self) -> &RecordBatch {
        &self.records
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.records.num_rows()
    }

    /// The column of that name, matched exactly or else ignoring case and padding.
    pub fn column(&self, name: &str) -> Result<&ArrayRef> {
        Ok(self.records.column(columns::require(self.records.schema_ref(), name)?))
    }

    /// Where `row` came from.
    pub fn location(&self, row: usize) -> Location {
        self.origins.location(row)
    }

    /// Replaces the column of exactly that name, or adds it at the end.
    pub fn set_column(&mut self, name: &str, values: ArrayRef) -> Result<()> {
        self.set_field(Field::new(name, values.data_type().clone(), true), values)
    }

    /// Like [`set_column`](Self::set_column), for a field with metadata, such as JSON text.
    pub fn set_field(&mut self, field: impl Into<FieldRef>, values: ArrayRef) -> Result<()> {
        let field = field.into();
        let fields = self.records.schema_ref().fields();
        let index = fields.find(field.name()).map_or(fields.len(), |(index, _)| index);
        self.put_column(index, field, values)?;
        self.shapes.iter_mut().for_each(|shapes| shapes.add_column(index));
        Ok(())
    }

    /// Converts or renames the column at `index` in place. Rows that lacked it still lack it, so
    /// its nulls must stay null.
    pub fn convert_column(
        &mut self,
        index: usize,
        field: impl Into<FieldRef>,
        values: ArrayRef,
    ) -> Result<()> {
        self.put_column(index, field.into(), values)
    }

    fn put_column(&mut self, index: usize, field: FieldRef, values: ArrayRef) -> Result<()> {
        expect_rows(format_args!("column `{}`", field.name()), values.len(), self.num_rows())?;
        self.edit_columns(|fields, arrays| {
            let replaced = index.min(fields.len())..(index + 1).min(fields.len());
            fields.splice(replaced.clone(), [field]);
            arrays.splice(replaced, [values]);
        })
    }

    /// Removes the column of that name, matched as by [`column`](Self::column).
    pub fn remove_column(&mut self, name: &str) -> Result<()> {
        let index = columns::require(self.records.schema_ref(), name)?;
        self.shapes.iter_mut().for_each(|shapes| shapes.remove_column(index));
        self.edit_columns(|fields, arrays| {
            fields.remove(index);
            arrays.remove(index);
        })
    }

    fn edit_columns(
        &mut self,
        edit: impl FnOnce(&mut Vec<FieldRef>, &mut Vec<ArrayRef>),
    ) -> Result<()> {
        let mut fields = self.records.schema_ref().fields().to_vec();
        let mut arrays = self.records.columns().to_vec();
        edit(&mut fields, &mut arrays);
        self.records = records_of(Arc::new(Schema::new(fields)), arrays, self.num_rows())?;
        self.attachment = None;
        Ok(())
    }

    /// Gives the same rows, in the same order, a whole new set of columns.
    pub fn set_records(&mut self, records: RecordBatch) -> Result<()> {
        expect_rows("the new table", records.num_rows(), self.num_rows())?;
        self.records = records;
        self.shapes = None;
        self.header = Header::Fixed;
        self.attachment = None;
        Ok(())
    }

    /// Where every row came from.
    pub fn origins(&self) -> &Origins {
        &self.origins
    }

    /// Numbers rows that have no known origin as rows of `place`, from `first`.
    pub(crate) fn number_if_unknown(&mut self, first: u64, place: impl FnOnce() -> String) {
        if self.origins.is_unknown() {
            self.origins =
                Origins::consecutive(Place::counted(place(), "row"), first, self.num_rows());
        }
    }

    /// Each row's own keys, if rows do not simply have every column.
    #[doc(hidden)]
    pub fn shapes(&self) -> Option<&Shapes> {
        self.shapes.as_ref()
    }

    /// Says which keys each row has.
    #[doc(hidden)]
    pub fn set_shapes(&mut self, shapes: Shapes) -> Result<()> {
        expect_rows("shapes", shapes.ids.len(), self.num_rows())?;
        self.shapes = Some(shapes);
        Ok(())
    }

    /// Whether a column that this batch lacks can turn up in another.
    #[doc(hidden)]
    pub fn header(&self) -> Header {
        self.header
    }

    /// Says whether a column that this batch lacks can turn up in another.
    #[doc(hidden)]
    pub fn set_header(&mut self, header: Header) {
        self.header = header;
    }

    /// Keeps another form of these rows, such as their encoded bytes, for a later step. Any change
    /// to the rows or columns discards it.
    pub fn attach<T: Any + Send + Sync>(&mut self, value: T) {
        self.attachment = Some(Arc::new(value));
    }

    /// Takes what was attached, if it is a `T`.
    pub fn detach<T: Any + Send + Sync>(&mut self) -> Option<Arc<T>> {
        self.attachment.take_if(|value| value.is::<T>())?.downcast().ok()
    }

    /// The bytes that these rows take in memory.
    pub fn memory_size(&self) -> usize {
        let size = |array: &ArrayRef| {
            let in_use = array.to_data().get_slice_memory_size();
            in_use.unwrap_or_else(|_| array.get_array_memory_size())
        };
        self.records.columns().iter().map(size).sum::<usize>() + size_of_val(&*self.origins.keys)
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.records.fmt(f)
    }
}

/// Unlike `RecordBatch::try_new`, this keeps the row count when there are no columns.
pub(crate) fn records_of(
    schema: Arc<Schema>,
    arrays: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, arrays, &options)?)
}

fn expect_rows(what: impl fmt::Display, rows: usize, expected: usize) -> Result<()> {
    if rows == expected {
        return Ok(());
    }
    Err(Error::new(format_args!("{what} has {rows} rows, but the batch has {expected}")))
}
