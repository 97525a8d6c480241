//! Decides what a source reads or a sink writes to: by its type, or else by the key that it has.

use headrace_engine::suggest;
use indexmap::IndexMap;

use super::Loader;
use crate::diagnostics::Diagnostic;
use crate::registry::Factory;
use crate::yaml::Section;

/// A built-in kind of source or sink, which `build` makes a `T` of.
pub(super) struct Connector<T> {
    /// As a message names it, such as "a file".
    pub(super) noun: &'static str,
    /// Its names for `source_type` or `sink_type`.
    pub(super) types: &'static [&'static str],
    /// The keys that say where its rows are. Any of them implies its type.
    pub(super) locators: &'static [&'static str],
    /// Its other keys.
    pub(super) options: fn() -> Vec<String>,
    /// Gets the type if one was named.
    pub(super) build: fn(Loader, &mut Section, Option<&str>) -> Option<T>,
}

/// All that sources, or sinks, can be.
pub(super) struct Choices<'a, T: 'static, C: ?Sized> {
    /// "source" or "sink".
    pub(super) role: &'static str,
    pub(super) built_in: &'static [Connector<T>],
    pub(super) registered: &'a IndexMap<String, Factory<C>>,
}

impl<T: From<Box<C>>, C: ?Sized> Choices<'_, T, C> {
    /// Builds what `section` describes. The caller has claimed its own keys, so this finishes it.
    pub(super) fn build(&self, loader: Loader, mut section: Section) -> Option<T> {
        let type_key = format!("{}_type", self.role);
        let written = section.optional::<String>(&type_key);
        let named = written.as_deref().map(str::to_lowercase);
        let (built, noun) = match named.as_deref() {
            Some(name) if let Some(factory) = self.registered.get(name) => {
                (loader.registered(factory, &mut section).map(T::from), format!("`{name}`"))
            }
            name if let Some(connector) = self.find(name, &section) => {
                ((connector.build)(loader, &mut section, name), connector.noun.to_owned())
            }
            _ => {
                self.report_unknown(written.as_deref(), &type_key, section);
                return None;
            }
        };
        section.finish_with(|key, entry, unknown| {
            let owner = self.built_in.iter().find(|other| other.keys().any(|known| known == key));
            Some(owner.map_or(unknown, |owner| {
                let misplaced = format_args!("`{key}` does not apply to {noun}");
                Diagnostic::error(&entry.key_span, misplaced)
                    .with_help(format_args!("it is a key for {}; remove it", owner.noun))
            }))
        });
        built
    }

    fn find(&self, name: Option<&str>, section: &Section) -> Option<&Connector<T>> {
        self.built_in.iter().find(|connector| match name {
            Some(name) => connector.types.contains(&name),
            None => connector.locators.iter().any(|key| section.node.get(key).is_some()),
        })
    }

    fn report_unknown(&self, name: Option<&str>, type_key: &str, mut section: Section) {
        let role = self.role;
        if let Some((name, node)) = name.zip(section.node.get(type_key)) {
            let built_in = self.built_in.iter().flat_map(|connector| connector.types).copied();
            let known = self.registered.keys().map(String::as_str).chain(built_in);
            let unknown = node.error(format_args!("unknown {role} type `{name}`"));
            return section.diagnostics.push(unknown.with_optional_help(suggest(name, known)));
        }
        let ways =
            self.built_in.iter().map(|way| format!("`{}` for {}", way.locators[0], way.noun));
        let help = format!("give it {}", ways.collect::<Vec<_>>().join(", or "));
        let lost = section.node.error(format_args!("this {role} does not say where its rows are"));
        section.diagnostics.push(lost.with_help(help));
        for key in self.built_in.iter().flat_map(Connector::keys).chain(["options".to_owned()]) {
            section.take(&key);
        }
        section.finish();
    }
}

impl<T> Connector<T> {
    fn keys(&self) -> impl Iterator<Item = String> {
        self.locators.iter().map(|key| (*key).to_owned()).chain((self.options)())
    }
}
