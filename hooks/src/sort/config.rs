//! The ways to write `sort` and `distinct`.

use headrace_engine::columns::NameList;
use headrace_engine::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::forms::{FlagOrNames, Written};

/// What to sort by: a column, a list of columns, or `by` and `descending`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct SortConfig(Written<NameList, Vec<Keys>, SortOptions>);

/// Columns to sort by, and their directions.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SortOptions {
    /// A column or a list of columns, the most significant first.
    #[serde(alias = "columns", alias = "column", alias = "key")]
    by: Keys,
    /// Largest first: `true` for every column, a list with a boolean for each, or their names.
    #[serde(alias = "reverse")]
    descending: Option<Descending>,
}

/// A column's name, a column with its direction, or a list of either.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "SortKeys")]
struct Keys(Written<NameList, Vec<Keys>, Key>);

/// One column to sort by.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SortKey")]
pub(super) struct Key {
    /// The column's name.
    pub(super) column: String,
    /// Largest first.
    #[serde(alias = "reverse")]
    pub(super) descending: Option<bool>,
}

impl Key {
    /// The name and whether it descends, if the column is written `-a`, `a desc` or `a asc`.
    pub(super) fn with_direction(&self) -> Option<(&str, bool)> {
        if let Some(name) = self.column.strip_prefix('-') {
            return Some((name, true));
        }
        let (name, direction) = self.column.trim_end().rsplit_once(' ')?;
        match direction.to_lowercase().as_str() {
            "desc" | "descending" => Some((name.trim_end(), true)),
            "asc" | "ascending" => Some((name.trim_end(), false)),
            _ => None,
        }
    }
}

impl Keys {
    fn flatten(self) -> Vec<Key> {
        match self.0 {
            Written::Scalar(names) => {
                names.into_iter().map(|column| Key { column, descending: None }).collect()
            }
            Written::List(items) => items.into_iter().flat_map(Self::flatten).collect(),
            Written::Map(key) => vec![key],
        }
    }
}

impl From<NameList> for SortConfig {
    fn from(columns: NameList) -> Self {
        Self(Written::Scalar(columns))
    }
}

impl SortConfig {
    pub(super) fn into_keys(self) -> Result<Vec<Key>> {
        let (by, descending) = match self.0 {
            Written::Scalar(names) => (Keys(Written::Scalar(names)), None),
            Written::List(items) => (Keys(Written::List(items)), None),
            Written::Map(options) => (options.by, options.descending),
        };
        let mut keys = by.flatten();
        if keys.is_empty() {
            return Err(Error::config("`sort` names no column").with_help("list those to sort by"));
        }
        if let Some(descending) = descending {
            let flags = descending.flags(&keys).map_err(|error| error.about("descending"))?;
            for (key, flag) in keys.iter_mut().zip(flags) {
                key.descending.get_or_insert(flag);
            }
        }
        Ok(keys)
    }
}

/// `true` for every column, a list with a boolean for each, or the names of some.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "SortDirections")]
struct Descending(Written<FlagOrNames, Vec<FlagOrNames>, FlagOrNames>);

impl Descending {
    /// Whether each of `keys` descends.
    fn flags(self, keys: &[Key]) -> Result<Vec<bool>> {
        let items = match self.0 {
            Written::Scalar(FlagOrNames::Flag(all)) => return Ok(vec![all; keys.len()]),
            Written::Scalar(item) | Written::Map(item) => vec![item],
            Written::List(items) => items,
        };
        let (mut flags, mut names) = (Vec::new(), Vec::new());
        for item in items {
            match item {
                FlagOrNames::Flag(flag) => flags.push(flag),
                FlagOrNames::Names(more) => names.extend(more),
            }
        }
        let columns = || keys.iter().map(|key| &key.column);
        if let Some(name) = names.iter().find(|&name| columns().all(|column| column != name)) {
            let error =
                Error::config(format_args!("`descending` names `{name}`, but `by` does not"));
            return Err(error.with_suggestion(name, columns()));
        }
        if flags.is_empty() {
            return Ok(columns().map(|column| names.contains(column)).collect());
        }
        if flags.len() == keys.len() && names.is_empty() {
            return Ok(flags);
        }
        Err(Error::config("`descending` does not have one boolean for each column of `by`")
            .with_help("write `descending: true` for all of them, or list those that descend"))
    }
}

/// The columns that make a row's key. With none (`[]`, `true` or null), it is the whole row.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Option<FlagOrNames>")]
pub struct DistinctConfig(pub(super) NameList);

impl From<NameList> for DistinctConfig {
    fn from(columns: NameList) -> Self {
        Self(columns)
    }
}

impl TryFrom<Option<FlagOrNames>> for DistinctConfig {
    type Error = &'static str;

    fn try_from(written: Option<FlagOrNames>) -> Result<Self, Self::Error> {
        match written {
            None | Some(FlagOrNames::Flag(true)) => Ok(Self::default()),
            Some(FlagOrNames::Flag(false)) => Err("to keep repeated rows, remove this step"),
            Some(FlagOrNames::Names(columns)) => Ok(Self(columns)),
        }
    }
}
