//! A quicker way into the compact model, for the usual rows at the start of a batch. It gives what
//! the row-by-row way gives, and leaves to that way whatever follows the first unusual row.

use foldhash::HashSet;
use headrace_engine::{Batch, Result};

use super::entities::{BLANK, fills_blanks, put};
use super::junction::Links;
use super::{Pass, Row};
use crate::destination::{FROM, FROM_TYPE, Junction, ON_RESOURCE, TO, Target};
use crate::entity::Form;
use crate::feed::Prepared;
use crate::model::{Membership, Model};
use crate::{Entity, EntityStore, Handle};

/// The groups or roles that are known to exist, by their number in the model's memberships.
#[derive(Clone, Default)]
pub(super) struct Known(Vec<bool>);

impl Known {
    /// Makes `owner` a member, unless `id` has yet to be looked up.
    #[inline]
    fn admit(&self, owner: Handle, how: Membership, id: &str, model: &mut Model) -> bool {
        let number = model.number_of(owner.entity, how, id);
        let number = number.filter(|number| self.0.get(*number as usize) == Some(&true));
        number.inspect(|number| model.add_member(owner, how, *number)).is_some()
    }

    fn learn(&mut self, owner: Handle, how: Membership, id: &str, model: &Model) {
        if let Some(number) = model.number_of(owner.entity, how, id) {
            self.0.resize(self.0.len().max(number as usize + 1), false);
            self.0[number as usize] = true;
        }
    }
}

impl Pass {
    /// Returns how many rows it has taken.
    pub(super) fn take_usual(
        &mut self,
        (batch, prepared): (&Batch, &Prepared),
        generated: &mut HashSet<Handle>,
        model: &mut Model,
    ) -> Result<usize> {
        let rows = (0..batch.num_rows()).map(|index| Row { batch, prepared, index });
        let feeder = self.feeder.clone();
        match feeder.target {
            Target::Junction(junction) => {
                self.join_known(&Links::new(junction, &feeder, prepared), rows, model)
            }
            Target::Entity(Entity::Resource | Entity::Enriched) => Ok(0),
            Target::Entity(_) if feeder.maps_permissions => Ok(0),
            Target::Entity(entity) if feeder.makers.iter().any(|m| m.entity == entity) => Ok(0),
            Target::Entity(entity) => {
                let Some((first, count)) = self.create_new(entity, rows.clone(), model)? else {
                    return Ok(0);
                };
                self.fill_columns(first, count, prepared, model)?;
                self.generate_known(first, rows.take(count), generated, model).map(|()| count)
            }
        }
    }

    /// Makes entities until an id is taken. Returns the first, and how many there are.
    fn create_new<'a>(
        &mut self,
        entity: Entity,
        rows: impl Iterator<Item = Row<'a>>,
        model: &mut Model,
    ) -> Result<Option<(Handle, usize)>> {
        let mut made = None;
        for row in rows {
            let key = row.prepared.keys.get(row.index);
            let Some(handle) = model.create_unless_taken(entity, key)? else { break };
            self.note_new(handle, key, row);
            made.get_or_insert((handle, 0)).1 += 1;
        }
        Ok(made)
    }

    fn fill_columns(
        &self,
        first: Handle,
        count: usize,
        prepared: &Prepared,
        model: &mut Model,
    ) -> Result<()> {
        let bindings = self.feeder.bindings.iter().zip(&self.slots[0]).zip(&prepared.cells);
        for ((binding, slot), cells) in bindings {
            let Some((slot, cells)) = slot.zip(cells.as_ref()) else { continue };
            let mut handles = (0..count).map(|row| (nth(first, row), row));
            if matches!(binding.form, Form::List(_)) {
                handles.try_for_each(|(to, row)| put((to, slot), binding, (cells, row), model))?;
                continue;
            }
            model.set_run(first, slot, cells.first(count))?;
            if fills_blanks(first.entity, binding) {
                let mut blanks = handles.filter(|(_, row)| cells.get(*row).is_empty());
                blanks.try_for_each(|(to, _)| model.set(to, slot, BLANK))?;
            }
        }
        Ok(())
    }

    fn generate_known<'a>(
        &mut self,
        first: Handle,
        rows: impl Iterator<Item = Row<'a>>,
        generated: &mut HashSet<Handle>,
        model: &mut Model,
    ) -> Result<()> {
        let makers = self.feeder.makers.iter();
        let only_joins = makers
            .map(|maker| maker.membership_of(first.entity).filter(|_| maker.bindings.is_empty()));
        let mut makers = Vec::from_iter(only_joins.map(|how| (how, 0)));
        self.known.resize(makers.len(), Known::default());
        for row in rows {
            let owner = nth(first, row.index);
            for (number, (made, (how, next))) in
                row.prepared.made.iter().zip(&mut makers).enumerate()
            {
                while made.rows.get(*next) == Some(&(row.index as u32)) {
                    let id = made.ids.value(*next);
                    if !how.is_some_and(|how| self.known[number].admit(owner, how, id, model))
                        && self.make(owner, row, (number, made, *next), generated, model)?
                        && let Some(how) = *how
                    {
                        self.known[number].learn(owner, how, id, model);
                    }
                    *next += 1;
                }
            }
        }
        Ok(())
    }

    fn join_known<'a>(
        &mut self,
        links: &Links,
        rows: impl Iterator<Item = Row<'a>>,
        model: &mut Model,
    ) -> Result<usize> {
        let (user, groups) = links.user;
        let how = match links.junction {
            Junction::GroupMembership => groups.map(Membership::Group),
            Junction::RoleAssignment => Some(Membership::Role),
            Junction::PermissionAssignment | Junction::RolePermission => None,
        };
        let (Some(how), [Some(members), Some(ids), None, None]) =
            (how, [FROM, TO, FROM_TYPE, ON_RESOURCE].map(|slot| links.column(slot)))
        else {
            return Ok(0);
        };
        self.known.resize(1, Known::default());
        let mut count = 0;
        for row in rows {
            let Some(owner) = model.find(user, members.get(row.index))? else { break };
            let id = ids.get(row.index);
            if !self.known[0].admit(owner, how, id, model) {
                if self.join(links, row, model)?.is_some() {
                    break;
                }
                self.known[0].learn(owner, how, id, model);
            }
            count += 1;
        }
        Ok(count)
    }
}

fn nth(first: Handle, row: usize) -> Handle {
    Handle { index: first.index + row as u32, ..first }
}
