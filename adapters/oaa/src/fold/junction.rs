//! Rows that link two entities. One that names an unknown entity is a bad row.

use headrace_engine::Result;

use super::{Fault, Pass, Row};
use crate::destination::{FROM, FROM_TYPE, Junction, ON_RESOURCE, TO, Target};
use crate::{Entity, EntityStore, Grant, ProviderKind};

impl Pass {
    /// Makes the row's link, or says why it cannot.
    pub(super) fn join(
        &mut self,
        junction: Junction,
        row: Row,
        store: &mut dyn EntityStore,
    ) -> Result<Option<Fault>> {
        let feeder = &*self.feeder;
        let fault =
            |slot: usize, why| Ok(Some((Target::Junction(junction).fields()[slot].name, why)));
        let dangling = |slot, entity: Entity| {
            fault(slot, format!("no {} has the id {:?}", entity.noun(), row.field(feeder, slot)))
        };
        let (user, group) = match feeder.app.kind {
            ProviderKind::Idp => (Entity::IdpUser, Entity::IdpGroup),
            ProviderKind::Hris => (Entity::Employee, Entity::HrisGroup),
            _ => (Entity::LocalUser, Entity::LocalGroup),
        };
        let holder = match &*row.field(feeder, FROM_TYPE).trim().to_ascii_lowercase() {
            _ if junction == Junction::RolePermission => Entity::LocalRole,
            "" | "user" | "local_user" | "employee" => user,
            "group" | "local_group" => group,
            other => return fault(FROM_TYPE, format!("{other:?} is neither `user` nor `group`")),
        };
        let Some(from) = store.find(holder, row.field(feeder, FROM))? else {
            return dangling(FROM, holder);
        };
        let on = match row.field(feeder, ON_RESOURCE) {
            "" => None,
            id => match store.find(Entity::Resource, id)? {
                None => return dangling(ON_RESOURCE, Entity::Resource),
                found => found,
            },
        };
        let to = row.field(feeder, TO);
        match junction {
            Junction::GroupMembership => match (store.find(group, to)?, holder.slot("groups")) {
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
