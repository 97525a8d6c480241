//! The `app` block: it adds the Veza sink, fed by every source with a `destination`.

mod keys;

use std::sync::Arc;

use headrace_engine::{Error, Graph, Result};
use headrace_oaa::generators::Generator;
use headrace_oaa::mapping::MappedField;
use headrace_oaa::{
    App, AppConfig, CsvPush, Delivery, Feeder, FeederConfig, Guards, Observer, ProviderKind,
    PushOptions, Receipt, StreamingPush, Tenant, VezaSink,
};
use indexmap::IndexSet;
pub(super) use keys::{AppKeys, FileKeys};

use super::common::Events;
use super::{Event, Loader};
use crate::Scope;
use crate::diagnostics::Diagnostic;
use crate::table::Table;
use crate::yaml::{Node, Section, keys_of};

const SINK: &str = "veza";

/// What the file says of the provider.
pub(super) struct Provider {
    pub(super) app: Arc<App>,
    options: PushOptions,
    guards: Guards,
    streaming: Option<StreamingPush>,
    keys: AppKeys,
    scope: Scope,
    node: Node,
}

impl Provider {
    /// Claims its keys at the top of the file. `None` if there is no `app`, or a wrong one.
    pub(super) fn read(loader: Loader, top: &mut Section, flags: &PushOptions) -> Option<Self> {
        let (mut written, mut guards) = (top.take_part::<AppKeys>(), top.take_part::<Guards>());
        top.take("app");
        let Some(node) = top.node.get("app") else {
            for (key, entry) in written.iter().chain(&guards) {
                let idle = Diagnostic::error(
                    &entry.key_span,
                    format_args!("`{key}` needs an `app` block"),
                );
                loader
                    .diagnostics
                    .push(idle.with_help("add `app: {name: ..., application_type: ...}`"));
            }
            return None;
        };
        for key in keys::FROM_VARIABLES {
            if let Some(value) = loader.scope.variable(key).filter(|_| !written.contains_key(key)) {
                written.insert(key.to_owned(), Node::text(top.node.span.clone(), &value).into());
            }
        }
        let mut section = Section::open(node, loader.diagnostics)?;
        guards.extend(section.take_part::<Guards>());
        let (config, guards) = (section.part::<AppConfig>(), section.typed::<Guards>(guards));
        section.finish();
        let (mut keys, mut guards, config) = (top.typed::<AppKeys>(written)?, guards?, config?);
        guards.baseline = guards.baseline.map(|path| loader.scope.path(path));
        let kind = keys.destination_type.unwrap_or_default();
        warn_of_idle_keys(loader, top.node, &keys, kind);
        let app = App {
            kind,
            config,
            permissions: std::mem::take(&mut keys.permission_to_veza_map),
            group_type: keys.group_type.take().unwrap_or_else(|| "Department".to_owned()),
            idp_provider_type: keys.idp_provider_type,
            zone: keys.oaa_time_zone.unwrap_or_default(),
        };
        if !has_csv_push(top.node) {
            loader.diagnostics.keep(app.check().map_err(|error| node.blame(&error)))?;
        }
        Some(Self {
            app: Arc::new(app),
            options: flags.clone().or(keys.run_params.clone()),
            streaming: loader.common.streaming_push(loader),
            guards,
            keys,
            scope: loader.scope.clone(),
            node: top.node.clone(),
        })
    }

    pub(super) fn delivery(&self) -> Delivery {
        let (url, key) = (self.keys.veza_url.clone(), self.keys.veza_api_key.clone());
        let (icon, scope) = (self.keys.provider_icon_path.clone(), self.scope.clone());
        let tenant = move || {
            let mut tenant = Tenant::new(url.clone(), key.clone(), |name| scope.variable(name))?;
            tenant.icon = icon.as_ref().map(|path| scope.path(path));
            Ok(tenant)
        };
        let mut delivery = Delivery::new(self.app.clone(), self.options.clone(), tenant);
        delivery.guards = self.guards.clone();
        delivery.streaming = self.streaming.clone();
        delivery.enable_multipart = self.keys.enable_multipart;
        delivery
    }

    /// The sink of a `csv_push` source, unless `--datasource` leaves it out.
    pub(super) fn csv_push(&self, provider: String, datasource: Option<String>) -> Option<CsvPush> {
        let datasource = datasource.unwrap_or_else(|| self.app.default_datasource());
        let is_wanted = self.options.datasource.as_ref().is_none_or(|only| *only == datasource);
        is_wanted.then(|| CsvPush::new(self.delivery(), provider, datasource))
    }

    /// The payloads to build from `feeders`. `None` if there are none, or after reporting a mistake.
    pub(super) fn push(&self, loader: Loader, mut feeders: Vec<Arc<Feeder>>) -> Option<Push> {
        if feeders.is_empty() && has_csv_push(&self.node) {
            return None;
        }
        let mut all: IndexSet<_> = feeders.iter().map(|feeder| feeder.datasource.clone()).collect();
        if all.is_empty() {
            all.insert(self.app.default_datasource());
        }
        let chosen = self.guards.check(all.len()).and_then(|()| self.choose(&all));
        let datasources =
            loader.diagnostics.keep(chosen.map_err(|error| self.node.blame(&error)))?;
        feeders.retain(|feeder| datasources.contains(&feeder.datasource));
        feeders.sort_by_key(|feeder| feeder.is_junction());
        Some(Push {
            delivery: self.delivery(),
            datasources,
            feeders,
            events: loader.common.events.clone(),
        })
    }

