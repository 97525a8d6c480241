//! A sink's option `columns`.

use headrace_engine::{Error, Result};

pub(crate) fn check(names: &[String]) -> Result<()> {
    let mut seen = foldhash::HashSet::default();
    let message = match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => format!("`columns` lists `{name}` twice"),
        None if names.is_empty() => "`columns` lists no column".to_owned(),
        None => return Ok(()),
    };
    Err(Error::config(message).about("columns"))
}

pub(crate) fn warn_of_absent(name: &str) {
    tracing::warn!("no row has `{name}`, which `columns` lists; it is written empty");
}
