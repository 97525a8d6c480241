//! Who gained and lost what between two payloads.
//!
//! Order never counts, of entities, keys or list items, and null or an empty list or map is the
//! same as nothing. Every other difference is reported. Entities stay unparsed slices of their
//! files until their text is found to differ.

mod access;
mod compare;
mod text;
mod value;

use std::path::Path;

use headrace_engine::{Error, Result};
use serde::Serialize;
use serde_json::Value;

use compare::Fields;

/// One of these is in every kind of payload.
const TELLING_KEYS: [&str; 4] = ["applications", "users", "employees", "enriched_entities"];

/// The differences between two payloads, each list sorted. `Display` writes them for people.
#[derive(Default, Serialize)]
pub struct Diff {
    added: Vec<Entity>,
    removed: Vec<Entity>,
    changed: Vec<Changed>,
    access_gained: Vec<Access>,
    access_lost: Vec<Access>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Entity {
    #[serde(rename = "type")]
    kind: String,
    /// What its id is unique within, such as a sub-resource's parents.
    #[serde(skip_serializing_if = "Option::is_none")]
    within: Option<String>,
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Serialize)]
struct Changed {
    #[serde(flatten)]
    entity: Entity,
    fields: Vec<FieldChange>,
}

#[derive(Serialize)]
struct FieldChange {
    /// A dotted path, such as `custom_properties.title`.
    field: String,
    old: Value,
    new: Value,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Access {
    #[serde(flatten)]
    holder: Entity,
    #[serde(flatten)]
    grant: access::Grant,
}

impl Diff {
    /// Compares two JSON files. An error names the one that is not a payload.
    pub fn of_files(old: &Path, new: &Path) -> Result<Self> {
        let unreadable = |path: &Path, error: Error| {
            Error::config(format_args!("cannot read {}: {}", path.display(), error.message()))
        };
        let read = |path| std::fs::read(path).map_err(|error| unreadable(path, error.into()));
        let bytes = [read(old)?, read(new)?];
        let old_text = decode(&bytes[0]).map_err(|error| unreadable(old, error))?;
        let new_text = decode(&bytes[1]).map_err(|error| unreadable(new, error))?;
        let old_root = root(&old_text).map_err(|error| unreadable(old, error))?;
        let new_root = root(&new_text).map_err(|error| unreadable(new, error))?;
        let mut diff = compare::payloads(&old_root, &new_root).map_err(|error| {
            let (old, new) = (old.display(), new.display());
            Error::config(format_args!("cannot compare {old} and {new}: {}", error.message()))
        })?;
        diff.added.sort_unstable();
        diff.removed.sort_unstable();
        diff.changed.sort_by(|a, b| a.entity.cmp(&b.entity));
        diff.access_gained.sort_unstable();
        diff.access_lost.sort_unstable();
        Ok(diff)
    }

    /// True if the payloads say the same.
    pub fn is_empty(&self) -> bool {
        self.counts().iter().all(|(count, _)| *count == 0)
    }

    /// Writes one line of JSON, with a `version` that changes when its meaning does.
    pub fn write_json(&self, mut out: impl std::io::Write) -> std::io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            version: u32,
            equal: bool,
            #[serde(flatten)]
            diff: &'a Diff,
        }
        serde_json::to_writer(
            &mut out,
            &Document { version: 1, equal: self.is_empty(), diff: self },
        )?;
        writeln!(out)
    }

    fn counts(&self) -> [(usize, &'static str); 5] {
        [
            (self.added.len(), "added"),
            (self.removed.len(), "removed"),
            (self.changed.len(), "changed"),
            (self.access_gained.len(), "access gained"),
            (self.access_lost.len(), "access lost"),
        ]
    }
}

fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Error::new("it is not UTF-8 text")),
    }
}

fn root(text: &str) -> Result<Fields<'_>> {
    let fields: Fields = serde_json::from_str(text)
        .map_err(|error| Error::new(format_args!("it is not a JSON object ({error})")))?;
    if !TELLING_KEYS.iter().any(|key| fields.contains_key(*key)) {
        let keys = TELLING_KEYS.join("`, `");
        return Err(Error::new(format_args!("it is not an OAA payload, having none of `{keys}`")));
    }
    Ok(fields)
}
