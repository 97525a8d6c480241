//! Picking, dropping, rejecting and combining rows, with their origins and shapes kept in step.

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt32Array};
use arrow::compute;

use super::{Batch, Header, Origins, Reject, Shapes, expect_rows, records_of};
use crate::columns::{self, json};
use crate::{Error, Result};

impl Batch {
    /// Keeps the rows where `keep` is true. The rest are counted as dropped.
    pub fn filter(&mut self, keep: &BooleanArray) -> Result<()> {
        expect_rows("the filter", keep.len(), self.num_rows())?;
        let dropped = self.num_rows() - keep.true_count();
        self.retain(keep)?;
        self.ledger.dropped += dropped;
        Ok(())
    }

    /// Replaces the rows by those at `indices`, which may repeat. Rows that are left out are
    /// counted as dropped, and repeats as added.
    pub fn expand(&mut self, indices: &[u32]) -> Result<()> {
        let taken = self.take(indices)?;
        let mut used = vec![false; self.num_rows()];
        indices.iter().for_each(|&row| used[row as usize] = true);
        self.ledger.dropped += used.iter().filter(|used| !**used).count();
        *self = Self { ledger: std::mem::take(&mut self.ledger), ..taken };
        Ok(())
    }

    /// Moves bad rows to the node's rejects. Each is a row index, the column at fault if one is,
    /// and the reason; the first reason given for a row is kept. Later rows move up.
    pub fn reject<'a>(
        &mut self,
        bad_rows: impl IntoIterator<Item = (usize, Option<&'a str>, String)>,
    ) -> Result<()> {
        let mut bad_rows: Vec<_> = bad_rows.into_iter().collect();
        bad_rows.sort_by_key(|bad| bad.0);
        bad_rows.dedup_by_key(|bad| bad.0);
        let Some(&(last, ..)) = bad_rows.last() else { return Ok(()) };
        self.expect_row(last)?;

        let mut keep = vec![true; self.num_rows()];
        let mut rejects = Vec::with_capacity(bad_rows.len());
        let encoder = json::RowEncoder::new(self)?;
        for (row, column, reason) in bad_rows {
            keep[row] = false;
            let mut record = Vec::new();
            encoder.write(row, &mut record)?;
            let mut reject = Reject::new(self.location(row), reason, String::from_utf8(record)?);
            reject.column = column.map(str::to_owned);
            rejects.push(reject);
        }
        drop(encoder);
        self.ledger.rejects.append(&mut rejects);
        self.retain(&keep.into())
    }

    /// Records input that a source could not read as a row at all.
    pub fn reject_unread(&mut self, reject: Reject) {
        self.ledger.rejects.push(reject);
    }

    fn retain(&mut self, keep: &BooleanArray) -> Result<()> {
        if keep.true_count() == self.num_rows() {
            return Ok(());
        }
        let kept = match keep.nulls() {
            Some(valid) => keep.values() & valid.inner(),
            None => keep.values().clone(),
        };
        let indices: Vec<u32> = kept.set_indices_u32().collect();
        self.records = compute::filter_record_batch(&self.records, keep)?;
        self.origins = self.origins.take(&indices);
        self.shapes = self.shapes.as_ref().map(|shapes| shapes.take(&indices));
        self.attachment = None;
        Ok(())
    }

    fn expect_row(&self, row: usize) -> Result<()> {
        if row < self.num_rows() {
            return Ok(());
        }
        Err(Error::new(format_args!("no row {row} in a batch of {} rows", self.num_rows())))
    }

    /// A copy of the rows at `indices`, without the batch's rejects.
    pub fn take(&self, indices: &[u32]) -> Result<Self> {
        indices.iter().max().map_or(Ok(()), |&last| self.expect_row(last as usize))?;
        let rows = UInt32Array::from(indices.to_vec());
        let arrays = compute::take_arrays(self.records.columns(), &rows, None)?;
        let records = records_of(self.records.schema(), arrays, indices.len())?;
        let shapes = self.shapes.as_ref().map(|shapes| shapes.take(indices));
        Ok(Self::assemble(records, self.origins.take(indices), shapes, self.header))
    }

    /// Up to `rows` rows from `offset`, sharing the data, without the batch's rejects.
    #[must_use]
    pub fn slice(&self, offset: usize, rows: usize) -> Self {
        let offset = offset.min(self.num_rows());
        let rows = rows.min(self.num_rows() - offset);
        let shapes = self.shapes.as_ref().map(|shapes| shapes.slice(offset, rows));
        let records = self.records.slice(offset, rows);
        Self::assemble(records, self.origins.slice(offset, rows), shapes, self.header)
    }

    /// The rows of all `batches`, in order. Columns are matched by name and no value changes.
    pub fn concat(batches: &[&Self]) -> Result<Self> {
        let rows = batches.iter().enumerate();
        let rows = rows.flat_map(|(part, batch)| (0..batch.num_rows()).map(move |row| (part, row)));
        Self::combine(batches, rows, compute::concat)
    }

    /// The rows at `(batch, row)` pairs. Columns are matched by name and no value changes.
    pub fn interleave(batches: &[&Self], rows: &[(usize, usize)]) -> Result<Self> {
        Self::combine(batches, rows.iter().copied(), |arrays| compute::interleave(arrays, rows))
    }

    fn combine(
        batches: &[&Self],
        rows: impl Iterator<Item = (usize, usize)> + Clone,
        kernel: impl Fn(&[&dyn Array]) -> Result<ArrayRef, arrow::error::ArrowError>,
    ) -> Result<Self> {
        let parts: Vec<&RecordBatch> = batches.iter().map(|batch| &batch.records).collect();
        let aligned = columns::align(&parts)?;
        let schema = aligned.first().ok_or_else(|| Error::new("no batches to combine"))?.schema();
        let arrays = (0..schema.fields().len()).map(|column| {
            kernel(&aligned.iter().map(|part| part.column(column).as_ref()).collect::<Vec<_>>())
        });
        let arrays = arrays.collect::<Result<_, _>>()?;

        let origins: Vec<_> = batches.iter().map(|batch| &batch.origins).collect();
        let origins = Origins::gather(&origins, rows.clone());
        let names = || schema.fields().iter().map(|field| field.name());
        let has_every_column = |batch: &&Self| {
            let own = batch.records.schema_ref().fields().iter().map(|field| field.name());
            batch.shapes.is_none() && own.eq(names())
        };
        let shapes = (!batches.iter().all(has_every_column)).then(|| {
            let parts = batches.iter().map(|batch| (&**batch.records.schema_ref(), batch.shapes()));
            Shapes::gather(&parts.collect::<Vec<_>>(), &schema, rows)
        });
        let header = batches.iter().map(|batch| batch.header).max().unwrap_or(Header::Fixed);
        let records = records_of(schema, arrays, origins.keys.len())?;
        Ok(Self::assemble(records, origins, shapes, header))
    }
}
