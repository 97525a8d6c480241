//! Pairs the entities of two payloads by id and compares each pair.

use std::collections::{BTreeMap, BTreeSet};

use headrace_engine::{Error, Result};
use serde_json::Value;
use serde_json::value::RawValue;

use super::access::{self, Grant};
use super::value::{self, canonical, text_of};
use super::{Access, Changed, Diff, Entity};

/// An object's members, unparsed.
pub(super) type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// Each level of sub-resources reads those below it once more.
const MOST_DEPTH: usize = 200;
const PAYLOAD: &str = "payload";
const APPLICATION: &str = "application";
const RESOURCE: &str = "resource";
/// Stands for entries that are no entities: they only say what an identity may do.
const ASSIGNMENTS: &str = "identity_to_permissions";
const ASSIGNEE_KEYS: [&str; 2] = ["identity", "identity_type"];

/// The kind of entity that the list `field` of a `parent` holds.
fn kind_in(parent: &str, field: &str) -> Option<&'static str> {
    Some(match (parent, field) {
        (PAYLOAD, "applications") => APPLICATION,
        (PAYLOAD, "permissions") => "permission",
        (PAYLOAD, ASSIGNMENTS) => ASSIGNMENTS,
        (PAYLOAD, "domains") => "domain",
        (PAYLOAD, "users") => "user",
        (PAYLOAD, "groups") => "group",
        (PAYLOAD, "apps") => "app",
        (PAYLOAD, "employees") => "employee",
        (PAYLOAD, "enriched_entities") => "enriched_entity",
        (APPLICATION, "local_users") => "local_user",
        (APPLICATION, "local_groups") => "local_group",
        (APPLICATION, "local_roles") => "local_role",
        (APPLICATION, "local_access_creds") => "local_access_creds",
        (APPLICATION, "local_agents") => "local_agent",
        (APPLICATION, "local_models") => "local_model",
        (APPLICATION, "resources") | (RESOURCE, "sub_resources") => RESOURCE,
        _ => return None,
    })
}

pub(super) fn payloads(old: &Fields, new: &Fields) -> Result<Diff> {
    let mut diff = Diff::default();
    let root = Entity { kind: PAYLOAD.to_owned(), within: None, id: String::new(), name: None };
    diff.compare(root, [Some(old), Some(new)], Place::default())?;
    Ok(diff)
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    /// The ids of the parents that tell namesakes apart.
    within: Option<&'a str>,
    depth: usize,
}

/// An entity of a list.
struct Item<'a> {
    key: String,
    json: &'a RawValue,
}

impl Diff {
    /// Reports on one entity, which at least one side has, and on those inside it.
    fn compare(
        &mut self,
        entity: Entity,
        sides: [Option<&Fields>; 2],
        inside: Place,
    ) -> Result<()> {
        let names: BTreeSet<_> = sides.iter().flatten().flat_map(|side| side.keys()).collect();
        let mut fields = Vec::new();
        for name in names {
            let values = sides.map(|side| side?.get(name).copied());
            if values[0].map(RawValue::get) == values[1].map(RawValue::get) {
                continue;
            }
            if let Some(kind) = kind_in(&entity.kind, name) {
                let list = |json| {
                    items(kind, json).map_err(|error| error.context(format_args!("`{name}`")))
                };
                self.compare_lists(kind, [list(values[0])?, list(values[1])?], inside)?;
                continue;
            }
            let [old, new] = [canonical(values[0])?, canonical(values[1])?];
            if access::is_access(name) {
                self.compare_access(
                    &entity,
                    [old, new].map(|list| access::grants(name, list).collect()),
                );
            } else if sides.iter().all(Option::is_some) {
                value::changes(name.clone(), old, new, &mut fields);
            }
        }
        match sides {
            [None, _] => self.added.push(entity),
            [_, None] => self.removed.push(entity),
            _ if !fields.is_empty() => self.changed.push(Changed { entity, fields }),
            _ => {}
        }
        Ok(())
    }

    fn compare_lists(&mut self, kind: &str, mut lists: [Vec<Item>; 2], place: Place) -> Result<()> {
        if place.depth > MOST_DEPTH {
            return Err(Error::new(format_args!("resources nest more than {MOST_DEPTH} deep")));
        }
        // A lone application is the same one under any name.
        let is_lone = kind == APPLICATION && lists.iter().all(|list| list.len() <= 1);
        if is_lone {
            lists.iter_mut().flatten().for_each(|item| item.key.clear());
        }
        let mut rest = lists.each_ref().map(Vec::as_slice);
        while let Some(key) = rest.iter().filter_map(|list| Some(&list.first()?.key)).min() {
            let namesakes = rest.each_mut().map(|list| {
                let count = list.iter().take_while(|item| item.key == *key).count();
                list.split_off(..count).unwrap_or_default()
            });
            match namesakes {
                [[old], [new]] if old.json.get() == new.json.get() => {}
                _ if kind == ASSIGNMENTS => self.compare_assignments(namesakes)?,
                _ => pair_up(namesakes)?
                    .into_iter()
                    .try_for_each(|pair| self.compare_pair(kind, pair, place, is_lone))?,
            }
        }
        Ok(())
    }

