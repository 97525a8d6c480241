//! Which column fills which attribute or property.

use std::sync::Arc;

use headrace_engine::{Error, Result, suggest};
use headrace_hooks::parse::Ambiguity;

use crate::Entity;
use crate::destination::Target;
use crate::entity::{Form, MOST_PROPERTY, Need};
use crate::mapping::{MappedField, PropertyType, points};

#[derive(Clone)]
pub(crate) enum Slot {
    Field(usize),
    Property(String, PropertyType),
    Scratch(String),
}

#[derive(Clone)]
pub(crate) struct Binding {
    pub(crate) slot: Slot,
    pub(crate) form: Form,
    pub(crate) need: Need,
    /// The first of these that a batch has is read.
    pub(crate) columns: Vec<String>,
    /// True if the source has no mapping, so that its own header names the column.
    pub(crate) is_unmapped: bool,
    /// Stands in for a blank.
    pub(crate) default: Option<String>,
    pub(crate) points: Option<Arc<Ambiguity>>,
}

impl Binding {
    fn new(slot: Slot, form: Form, column: &str) -> Self {
        let points = (form == Form::Number).then(|| Arc::new(points()));
        Self {
            slot,
            form,
            need: Need::Optional,
            columns: vec![column.to_owned()],
            default: None,
            points,
            is_unmapped: false,
        }
    }

    pub(crate) fn fills(&self, slot: usize) -> bool {
        matches!(self.slot, Slot::Field(own) if own == slot)
    }
}

/// The target's own fields. With no mapping, each is read from the column of its name.
pub(super) fn fields(target: Target, mapped: Option<&[MappedField]>) -> Vec<Binding> {
    let is_mapped = |name: &str| {
        mapped.is_none_or(|all| all.iter().any(|f| f.name == name && f.custom_type.is_none()))
    };
    let bindings = target.fields().iter().enumerate().map(|(slot, field)| Binding {
        slot: Slot::Field(slot),
        form: field.form,
        need: field.need,
        columns: field
            .columns()
            .iter()
            .filter(|name| is_mapped(name))
            .map(|&name| name.into())
            .collect(),
        default: None,
        points: None,
        is_unmapped: mapped.is_none(),
    });
    bindings.collect()
}

/// The custom properties and identities among `mapped`, and if asked the fields that are neither.
pub(super) fn extras(
    target: Target,
    mapped: &[MappedField],
    scratch: bool,
) -> Result<Vec<Binding>> {
    let known = || target.fields().iter().flat_map(|field| field.columns());
    let mut bindings = Vec::new();
    for MappedField { name, custom_type, map_to_identity } in mapped {
        let misplaced = |key: &str, only: &str| {
            Error::config(format_args!("`{key}` applies to {only} only")).about(name)
        };
        match (custom_type, target) {
            (Some(of), Target::Entity(entity)) => bindings.push(property(entity, name, *of)?),
            (Some(_), Target::Junction(_)) => return Err(misplaced("custom_type", "entities")),
            (None, _) if known().any(|known| known == name) => {}
            (None, _) => {
                if let Some(hint) = suggest(name, known()).filter(|hint| hint.ends_with('?')) {
                    tracing::warn!("`{name}` is not sent: it has no `custom_type`; {hint}");
                }
                let kept = Binding::new(Slot::Scratch(name.clone()), Form::Any, name);
                bindings.extend(scratch.then_some(kept));
            }
        }
        match Entity::LocalUser.slot("identities").filter(|_| *map_to_identity) {
            Some(slot) if target == Target::Entity(Entity::LocalUser) => {
                bindings.push(Binding::new(Slot::Field(slot), Form::List(None), name));
            }
            Some(_) => tracing::warn!("{}", misplaced("map_to_identity", "`LocalUser`")),
            None => {}
        }
    }
    Ok(bindings)
}

pub(crate) fn is_property_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}

fn property(entity: Entity, name: &str, of: PropertyType) -> Result<Binding> {
    // Veza's own client does not check an identity provider's names.
    if !is_property_name(name) && !matches!(entity, Entity::IdpUser | Entity::IdpGroup) {
        return Err(Error::config(format_args!("Veza refuses the property name `{name}`"))
            .with_help("give it a `destination_field` of letters and `_` only, with no digits")
            .about(name));
    }
    let form = match of {
        PropertyType::String => Form::Short(MOST_PROPERTY),
        PropertyType::Number => Form::Number,
        PropertyType::Boolean => Form::Bool,
        PropertyType::Timestamp => Form::Time,
        PropertyType::StringList => Form::Texts,
    };
    Ok(Binding::new(Slot::Property(name.to_owned(), of), form, name))
}
