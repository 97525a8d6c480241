//! The options of `join`.

use headrace_engine::columns::NameList;
use headrace_engine::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

/// Adds the columns of another source to the rows whose keys match.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JoinConfig {
    /// The source on the right side, which is held in memory while it fits.
    pub(super) source: String,
    /// The key column or columns, where both sides name them alike.
    on: Option<NameList>,
    /// The key column or columns of these rows.
    left_on: Option<NameList>,
    /// The key column or columns of `source`, in the order of `left_on`.
    right_on: Option<NameList>,
    /// What becomes of a row that has no match.
    #[serde(default)]
    pub(super) how: How,
    /// Added to the name of a right column that the left side has too.
    #[serde(default = "default_suffix")]
    pub(super) suffix: String,
}

fn default_suffix() -> String {
    "_right".to_owned()
}

/// What becomes of a row that has no match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "JoinKind")]
pub(super) enum How {
    /// It is dropped.
    #[default]
    #[serde(alias = "Inner", alias = "INNER")]
    Inner,
    /// It is kept, with null in the right side's columns.
    #[serde(alias = "Left", alias = "LEFT")]
    Left,
}

impl JoinConfig {
    /// The key columns of the left and right side.
    pub(super) fn keys(&self) -> Result<(&NameList, &NameList)> {
        const HELP: &str = "give `on`, or both `left_on` and `right_on`";
        let mistake = |message: &str, key: &str| Error::config(message).about(key).with_help(HELP);
        match (&self.on, &self.left_on, &self.right_on) {
            (Some(on), None, None) if !on.is_empty() => Ok((on, on)),
            (None, Some(left), Some(right)) if left.len() != right.len() => {
                let counts = format!("{} and {}", left.len(), right.len());
                let message = format!("`left_on` and `right_on` name {counts} columns");
                Err(Error::config(message).about("right_on").with_help("list them in pairs"))
            }
            (None, Some(left), Some(right)) if !left.is_empty() => Ok((left, right)),
            (Some(_), Some(_), _) => Err(mistake("`on` cannot go with `left_on`", "left_on")),
            (Some(_), _, Some(_)) => Err(mistake("`on` cannot go with `right_on`", "right_on")),
            (None, Some(_), None) => Err(mistake("`left_on` needs `right_on`", "left_on")),
            (None, None, Some(_)) => Err(mistake("`right_on` needs `left_on`", "right_on")),
            _ => Err(mistake("`join` names no key column", "source")),
        }
    }
}
