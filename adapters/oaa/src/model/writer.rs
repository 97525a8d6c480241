//! Writes a model's entities and grants as JSON.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use headrace_engine::Result;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::json::{Json, Writer};
use super::{Column, Held, Model, UNSET};
use crate::entity::ID;
use crate::{Attribute, Entity};

/// Pairs by their owner, each owner's in the order that they came.
struct Grouped<T> {
    ends: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Grouped<T> {
    fn new(owners: usize, pairs: &[(u32, T)]) -> Self {
        let mut ends = vec![0; if pairs.is_empty() { 0 } else { owners + 1 }];
        pairs.iter().for_each(|(owner, _)| ends[*owner as usize + 1] += 1);
        (1..ends.len()).for_each(|owner| ends[owner] += ends[owner - 1]);
        let mut items = vec![T::default(); pairs.len()];
        for &(owner, item) in pairs {
            items[ends[owner as usize] as usize] = item;
            ends[owner as usize] += 1;
        }
        Self { ends, items }
    }

    #[inline]
    fn of(&self, owner: usize) -> &[T] {
        let Some(&end) = self.ends.get(owner) else { return &[] };
        &self.items
            [owner.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..end as usize]
    }
}

/// The entities of one kind, ready to be written.
struct Listing<'a> {
    entity: Entity,
    /// The attributes that any entity has.
    attributes: Vec<(&'a Attribute, &'a Column, Grouped<u32>)>,
    /// Each with its key as JSON, up to the colon.
    properties: Vec<(String, &'a Column)>,
    children: Grouped<u32>,
}

impl Model {
    /// Writes the items of the list of these entities.
    pub(super) fn write_entities(&self, entity: Entity, out: &mut Writer) -> Result<()> {
        let table = self.table(entity);
        let attributes = entity.attributes().iter().zip(&table.columns);
        let attributes = attributes.filter_map(|(attribute, column)| match column {
            Column::Values(_, numbers) if numbers.is_empty() => None,
            Column::Values(..) => Some((attribute, column, Grouped::new(0, &[]))),
            Column::List(_, pairs) => Some((attribute, column, Grouped::new(table.len(), pairs))),
        });
        let keys = table.properties.iter().map(|key| format!("{}:", Value::from(&**key)));
        let nested = if entity == Entity::Resource { &self.resources[..] } else { &[] };
        let children =
            nested.iter().zip(0..).filter_map(|((parent, _), child)| Some(((*parent)?, child)));
        let listing = Listing {
            entity,
            attributes: attributes.collect(),
            properties: keys.zip(&table.columns[entity.attributes().len()..]).collect(),
            children: Grouped::new(nested.len(), &children.collect::<Vec<_>>()),
        };
        let is_top = |index: &usize| nested.get(*index).is_none_or(|(parent, _)| parent.is_none());
        out.items(table.len(), |some, out| {
            some.filter(is_top).for_each(|at| listing.write(at, out))
        })
    }

    /// Writes the items of `identity_to_permissions` for these holders.
    pub(super) fn write_grants(&self, entity: Entity, kind: &str, out: &mut Writer) -> Result<()> {
        let table = self.table(entity);
        let grants = Grouped::new(table.len(), &table.grants);
        let application = serde_json::to_string(&self.app.config.name)?;
        let opening = format!("{{\"application\":{application},");
        out.items(if table.grants.is_empty() { 0 } else { table.len() }, |holders, out| {
            let mut scopes = Scopes::default();
            for holder in holders.filter(|holder| !grants.of(*holder).is_empty()) {
                out.raw("{\"identity\":");
                out.raw(table.columns[ID].value(holder).unwrap_or("null"));
                out.raw(",\"identity_type\":");
                out.raw(kind);
                for is_role in [false, true] {
                    scopes.clear();
                    for held in grants.of(holder).iter().filter(|held| held.is_role == is_role) {
                        let Held { name, resource, .. } = *held;
                        // A permission has one entry for the application and one for its resources.
                        let scope =
                            scopes.entry((name, !is_role && resource != UNSET)).or_default();
                        if resource == UNSET {
                            scope.0 = true
                        } else {
                            _ = scope.1.insert(resource)
                        }
                    }
                    if !scopes.is_empty() {
                        self.write_scopes(&mut scopes, is_role, &opening, out);
                    }
                }
                out.raw("},");
            }
        })
    }

