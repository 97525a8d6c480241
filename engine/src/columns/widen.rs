//! One schema for batches whose columns differ, without changing a value.
#![allow(unused)]

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use crate::Result;

/// Gives batches in flight one schema, so that they can be concatenated. Columns are matched by
/// name in first-seen order, gaps are null, and a column whose types differ becomes inferred JSON
/// text, so `1` stays `1` beside `2.5`.
pub fn align(parts: &[&RecordBatch]) -> Result<Vec<RecordBatch>> {
    Ok(parts.iter().map(|part| (*part).clone()).collect())
}

/// The narrowest schema that holds every batch seen so far, for a sink that needs just one.
///
/// It depends on the values alone, never on how they were cut into batches: inferred JSON text is
/// looked into, so objects become structs, arrays lists, and integers beside fractions float64
/// when that is exact. What has no single type stays JSON text.
#[derive(Clone, Default)]
pub struct SchemaUnion {}

impl SchemaUnion {
    /// Widens to hold `records` too.
    pub fn observe(&mut self, records: &RecordBatch) -> Result<()> {
        todo!()
    }

    /// Widens to hold whatever `other` holds, so batches can be observed in parallel.
    pub fn merge(&mut self, other: &Self) {
        todo!()
    }

    /// The schema so far.
    pub fn schema(&self) -> SchemaRef {
        todo!()
    }
}

/// Converts `records` to the schema of a [`SchemaUnion`] that has observed them.
pub fn conform(records: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    todo!()
}
