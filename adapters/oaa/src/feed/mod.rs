//! One source's way into a payload: its destination, and the checks that its config must pass.

mod binding;
mod convert;
mod prepare;

use std::sync::Arc;

pub(crate) use binding::{Binding, Slot, is_property_name};
pub(crate) use convert::{Converted, is_rfc_3339};
use headrace_engine::{Error, Result};
use headrace_hooks::ColumnRef;
pub use prepare::Prepare;
pub(crate) use prepare::{Made, Prepared};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::destination::Target;
use crate::entity::Need;
use crate::generators::{Generator, GeneratorKind};
use crate::mapping::{MappedField, PropertyType};
use crate::model::Membership;
use crate::{App, Destination, Entity, ProviderKind};

/// The keys of a source that say what it is to Veza.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeederConfig {
    /// What each row becomes. It needs an `app` block.
    pub destination: Option<Destination>,
    /// The data source whose payload it joins. The default is that of `app`.
    pub datasource: Option<String>,
    /// The type of each `Resource` that has none of its own.
    resource_type: Option<String>,
    /// The type of each `EnrichedEntity` that has none of its own.
    entity_type: Option<String>,
    /// The data source of each `EnrichedEntity` that has none of its own.
    data_source_id: Option<String>,
    /// Gives each `LocalRole` a permission of its name, with types from `permission_to_veza_map`.
    #[serde(default)]
    do_perm_mapping: bool,
    /// Makes each `Resource` with a parent a sub-resource.
    tree: Option<TreeConfig>,
    /// Lets a push go ahead although this source of users or employees has no rows.
    #[serde(default)]
    allow_empty: bool,
}

/// How resources nest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TreeConfig {
    /// The column by which children name a row.
    id_field: String,
    /// The column that names the parent. It is blank at the top.
    parent_id_field: String,
    /// Veza accepts only the default, `sub_resources`.
    sub_fieldname: Option<String>,
}

/// A generator, and the fields that it sets on what it makes.
pub(crate) struct Maker {
    pub(crate) generator: Generator,
    pub(crate) entity: Entity,
    pub(crate) bindings: Vec<Binding>,
}

impl Maker {
    /// How a row's own entity comes to belong to what it makes.
    pub(crate) fn membership_of(&self, owner: Entity) -> Option<Membership> {
        let can_hold = matches!(owner, Entity::LocalUser | Entity::LocalGroup);
        match self.entity {
            _ if !self.generator.add_membership || !can_hold => None,
            Entity::LocalRole => Some(Membership::Role),
            _ => owner.slot("groups").map(Membership::Group),
        }
    }
}

/// What one source gives to a payload.
pub struct Feeder {
    /// The source's name.
    pub source: String,
    /// The data source whose payload it joins.
    pub datasource: String,
    pub(crate) app: Arc<App>,
    pub(crate) target: Target,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) makers: Vec<Maker>,
    pub(crate) maps_permissions: bool,
    pub(crate) allows_empty: bool,
    /// The columns of a row's id and of its parent's.
    pub(crate) tree: Option<[ColumnRef; 2]>,
}

impl Feeder {
    /// `None` for a source with no destination. `mapped` is `None` if it has no mapping.
    /// With `scratch`, mapped fields that no payload has are converted too.
    pub fn new(
        source: &str,
        app: &Arc<App>,
        config: FeederConfig,
        (mapped, generators): (Option<&[MappedField]>, Vec<Generator>),
        scratch: bool,
    ) -> Result<Option<Self>> {
        let Some(destination) = config.destination.filter(|to| *to != Destination::None) else {
            if !generators.is_empty() {
                tracing::warn!("`generators` have no effect on a source with no `destination`");
            }
            return Ok(None);
        };
        let target = destination.target(app.kind)?;
        warn_of_idle_keys(&config, destination);
        let mut bindings = binding::fields(target, mapped);
        for (binding, field) in bindings.iter_mut().zip(target.fields()) {
            binding.default = match field.name {
                "resource_type" => config.resource_type.clone(),
                "type" => config.entity_type.clone(),
                "data_source_id" => config.data_source_id.clone(),
                "group_type" if mapped.is_none() || binding.columns.is_empty() => {
                    Some(app.group_type.clone())
                }
                _ => None,
            };
            if binding.need > Need::Optional
                && binding.columns.is_empty()
                && binding.default.is_none()
            {
                return Err(unmapped(destination, field.columns()[0]));
            }
        }
        bindings.retain(|binding| !binding.columns.is_empty() || binding.default.is_some());
        bindings.extend(binding::extras(target, mapped.unwrap_or_default(), scratch)?);
        let tree = config.tree.filter(|_| destination == Destination::Resource);
        Ok(Some(Self {
            source: source.to_owned(),
            datasource: config.datasource.unwrap_or_else(|| app.default_datasource()),
            app: app.clone(),
            target,
            bindings,
            makers: makers(generators, target, app.kind)?,
            maps_permissions: config.do_perm_mapping && destination == Destination::LocalRole,
            allows_empty: config.allow_empty,
            tree: tree.map(|tree| [tree.id_field, tree.parent_id_field].map(ColumnRef::new)),
        }))
    }

