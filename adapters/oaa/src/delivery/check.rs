//! Veza's rules, for a payload that hooks have had their hands on.
//!
//! The compact model needs none of this but the warning: its values were checked on their way in.

use std::fmt::Display;
use std::io::{Read, Seek};

use foldhash::HashSet;
use headrace_engine::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Staged;
use crate::entity::{MOST_DESCRIPTION, MOST_PROPERTY};
use crate::feed::{is_property_name, is_rfc_3339};

/// A payload, or its application. The long lists are still JSON text.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Owner<'a> {
    custom_property_definition: Value,
    applications: Vec<Owner<'a>>,
    local_users: Vec<&'a RawValue>,
    local_groups: Vec<&'a RawValue>,
    local_roles: Vec<&'a RawValue>,
    users: Vec<&'a RawValue>,
    groups: Vec<&'a RawValue>,
    employees: Vec<&'a RawValue>,
    resources: Vec<Item>,
    identity_to_permissions: Vec<&'a RawValue>,
}

impl Owner<'_> {
    /// Each list of entities, with its key and that of its property definitions.
    fn lists(&self) -> [(&'static str, &'static str, &[&RawValue]); 6] {
        [
            ("local_users", "local_user_properties", &self.local_users),
            ("local_groups", "local_group_properties", &self.local_groups),
            ("local_roles", "local_role_properties", &self.local_roles),
            ("users", "user_properties", &self.users),
            ("groups", "group_properties", &self.groups),
            ("employees", "employee_properties", &self.employees),
        ]
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    id: Value,
    identity: Value,
    name: Value,
    description: Value,
    resource_type: Value,
    custom_properties: serde_json::Map<String, Value>,
    groups: Value,
    roles: Value,
    sub_resources: Vec<Item>,
}

#[derive(Deserialize)]
struct Holder {
    #[serde(default)]
    role_assignments: Vec<Assignment>,
}

#[derive(Deserialize)]
struct Assignment {
    role: Value,
}

/// Fails for a value that Veza would refuse, and warns of references to nothing. Blanks pass.
pub fn check_payload(staged: &Staged) -> Result<()> {
    let (mut file, mut text) = (&staged.file, String::new());
    file.rewind()?;
    file.read_to_string(&mut text)?;
    let top: Owner = serde_json::from_str(&text)?;
    let (owner, defined) = match top.applications.first() {
        Some(application) => (application, &top.custom_property_definition["applications"][0]),
        None => (&top, &top.custom_property_definition),
    };
    let (mut known, mut named) = (HashSet::default(), HashSet::default());
    for (list, properties, items) in owner.lists() {
        for json in items {
            let item: Item = serde_json::from_str(json.get())?;
            item.check(list, &defined[properties])?;
            known.extend(list.contains("groups").then(|| ("groups", item.key().to_lowercase())));
            known.extend(list.contains("roles").then(|| ("roles", item.key().to_lowercase())));
            for (field, items) in [("groups", &item.groups), ("roles", &item.roles)] {
                named.extend(
                    items.as_array().into_iter().flatten().map(|to| (list, field, text_of(to))),
                );
            }
        }
    }
    let mut resources = Vec::from_iter(&owner.resources);
    while let Some(resource) = resources.pop() {
        let mut types = defined["resources"].as_array().into_iter().flatten();
        let own = types.find(|each| each["resource_type"] == resource.resource_type);
        resource.check("resources", own.map_or(&Value::Null, |own| &own["properties"]))?;
        resources.extend(&resource.sub_resources);
    }
    for json in &top.identity_to_permissions {
        let assignments = serde_json::from_str::<Holder>(json.get())?.role_assignments;
        named.extend(assignments.iter().map(|to| ("assignments", "roles", text_of(&to.role))));
    }
    let mut unknown = Vec::from_iter(named);
    unknown.retain(|(_, field, to)| !known.contains(&(*field, to.to_lowercase())));
    unknown.sort();
    for alike in unknown.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let ids: Vec<_> = alike.iter().map(|(.., id)| id.as_str()).collect();
        warn_of_dangling(alike[0].0, alike[0].1, &ids);
    }
    Ok(())
}

pub(crate) fn warn_of_dangling(owners: impl Display, field: &str, unknown: &[&str]) {
    if let Some(first) = unknown.first() {
        let count = unknown.len();
        tracing::warn!(
            "{owners} name `{field}` that do not exist: {count} in all, such as {first:?}"
        );
    }
}

/// An id, or the id in a reference such as `{"identity": id}`.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(wrapper) => wrapper.values().next().map(text_of).unwrap_or_default(),
        other => other.to_string(),
    }
}

impl Item {
    fn key(&self) -> String {
        let keys = [&self.id, &self.identity, &self.name];
        keys.into_iter().find(|key| !key.is_null()).map(text_of).unwrap_or_default()
    }

    fn check(&self, list: &str, defined: &Value) -> Result<()> {
        let refuse = |why: String| {
            Err(Error::new(format_args!(
                "Veza would refuse {:?} among `{list}`: {why}",
                self.key()
            )))
        };
        let is_longer =
            |value: &Value, most| value.as_str().is_some_and(|v| v.chars().count() > most);
        if list == "resources" && is_longer(&self.description, MOST_DESCRIPTION) {
            return refuse(format!("its description is longer than {MOST_DESCRIPTION} characters"));
        }
        for (name, value) in &self.custom_properties {
            let mut types = defined.as_object().into_iter().flatten();
            let of = types.find(|(known, _)| known.eq_ignore_ascii_case(name));
            let Some(of) = of.and_then(|(_, of)| of.as_str()) else {
                let rule = if is_property_name(name) { "is not defined" } else { "has a bad name" };
                return refuse(format!("the property `{name}` {rule}"));
            };
            let fits = match of {
                _ if value.is_null() || value == "" => true,
                "STRING" => value.is_string() && !is_longer(value, MOST_PROPERTY),
                "NUMBER" => value.is_number(),
                "BOOLEAN" => value.is_boolean(),
                "TIMESTAMP" => value.as_str().is_some_and(is_rfc_3339),
                _ => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
            };
            if !fits {
                let shown: String = value.to_string().chars().take(80).collect();
                return refuse(format!("the property `{name}` is {shown}, which is no valid {of}"));
            }
        }
        Ok(())
    }
}
