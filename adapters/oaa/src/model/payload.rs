//! The outline of each provider kind's payload.

use std::io::Write;

use headrace_engine::{Context, Result};
use serde_json::{Map, Value, json};

use super::Model;
use super::json::Writer;
use crate::{Entity, ProviderKind};

impl Model {
    /// Writes the payload as one line of ASCII.
    pub(crate) fn write(&self, out: &mut dyn Write, context: &Context) -> Result<()> {
        let out = &mut Writer::new(out, context);
        match self.app.kind {
            ProviderKind::CustomApp => self.write_application(out)?,
            ProviderKind::Idp => self.write_idp(out)?,
            ProviderKind::Hris => self.write_hris(out)?,
            ProviderKind::EntityEnrichment => {
                let types = self.by_scope(Entity::Enriched, "entity_type", "enriched_properties");
                out.open(&json!({ "enriched_entity_property_definitions": types }));
                self.write_lists(&[("enriched_entities", Entity::Enriched)], out)?;
            }
        }
        out.close("}");
        out.flush()
    }

    fn write_application(&self, out: &mut Writer) -> Result<()> {
        let app = &self.app.config;
        let mut defined = json!({
            "application_type": app.application_type,
            "local_user_properties": self.defined(Entity::LocalUser, ""),
            "local_group_properties": self.defined(Entity::LocalGroup, ""),
            "local_role_properties": self.defined(Entity::LocalRole, ""),
            "resources": self.by_scope(Entity::Resource, "resource_type", "properties"),
        });
        if let Some(defined) = defined.as_object_mut() {
            defined.retain(|_, value| *value != json!({}) && *value != json!([]));
        }
        let permissions = self.permissions.values().map(|(name, types)| {
            json!({
                "name": name,
                "permission_type": types,
                "apply_to_sub_resources": false,
                "resource_types": [],
            })
        });
        let (defined, permissions) =
            (json!({ "applications": [defined] }), Value::from_iter(permissions));
        out.open(&json!({ "custom_property_definition": defined, "permissions": permissions }));
        out.raw("\"applications\":[");
        let head = json!({
            "name": app.name,
            "application_type": app.application_type,
            "description": app.description,
            "local_access_creds": [],
            "local_agents": [],
            "local_models": [],
            "tags": [],
            "custom_properties": {},
        });
        out.open(&head);
        let lists = [
            ("local_users", Entity::LocalUser),
            ("local_groups", Entity::LocalGroup),
            ("local_roles", Entity::LocalRole),
            ("resources", Entity::Resource),
        ];
        self.write_lists(&lists, out)?;
        out.close("}],\"identity_to_permissions\":[");
        self.write_grants(Entity::LocalUser, "\"local_user\"", out)?;
        self.write_grants(Entity::LocalGroup, "\"local_group\"", out)?;
        out.close("]");
        Ok(())
    }

    fn write_idp(&self, out: &mut Writer) -> Result<()> {
        let app = &self.app.config;
        let head = json!({
            "name": app.name,
            "idp_type": app.idp_type,
            "custom_property_definition": {
                "domain_properties": {},
                "user_properties": self.defined(Entity::IdpUser, ""),
                "group_properties": self.defined(Entity::IdpGroup, ""),
                "app_properties": {},
                "app_assignment_properties": {},
            },
            "domains": [{ "name": app.domain, "tags": [], "custom_properties": {} }],
            "apps": [],
        });
        out.open(&head);
        self.write_lists(&[("users", Entity::IdpUser), ("groups", Entity::IdpGroup)], out)
    }

    fn write_hris(&self, out: &mut Writer) -> Result<()> {
        let (app, linked) = (&self.app.config, self.app.idp_provider_type.as_slice());
        let head = json!({
            "name": app.name,
            "hris_type": app.hris_type,
            "custom_property_definition": {
                "system_properties": {},
                "employee_properties": self.defined(Entity::Employee, ""),
                "group_properties": self.defined(Entity::HrisGroup, ""),
            },
            "system": { "id": app.name, "name": app.name, "url": app.url, "idp_providers": linked },
        });
        out.open(&head);
        self.write_lists(&[("employees", Entity::Employee), ("groups", Entity::HrisGroup)], out)
    }

    fn write_lists(&self, lists: &[(&str, Entity)], out: &mut Writer) -> Result<()> {
        for (key, entity) in lists {
            out.raw(&format!("\"{key}\":["));
            self.write_entities(*entity, out)?;
            out.close("],");
        }
        Ok(())
    }

    fn defined(&self, entity: Entity, scope: &str) -> Map<String, Value> {
        let defined = self.table(entity).definitions.get(scope).into_iter().flatten();
        defined.map(|(name, of)| (name.clone(), of.name().into())).collect()
    }

    fn by_scope(&self, entity: Entity, scope_key: &str, properties_key: &str) -> Value {
        let scopes = self.table(entity).definitions.keys();
        scopes
            .map(|of| json!({ scope_key: of, properties_key: self.defined(entity, of) }))
            .collect()
    }
}
