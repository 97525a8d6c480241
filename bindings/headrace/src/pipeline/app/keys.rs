//! The keys at the top of a file that go with `app`.

use headrace_oaa::{IdpProviderType, Permissions, ProviderKind, PushOptions, Zone};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// A variable spelt like one of these supplies it where the file does not.
pub(super) const FROM_VARIABLES: [&str; 6] = [
    "destination_type",
    "GROUP_TYPE",
    "idp_provider_type",
    "oaa_time_zone",
    "provider_icon_path",
    "enable_multipart",
];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(in crate::pipeline) struct AppKeys {
    /// What Veza is told about. The default is `CUSTOM_APP`.
    pub(super) destination_type: Option<ProviderKind>,
    /// What each permission allows, by its name.
    pub(super) permission_to_veza_map: IndexMap<String, Permissions>,
    /// The type of an HRIS group that has none. The default is `Department`.
    #[serde(rename = "GROUP_TYPE")]
    pub(super) group_type: Option<String>,
    /// Defaults for the flags of `headrace run`.
    pub(super) run_params: PushOptions,
    /// Veza's address. The default is the variable of this name.
    #[serde(rename = "VEZA_URL")]
    pub(super) veza_url: Option<String>,
    /// Veza's key. The default is the variable of this name.
    #[serde(rename = "VEZA_API_KEY")]
    pub(super) veza_api_key: Option<String>,
    /// The kind of identity provider that an HR system's employees are linked to.
    pub(super) idp_provider_type: Option<IdpProviderType>,
    /// The zone of dates and times that name none, as in `Europe/Oslo`. The default is UTC, as it always is in `schema`.
    #[schemars(with = "Option<String>")]
    pub(super) oaa_time_zone: Option<Zone>,
    /// An image for the provider, of at most 48 kB.
    pub(super) provider_icon_path: Option<String>,
    /// Sends a payload of more than 50 MB in parts, even if it would fit compressed.
    pub(super) enable_multipart: bool,
    /// A note: it is `source_type: csv_push` that makes a CSV push.
    pub(super) is_csv_push: bool,
    /// A note: it is `destination_type` that chooses the provider's kind.
    pub(super) runner_type: Option<ProviderKind>,
}

/// The keys that any pipeline may have besides its nodes.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(in crate::pipeline) struct FileKeys {
    /// The version of the format.
    #[serde(rename = "version")]
    _version: Option<Version>,
    /// How much `headrace run` logs, unless a flag says so.
    pub(in crate::pipeline) log_level: Option<LogLevel>,
}

#[derive(Deserialize, JsonSchema)]
enum Version {
    #[serde(rename = "v2")]
    Two,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(in crate::pipeline) enum LogLevel {
    Error,
    Warning,
    Info,
    Debug,
    Trace,
}

impl From<LogLevel> for tracing::Level {
    fn from(level: LogLevel) -> Self {
        match level {
            LogLevel::Error => Self::ERROR,
            LogLevel::Warning => Self::WARN,
            LogLevel::Info => Self::INFO,
            LogLevel::Debug => Self::DEBUG,
            LogLevel::Trace => Self::TRACE,
        }
    }
}
