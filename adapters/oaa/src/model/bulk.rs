//! What the model can do for many rows at less cost than an [`EntityStore`](crate::EntityStore).

use headrace_engine::Result;

use super::texts::lowered;
use super::{Column, Held, Model, UNSET};
use crate::{Entity, Handle};

/// How an entity belongs to another.
#[derive(Clone, Copy)]
pub(crate) enum Membership {
    /// By the list in this slot.
    Group(usize),
    /// On the whole application.
    Role,
}

impl Model {
    /// For any kind of entity but a resource.
    #[inline]
    pub(crate) fn create_unless_taken(
        &mut self,
        entity: Entity,
        id: &str,
    ) -> Result<Option<Handle>> {
        let keys = &mut self.tables[entity as usize].keys;
        let count = keys.texts.len();
        let index = keys.intern(lowered(id, &mut self.lowered))?;
        Ok((index as usize == count).then_some(Handle { entity, index }))
    }

    /// Sets a value of `first` and of each entity after it, which are the newest. The values lie
    /// end to end in `text`, and an empty one is left out.
    pub(crate) fn set_run(
        &mut self,
        first: Handle,
        slot: usize,
        (text, ends): (&str, &[usize]),
    ) -> Result<()> {
        let Column::Values(texts, numbers) = self.column(first, slot) else { return Ok(()) };
        let (first, mut start) = (first.index as usize, 0);
        let own = texts.push_all(text, ends)?;
        numbers.resize(first + ends.len(), UNSET);
        for ((number, own), &end) in numbers[first..].iter_mut().zip(own).zip(ends) {
            *number = if std::mem::replace(&mut start, end) < end { own } else { *number };
        }
        Ok(())
    }

    /// The number by which members of this kind refer to `id`, if any has.
    #[inline]
    pub(crate) fn number_of(&self, member: Entity, how: Membership, id: &str) -> Option<u32> {
        match how {
            Membership::Role => self.granted.find(id),
            Membership::Group(slot) => match &self.table(member).columns[slot] {
                Column::List(items, _) => items.find(id),
                Column::Values(..) => None,
            },
        }
    }

    #[inline]
    pub(crate) fn add_member(&mut self, member: Handle, how: Membership, number: u32) {
        let table = &mut self.tables[member.entity as usize];
        match how {
            Membership::Role => {
                let held = Held { is_role: true, name: number, resource: UNSET };
                table.grants.push((member.index, held));
            }
            Membership::Group(slot) => {
                if let Column::List(_, pairs) = &mut table.columns[slot] {
                    pairs.push((member.index, number));
                }
            }
        }
    }
}
