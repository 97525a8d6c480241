//! `credential_store`: puts a secret from a backend into a variable, unless that is set already.

use std::sync::Arc;

use headrace_engine::{Error, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::declared::Declared;
use super::events::Listener;
use crate::pipeline::Loader;
use crate::yaml::{Node, Section, Value, keys_of};

pub(super) const NAME: &str = "credential_store";

/// The options of `credential_store`. All others go to the backend.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::pipeline) struct CredentialKeys {
    /// The variable to set. If it is set and not empty, the backend is not asked.
    env_var: String,
    /// The kind of store, such as `beyondtrust`.
    backend: String,
}

/// The variable that `hook` is there to supply, if it is a credential store.
pub(super) fn supplied_by(hook: &Declared) -> Option<&str> {
    hook.options.get("env_var").filter(|_| hook.name == NAME)?.as_text()
}

pub(super) fn bind(loader: Loader, options: &Node) -> Option<Listener> {
    let mut section = Section::open(options, loader.diagnostics)?;
    let CredentialKeys { env_var, backend } = section.part()?;
    let backends = &loader.common.catalog.backends;
    let Some(prepare) = backends.get(&backend) else {
        let unknown = format_args!("unknown credential backend `{backend}`");
        let unknown = options.get("backend").unwrap_or(options).error(unknown);
        let help = suggest(&backend, backends.keys());
        return loader.diagnostics.keep(Err(unknown.with_optional_help(help)));
    };
    let own_keys = keys_of::<CredentialKeys>();
    let mut others = options.as_map()?.clone();
    others.retain(|key, _| !own_keys.contains(key));
    let look_up = prepare(loader, &Node { span: options.span.clone(), value: Value::Map(others) })?;
    Some(Arc::new(move |occasion| {
        let secret = look_up().map_err(|error| error.context(format_args!("`{env_var}`")))?;
        if secret.is_empty() {
            return Err(Error::new(format_args!("`{backend}` gave nothing for `{env_var}`")));
        }
        occasion.set_variable(&env_var, &secret);
        tracing::info!("`{env_var}` is taken from `{backend}`");
        Ok(())
    }))
}
