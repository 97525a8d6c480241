//! What the sinks for database servers have in common.

use std::ops::Range;

use arrow::array::Array;
use headrace_engine::{Batch, Error, Result};

/// Fails if a row has no value for the key of an upsert.
pub(crate) fn expect_keys(batch: &Batch, key: &[String]) -> Result<()> {
    for name in key.iter().filter(|_| batch.num_rows() > 0) {
        if let Some(row) = batch
            .column(name)?
            .logical_nulls()
            .and_then(|nulls| nulls.iter().position(|valid| !valid))
        {
            return Err(
                Error::new(format_args!("the key `{name}` is null")).at(batch.location(row))
            );
        }
    }
    Ok(())
}

/// Runs of rows that can be inserted together, each with the columns to name. A column is left out
/// where the rows lack it, if a null there `differs` from that.
pub(crate) fn runs(
    batch: &Batch,
    differs: impl Fn(&str) -> bool,
) -> Vec<(Range<usize>, Vec<usize>)> {
    let fields = batch.records().schema_ref().fields();
    let Some(shapes) = batch.shapes() else {
        return vec![(0..batch.num_rows(), (0..fields.len()).collect())];
    };
    let differs: Vec<_> = fields.iter().map(|field| differs(field.name())).collect();
    let named = |layout: &Vec<usize>| -> Vec<usize> {
        let mut is_named: Vec<_> = differs.iter().map(|differs| !differs).collect();
        layout.iter().for_each(|column| is_named[*column] = true);
        (0..fields.len()).filter(|column| is_named[*column]).collect()
    };
    let (named, mut end) = (Vec::from_iter(shapes.layouts().iter().map(named)), 0);
    let runs = shapes.ids().chunk_by(|a, b| a == b || named[*a as usize] == named[*b as usize]);
    let run = |ids: &[u32]| {
        end += ids.len();
        (end - ids.len()..end, named[ids[0] as usize].clone())
    };
    runs.map(run).collect()
}

pub(crate) const STAGING_PREFIX: &str = "headrace_staging_";

/// A name for a table that holds the rows until they are published.
pub(crate) fn staging_name() -> String {
    let now =
        std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    format!("{STAGING_PREFIX}{:x}_{:x}", std::process::id(), now.as_nanos())
}
