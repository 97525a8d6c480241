//! The compact entity store: a column for each attribute, and lists as pairs of numbers.
//!
//! Lists are only appended to. They are grouped by owner and rid of repeats as they are written.

mod bulk;
mod json;
mod payload;
mod texts;
mod writer;

use std::sync::Arc;

pub(crate) use bulk::Membership;
use headrace_engine::{Error, Result};
use indexmap::IndexMap;
use texts::{Interner, Texts, lowered};

use crate::entity::Form;
use crate::mapping::PropertyType;
use crate::{App, Entity, EntityStore, Grant, Handle, PermissionType};

const UNSET: u32 = u32::MAX;

pub(crate) struct Model {
    app: Arc<App>,
    /// By kind of entity.
    tables: Vec<Table>,
    /// By name in lower case.
    permissions: IndexMap<String, (String, Vec<PermissionType>)>,
    /// The ids and names that grants refer to.
    granted: Interner,
    /// For each resource, its parent and the path by which a grant names it.
    resources: Vec<(Option<u32>, String)>,
    lowered: String,
}

#[derive(Default)]
struct Table {
    keys: Interner,
    /// By slot.
    columns: Vec<Column>,
    /// The keys of the slots after the attributes.
    properties: Vec<String>,
    /// By scope, then by name.
    definitions: IndexMap<String, IndexMap<String, PropertyType>>,
    /// Each holder, and what it holds.
    grants: Vec<(u32, Held)>,
}

#[derive(Clone, Copy, Default)]
struct Held {
    is_role: bool,
    name: u32,
    resource: u32,
}

enum Column {
    /// For each entity, the number of its JSON.
    Values(Texts, Vec<u32>),
    /// Each owner, and the number of an item.
    List(Interner, Vec<(u32, u32)>),
}

impl Model {
    pub(crate) fn new(app: Arc<App>) -> Self {
        let table = |entity: Entity| {
            let columns = entity.attributes().iter().map(|attribute| match attribute.form {
                Form::List(_) => Column::List(Interner::default(), Vec::new()),
                _ => Column::Values(Texts::default(), Vec::new()),
            });
            Table { columns: columns.collect(), ..Table::default() }
        };
        Self {
            app,
            tables: Entity::ALL.map(table).into(),
            permissions: IndexMap::new(),
            granted: Interner::default(),
            resources: Vec::new(),
            lowered: String::new(),
        }
    }

    fn table(&self, entity: Entity) -> &Table {
        &self.tables[entity as usize]
    }

    fn column(&mut self, handle: Handle, slot: usize) -> &mut Column {
        &mut self.tables[handle.entity as usize].columns[slot]
    }

    /// Warns of list items that name no entity. Veza may refuse those.
    pub(crate) fn warn_of_dangling(&self) {
        let mut buffer = String::new();
        for entity in Entity::ALL {
            for (attribute, column) in entity.attributes().iter().zip(&self.table(entity).columns) {
                let (Form::List(to), Column::List(items, _)) = (attribute.form, column) else {
                    continue;
                };
                let mut is_known = |item: &str| match (to, lowered(item, &mut buffer)) {
                    (Some(to), key) => self.table(to).keys.find(key).is_some(),
                    (None, key) => self.permissions.contains_key(key),
                };
                let checked = if to.is_some() || attribute.name == "permissions" {
                    items.texts.len()
                } else {
                    0
                };
                let items = (0..checked as u32).map(|number| items.texts.get(number));
                let unknown: Vec<_> = items.filter(|item| !is_known(item)).collect();
                let owner = format_args!("{}s", entity.noun());
                crate::delivery::warn_of_dangling(owner, attribute.name, &unknown);
            }
        }
    }
}

impl Table {
    fn len(&self) -> usize {
        self.keys.texts.len()
    }
}

impl Column {
    /// Where an entity's value is, if it has one.
    #[inline(always)]
    fn place(&self, index: usize) -> Option<(&Texts, u32)> {
        let Self::Values(texts, numbers) = self else { return None };
        Some((texts, *numbers.get(index).filter(|number| **number != UNSET)?))
    }