    fn compare_pair(
        &mut self,
        kind: &str,
        [old, new]: [Option<&RawValue>; 2],
        place: Place,
        is_lone: bool,
    ) -> Result<()> {
        let (old, new) = (old.map(fields_of).transpose()?, new.map(fields_of).transpose()?);
        let Some(latest) = new.as_ref().or(old.as_ref()) else { return Ok(()) };
        let entity = describe(kind, latest, place.within);
        let path =
            place.within.map_or(entity.id.clone(), |parents| format!("{parents}/{}", entity.id));
        let inside = Place { within: (!is_lone).then_some(&path), depth: place.depth + 1 };
        self.compare(entity, [old.as_ref(), new.as_ref()], inside)
    }

    /// However an identity's assignments are spread over entries, only their sum counts.
    fn compare_assignments(&mut self, entries: [&[Item]; 2]) -> Result<()> {
        let mut grants = [BTreeSet::new(), BTreeSet::new()];
        let mut holder = None;
        for (entries, grants) in entries.into_iter().zip(&mut grants) {
            for entry in entries {
                let fields = fields_of(entry.json)?;
                holder = Some(describe(ASSIGNMENTS, &fields, None));
                for (name, json) in
                    fields.iter().filter(|(name, _)| !ASSIGNEE_KEYS.contains(&name.as_str()))
                {
                    grants.extend(access::grants(name, canonical(Some(json))?));
                }
            }
        }
        holder
            .iter()
            .zip([grants])
            .for_each(|(holder, grants)| self.compare_access(holder, grants));
        Ok(())
    }

    fn compare_access(&mut self, holder: &Entity, [old, new]: [BTreeSet<Grant>; 2]) {
        let held = |grant: &Grant| Access { holder: holder.clone(), grant: grant.clone() };
        self.access_gained.extend(new.difference(&old).map(held));
        self.access_lost.extend(old.difference(&new).map(held));
    }
}

fn fields_of(json: &RawValue) -> Result<Fields<'_>> {
    serde_json::from_str(json.get()).map_err(|_| Error::new("an item is not an object"))
}

/// The entities of a list, sorted by what Veza knows them by, which ignores case.
fn items<'a>(kind: &str, list: Option<&'a RawValue>) -> Result<Vec<Item<'a>>> {
    let list: Option<Vec<&RawValue>> = serde_json::from_str(list.map_or("null", RawValue::get))
        .map_err(|_| Error::new("it is not a list"))?;
    let item = |json| {
        let Entity { kind, within, id, .. } = describe(kind, &fields_of(json)?, None);
        let key = format!("{id}\0{kind}\0{}", within.unwrap_or_default()).to_lowercase();
        Ok(Item { key, json })
    };
    let mut items = list.into_iter().flatten().map(item).collect::<Result<Vec<_>>>()?;
    items.sort_unstable_by(|a, b| a.key.cmp(&b.key));
    Ok(items)
}

fn describe(kind: &str, fields: &Fields, within: Option<&str>) -> Entity {
    let text = |key: &str| {
        let value: Value = serde_json::from_str(fields.get(key)?.get()).ok()?;
        Some(text_of(value)).filter(|text| !text.is_empty())
    };
    let id = ["id", "identity", "name"].into_iter().find_map(text).unwrap_or_default();
    let (kind, within) = match kind {
        ASSIGNMENTS => (text("identity_type").unwrap_or_else(|| "identity".to_owned()), None),
        "enriched_entity" => {
            let scope = ["data_source_id", "type"].map(|key| text(key).unwrap_or_default());
            (kind.to_owned(), Some(scope.join("/")))
        }
        _ => (kind.to_owned(), within.map(str::to_owned)),
    };
    Entity { kind, within, name: text("name").filter(|name| *name != id), id }
}

/// Pairs entities that share an id: equal ones cancel out, and the rest meet in a fixed order.
fn pair_up<'a>(namesakes: [&[Item<'a>]; 2]) -> Result<Vec<[Option<&'a RawValue>; 2]>> {
    if namesakes.iter().all(|side| side.len() <= 1) {
        return Ok(vec![namesakes.map(|side| Some(side.first()?.json))]);
    }
    let mut forms = BTreeMap::<String, [Vec<&RawValue>; 2]>::new();
    for (side, items) in namesakes.into_iter().enumerate() {
        for item in items {
            forms.entry(canonical(Some(item.json))?.to_string()).or_default()[side].push(item.json);
        }
    }
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for [olds, news] in forms.values() {
        old.extend(olds.iter().skip(news.len()).copied());
        new.extend(news.iter().skip(olds.len()).copied());
    }
    Ok((0..old.len().max(new.len()))
        .map(|at| [old.get(at).copied(), new.get(at).copied()])
        .collect())
}
