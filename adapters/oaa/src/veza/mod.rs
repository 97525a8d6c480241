//! Veza's OAA API: providers, data sources and pushes.

mod push;

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use headrace_engine::{Error, Result, Secret};
use headrace_http::client::{
    Client, ClientOptions, Method, Request, Response, Stop, Url, parse_url,
};
pub(crate) use push::Route;
use serde_json::{Map, Value, json};

use crate::App;

const MOST_ICON: usize = 64_000;

/// Where Veza is, and how to reach it.
#[derive(Clone)]
pub struct Tenant {
    url: Url,
    key: Secret,
    client: ClientOptions,
    /// An image for the provider.
    pub icon: Option<PathBuf>,
}

impl Tenant {
    /// `variable` reads the run's environment, which may also supply `url` and `key`.
    pub fn new(
        url: Option<String>,
        key: Option<String>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let setting = |given: Option<String>, name: &str| {
            let text = given.or_else(|| variable(name)).unwrap_or_default();
            let text = Some(text.trim().trim_matches(['"', '\''])).filter(|text| !text.is_empty());
            text.map(str::to_owned).ok_or_else(|| {
                Error::config(format_args!("`{name}` is not set"))
                    .with_help("export it or put it in `.env`; `--no-push` runs without Veza")
            })
        };
        let (url, key) = (setting(url, "VEZA_URL")?, setting(key, "VEZA_API_KEY")?);
        let url = parse_url(&if url.contains("://") { url } else { format!("https://{url}") })
            .map_err(|error| error.context("`VEZA_URL`"))?;
        let is_local = matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
        if url.scheme() != "https" && !is_local {
            return Err(
                Error::config("`VEZA_URL` would send the key in clear").with_help("use https")
            );
        }
        let number = |name: &str, default: u32| match variable(name) {
            None => Ok(default),
            Some(text) => (text.trim().parse())
                .map_err(|_| Error::config(format_args!("`{name}` must be a whole number"))),
        };
        let mut client = ClientOptions::new(&variable);
        client.timeout = Duration::from_secs(number("OAA_API_TIMEOUT", 300)?.into());
        client.retry.retries = number("OAA_API_RETRIES", client.retry.retries)?;
        if variable("VEZA_UNSAFE_HTTPS").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            tracing::warn!("`VEZA_UNSAFE_HTTPS` has no effect; set `REQUESTS_CA_BUNDLE` instead");
        }
        Ok(Self { url, key: key.into(), client, icon: None })
    }
}

pub(crate) struct Veza {
    tenant: Tenant,
    client: Client,
}

