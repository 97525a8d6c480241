//! A file's own Python modules, which add to the catalog for its run.

use std::path::Path;
use std::sync::Arc;

use headrace_engine::Source;
use serde_json::Value as Json;

use super::catalog::{Lookup, Phase};
use super::{Catalog, Event, Occasion, Target, entries};
use crate::diagnostics::{Diagnostic, Diagnostics};
use crate::pipeline::wiring::Unbuilt;
use crate::pipeline::{HookPhase, Loader, Modules};
use crate::yaml::{self, Allowance, Node};

/// The first value in the file that names a module or one of its functions.
fn first_mention(tree: &Node) -> Option<&Node> {
    let under = |key, names: [&'static str; 2]| {
        entries(tree, key).flat_map(move |(_, node)| names.map(|name| node.get(name))).flatten()
    };
    let mentions = (tree.get("logic_modules").into_iter())
        .chain(under("connections", ["fetch_module", "custom_module"]))
        .chain(under("sources", ["record_transforms", "record_transforms_non_stream"]));
    mentions.flat_map(Node::walk).find(|node| node.as_text().is_some() && !node.is_null())
}

/// The program's catalog, with what the modules of the file at `path` register.
pub(super) fn catalog(loader: Loader, written: &Node, path: &Path) -> Option<Catalog> {
    let mut catalog = loader.registry.catalog.clone();
    let Some(mention) = first_mention(written) else { return Some(catalog) };
    let Some(host) = &loader.registry.host else {
        return loader.diagnostics.keep(Err(needs_python(mention)));
    };
    // Mistakes are reported when the file is read for good.
    let (allowance, unheard) = (Allowance::default(), Diagnostics::default());
    let mut early =
        loader.diagnostics.keep(yaml::substitute(written, &loader.scope.env, &allowance))?;
    yaml::expand_repeats(&mut early, &allowance, &unheard);
    let modules = host.load(yaml::typed(&early, &unheard).unwrap_or_default(), path, loader.scope);
    loader.diagnostics.has_failure.set(
        modules.as_ref().is_err_and(|error| error.kind() != headrace_engine::ErrorKind::Config),
    );
    let blame =
        |error: headrace_engine::Error| match error.subject().and_then(|at| written.find(at)) {
            Some(_) => written.blame(&error),
            None => mention.blame(&error),
        };
    register(&mut catalog, loader.diagnostics.keep(modules.map_err(blame))?);
    Some(catalog)
}

fn register(catalog: &mut Catalog, modules: Arc<dyn Modules>) {
    // The host fetches these rows itself.
    let elsewhere = |_: Loader, _: &Node, _: &Target| Some(Box::new(Unbuilt) as Box<dyn Source>);
    catalog.module_fetcher = Some(Arc::new(elsewhere));
    for (name, phase) in modules.common_hooks() {
        let (own, hook) = (modules.clone(), name.clone());
        let pre_run = move |options: &Json, _: &mut Occasion| own.pre_run(Some((&hook, options)));
        let phase = match phase {
            HookPhase::Fetch => Phase::Fetch(Arc::new(elsewhere)),
            HookPhase::PreRun => Phase::lifecycle(Event::PreRun, pre_run),
            HookPhase::Other => Phase::Hosted,
        };
        catalog.hooks.insert(name, phase);
    }
    for name in modules.backends() {
        let (own, backend) = (modules.clone(), name.clone());
        let prepare = move |loader: Loader, options: &Node| -> Option<Lookup> {
            let options: Json = yaml::typed(options, loader.diagnostics)?;
            let (own, backend) = (own.clone(), backend.clone());
            Some(Box::new(move || own.credential(&backend, &options)))
        };
        catalog.backends.insert(name, Arc::new(prepare));
    }
    if modules.listens_to_pre_run() {
        let own = modules.clone();
        catalog.listeners.push((Event::PreRun, Arc::new(move |_| own.pre_run(None))));
    }
    let own = modules.clone();
    let connected = move |occasion: &mut Occasion| {
        let statements = own.connected(occasion.source().unwrap_or_default())?;
        statements.iter().try_for_each(|sql| occasion.execute_sql(sql))
    };
    catalog.listeners.push((Event::PostDbConnect, Arc::new(connected)));
    catalog.modules = Some(modules);
}

pub(in crate::pipeline) fn needs_python(naming: &Node) -> Diagnostic {
    let name = naming.as_text().unwrap_or_default();
    naming.error(format_args!("`{name}` needs Python, which this program lacks")).with_help(
        "install the wheel with `pip install .` in headrace's source,\n\
         and run the `headrace` command that comes with it",
    )
}
