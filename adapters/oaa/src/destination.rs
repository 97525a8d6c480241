//! What the rows of a source become: entities, or links between them.

use headrace_engine::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::entity::{Attribute, Form, Need};
use crate::{Entity, ProviderKind};

/// What each row of a source becomes in Veza.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Destination {
    /// Nothing: other sources or hooks read it.
    None,
    /// A user of an application.
    LocalUser,
    /// A group of an application.
    LocalGroup,
    /// A role of an application.
    LocalRole,
    /// A resource of an application.
    Resource,
    /// A user of an identity provider.
    User,
    /// A group of an identity provider or an HR system.
    Group,
    /// An employee in an HR system.
    Employee,
    /// Properties for an entity that Veza knows.
    EnrichedEntity,
    /// Puts a user, an employee or a group in a group.
    GroupMembership,
    /// Gives a user or a group a role.
    RoleAssignment,
    /// Gives a user or a group a permission.
    PermissionAssignment,
    /// Gives a role a permission.
    RolePermission,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Junction {
    GroupMembership,
    RoleAssignment,
    PermissionAssignment,
    RolePermission,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Entity(Entity),
    Junction(Junction),
}

impl Destination {
    pub(crate) fn target(self, kind: ProviderKind) -> Result<Target> {
        use ProviderKind::*;
        Ok(match (self, kind) {
            (Self::LocalUser, CustomApp) => Target::Entity(Entity::LocalUser),
            (Self::LocalGroup, CustomApp) => Target::Entity(Entity::LocalGroup),
            (Self::LocalRole, CustomApp) => Target::Entity(Entity::LocalRole),
            (Self::Resource, CustomApp) => Target::Entity(Entity::Resource),
            (Self::User, Idp) => Target::Entity(Entity::IdpUser),
            (Self::Group, Idp) => Target::Entity(Entity::IdpGroup),
            (Self::Employee, Hris) => Target::Entity(Entity::Employee),
            (Self::Group, Hris) => Target::Entity(Entity::HrisGroup),
            (Self::EnrichedEntity, EntityEnrichment) => Target::Entity(Entity::Enriched),
            (Self::GroupMembership, CustomApp | Idp | Hris) => {
                Target::Junction(Junction::GroupMembership)
            }
            (Self::RoleAssignment, CustomApp) => Target::Junction(Junction::RoleAssignment),
            (Self::PermissionAssignment, CustomApp) => {
                Target::Junction(Junction::PermissionAssignment)
            }
            (Self::RolePermission, CustomApp) => Target::Junction(Junction::RolePermission),
            _ => {
                let own = match kind {
                    CustomApp => "`LocalUser`, `LocalGroup`, `LocalRole` or `Resource`",
                    Idp => "`User` or `Group`",
                    Hris => "`Employee` or `Group`",
                    EntityEnrichment => "`EnrichedEntity`",
                };
                let foreign = format!("{} has no destination `{self:?}`", kind.spelling());
                let help = format!("write {own}, or change `destination_type`");
                return Err(Error::config(foreign).about("destination").with_help(help));
            }
        })
    }
}

/// The slots of a junction's fields.
pub(crate) const FROM: usize = 0;
pub(crate) const TO: usize = 1;
pub(crate) const FROM_TYPE: usize = 2;
pub(crate) const ON_RESOURCE: usize = 3;

const fn key(name: &'static str) -> Attribute {
    Attribute::new(name, Form::Key)
}

const fn end(name: &'static str) -> Attribute {
    key(name).needed(Need::Filled)
}

impl Target {
    pub(crate) fn fields(self) -> &'static [Attribute] {
        const MEMBERSHIP: &[Attribute] = &[end("member_id"), end("group_id"), key("member_type")];
        const ROLE: &[Attribute] =
            &[end("identity_id"), end("role_id"), key("identity_type"), key("resource_id")];
        const PERMISSION: &[Attribute] =
            &[end("identity_id"), end("permission"), key("identity_type"), key("resource_id")];
        const ROLE_PERMISSION: &[Attribute] = &[end("role_id"), end("permission")];
        match self {
            Self::Entity(entity) => entity.attributes(),
            Self::Junction(Junction::GroupMembership) => MEMBERSHIP,
            Self::Junction(Junction::RoleAssignment) => ROLE,
            Self::Junction(Junction::PermissionAssignment) => PERMISSION,
            Self::Junction(Junction::RolePermission) => ROLE_PERMISSION,
        }
    }
}
