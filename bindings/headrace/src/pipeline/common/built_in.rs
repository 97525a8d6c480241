//! The common hooks and credential backends that come with headrace.

use std::io::{self, Write};
use std::sync::Arc;

use headrace_engine::{self as engine, Result, Source};
use headrace_hooks::FieldFilter;
use headrace_http::{BeyondTrust, Fetch, Setting};
use schemars::JsonSchema;
use serde::Deserialize;

use super::catalog::{Backend, Lookup, Phase};
use super::declared::{Declared, Level};
use super::{Event, Occasion, Target, credentials};
use crate::pipeline::Loader;
use crate::yaml::Node;

pub(super) fn hooks() -> impl Iterator<Item = (&'static str, Phase)> {
    [
        ("concurrent_fetch", Phase::Fetch(Arc::new(concurrent_fetch))),
        (credentials::NAME, Phase::Lifecycle(Event::PreRun, Arc::new(credentials::bind))),
        ("filter_stream_by_field", Phase::Rows(Arc::new(filter_stream_by_field))),
        ("hello_world", Phase::lifecycle(Event::PreTransform, hello_world)),
        ("sqlite_streaming_push", Phase::Push),
    ]
    .into_iter()
}

pub(super) fn backends() -> impl Iterator<Item = (&'static str, Backend)> {
    [("beyondtrust", Arc::new(beyondtrust) as Backend)].into_iter()
}

fn concurrent_fetch(loader: Loader, options: &Node, target: &Target) -> Option<Box<dyn Source>> {
    let setting = Setting {
        source: target.source(),
        connection: target.connection(),
        uri: target.uri(),
        folder: &loader.scope.directory,
        param: &|name| target.param(name),
        variable: &|name| loader.scope.variable(name),
    };
    Some(Box::new(loader.made(options, |config| Fetch::new(config, &setting))?))
}

fn beyondtrust(loader: Loader, options: &Node) -> Option<Lookup> {
    let (vault, scope) = (loader.made(options, Ok::<BeyondTrust, _>)?, loader.scope.clone());
    Some(Box::new(move || vault.credential(|name| scope.variable(name))))
}

fn filter_stream_by_field(loader: Loader, hook: &Declared, node: &mut engine::Node) {
    let Some(filter) = loader.made(&hook.options, FieldFilter::new) else { return };
    match hook.level {
        Level::File => node.stage(filter.where_present()),
        Level::Source(_) | Level::Connection(_) => node.step(filter),
    };
}

/// Prints a line for each source that it covers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HelloWorld {
    /// The text to print. The default is `hello world`.
    message: Option<String>,
}

fn hello_world(options: &HelloWorld, occasion: &mut Occasion) -> Result<()> {
    let message = options.message.as_deref().unwrap_or("hello world");
    let message = occasion.scope().env.secrets().hide(message);
    let source = occasion.source().unwrap_or_default();
    // Stdout is kept for data.
    Ok(writeln!(io::stderr(), "[common_hook:hello_world] {message} (source={source})")?)
}
