//! Matches a name as typed in a config to a column as spelt in the data.

use std::fmt;

use arrow::datatypes::Schema;
use foldhash::{HashMap, HashSet};

use crate::{Error, Result};

/// The [cause](Error::cause) of an error about a column that is not there.
#[derive(Debug)]
pub struct NoSuchColumn(pub String);

impl fmt::Display for NoSuchColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no column `{}`", self.0)
    }
}

impl std::error::Error for NoSuchColumn {}

/// The column named exactly `name`, else the only one that matches ignoring case and padding.
pub fn find(schema: &Schema, name: &str) -> Option<usize> {
    if let Some((index, _)) = schema.fields().find(name) {
        return Some(index);
    }
    let mut alike = resembling(schema, name);
    alike.next().filter(|_| alike.next().is_none())
}

/// Like [`find`], but a missing column is an error that suggests the right name.
pub fn require(schema: &Schema, name: &str) -> Result<usize> {
    find(schema, name).ok_or_else(|| {
        let alike: Vec<_> =
            resembling(schema, name).map(|i| format!("`{}`", schema.field(i).name())).collect();
        if alike.is_empty() {
            let names = schema.fields().iter().map(|field| field.name());
            return Error::from(NoSuchColumn(name.to_owned())).with_suggestion(name, names);
        }
        Error::new(format_args!("column `{name}` could be {}", alike.join(" or ")))
            .with_help("spell it exactly as the header does")
    })
}

/// The columns that match `name` ignoring case and padding.
pub fn resembling<'a>(schema: &'a Schema, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    fn folded(name: &str) -> impl Iterator<Item = char> {
        // Editors leave byte order marks and zero-width spaces behind.
        name.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
            .chars()
            .flat_map(char::to_lowercase)
    }
    (0..schema.fields().len()).filter(|&i| folded(schema.field(i).name()).eq(folded(name)))
}

/// Gives each repeat of a name the first of `_2`, `_3` and so on that no other column has. Returns
/// the old and the new name of each.
pub fn number_repeats(names: &mut [String]) -> Vec<(String, String)> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let (mut counts, mut repeats) = (HashMap::<String, usize>::default(), Vec::new());
    for name in names {
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            while !taken.insert(format!("{name}_{count}")) {
                *count += 1;
            }
            let new = format!("{name}_{count}");
            repeats.push((std::mem::replace(name, new.clone()), new));
        }
    }
    repeats
}

/// `name`, or else the first of `name_2`, `name_3` and so on that is not taken.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidate = name.to_owned();
    for number in 2.. {
        if !is_taken(&candidate) {
            break;
        }
        candidate = format!("{name}_{number}");
    }
    candidate
}
