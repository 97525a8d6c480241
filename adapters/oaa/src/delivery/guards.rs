//! A push replaces all that Veza knows, so a payload that has lost too much is held back.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Seek};
use std::path::PathBuf;

use headrace_engine::{Error, Result};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Staged, file_name};

/// What keeps a bad snapshot from being pushed.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guards {
    /// Lets a push go ahead although the sources of users or employees gave no rows.
    pub allow_empty: bool,
    /// Refuses a push in which any kind of entity or link has shrunk by more, as in `20%`.
    #[schemars(with = "Option<String>")]
    pub max_shrink: Option<Percent>,
    /// The file that keeps the last accepted payload. `{datasource}` in it stands for that name.
    pub baseline: Option<PathBuf>,
}

/// A share from 0% to 100%.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Percent(f64);

impl TryFrom<String> for Percent {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let share = text.trim().strip_suffix('%').and_then(|share| share.trim().parse().ok());
        (share.filter(|share| (0.0..=100.0).contains(share)).map(Self))
            .ok_or("expected a share from 0% to 100%, such as `20%`")
    }
}

impl Guards {
    /// Fails if the keys do not go together, for a run with this many data sources.
    pub fn check(&self, datasources: usize) -> Result<()> {
        match &self.baseline {
            None if self.max_shrink.is_some() => {
                Err(Error::config("`max_shrink` needs `baseline`")
                    .about("max_shrink")
                    .with_help("name a file to keep the last accepted payload in"))
            }
            Some(path) if datasources > 1 && !path.to_string_lossy().contains("{datasource}") => {
                Err(Error::config("each data source needs its own baseline")
                    .about("baseline")
                    .with_help("put `{datasource}` in the file's name"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn baseline_of(&self, datasource: &str) -> Option<PathBuf> {
        let path = self.baseline.as_ref()?.to_string_lossy();
        Some(path.replace("{datasource}", &file_name(datasource)).into())
    }

    pub(super) fn check_shrinkage(&self, staged: &Staged) -> Result<()> {
        let (Some(Percent(most)), Some(path)) =
            (self.max_shrink, self.baseline_of(&staged.datasource))
        else {
            return Ok(());
        };
        let before = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                tracing::warn!("there is no baseline {} yet to compare with", path.display());
                return Ok(());
            }
            file => file.map_err(Error::from).and_then(|file| count(&file)),
        };
        let before =
            before.map_err(|e| e.context(format_args!("cannot read {}", path.display())))?;
        let now = count(&staged.file)?;
        for (what, before) in before {
            let now = now.get(&what).copied().unwrap_or(0);
            let lost = before.saturating_sub(now) as f64 * 100.0;
            if lost > most * before as f64 {
                let lost = lost / before as f64;
                let shrunk = format!("`{what}` would shrink by {lost:.0}%, from {before} to {now}");
                return Err(Error::new(format_args!("{shrunk}, and `max_shrink` is {most}%"))
                    .with_help(format_args!("if that is right, remove {}", path.display())));
            }
        }
        Ok(())
    }
}

type Counts = IndexMap<String, u64>;

/// How many entities and links of each kind a payload has, in one pass that keeps none of them.
fn count(mut file: &File) -> Result<Counts> {
    file.rewind()?;
    let mut counts = Counts::new();
    let mut reader = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, file));
    Counter { counts: &mut counts, list: None }.deserialize(&mut reader)?;
    Ok(counts)
}

struct Counter<'a> {
    counts: &'a mut Counts,
    /// What the items count as, if this value is a list.
    list: Option<&'static str>,
}

/// What the items under `key` count as, in an item of `within`. `None` if there is nothing there.
fn counted_as(within: Option<&str>, key: &str) -> Option<&'static str> {
    const LISTS: [&str; 12] = [
        "applications",
        "local_users",
        "local_groups",
        "local_roles",
        "resources",
        "users",
        "groups",
        "employees",
        "enriched_entities",
        "identity_to_permissions",
        "role_assignments",
        "application_permissions",
    ];
    match (within, key) {
        (Some("role_assignments" | "application_permissions"), _) => None,
        (Some(_), "groups") => Some("memberships"),
        (_, "sub_resources") => Some("resources"),
        _ => LISTS.into_iter().find(|list| *list == key),
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an OAA payload")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            match counted_as(self.list, &key) {
                None => members.next_value::<IgnoredAny>().map(drop)?,
                list => members.next_value_seed(Counter { counts: self.counts, list })?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut count = 0;
        while items.next_element_seed(Counter { counts: self.counts, list: self.list })?.is_some() {
            count += 1;
        }
        if let Some(list) = self.list.filter(|list| *list != "identity_to_permissions") {
            *self.counts.entry(list.to_owned()).or_default() += count;
        }
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}
