//! Rows that link two entities. One that names an unknown entity is a bad row.

use headrace_engine::Result;

use super::{Fault, Pass, Row};
use crate::destination::{FROM, FROM_TYPE, Junction, ON_RESOURCE, TO, Target};
use crate::feed::{Converted, Prepared};
use crate::{Entity, EntityStore, Feeder, Grant, ProviderKind};

/// What the rows of one batch have in common.
pub(super) struct Links<'a> {
    pub(super) junction: Junction,
    /// By slot.
    fields: Vec<Option<&'a Converted>>,
    /// Each with the slot of its groups.
    pub(super) user: (Entity, Option<usize>),
    group: (Entity, Option<usize>),
}

impl<'a> Links<'a> {
    pub(super) fn new(junction: Junction, feeder: &Feeder, prepared: &'a Prepared) -> Self {
        let [user, group] = match feeder.app.kind {
            ProviderKind::Idp => [Entity::IdpUser, Entity::IdpGroup],
            ProviderKind::Hris => [Entity::Employee, Entity::HrisGroup],
            _ => [Entity::LocalUser, Entity::LocalGroup],
        }
        .map(|entity| (entity, entity.slot("groups")));
        let slots = 0..Target::Junction(junction).fields().len();
        let fields = slots.map(|slot| prepared.cells[feeder.binding_of(slot)?].as_ref());
        Self { junction, fields: fields.collect(), user, group }
    }

    pub(super) fn column(&self, slot: usize) -> Option<&'a Converted> {
        self.fields.get(slot).copied().flatten()
    }
}

impl Pass {
    /// Makes the row's link, or says why it cannot.
    pub(super) fn join(
        &mut self,
        links: &Links,
        row: Row,
        store: &mut dyn EntityStore,
    ) -> Result<Option<Fault>> {
        let (feeder, junction, group) = (&*self.feeder, links.junction, links.group.0);
        let field = |slot: usize| links.column(slot).map_or("", |cells| cells.get(row.index));
        let fault =
            |slot: usize, why| Ok(Some((Target::Junction(junction).fields()[slot].name, why)));
        let dangling = |slot, entity: Entity| {
            fault(slot, format!("no {} has the id {:?}", entity.noun(), field(slot)))
        };
        let (holder, groups) = match field(FROM_TYPE) {
            _ if junction == Junction::RolePermission => (Entity::LocalRole, None),
            "" => links.user,
            named => match &*named.trim().to_ascii_lowercase() {
                "" | "user" | "local_user" | "employee" => links.user,
                "group" | "local_group" => links.group,
                other => {
                    return fault(FROM_TYPE, format!("{other:?} is neither `user` nor `group`"));
                }
            },
        };
        let Some(from) = store.find(holder, field(FROM))? else {
            return dangling(FROM, holder);
        };
        let on = match field(ON_RESOURCE) {
            "" => None,
            id => match store.find(Entity::Resource, id)? {
                None => return dangling(ON_RESOURCE, Entity::Resource),
                found => found,
            },
        };
        let to = field(TO);
        match junction {
            Junction::GroupMembership => match (store.find(group, to)?, groups) {
                (None, _) => return dangling(TO, group),
                (Some(same), _) if same == from => {
                    return fault(TO, format!("{to:?} is in itself"));
                }
                (_, None) => return fault(FROM_TYPE, "HRIS groups do not nest".to_owned()),
                (_, Some(slot)) => store.link(from, slot, to)?,
            },
            Junction::RoleAssignment => match store.find(Entity::LocalRole, to)? {
                None => return dangling(TO, Entity::LocalRole),
                Some(_) => store.grant(from, Grant::Role, to, on)?,
            },
            Junction::PermissionAssignment | Junction::RolePermission => {
                if !feeder.app.permissions.contains_key(to) {
                    self.untyped.add(|| row.describe(to));
                }
                if junction == Junction::RolePermission {
                    return self.permit(from, to, store).map(|()| None);
                }
                store.define_permission(to, feeder.app.permission_types(to))?;
                store.grant(from, Grant::Permission, to, on)?;
            }
        }
        Ok(None)
    }
}