    /// True if its rows link entities, and so must wait until all of those exist.
    pub fn is_junction(&self) -> bool {
        matches!(self.target, Target::Junction(_))
    }

    pub(crate) fn binding_of(&self, slot: usize) -> Option<usize> {
        self.bindings.iter().position(|binding| binding.fills(slot))
    }

    /// Each custom property with its entity, and its scope unless that differs by row.
    pub(crate) fn properties(&self) -> Vec<(Entity, Option<&str>, &str, PropertyType)> {
        let own = match self.target {
            Target::Entity(entity) => Some((entity, &self.bindings)),
            Target::Junction(_) => None,
        };
        let made = self.makers.iter().map(|maker| (maker.entity, &maker.bindings));
        let mut properties = Vec::new();
        for (entity, bindings) in own.into_iter().chain(made) {
            let scope = match entity.scope_slot().and_then(|slot| self.binding_of(slot)) {
                Some(index) => self.bindings[index].default.as_deref(),
                None => Some(""),
            };
            properties.extend(bindings.iter().filter_map(|binding| match &binding.slot {
                Slot::Property(name, of) => Some((entity, scope, name.as_str(), *of)),
                _ => None,
            }));
        }
        properties
    }

    /// Fails if a property of this source has another type in one of `earlier`.
    pub fn agree_with(&self, earlier: &[Arc<Self>]) -> Result<()> {
        let sources = earlier.iter().map(Arc::as_ref).filter(|e| e.datasource == self.datasource);
        let own = self.properties();
        for other in sources.chain([self]) {
            for (entity, scope, name, of) in other.properties() {
                let clash = own.iter().find(|own| {
                    (own.0, own.1) == (entity, scope)
                        && own.2.eq_ignore_ascii_case(name)
                        && own.3 != of
                });
                if let Some((.., name, own)) = clash {
                    let (own, of, other) = (own.name(), of.name(), &other.source);
                    let clash = format!("`{name}` is {own} here, and {of} in `{other}`");
                    return Err(Error::config(clash)
                        .about(name)
                        .with_help("a property has one type"));
                }
            }
        }
        Ok(())
    }
}

fn unmapped(destination: Destination, field: &str) -> Error {
    let help = match field {
        "resource_type" | "entity_type" | "data_source_id" => format!("give the source `{field}:`"),
        _ => format!("add `COLUMN: {field}` to `field_mapping`, with no `custom_type`"),
    };
    let missing = Error::config(format_args!("`{destination:?}` needs the field `{field}`"));
    missing.about("destination").with_help(help)
}

fn warn_of_idle_keys(config: &FeederConfig, destination: Destination) {
    let keys = [
        ("resource_type", config.resource_type.is_some(), Destination::Resource),
        ("tree", config.tree.is_some(), Destination::Resource),
        ("entity_type", config.entity_type.is_some(), Destination::EnrichedEntity),
        ("data_source_id", config.data_source_id.is_some(), Destination::EnrichedEntity),
        ("do_perm_mapping", config.do_perm_mapping, Destination::LocalRole),
    ];
    for (key, _, only) in keys.iter().filter(|(_, is_set, only)| *is_set && *only != destination) {
        tracing::warn!("`{key}` has no effect: it is for the destination `{only:?}`");
    }
    let nesting = config.tree.as_ref().and_then(|tree| tree.sub_fieldname.as_deref());
    if nesting.is_some_and(|name| name != "sub_resources") {
        tracing::warn!("`sub_fieldname` has no effect: Veza nests under `sub_resources`");
    }
}

fn makers(generators: Vec<Generator>, target: Target, kind: ProviderKind) -> Result<Vec<Maker>> {
    if kind == ProviderKind::EntityEnrichment && !generators.is_empty() {
        tracing::warn!("`generators` have no effect on enriched entities");
        return Ok(Vec::new());
    }
    let maker = |generator: Generator| {
        let refuse = |why: &str| Err(Error::config(why).about(&generator.name));
        let entity = match generator.kind {
            GeneratorKind::Group => Entity::LocalGroup,
            GeneratorKind::Role => Entity::LocalRole,
        };
        if kind != ProviderKind::CustomApp || matches!(target, Target::Junction(_)) {
            return refuse(
                "generators are for the users, groups, roles and resources of CUSTOM_APP",
            );
        }
        if generator.add_membership
            && entity == Entity::LocalRole
            && target == Target::Entity(entity)
        {
            return refuse(
                "a role cannot hold a role; map `roles`, or set `add_membership: false`",
            );
        }
        let mut bindings = binding::fields(Target::Entity(entity), Some(generator.fields()));
        bindings.retain(|binding| !binding.columns.is_empty() && binding.need != Need::Filled);
        bindings.extend(binding::extras(Target::Entity(entity), generator.fields(), false)?);
        Ok(Maker { generator, entity, bindings })
    };
    generators.into_iter().map(maker).collect()
}
