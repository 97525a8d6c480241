//! The key columns of one side of a join.

use arrow::array::{Array, AsArray};
use headrace_engine::columns::{NameList, json};
use headrace_engine::{Batch, Error, Result};

use crate::{ColumnRef, keys};

#[derive(Debug)]
pub(super) struct Side {
    /// What errors call it.
    title: String,
    columns: Vec<KeyColumn>,
    has_rows: bool,
}

#[derive(Debug)]
struct KeyColumn {
    column: ColumnRef,
    has_numbers: bool,
    /// Text such as `007`, which looks like a number and matches none.
    near_number: Option<String>,
}

impl Side {
    pub(super) fn new(title: String, names: &NameList) -> Self {
        let column = |name| KeyColumn {
            column: ColumnRef::new(name),
            has_numbers: false,
            near_number: None,
        };
        Self { title, columns: names.iter().map(column).collect(), has_rows: false }
    }

    /// Where the key columns are in `batch`.
    pub(super) fn resolve(&mut self, batch: &Batch) -> Result<Vec<Option<usize>>> {
        self.has_rows |= batch.num_rows() > 0;
        let found: Result<_> = self.columns.iter_mut().map(|key| key.resolve(batch)).collect();
        found.map_err(|error| self.blame(error))
    }

    pub(super) fn expect_seen(&self) -> Result<()> {
        let seen = self.columns.iter().try_for_each(|key| key.column.expect_seen());
        seen.map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> Error {
        error.context(&self.title)
    }

    pub(super) fn has_rows(&self) -> bool {
        self.has_rows
    }

    /// Warns of text on this side that was probably meant to match a number on the `other`.
    pub(super) fn warn_of_near_numbers(&self, other: &Self) {
        for (key, other_key) in self.columns.iter().zip(&other.columns) {
            if let Some(text) = key.near_number.as_ref().filter(|_| other_key.has_numbers) {
                tracing::warn!(
                    "join: `{}` of {} holds text such as {text:?}, which matches no number in `{}` \
                     of {}; give both one type with `schema`",
                    key.column.name(),
                    self.title,
                    other_key.column.name(),
                    other.title,
                );
            }
        }
    }
}

impl KeyColumn {
    fn resolve(&mut self, batch: &Batch) -> Result<Option<usize>> {
        let Some(index) = self.column.resolve(batch)? else { return Ok(None) };
        let (field, array) =
            (batch.records().schema_ref().field(index), batch.records().column(index));
        self.has_numbers |= array.data_type().is_numeric();
        if self.near_number.is_none()
            && !json::is_json(field)
            && let Some(texts) = array.as_string_opt::<i32>()
        {
            self.near_number =
                texts.iter().flatten().find(|text| is_near_number(text)).map(Into::into);
        }
        Ok(Some(index))
    }
}

fn is_near_number(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9' | b'-' | b'+' | b'.' | b' ', ..])
        && !keys::is_canonical(text)
        && text.trim().parse::<f64>().is_ok()
}
