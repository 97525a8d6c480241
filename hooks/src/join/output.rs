//! Builds a join's result from left rows, right rows and the pairs that match.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow::compute;
use arrow::datatypes::{FieldRef, Schema};
use headrace_engine::{Batch, Error, Feed, Result, Shapes};
use indexmap::IndexSet;

use super::config::How;

/// A left row and a right row with the same key.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub(super) left: u32,
    pub(super) right: u32,
}

/// Warns of a join in which nothing matched. Batches are still being joined when the stage
/// returns, so that is known only when the last of them drops this.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    any_match: AtomicBool,
    /// The right side's name, set once both sides have ended and had rows.
    pub(super) joined_to: OnceLock<String>,
}

impl Drop for Outcome {
    fn drop(&mut self) {
        if let Some(source) = self.joined_to.get().filter(|_| !self.any_match.load(Relaxed)) {
            tracing::warn!(
                "join: no row has a match in `{source}`; if the keys are written differently, \
                 give both one type with `schema`"
            );
        }
    }
}

/// How rows are put together.
pub(super) struct Output {
    how: How,
    /// The right side's columns as the result names them. Their types may vary by batch.
    right_names: Vec<String>,
    outcome: Arc<Outcome>,
}

impl Output {
    /// Adds `suffix` to the right columns that have one of `left_names`.
    pub(super) fn new(
        how: How,
        suffix: &str,
        left_names: &HashSet<String>,
        right: &Schema,
        outcome: Arc<Outcome>,
    ) -> Result<Self> {
        let rename = |field: &FieldRef| {
            if !left_names.contains(field.name()) {
                return Ok(field.name().clone());
            }
            let name = format!("{}{suffix}", field.name());
            if left_names.contains(&name) || right.fields().find(&name).is_some() {
                let message = format!("both sides have `{}`, and `{name}` is taken", field.name());
                return Err(Error::new(message).with_help("choose another `suffix`"));
            }
            Ok(name)
        };
        let right_names = right.fields().iter().map(rename).collect::<Result<_>>()?;
        Ok(Self { how, right_names, outcome })
    }

    /// Joins all the rows of `left`, given its matches in order.
    pub(super) fn combine(
        &self,
        mut left: Batch,
        right: &Batch,
        matches: &[Match],
    ) -> Result<Batch> {
        self.outcome.any_match.fetch_or(!matches.is_empty(), Relaxed);
        let (left_rows, right_rows) = self.pairs(left.num_rows(), matches);
        if !left_rows.iter().copied().eq(0..left.num_rows() as u32) {
            left.expand(&left_rows)?;
        }
        let mut fields = left.records().schema_ref().fields().to_vec();
        for (field, name) in right.records().schema_ref().fields().iter().zip(&self.right_names) {
            fields.push(Arc::new(field.as_ref().clone().with_name(name).with_nullable(true)));
        }
        let mut arrays = left.records().columns().to_vec();
        for column in right.records().columns() {
            arrays.push(match matches {
                [] => new_null_array(column.data_type(), left.num_rows()),
                _ => compute::take(column, &right_rows, None)?,
            });
        }

        let shapes = joined_shapes(&left, right, &right_rows);
        let header = left.header().max(right.header());
        let options = RecordBatchOptions::new().with_row_count(Some(left.num_rows()));
        let schema = Arc::new(Schema::new(fields));
        left.set_records(RecordBatch::try_new_with_options(schema, arrays, &options)?)?;
        left.set_header(header);
        if let Some(shapes) = shapes {
            left.set_shapes(shapes)?;
        }
        Ok(left)
    }

