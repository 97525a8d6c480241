//! The second entity store: an `oaaclient` provider, which hooks see and change as the fold goes.

use headrace::Result;
use headrace_engine::columns::json::Value;
use headrace_oaa::mapping::PropertyType;
use headrace_oaa::{Entity, EntityStore, Grant, Handle, PermissionType};
use pyo3::call::PyCallArgs;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::errors::{OrRaise, in_python};
use crate::from_python::write_json;
use crate::to_python::ToPython;

/// Wraps a `headrace.oaa._provider.Store`, which numbers its entities itself.
pub(crate) struct Provider<'py> {
    store: Bound<'py, PyAny>,
    entities: Bound<'py, PyList>,
    /// For each kind of entity.
    slots: Vec<Vec<Slot<'py>>>,
}

/// The dict that holds a value, unless it is an attribute, and its name.
type Slot<'py> = (Option<Bound<'py, PyString>>, Bound<'py, PyString>);

fn raised<T>(outcome: PyResult<T>) -> Result<T> {
    outcome.or_else(|error| in_python(|_| Err(error)))
}

fn kind(entity: Entity) -> String {
    format!("{entity:?}")
}

impl<'py> Provider<'py> {
    pub(crate) fn new(store: Bound<'py, PyAny>) -> PyResult<Self> {
        let entities = store.getattr("entities")?.cast_into()?;
        Ok(Self { store, entities, slots: vec![Vec::new(); Entity::ALL.len()] })
    }

    fn call(
        &self,
        method: &Bound<'py, PyString>,
        arguments: impl PyCallArgs<'py>,
    ) -> Result<Bound<'py, PyAny>> {
        raised(self.store.call_method1(method, arguments))
    }

    /// Adds a slot after the attributes. `role` says what `name` is.
    fn add_slot(&mut self, entity: Entity, role: &str, name: &str) -> Result<usize> {
        let (method, mut slots) =
            (intern!(self.store.py(), "slot"), std::mem::take(&mut self.slots[entity as usize]));
        let attributes = entity
            .attributes()
            .iter()
            .skip(slots.len())
            .map(|attribute| ("attribute", attribute.name));
        for (role, name) in attributes.chain((!role.is_empty()).then_some((role, name))) {
            slots.push(raised(self.call(method, (kind(entity), role, name))?.extract())?);
        }
        self.slots[entity as usize] = slots;
        Ok(self.slots[entity as usize].len() - 1)
    }

    /// The entity, and where it keeps the value of `slot`.
    fn locate(&mut self, handle: Handle, slot: usize) -> Result<(Bound<'py, PyAny>, &Slot<'py>)> {
        if self.slots[handle.entity as usize].is_empty() {
            self.add_slot(handle.entity, "", "")?;
        }
        let entity = self.entities.get_item(handle.index as usize)?;
        Ok((entity, &self.slots[handle.entity as usize][slot]))
    }
}

impl EntityStore for Provider<'_> {
    fn define(&mut self, entity: Entity, scope: &str, name: &str, of: PropertyType) -> Result<()> {
        self.call(intern!(self.store.py(), "define"), (kind(entity), scope, name, of.name()))
            .map(drop)
    }

    fn property(&mut self, entity: Entity, key: &str) -> Result<usize> {
        self.add_slot(entity, "property", key)
    }

    fn scratch(&mut self, entity: Entity, name: &str) -> Result<Option<usize>> {
        self.add_slot(entity, "scratch", name).map(Some)
    }

    fn find(&mut self, entity: Entity, id: &str) -> Result<Option<Handle>> {
        let index: Option<u32> =
            self.call(intern!(self.store.py(), "find"), (entity as usize, id))?.extract()?;
        Ok(index.map(|index| Handle { entity, index }))
    }

    fn create(&mut self, entity: Entity, id: &str, parent: Option<Handle>) -> Result<Handle> {
        let arguments = (entity as usize, id, parent.map(|parent| parent.index));
        Ok(Handle {
            entity,
            index: self.call(intern!(self.store.py(), "create"), arguments)?.extract()?,
        })
    }

    fn get(&mut self, handle: Handle, slot: usize) -> Result<Option<String>> {
        let (entity, (holder, name)) = self.locate(handle, slot)?;
        let value = raised(match holder {
            Some(holder) => entity.getattr(holder)?.call_method1("get", (name,)).map(Some),
            None => entity.getattr_opt(name),
        })?;
        let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(None) };
        let mut json = Vec::new();
        write_json(&value, 0, &mut json)?;
        Ok(Some(String::from_utf8(json)?))
    }

    fn set(&mut self, handle: Handle, slot: usize, json: &str) -> Result<()> {
        let value = ToPython::new(self.store.py()).json(Value::parse(json).or_raise()?)?;
        let (entity, (holder, name)) = self.locate(handle, slot)?;
        raised(match holder {
            Some(holder) => entity.getattr(holder)?.set_item(name, value),
            None => entity.setattr(name, value),
        })
    }

    fn link(&mut self, handle: Handle, slot: usize, item: &str) -> Result<()> {
        let (entity, (_, name)) = self.locate(handle, slot)?;
        let arguments = (entity, name.clone(), item);
        self.call(intern!(self.store.py(), "link"), arguments).map(drop)
    }

    fn grant(&mut self, holder: Handle, what: Grant, name: &str, on: Option<Handle>) -> Result<()> {
        let arguments = (holder.index, what == Grant::Role, name, on.map(|on| on.index));
        self.call(intern!(self.store.py(), "grant"), arguments).map(drop)
    }

    fn define_permission(&mut self, name: &str, types: &[PermissionType]) -> Result<()> {
        let types: Vec<_> = types.iter().map(|each| format!("{each:?}")).collect();
        self.call(intern!(self.store.py(), "define_permission"), (name, types)).map(drop)
    }
}