    fn choose(&self, all: &IndexSet<String>) -> Result<Vec<String>> {
        let listed = || {
            format!(
                "write `--datasource` and one of `{}`",
                Vec::from_iter(all.clone()).join("`, `")
            )
        };
        match &self.options.datasource {
            Some(only) if all.contains(only) => Ok(vec![only.clone()]),
            Some(only) => Err(Error::config(format_args!("no data source `{only}`"))
                .about("sources")
                .with_help(listed())),
            None => Ok(all.iter().cloned().collect()),
        }
    }
}

fn has_csv_push(tree: &Node) -> bool {
    let sources = tree.get("sources").and_then(Node::as_map).into_iter().flatten();
    sources.map(|(_, entry)| &entry.node).any(is_csv_push)
}

pub(super) fn is_csv_push(source: &Node) -> bool {
    source
        .get("source_type")
        .and_then(Node::as_text)
        .is_some_and(|kind| kind.eq_ignore_ascii_case("csv_push"))
}

fn warn_of_idle_keys(loader: Loader, tree: &Node, keys: &AppKeys, kind: ProviderKind) {
    let idle = [
        (
            "runner_type",
            keys.runner_type.is_some_and(|other| other != kind),
            "set `destination_type`",
        ),
        ("is_csv_push", keys.is_csv_push && !has_csv_push(tree), "set `source_type: csv_push`"),
        ("idp_provider_type", kind != ProviderKind::Hris, "it is for HRIS"),
    ];
    for (key, node, help) in idle
        .iter()
        .filter(|idle| idle.1)
        .filter_map(|(key, _, help)| Some((key, tree.get(key)?, help)))
    {
        let idle = Diagnostic::warning(&node.span, format_args!("`{key}` has no effect here"));
        loader.diagnostics.push(idle.with_help(help));
    }
}

/// Claims a source's OAA keys, and makes its feeder if it has a destination.
pub(super) fn feeder(
    loader: Loader,
    section: &mut Section,
    mapped: (Option<&[MappedField]>, Vec<Generator>),
    earlier: &[Arc<Feeder>],
) -> Option<Arc<Feeder>> {
    let config = section.part::<FeederConfig>()?;
    let Some(provider) = loader.provider else {
        let keys = keys_of::<FeederConfig>().into_iter().chain(["generators".to_owned()]);
        let is_idle =
            |node: &&Node| node.as_text().is_none_or(|text| !text.eq_ignore_ascii_case("none"));
        for key in keys.filter(|_| loader.habits.is_none()) {
            if let Some(node) = section.node.get(&key).filter(is_idle) {
                loader.diagnostics.push(node.error(format_args!("`{key}` needs an `app` block")));
            }
        }
        return None;
    };
    // What a wrong mapping leaves unmapped is not worth a second message.
    let mut parts =
        ["field_mapping", "mapping_filepath"].into_iter().filter_map(|key| section.node.get(key));
    if parts.any(|part| part.has_errors(loader.diagnostics)) || is_csv_push(section.node) {
        return None;
    }
    let _span = tracing::error_span!("node", name = loader.source).entered();
    let keeps_scratch = loader.common.modules().is_some();
    let feeder = section.keep(Feeder::new(
        loader.source,
        &provider.app,
        config,
        mapped,
        keeps_scratch,
    ))??;
    section.keep(feeder.agree_with(earlier))?;
    Some(Arc::new(feeder))
}

/// The payloads of a run, and the sources that each is made of.
pub(super) struct Push {
    pub(super) delivery: Delivery,
    pub(super) datasources: Vec<String>,
    /// Junctions come last.
    pub(super) feeders: Vec<Arc<Feeder>>,
    pub(super) events: Events,
}

impl Push {
    /// Fails if the payloads cannot be told apart on stdout.
    pub(super) fn check(&self) -> Result<()> {
        if self.delivery.options.print_json != Some(true) || self.datasources.len() == 1 {
            return Ok(());
        }
        Err(Error::new("`--print-json` prints one payload, and there are several data sources")
            .with_help(format_args!(
                "add `--datasource` and one of `{}`",
                self.datasources.join("`, `")
            )))
    }

    pub(super) fn add_to(self, graph: &mut Graph) {
        let mut inputs: Vec<_> = self.feeders.iter().map(|feeder| feeder.source.clone()).collect();
        if inputs.is_empty() {
            inputs.push("(no source)".to_owned());
            graph.source(&inputs[0], Table::default());
        }
        let taken = graph.outline().iter().any(|node| node.name == SINK);
        let sink = VezaSink::new(self.delivery, &self.datasources, self.feeders, self.events);
        graph.sink(if taken { "veza (app)" } else { SINK }, inputs, sink);
    }
}

impl Observer for Events {
    fn before_entities(&self, source: &str) -> Result<bool> {
        self.of_source(Event::PreCreateOaa, source)
    }

    fn before_push(&self, datasource: &str) -> Result<bool> {
        self.of_push(Event::PrePushOaa, datasource, None)
    }

    fn after_push(&self, datasource: &str, receipt: Option<&Receipt>) -> Result<()> {
        let response = receipt.map(|receipt| receipt.response.as_str());
        self.of_push(Event::PostPushOaa, datasource, response).map(drop)
    }
}