impl Veza {
    /// Checks the key, so that a run which cannot push fails before it fetches.
    pub(crate) fn connect(tenant: &Tenant, stop: Stop) -> Result<Self> {
        let veza = Self { client: Client::new(&tenant.client, stop)?, tenant: tenant.clone() };
        veza.send(Request::get(veza.url(&["templates"])))?;
        Ok(veza)
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.tenant.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "v1", "providers", "custom"]).extend(path);
        }
        url
    }

    fn send(&self, request: Request) -> Result<Value> {
        let request =
            request.header("Authorization", &format!("Bearer {}", self.tenant.key.expose()))?;
        let response = self.client.send(&request)?;
        if response.status.is_success() {
            return response.json();
        }
        Err(self.refusal(&response))
    }

    /// The `message` of an error says little: the reasons are in its details.
    fn refusal(&self, response: &Response) -> Error {
        const MOST_SHOWN: usize = 20;
        if response.status == 401 {
            return Error::new("Veza answered 401 Unauthorized").with_help("check `VEZA_API_KEY`");
        }
        let body: Value = response.json().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut reasons = Vec::new();
        for detail in body["details"].as_array().into_iter().flatten() {
            let violations = detail["field_violations"].as_array().into_iter().flatten();
            reasons.extend(
                violations.map(|v| format!("{}: {}", text(&v["field"]), text(&v["description"]))),
            );
            reasons.extend(["message", "resolution"].map(|key| text(&detail[key])));
        }
        reasons.retain(|reason| !reason.is_empty());
        if reasons.is_empty() {
            return response.error();
        }
        let mut message = format!("Veza refused it with {}:", response.status);
        message.extend(reasons.iter().take(MOST_SHOWN).map(|reason| format!("\n  {reason}")));
        if reasons.len() > MOST_SHOWN {
            message += &format!("\n  and {} more", reasons.len() - MOST_SHOWN);
        }
        Error::new(message.replace(self.tenant.key.expose(), "***"))
    }

    /// The provider or data source of that name, in any case.
    pub(crate) fn find(&self, collection: &[&str], name: &str) -> Result<Option<Value>> {
        // Veza's filter has no known way to escape a quote, so such a name is sought in the list.
        let filter = (!name.contains(['"', '\\'])).then(|| format!("name eq \"{name}\""));
        let mut tokens: Vec<String> = Vec::new();
        loop {
            let mut url = self.url(collection);
            (url.query_pairs_mut().append_pair("page_size", "250"))
                .extend_pairs(filter.iter().map(|filter| ("filter", filter)))
                .extend_pairs(tokens.last().map(|token| ("page_token", token)));
            let page = self.send(Request::get(url))?;
            let is_it =
                |item: &&Value| item["name"].as_str().is_some_and(|n| n.eq_ignore_ascii_case(name));
            if let Some(found) = page["values"].as_array().into_iter().flatten().find(is_it) {
                return Ok(Some(found.clone()));
            }
            match page["next_page_token"].as_str().filter(|_| page["has_more"] == true) {
                Some(token) if !tokens.iter().any(|seen| seen == token) => {
                    tokens.push(token.into())
                }
                _ => return Ok(None),
            }
        }
    }

    fn find_or_create(&self, collection: &[&str], item: &Value) -> Result<Value> {
        let name = item["name"].as_str().unwrap_or_default();
        if let Some(found) = self.find(collection, name)? {
            return Ok(found);
        }
        match self.send(Request::post(self.url(collection)).json(item)) {
            Ok(mut created) => Ok(created["value"].take()),
            // A try whose answer was lost may have created it.
            Err(error) => self
                .find(collection, name)?
                .ok_or_else(|| error.context(format_args!("cannot create `{name}`"))),
        }
    }

    pub(crate) fn provider_by_id(&self, id: &str) -> Result<Value> {
        Ok(self.send(Request::get(self.url(&[id])))?["value"].take())
    }

    /// The provider's id. It is created if need be.
    pub(crate) fn provider(&self, app: &App) -> Result<String> {
        let (config, template) = (&app.config, app.kind.template());
        let mut wanted: Map<_, _> = config.options.clone();
        let settings = json!({
            "name": config.name,
            "custom_template": template,
            "provisioning": config.provisioning,
            "external_lifecycle_management_type": config.external_lifecycle_management_type,
            "data_plane_id": config.data_plane_id,
        });
        let settings =
            settings.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        wanted.extend(settings.map(|(key, value)| (key.clone(), value.clone())));
        let icon = self.tenant.icon.as_ref().map(encoded_icon).transpose()?;
        let provider = self.find_or_create(&[], &wanted.into())?;
        if let Some(other) = provider["custom_template"].as_str().filter(|own| *own != template) {
            let clash = format!("Veza's provider `{}` is of the kind `{other}`", config.name);
            return Err(Error::new(clash).with_help("change `app.name` or `destination_type`"));
        }
        let id = id_of(&provider)?;
        if let Some(icon) = icon {
            let url = self.url(&[&format!("{id}:icon")]);
            self.send(Request::post(url).json(&json!({ "icon_base64": icon })))?;
        }
        if let Some(on) = config.provisioning.filter(|on| provider["provisioning"] != *on) {
            let update = Request::new(Method::PATCH, self.url(&[&id]));
            self.send(update.json(&json!({ "provisioning": on })))?;
        }
        Ok(id)
    }

    /// The data source's id. It is created if need be.
    pub(crate) fn datasource(&self, provider: &str, name: &str) -> Result<String> {
        let wanted = json!({ "name": name, "id": provider });
        id_of(&self.find_or_create(&[provider, "datasources"], &wanted)?)
    }
}

fn id_of(item: &Value) -> Result<String> {
    item["id"].as_str().map(str::to_owned).ok_or_else(|| Error::new("Veza's answer has no id"))
}

pub(crate) fn encoded_icon(path: &PathBuf) -> Result<String> {
    let unusable = |why: &dyn std::fmt::Display| {
        Error::config(format_args!("cannot use the icon {}: {why}", path.display()))
    };
    let icon = BASE64_STANDARD.encode(std::fs::read(path).map_err(|error| unusable(&error))?);
    if icon.len() > MOST_ICON { Err(unusable(&"Veza takes at most 48 kB")) } else { Ok(icon) }
}