    fn value(&self, index: usize) -> Option<&str> {
        self.place(index).map(|(texts, number)| texts.get(number))
    }
}

impl EntityStore for Model {
    fn define(&mut self, entity: Entity, scope: &str, name: &str, of: PropertyType) -> Result<()> {
        let is_lowered = matches!(entity, Entity::Employee | Entity::HrisGroup | Entity::Enriched);
        let name = if is_lowered { name.to_lowercase() } else { name.to_owned() };
        let defined = self.tables[entity as usize].definitions.entry(scope.to_owned()).or_default();
        match defined.insert(name.clone(), of).filter(|other| *other != of) {
            Some(_) => {
                Err(Error::new(format_args!("the property `{name}` of `{scope}` has two types")))
            }
            None => Ok(()),
        }
    }

    fn property(&mut self, entity: Entity, key: &str) -> Result<usize> {
        let table = &mut self.tables[entity as usize];
        let position =
            table.properties.iter().position(|known| known == key).unwrap_or_else(|| {
                table.properties.push(key.to_owned());
                table.columns.push(Column::Values(Texts::default(), Vec::new()));
                table.properties.len() - 1
            });
        Ok(entity.attributes().len() + position)
    }

    fn find(&mut self, entity: Entity, id: &str) -> Result<Option<Handle>> {
        let index = self.tables[entity as usize].keys.find_again(lowered(id, &mut self.lowered));
        Ok(index.map(|index| Handle { entity, index }))
    }

    fn create(&mut self, entity: Entity, id: &str, parent: Option<Handle>) -> Result<Handle> {
        let index = self.tables[entity as usize].keys.intern(lowered(id, &mut self.lowered))?;
        if entity == Entity::Resource {
            let above =
                parent.map(|parent| format!("{}.", self.resources[parent.index as usize].1));
            self.resources
                .push((parent.map(|parent| parent.index), above.unwrap_or_default() + id));
        }
        Ok(Handle { entity, index })
    }

    fn get(&mut self, handle: Handle, slot: usize) -> Result<Option<String>> {
        Ok(self.column(handle, slot).value(handle.index as usize).map(str::to_owned))
    }

    fn set(&mut self, handle: Handle, slot: usize, json: &str) -> Result<()> {
        if let Column::Values(texts, numbers) = self.column(handle, slot) {
            let index = handle.index as usize;
            match numbers.get_mut(index) {
                Some(number) if *number != UNSET && texts.get(*number) == json => {}
                Some(number) => *number = texts.push(json)?,
                None => {
                    numbers.resize(index, UNSET);
                    numbers.push(texts.push(json)?);
                }
            }
        }
        Ok(())
    }

    fn link(&mut self, handle: Handle, slot: usize, item: &str) -> Result<()> {
        // Identities rarely repeat, so looking them up would cost more than it saves.
        let attribute = &handle.entity.attributes()[slot];
        let is_unique = attribute.form == Form::List(None) && attribute.name == "identities";
        if let Column::List(items, pairs) = self.column(handle, slot) {
            let number = if is_unique { items.texts.push(item) } else { items.intern(item) };
            pairs.push((handle.index, number?));
        }
        Ok(())
    }

    fn grant(&mut self, holder: Handle, what: Grant, name: &str, on: Option<Handle>) -> Result<()> {
        let (name, resource) = (self.granted.intern(name)?, on.map_or(UNSET, |on| on.index));
        let held = Held { is_role: what == Grant::Role, name, resource };
        self.tables[holder.entity as usize].grants.push((holder.index, held));
        Ok(())
    }

    fn define_permission(&mut self, name: &str, types: &[PermissionType]) -> Result<()> {
        let key = lowered(name, &mut self.lowered);
        if !self.permissions.contains_key(key) {
            self.permissions.insert(key.to_owned(), (name.to_owned(), types.to_vec()));
        }
        Ok(())
    }
}