    fn write_scopes(&self, scopes: &mut Scopes, is_role: bool, opening: &str, out: &mut Json) {
        out.raw(if is_role { ",\"role_assignments\":[" } else { ",\"application_permissions\":[" });
        if !is_role {
            scopes.sort_by_key(|(_, is_on_resources), _| *is_on_resources);
        }
        for ((name, _), (is_on_application, resources)) in &*scopes {
            out.raw(opening);
            out.key(if is_role { "role" } else { "permission" });
            out.text(self.granted.texts.get(*name));
            match is_on_application {
                true => out.raw(",\"apply_to_application\":true"),
                false if is_role => out.raw(",\"apply_to_application\":false"),
                false => {}
            }
            if !resources.is_empty() {
                out.raw(",\"resources\":[");
                for resource in resources {
                    out.text(&self.resources[*resource as usize].1);
                    out.raw(",");
                }
                out.close("]");
            }
            out.raw("},");
        }
        out.close("]");
    }
}

/// For each name: whether it holds on the application, and the resources that it holds on.
type Scopes = IndexMap<(u32, bool), (bool, IndexSet<u32, RandomState>), RandomState>;

impl Listing<'_> {
    fn write(&self, index: usize, out: &mut Json) {
        out.raw("{");
        for (attribute, column, lists) in &self.attributes {
            match (column, lists.of(index)) {
                (Column::List(..), []) => {}
                (Column::List(items, _), numbers) => {
                    write_list(attribute, numbers, |number| items.texts.get(number), out);
                }
                (column, _) => {
                    let Some(json) = column.place(index) else { continue };
                    out.key(attribute.name);
                    wrapped(attribute, out, |out| out.stored(json));
                }
            }
        }
        let properties = self.properties.iter();
        let mut properties =
            properties.filter_map(|(key, column)| Some((key, column.place(index)?))).peekable();
        if properties.peek().is_some() || self.entity == Entity::Enriched {
            out.key(if self.entity == Entity::Enriched {
                "properties"
            } else {
                "custom_properties"
            });
            out.raw("{");
            for (key, json) in properties {
                out.raw(key);
                out.stored(json);
                out.raw(",");
            }
            out.close("},");
        }
        if let children @ [_, ..] = self.children.of(index) {
            out.raw("\"sub_resources\":[");
            children.iter().for_each(|child| self.write(*child as usize, out));
            out.close("],");
        }
        out.close("},");
    }
}

#[inline]
fn wrapped(attribute: &Attribute, out: &mut Json, write: impl FnOnce(&mut Json)) {
    if let Some(key) = attribute.wrapper {
        out.raw("{");
        out.key(key);
    }
    write(out);
    out.raw(if attribute.wrapper.is_some() { "}," } else { "," });
}

fn write_list<'a>(
    attribute: &Attribute,
    numbers: &[u32],
    text: impl Fn(u32) -> &'a str,
    out: &mut Json,
) {
    const SHORT: usize = 16;
    let ignores_case = attribute.name == "permissions";
    let (mut exact, mut lowered) = (None::<HashSet<_>>, None::<HashSet<_>>);
    out.key(attribute.name);
    out.raw("[");
    for (position, item) in numbers.iter().map(|number| text(*number)).enumerate() {
        let is_new = match numbers.len() {
            _ if ignores_case => lowered.get_or_insert_default().insert(item.to_lowercase()),
            ..=SHORT => !numbers[..position].iter().any(|earlier| text(*earlier) == item),
            _ => exact.get_or_insert_default().insert(item),
        };
        if is_new {
            wrapped(attribute, out, |out| out.text(item));
        }
    }
    out.close("],");
}
