//! Where the fold keeps entities: the compact model, or a provider that Python hooks can see.

use headrace_engine::Result;

use crate::mapping::PropertyType;
use crate::{Entity, PermissionType};

/// One entity. Those of a kind are numbered upwards as the store first meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    /// Its kind.
    pub entity: Entity,
    /// Its number.
    pub index: u32,
}

/// What a user or a group can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    /// A role, by its id.
    Role,
    /// A permission, by its name.
    Permission,
}

/// Holds entities and decides nothing. A *slot* is an index into [`Entity::attributes`], or a
/// number that [`property`](Self::property) or [`scratch`](Self::scratch) gave. Values are JSON.
pub trait EntityStore {
    /// Defines a custom property, under `scope` for resources and enriched entities.
    fn define(&mut self, entity: Entity, scope: &str, name: &str, of: PropertyType) -> Result<()>;

    /// The slot of the custom property with this key.
    fn property(&mut self, entity: Entity, key: &str) -> Result<usize>;

    /// The slot for a mapped field that no payload has, if the store keeps those.
    fn scratch(&mut self, _entity: Entity, _name: &str) -> Result<Option<usize>> {
        Ok(None)
    }

    /// The entity with this id, in any case.
    fn find(&mut self, entity: Entity, id: &str) -> Result<Option<Handle>>;

    /// Adds an entity that [`find`](Self::find) does not know. Only a resource has a `parent`.
    fn create(&mut self, entity: Entity, id: &str, parent: Option<Handle>) -> Result<Handle>;

    /// A value, unless it is unset.
    fn get(&mut self, handle: Handle, slot: usize) -> Result<Option<String>>;

    /// Sets a value.
    fn set(&mut self, handle: Handle, slot: usize, json: &str) -> Result<()>;

    /// Adds plain text to a list, unless it is there.
    fn link(&mut self, handle: Handle, slot: usize, item: &str) -> Result<()>;

    /// Gives `holder` a role or a permission, on a resource or else on the whole application.
    fn grant(&mut self, holder: Handle, what: Grant, name: &str, on: Option<Handle>) -> Result<()>;

    /// Defines a permission, unless there is one of that name in any case.
    fn define_permission(&mut self, name: &str, types: &[PermissionType]) -> Result<()>;
}
