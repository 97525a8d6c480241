//! One item of a source's `hooks`: a registered hook or a Python class, and how it is run.

use headrace_engine::{BaseHook, Batch, OnError, Result, Store, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Loader, NEXT_IS_HOSTED, class};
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
    /// Runs a Python hook in this many processes, each with its own instance.
    workers: Option<usize>,
}

const MOST_WORKERS: usize = 256;

/// Adds the hooks of `items` to `node`.
pub(super) fn add(loader: Loader, items: &[Node], node: &mut headrace_engine::Node) {
    let mut hooks: Vec<_> = items.iter().filter_map(|item| build(loader, item)).collect();
    hooks.sort_by_key(|hook| hook.priority);
    // One that rejects its batch on failure must be given the rows as they stand.
    let takes_over = |next: &Listed| next.is_hosted && next.on_error == OnError::Fail;
    let mut hooks = hooks.into_iter().peekable();
    while let Some(hook) = hooks.next() {
        node.hook(Listed {
            next_is_hosted: hook.is_hosted && hooks.peek().is_some_and(takes_over),
            ..hook
        });
    }
}

fn build(loader: Loader, item: &Node) -> Option<Listed> {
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
        let hook = make(loader, &keys, &mut section)?;
        Some(Listed {
            is_hosted: keys.class.is_some(),
            next_is_hosted: false,
            name: keys.name.or(keys.class)?,
            priority: keys.priority.unwrap_or_else(|| hook.priority()),
            on_error: keys.on_error.unwrap_or_else(|| hook.on_error()),
            hook,
        })
    });
    section.finish();
    hook
}

fn make(loader: Loader, keys: &HookKeys, section: &mut Section) -> Option<Box<dyn BaseHook>> {
    let (hooks, item) = (&loader.registry.hooks, section.node);
    let at = |key| item.get(key).unwrap_or(item);
    let mistake = match (keys.name.as_deref(), keys.class.as_deref(), keys.workers) {
        (Some(name), None, None) => match hooks.get(name) {
            Some(factory) => return loader.registered(factory, section),
            None => {
                let help = suggest(name, hooks.keys()).unwrap_or_else(|| {
                    "this program has no Rust hooks; name a Python hook with `class:`".to_owned()
                });
                at("name").error(format_args!("unknown hook `{name}`")).with_help(help)
            }
        },
        (None, Some(_), None | Some(1..=MOST_WORKERS)) => {
            return class::make(loader, section, |host, class| host.hook(class, keys.workers));
        }
        (None, Some(_), _) => {
            at("workers").error(format_args!("`workers` must be from 1 to {MOST_WORKERS}"))
        }
        (Some(_), None, Some(_)) => at("workers").error("`workers` is for Python hooks"),
        _ => (item.error("a hook needs either `name` or `class`"))
            .with_help("`name` picks a registered Rust hook, and `class` a Python one"),
    };
    loader.diagnostics.keep(Err(mistake))
}

/// A hook under the name and with the settings that the file gives it.
struct Listed {
    hook: Box<dyn BaseHook>,
    name: String,
    priority: i32,
    on_error: OnError,
    is_hosted: bool,
    next_is_hosted: bool,
}

#[warn(clippy::missing_trait_methods)]
impl BaseHook for Listed {
    fn setup(&mut self, store: &mut Store) -> Result<()> {
        self.hook.setup(store)
    }

    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch> {
        if self.next_is_hosted {
            store.insert(NEXT_IS_HOSTED, ());
        }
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

    fn needs_all_rows(&self) -> bool {
        self.hook.needs_all_rows()
    }

    fn can_rehearse(&self) -> bool {
        self.hook.can_rehearse()
    }
}
