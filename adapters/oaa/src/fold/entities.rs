//! Makes a row's entity, or merges the row into the one that has its id, and runs its generators.

use foldhash::HashSet;
use headrace_engine::Result;
use headrace_engine::columns::json::{Value, write_string};

use super::{Notes, Pass, Row};
use crate::entity::{Form, ID, NAME, Need};
use crate::feed::{Binding, Converted, Made, Slot};
use crate::model::Membership;
use crate::{Entity, EntityStore, Grant, Handle};

pub(super) const BLANK: &str = "\"\"";

fn plain_text(json: &str) -> Result<String> {
    Ok(match Value::parse(if json.is_empty() { BLANK } else { json })? {
        Value::Str(text) => text.into_owned(),
        _ => json.to_owned(),
    })
}

/// Whether an empty cell is set as empty text, rather than left out.
pub(super) fn fills_blanks(entity: Entity, binding: &Binding) -> bool {
    match binding.slot {
        Slot::Field(_) => entity.sends_blanks(),
        Slot::Scratch(_) => true,
        Slot::Property(..) => false,
    }
}

/// Sets a value whatever is there.
#[inline]
pub(super) fn put(
    (handle, slot): (Handle, usize),
    binding: &Binding,
    (cells, index): (&Converted, usize),
    store: &mut (impl EntityStore + ?Sized),
) -> Result<()> {
    if matches!(binding.form, Form::List(_)) {
        return cells.items(index).try_for_each(|item| store.link(handle, slot, item));
    }
    match cells.get(index) {
        "" if fills_blanks(handle.entity, binding) => store.set(handle, slot, BLANK),
        "" => Ok(()),
        json => store.set(handle, slot, json),
    }
}

/// False if nothing is odd about `id`.
#[inline]
fn note_oddity(odd_ids: &mut [Notes], id: &str, row: Row) -> bool {
    super::oddities::of(id).inspect(|oddity| odd_ids[*oddity].add(|| row.describe(id))).is_some()
}

impl Pass {
    /// The row's entity, or `None` if the row is left out.
    pub(super) fn enter(
        &mut self,
        entity: Entity,
        row: Row,
        parent: Option<Handle>,
        generated: &mut HashSet<Handle>,
        store: &mut dyn EntityStore,
    ) -> Result<Option<Handle>> {
        let key = row.prepared.keys.get(row.index);
        self.define_for_type(entity, row, store)?;
        let (handle, is_first) = match store.find(entity, key)? {
            None => {
                let handle = store.create(entity, key, parent)?;
                self.note_new(handle, key, row);
                (handle, true)
            }
            Some(handle) => (handle, !generated.is_empty() && generated.remove(&handle)),
        };
        if !is_first {
            return self.merge(handle, row, store);
        }
        let bindings = self.feeder.bindings.iter().zip(&self.slots[0]).zip(&row.prepared.cells);
        for ((binding, slot), cells) in bindings {
            if let Some((slot, cells)) = slot.zip(cells.as_ref()) {
                put((handle, slot), binding, (cells, row.index), store)?;
            }
        }
        if self.feeder.maps_permissions {
            let name = plain_text(row.field(&self.feeder, NAME))?;
            self.permit(handle, if name.is_empty() { key } else { &name }, store)?;
        }
        Ok(Some(handle))
    }

    /// Remembers what is odd about the id of an entity that `row` has made.
    #[inline]
    pub(super) fn note_new(&mut self, handle: Handle, key: &str, row: Row) {
        self.first_made.get_or_insert(handle.index);
        if !note_oddity(&mut self.odd_ids, key, row)
            && handle.entity.is_person()
            && key.chars().all(|c| c.is_alphabetic() || c == ' ')
            && row.field(&self.feeder, NAME).is_empty()
        {
            self.nameless.add(|| row.describe(key));
        }
    }

    /// Defines the source's properties under a type that comes with a row.
    fn define_for_type(
        &mut self,
        entity: Entity,
        row: Row,
        store: &mut dyn EntityStore,
    ) -> Result<()> {
        if !matches!(entity, Entity::Resource | Entity::Enriched) {
            return Ok(());
        }
        let scope =
            plain_text(entity.scope_slot().map_or("", |slot| row.field(&self.feeder, slot)))?;
        if self.scopes.insert(scope.clone()) {
            for (_, _, name, of) in self.feeder.properties().iter().filter(|own| own.0 == entity) {
                store.define(entity, &scope, name, *of)?;
            }
        }
        Ok(())
    }

