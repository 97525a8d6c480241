//! The provider that a pipeline describes to Veza.

use headrace_engine::{Error, Result};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Zone;

/// What Veza is told about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ProviderKind {
    /// An application's users, groups, roles and resources.
    #[default]
    CustomApp,
    /// An identity provider's users and groups.
    Idp,
    /// An HR system's employees and groups.
    Hris,
    /// Properties for entities that Veza already knows.
    EntityEnrichment,
}

impl ProviderKind {
    /// Veza's name for it.
    pub fn template(self) -> &'static str {
        match self {
            Self::CustomApp => "application",
            Self::Idp => "identity_provider",
            Self::Hris => "hris",
            Self::EntityEnrichment => "entity_enrichment",
        }
    }

    pub(crate) fn spelling(self) -> &'static str {
        match self {
            Self::CustomApp => "CUSTOM_APP",
            Self::Idp => "IDP",
            Self::Hris => "HRIS",
            Self::EntityEnrichment => "ENTITY_ENRICHMENT",
        }
    }
}

/// The provider in Veza.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AppConfig {
    /// The provider's name.
    pub name: String,
    /// The data source of the sources that name none. The default is `<name> Datasource`.
    pub datasource: Option<String>,
    /// Required for `CUSTOM_APP`.
    pub application_type: Option<String>,
    /// The application's description.
    pub description: Option<String>,
    /// Required for `IDP`.
    pub idp_type: Option<String>,
    /// Required for `IDP`.
    pub domain: Option<String>,
    /// Required for `HRIS`.
    pub hris_type: Option<String>,
    /// Required for `HRIS`.
    pub url: Option<String>,
    /// Sent to Veza when the provider is created.
    #[serde(default)]
    pub options: Map<String, Value>,
    /// Marks the provider as a source for lifecycle management.
    pub provisioning: Option<bool>,
    /// Sent to Veza when the provider is created.
    pub external_lifecycle_management_type: Option<String>,
    /// Sent to Veza when the provider is created.
    pub data_plane_id: Option<String>,
}

/// The kind of identity provider that an HR system's employees are linked to.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "Veza's names")]
pub enum IdpProviderType {
    ActiveDirectory,
    Any,
    AzureAd,
    Custom,
    GoogleWorkspace,
    Okta,
    OneLogin,
}

/// What a permission allows, in Veza's terms.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "Veza's names")]
pub enum PermissionType {
    DataRead,
    DataWrite,
    DataCreate,
    DataDelete,
    MetadataRead,
    MetadataWrite,
    MetadataCreate,
    MetadataDelete,
    NonData,
    Uncategorized,
}

/// What one permission allows.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Permissions {
    /// Veza's permission types.
    permissions: Vec<PermissionType>,
    /// A note for the reader: the key is the permission's name.
    #[serde(rename = "name")]
    _name: Option<String>,
}

/// A provider, and the settings that all its sources share.
pub struct App {
    /// Which payload it gets.
    pub kind: ProviderKind,
    /// The `app` block.
    pub config: AppConfig,
    /// By the name of a permission.
    pub permissions: IndexMap<String, Permissions>,
    /// The type of an HRIS group that has none.
    pub group_type: String,
    /// What an HR system is linked to.
    pub idp_provider_type: Option<IdpProviderType>,
    /// For times with no offset.
    pub zone: Zone,
}

impl App {
    /// Fails if `app` lacks a key of its kind, or has one of another.
    pub fn check(&self) -> Result<()> {
        use ProviderKind::*;
        let AppConfig { name, application_type, idp_type, domain, hris_type, url, .. } =
            &self.config;
        if name.trim().is_empty() {
            return Err(Error::config("`name` is blank").about("name"));
        }
        let keys = [
            ("application_type", application_type, CustomApp),
            ("idp_type", idp_type, Idp),
            ("domain", domain, Idp),
            ("hris_type", hris_type, Hris),
            ("url", url, Hris),
        ];
        let keys =
            keys.map(|(key, value, of)| (key, value.as_deref().is_some_and(|v| !v.is_empty()), of));
        let own = self.kind.spelling();
        let is_foreign = |of| of != self.kind && self.kind != EntityEnrichment;
        if let Some((key, _, of)) = keys.iter().find(|(_, is_set, of)| *is_set && is_foreign(*of)) {
            let help = format!("remove it, or set `destination_type: {}`", of.spelling());
            let foreign = Error::config(format_args!("`{key}` does not apply to {own}"));
            return Err(foreign.about(key).with_help(help));
        }
        match keys.iter().find(|(_, is_set, of)| !is_set && *of == self.kind) {
            Some((key, ..)) => Err(Error::config(format_args!("{own} needs `{key}` under `app`"))),
            None => Ok(()),
        }
    }

    /// The data source of the sources that name none.
    pub fn default_datasource(&self) -> String {
        let named = self.config.datasource.clone().filter(|name| !name.is_empty());
        named.unwrap_or_else(|| format!("{} Datasource", self.config.name))
    }

    pub(crate) fn permission_types(&self, name: &str) -> &[PermissionType] {
        self.permissions.get(name).map_or(&[PermissionType::NonData], |known| &known.permissions)
    }
}
