//! Keeps or removes columns. A key that a row lacks stays absent.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema};
use headrace_engine::columns::NameList;
use headrace_engine::{BaseHook, Batch, Error, Header, Result, Shapes, Store};

use crate::ColumnRef;

/// Keeps only some columns, in the order given.
#[derive(Debug)]
pub struct Cut {
    columns: Vec<ColumnRef>,
}

impl Cut {
    /// Fails if there is no column, or one is named twice.
    pub fn new(columns: NameList) -> Result<Self> {
        if columns.is_empty() {
            return Err(Error::config("`cut` names no column").with_help("list those to keep"));
        }
        if let Some(again) = (1..columns.len()).find(|&i| columns[..i].contains(&columns[i])) {
            return Err(Error::config(format_args!("`cut` names `{}` twice", columns[again])));
        }
        Ok(Self { columns: columns.into_iter().map(ColumnRef::new).collect() })
    }
}

impl BaseHook for Cut {
    fn name(&self) -> &str {
        "cut"
    }

    fn can_rehearse(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let (records, header, rows) = (batch.records(), batch.header(), batch.num_rows());
        let (mut sources, mut fields, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        for column in &self.columns {
            let source = column.resolve(&batch)?;
            if source.is_some() && sources.contains(&source) {
                continue;
            }
            // A batch that lacks a column still holds its place, which fixes a sink's header.
            let (field, array): (_, ArrayRef) = match source {
                Some(i) => (records.schema_ref().field(i).clone(), records.column(i).clone()),
                None => (
                    Field::new(column.name(), DataType::Null, true),
                    Arc::new(NullArray::new(rows)),
                ),
            };
            // Without a header, the config has the only spelling that every batch knows.
            fields.push(if header == Header::Absent {
                field.with_name(column.name())
            } else {
                field
            });
            arrays.push(array);
            sources.push(source);
        }

        let shapes = kept_shapes(&batch, &sources);
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let schema = Arc::new(Schema::new(fields));
        batch.set_records(RecordBatch::try_new_with_options(schema, arrays, &options)?)?;
        if header == Header::Varies {
            batch.set_header(header);
        }
        if let Some(shapes) = shapes {
            batch.set_shapes(shapes)?;
        }
        Ok(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        self.columns.iter().try_for_each(ColumnRef::finish)
    }
}

/// Which of the kept columns each row has, given where each was in `batch`.
fn kept_shapes(batch: &Batch, sources: &[Option<usize>]) -> Option<Shapes> {
    let layout = |has: &dyn Fn(usize) -> bool| -> Vec<usize> {
        (0..sources.len()).filter(|&kept| sources[kept].is_some_and(has)).collect()
    };
    match batch.shapes() {
        Some(shapes) => {
            let layouts =
                shapes.layouts().iter().map(|own| layout(&|column| own.contains(&column)));
            Some(Shapes::new(layouts.collect(), shapes.ids().to_vec()))
        }
        None if sources.contains(&None) => {
            Some(Shapes::new(vec![layout(&|_| true)], vec![0; batch.num_rows()]))
        }
        None => None,
    }
}

/// Removes some columns.
#[derive(Debug)]
pub struct Cutout {
    columns: Vec<ColumnRef>,
}

impl Cutout {
    /// Fails if there is no column.
    pub fn new(columns: NameList) -> Result<Self> {
        if columns.is_empty() {
            return Err(Error::config("`cutout` names no column").with_help("list those to remove"));
        }
        Ok(Self { columns: columns.into_iter().map(ColumnRef::new).collect() })
    }
}

impl BaseHook for Cutout {
    fn name(&self) -> &str {
        "cutout"
    }

    fn can_rehearse(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let found = self.columns.iter().map(|column| column.resolve(&batch));
        let found = found.collect::<Result<Vec<_>>>()?;
        remove_columns(&mut batch, &found)?;
        Ok(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        self.columns.iter().try_for_each(ColumnRef::finish)
    }
}

/// Removes the columns that were found, which may repeat.
pub(crate) fn remove_columns(batch: &mut Batch, found: &[Option<usize>]) -> Result<()> {
    let schema = batch.records().schema();
    (0..schema.fields().len())
        .filter(|&index| found.contains(&Some(index)))
        .try_for_each(|index| batch.remove_column(schema.field(index).name()))
}