    /// The left and right row of each row of the result. An unmatched row's right one is null.
    fn pairs(&self, left_rows: usize, matches: &[Match]) -> (Vec<u32>, UInt32Array) {
        if self.how == How::Inner {
            let right = UInt32Array::from_iter_values(matches.iter().map(|found| found.right));
            return (matches.iter().map(|found| found.left).collect(), right);
        }
        let (mut left, mut right) = (Vec::new(), UInt32Array::builder(left_rows));
        let mut matches = matches.iter().peekable();
        for row in 0..left_rows as u32 {
            let before = left.len();
            while let Some(found) = matches.next_if(|found| found.left == row) {
                left.push(row);
                right.append_value(found.right);
            }
            if left.len() == before {
                left.push(row);
                right.append_null();
            }
        }
        (left, right.finish())
    }
}

/// Each row has its left keys, then those of its match. An unmatched row has every right column.
fn joined_shapes(left: &Batch, right: &Batch, right_rows: &UInt32Array) -> Option<Shapes> {
    if left.shapes().is_none() && right.shapes().is_none() {
        return None;
    }
    let mut pairs = IndexSet::<_, foldhash::fast::RandomState>::default();
    let ids = right_rows.iter().enumerate().map(|(row, right_row)| {
        let left_id = left.shapes().map(|shapes| shapes.ids()[row]);
        let right_id =
            right.shapes().zip(right_row).map(|(shapes, row)| shapes.ids()[row as usize]);
        pairs.insert_full((left_id, right_id)).0 as u32
    });
    let ids = ids.collect();
    let layout = |batch: &Batch, id: Option<u32>| match batch.shapes().zip(id) {
        Some((shapes, id)) => shapes.layouts()[id as usize].clone(),
        None => (0..batch.records().num_columns()).collect(),
    };
    let layouts = pairs.into_iter().map(|(left_id, right_id)| {
        let moved = layout(right, right_id).into_iter().map(|i| i + left.records().num_columns());
        layout(left, left_id).into_iter().chain(moved).collect()
    });
    Some(Shapes::new(layouts.collect(), ids))
}

/// Sends the result for one left batch in pieces, so that many matches never make a huge batch.
pub(super) struct Pieces {
    output: Arc<Output>,
    left: Batch,
    left_row_bytes: usize,
    /// The left rows before this one are in a piece already.
    covered: u32,
}

impl Pieces {
    pub(super) fn new(output: Arc<Output>, left: Batch) -> Self {
        Self { output, left_row_bytes: row_bytes(&left), left, covered: 0 }
    }

    /// Sends the next `matches`, which are in order, and the unmatched rows before them.
    pub(super) fn send(
        &mut self,
        right: &Batch,
        mut matches: impl Iterator<Item = Match>,
        feed: &mut Feed,
    ) -> Result<()> {
        loop {
            let piece: Vec<_> = matches.by_ref().take(feed.context().batch_rows()).collect();
            let Some(last) = piece.last() else { return Ok(()) };
            self.send_piece(last.left + 1, right, piece, feed)?;
        }
    }

    /// Sends the unmatched rows after the last match. An empty batch passes its columns on.
    pub(super) fn finish(mut self, right: &Batch, feed: &mut Feed) -> Result<()> {
        let end = self.left.num_rows() as u32;
        if self.covered < end || end == 0 {
            self.send_piece(end, right, Vec::new(), feed)?;
        }
        Ok(())
    }

    fn send_piece(
        &mut self,
        end: u32,
        right: &Batch,
        mut matches: Vec<Match>,
        feed: &mut Feed,
    ) -> Result<()> {
        // The last row of the piece before may have more matches in this one.
        let start = matches.first().map_or(self.covered, |first| first.left.min(self.covered));
        self.covered = end;
        matches.iter_mut().for_each(|found| found.left -= start);
        let left = self.left.slice(start as usize, (end - start) as usize);
        let bytes = left.num_rows().max(matches.len()) * (self.left_row_bytes + row_bytes(right));
        let (output, right) = (self.output.clone(), right.clone());
        feed.send_chunk(bytes, move || output.combine(left, &right, &matches))
    }
}

pub(super) fn row_bytes(batch: &Batch) -> usize {
    batch.memory_size() / batch.num_rows().max(1)
}
