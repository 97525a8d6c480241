//! What to read from a database and how to write to one, whichever kind it is.

use headrace_engine::columns::NameList;
use headrace_engine::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

/// What a SQL source reads: either a table or a query.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SqlReadOptions {
    /// The table or view to read whole.
    pub table: Option<String>,
    /// One statement that returns rows and changes nothing.
    pub query: Option<String>,
    /// Reads the rows in the order of an integer column, by whose ranges a cluster splits them.
    #[doc(hidden)]
    pub split_by: Option<KeyRange>,
}

/// An integer column, and about where its values lie. Rows outside that are read too.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRange {
    /// The column.
    column: String,
    /// About its lowest value.
    from: i64,
    /// About its highest value.
    to: i64,
}

impl KeyRange {
    /// The bounds come from the file, so that all the shares agree on them while the table changes.
    pub(crate) fn select(
        &self,
        all: &Selection,
        (index, count): (usize, usize),
        quote: char,
    ) -> Selection {
        let quoted = |name: &str| crate::names::quoted(name, quote);
        let rows = match all {
            Selection::Table(table) => crate::names::quoted_table(table, quote),
            Selection::Query(query) => {
                format!("({}\n) AS selected", query.trim_end().trim_end_matches(';'))
            }
        };
        let (key, from, to) =
            (quoted(&self.column), i128::from(self.from), i128::from(self.to.max(self.from)));
        let edge = |index: usize| from + (to + 1 - from) * index as i128 / count as i128;
        let lower =
            if index == 0 { "1 = 1".to_owned() } else { format!("{key} >= {}", edge(index)) };
        let upper = match index + 1 == count {
            true => format!("OR {key} IS NULL"),
            false => format!("AND {key} < {}", edge(index + 1)),
        };
        Selection::Query(format!(
            "SELECT * FROM {rows} WHERE {lower} {upper} ORDER BY {key} IS NULL, {key}"
        ))
    }
}

/// The one of `table` and `query` that was given.
#[derive(Clone, Debug)]
pub(crate) enum Selection {
    Table(String),
    Query(String),
}

impl SqlReadOptions {
    pub(crate) fn into_selection(self) -> Result<Selection> {
        match (self.table, self.query) {
            (Some(table), None) => Ok(Selection::Table(table)),
            (None, Some(query)) => Ok(Selection::Query(query)),
            (None, None) => {
                Err(Error::config("a database source needs `table` or `query`").about("url"))
            }
            (Some(_), Some(_)) => {
                Err(Error::config("give either `table` or `query`, not both").about("query"))
            }
        }
    }
}

/// Where a SQL sink writes, and what happens to the rows that are there.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SqlWriteOptions {
    /// The table to write. It is created if it does not exist.
    pub table: String,
    /// What to do if the table exists. The default is `fail`.
    #[serde(default)]
    pub mode: WriteMode,
    /// For `upsert`: the column, or list of columns, that identifies a row.
    #[serde(default)]
    pub key: NameList,
}

impl SqlWriteOptions {
    pub(crate) fn check(&self) -> Result<()> {
        if self.table.trim().is_empty() {
            return Err(Error::config("a database sink needs the name of a `table`").about("table"));
        }
        match (self.mode == WriteMode::Upsert, self.key.is_empty()) {
            (true, true) => Err(Error::config("`mode: upsert` needs a `key`")
                .with_help("name the column or columns that identify a row, such as `key: id`")
                .about("mode")),
            (false, false) => Err(Error::config("`key` has no effect without `mode: upsert`")
                .with_help("add `mode: upsert`, or remove `key`")
                .about("key")),
            _ => Ok(()),
        }
    }
}

/// What a sink does if its table exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WriteMode {
    /// Stops the run before anything is read.
    #[default]
    Fail,
    /// Puts a new table in its place.
    Replace,
    /// Adds the rows to it.
    Append,
    /// Updates the rows whose `key` it has, and adds the others.
    Upsert,
}
