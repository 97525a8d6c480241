//! What every sink has in common.

use headrace_engine::{Error, Result};

/// A table needs a column, and the input may bring none.
pub(crate) const PLACEHOLDER: &str = "_empty";

pub(crate) fn table_exists(table: &str) -> Error {
    Error::new(format_args!("the table `{table}` exists"))
        .with_help("set `mode` to `replace`, `append` or `upsert`")
        .about("table")
}

pub(crate) fn opened<T>(load: &mut Option<T>) -> Result<&mut T> {
    load.as_mut().ok_or_else(|| Error::new("the sink is not open"))
}
