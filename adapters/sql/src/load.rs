//! What the sinks for database servers have in common.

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

pub(crate) fn table_exists(table: &str) -> Error {
    Error::new(format_args!("the table `{table}` exists"))
        .with_help("set `mode` to `replace`, `append` or `upsert`")
        .about("table")
}

pub(crate) const STAGING_PREFIX: &str = "headrace_staging_";

/// A name for a table that holds the rows until they are published.
pub(crate) fn staging_name() -> String {
    let now =
        std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    format!("{STAGING_PREFIX}{:x}_{:x}", std::process::id(), now.as_nanos())
}

pub(crate) fn opened<T>(load: &mut Option<T>) -> Result<&mut T> {
    load.as_mut().ok_or_else(|| Error::new("the sink is not open"))
}
