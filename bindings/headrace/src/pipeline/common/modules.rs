//! A file's own Python modules, which add to the catalog for its run.

use super::Catalog;
use crate::diagnostics::Diagnostic;
use crate::pipeline::Loader;
use crate::yaml::Node;

/// The program's catalog, with what the `logic_modules` of `tree` register.
pub(super) fn catalog(loader: Loader, tree: &Node) -> Catalog {
    let modules = tree.get("logic_modules").filter(|list| !list.is_null());
    if let Some(first) = modules.and_then(|list| list.items(loader.diagnostics).first()) {
        loader.diagnostics.push(needs_python(first));
    }
    loader.registry.catalog.clone()
}

pub(super) fn needs_python(module: &Node) -> Diagnostic {
    let name = module.as_text().unwrap_or_default();
    module.error(format_args!("`{name}` needs Python, which this program lacks")).with_help(
        "install the wheel with `pip install .` in headrace's source,\n\
         and run the `headrace` command that comes with it",
    )
}
