//! One item of a source's `hooks`: a registered hook or a Python class, and how it is run.

use headrace_engine::{BaseHook, Batch, OnError, Result, Store, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Loader;
use crate::diagnostics::Diagnostic;
use crate::registry::Factory;
use crate::yaml::{Map, Node, Section, Value};

/// The keys of an item, apart from its `options`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HookKeys {
    /// A hook that the program has registered.
    name: Option<String>,
    /// A Python hook, as `module.Class`.
    class: Option<String>,
    /// Lower runs first. The default is the hook's own, usually 50.
    priority: Option<i32>,
    /// What happens when the hook fails on a batch. The default is the hook's own, usually `fail`.
    on_error: Option<OnError>,
}

pub(super) fn build(loader: Loader, item: &Node) -> Option<impl BaseHook + use<>> {
    let item = match item.as_text() {
        Some(_) if !item.is_null() => {
            let value = Value::Map(Map::from([("name".to_owned(), item.clone().into())]));
            &Node { span: item.span.clone(), value }
        }
        _ => item,
    };
    let mut section = Section::open(item, loader.diagnostics)?;
    let keys = section.part::<HookKeys>();
    section.take("options");
    let hook = keys.and_then(|keys| {
        let (name, factory) = loader.diagnostics.keep(find(loader, &keys, item))?;
        let hook = loader.registered(factory, name, &mut section)?;
        Some(Listed {
            name: name.to_owned(),
            priority: keys.priority.unwrap_or_else(|| hook.priority()),
            on_error: keys.on_error.unwrap_or_else(|| hook.on_error()),
            hook,
        })
    });
    section.finish();
    hook
}

fn find<'a>(
    loader: Loader<'a>,
    keys: &'a HookKeys,
    item: &Node,
) -> Result<(&'a str, &'a Factory<dyn BaseHook>), Diagnostic> {
    let registry = loader.registry;
    let at = |key| item.get(key).unwrap_or(item);
    match (keys.name.as_deref(), keys.class.as_deref()) {
        (Some(name), None) => registry.hooks.get(name).map(|hook| (name, hook)).ok_or_else(|| {
            let help = suggest(name, registry.hooks.keys()).unwrap_or_else(|| {
                "this program has no Rust hooks; name a Python hook with `class:`".to_owned()
            });
            at("name").error(format_args!("unknown hook `{name}`")).with_help(help)
        }),
        (None, Some(class)) => (registry.class_loader.as_ref().map(|load| (class, load)))
            .ok_or_else(|| super::common::needs_python(at("class"))),
        _ => Err(item
            .error("a hook needs either `name` or `class`")
            .with_help("`name` picks a registered Rust hook, and `class` a Python one")),
    }
}

/// A hook under the name and with the settings that the file gives it.
struct Listed {
    hook: Box<dyn BaseHook>,
    name: String,
    priority: i32,
    on_error: OnError,
}

#[warn(clippy::missing_trait_methods)]
impl BaseHook for Listed {
    fn setup(&mut self, store: &mut Store) -> Result<()> {
        self.hook.setup(store)
    }

    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch> {
        self.hook.execute(batch, store)
    }

    fn teardown(&mut self, store: &mut Store) -> Result<()> {
        self.hook.teardown(store)
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn priority(&self) -> i32 {
        self.priority
    }

    fn on_error(&self) -> OnError {
        self.on_error
    }

    fn blocking(&self) -> bool {
        self.hook.blocking()
    }

    fn concurrency(&self) -> Option<usize> {
        self.hook.concurrency()
    }

    fn in_order(&self) -> bool {
        self.hook.in_order()
    }

    fn can_rehearse(&self) -> bool {
        self.hook.can_rehearse()
    }
}