    pub(super) fn permit(
        &self,
        role: Handle,
        permission: &str,
        store: &mut dyn EntityStore,
    ) -> Result<()> {
        store.define_permission(permission, self.feeder.app.permission_types(permission))?;
        let slot = Entity::LocalRole.slot("permissions");
        slot.map_or(Ok(()), |slot| store.link(role, slot, permission))
    }

    /// A later row with the same id. Lists unite, and a blank never replaces a value.
    fn merge(
        &mut self,
        handle: Handle,
        row: Row,
        store: &mut dyn EntityStore,
    ) -> Result<Option<Handle>> {
        let (entity, key) = (handle.entity, row.prepared.keys.get(row.index));
        let type_slot = entity.scope_slot().filter(|_| entity == Entity::Resource);
        let is_another_type = match type_slot {
            Some(slot) => {
                store.get(handle, slot)?.is_some_and(|old| old != row.field(&self.feeder, slot))
            }
            None => false,
        };
        if is_another_type || entity == Entity::Enriched {
            self.conflicts.add(|| format!("{}, which was left out", row.describe(key)));
            return Ok(None);
        }
        if self.first_made.is_some_and(|first| handle.index >= first) {
            self.repeated.add(|| row.describe(key));
        }
        let later_wins = !matches!(entity, Entity::LocalRole | Entity::Resource | Entity::Employee);
        let is_respelt = matches!(entity, Entity::IdpGroup | Entity::HrisGroup);
        let mut conflict = None;
        let bindings = self.feeder.bindings.iter().zip(&self.slots[0]).zip(&row.prepared.cells);
        for ((binding, slot), cells) in bindings {
            let Some((slot, cells)) = slot.zip(cells.as_ref()) else { continue };
            let replaces = match binding.form {
                Form::List(_) => true,
                _ if binding.fills(ID) => is_respelt,
                _ => match (store.get(handle, slot)?.as_deref(), cells.get(row.index)) {
                    (None | Some(BLANK), _) => true,
                    (Some(old), new) if new.is_empty() || old == new => false,
                    (Some(_), _) => {
                        let replaces = later_wins && binding.need == Need::Optional;
                        if !matches!(binding.slot, Slot::Scratch(_)) {
                            conflict = conflict.or(binding.columns.first().zip(Some(replaces)));
                        }
                        replaces
                    }
                },
            };
            if replaces {
                put((handle, slot), binding, (cells, row.index), store)?;
            }
        }
        if let Some((column, replaces)) = conflict {
            let kept = if replaces { "later" } else { "earlier" };
            self.conflicts
                .add(|| format!("{}, where the {kept} `{column}` is kept", row.describe(key)));
        }
        Ok(Some(handle))
    }

    /// Runs the generators on a row. `next` is how far each has come in the batch.
    pub(super) fn generate(
        &mut self,
        owner: Option<Handle>,
        row: Row,
        next: &mut [usize],
        generated: &mut HashSet<Handle>,
        store: &mut dyn EntityStore,
    ) -> Result<()> {
        for (number, made) in row.prepared.made.iter().enumerate() {
            while made.rows.get(next[number]) == Some(&(row.index as u32)) {
                if let Some(owner) = owner {
                    self.make(owner, row, (number, made, next[number]), generated, store)?;
                }
                next[number] += 1;
            }
        }
        Ok(())
    }

    /// False if there is nothing to link to.
    pub(super) fn make(
        &mut self,
        owner: Handle,
        row: Row,
        (number, made, index): (usize, &Made, usize),
        generated: &mut HashSet<Handle>,
        store: &mut dyn EntityStore,
    ) -> Result<bool> {
        let (maker, id) = (&self.feeder.makers[number], made.ids.value(index));
        let handle = match store.find(maker.entity, id)? {
            Some(handle) => handle,
            None if maker.generator.create_if_missing => {
                let handle = store.create(maker.entity, id, None)?;
                for (slot, text) in [(ID, id), (NAME, made.names.value(index))] {
                    let mut json = Vec::new();
                    write_string(text, &mut json);
                    store.set(handle, slot, str::from_utf8(&json)?)?;
                }
                generated.insert(handle);
                note_oddity(&mut self.odd_ids, id, row);
                handle
            }
            None => {
                self.unlinked.add(|| row.describe(id));
                return Ok(false);
            }
        };
        let bindings = maker.bindings.iter().zip(&self.slots[number + 1]).zip(&made.cells);
        for ((binding, slot), cells) in bindings {
            slot.map_or(Ok(()), |slot| put((handle, slot), binding, (cells, index), store))?;
        }
        match maker.membership_of(owner.entity) {
            Some(Membership::Role) => store.grant(owner, Grant::Role, id, None)?,
            Some(Membership::Group(slot)) => store.link(owner, slot, id)?,
            None => {}
        }
        Ok(true)
    }
}
