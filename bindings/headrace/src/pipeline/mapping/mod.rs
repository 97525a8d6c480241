//! A source's `field_mapping` and `generators`.

mod file;
mod transforms;

use headrace_engine as engine;
use headrace_hooks::Distinct;
use headrace_oaa::generators::{Generator, GeneratorConfig};
use headrace_oaa::mapping::{Entry, FieldMapping, MappedField, Mode, PropertyType};
use schemars::JsonSchema;
use serde::Deserialize;
use transforms::Step;

use super::Loader;
use super::wiring::Unbuilt;
use crate::diagnostics::Diagnostic;
use crate::yaml::{Node, Section};

/// How one field is filled. Its key is the default for both its columns.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FieldKeys {
    /// The column to read.
    source_field: Option<String>,
    /// The column to write, and the attribute or property that it fills.
    destination_field: Option<String>,
    /// With false, the entry is skipped.
    include: Option<bool>,
    /// Makes it a custom property of this type.
    custom_type: Option<PropertyType>,
    /// With `veza_field_type`, the long form of `custom_type`.
    is_custom: bool,
    /// The type of a property that `is_custom`. The default is `STRING`.
    #[serde(deserialize_with = "blank_is_none")]
    veza_field_type: Option<PropertyType>,
    /// Adds the value to a `LocalUser`'s `identities`.
    map_to_identity: bool,
    /// Makes a list of the value, after the transforms.
    as_list: bool,
    /// For the reader.
    #[serde(rename = "notes")]
    _notes: Option<String>,
}

fn blank_is_none<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<PropertyType>, D::Error> {
    let name = Option::<String>::deserialize(from)?.filter(|name| !name.trim().is_empty());
    let read = |name: String| {
        PropertyType::deserialize(serde_json::Value::from(name.trim().to_uppercase()))
    };
    name.map(read).transpose().map_err(serde::de::Error::custom)
}

/// One entry, as read.
struct Field {
    source: String,
    mapped: MappedField,
    steps: Vec<Step>,
}

/// Adds the steps of the mapping to `node`. Returns its fields, or `None` if there is no mapping.
pub(super) fn add(
    loader: Loader,
    section: &mut Section,
    node: &mut engine::Node,
) -> Option<Vec<MappedField>> {
    let inline =
        section.take("field_mapping").filter(|map| map.as_map().is_none_or(|map| !map.is_empty()));
    let path = section.take("mapping_filepath");
    if let Some(path) = path.filter(|_| inline.is_some()) {
        let idle = "`mapping_filepath` has no effect beside `field_mapping`";
        loader.diagnostics.push(Diagnostic::warning(&path.span, idle));
    }
    let from_file = path.filter(|_| inline.is_none()).and_then(|path| file::read(loader, path));
    let written = inline.or(from_file.as_ref())?;
    let (mut entries, mut mapped) = (Vec::new(), Vec::new());
    for Field { source, mapped: field, steps } in fields(loader, written) {
        let mut entry = Entry::new(&source, &field.name);
        for step in steps {
            match step {
                Step::Transform(name, transform) => entry.push(&name, transform),
                Step::Distinct => {
                    entries
                        .push(std::mem::replace(&mut entry, Entry::new(&field.name, &field.name)));
                    node.step(FieldMapping::new(std::mem::take(&mut entries)));
                    let key = Node::text(written.span.clone(), &field.name);
                    loader.made(&key, Distinct::new).map(|distinct| node.stage(distinct));
                }
            }
        }
        entries.push(entry);
        mapped.push(field);
    }
    node.step(FieldMapping::new(entries));
    if written.has_errors(loader.diagnostics) {
        node.step(Unbuilt);
    }
    Some(mapped)
}

fn fields(loader: Loader, mapping: &Node) -> Vec<Field> {
    let entries =
        Section::open(mapping, loader.diagnostics).into_iter().flat_map(|map| map.entries());
    entries.filter_map(|(key, entry)| field(loader, key, &entry.node)).collect()
}

fn field(loader: Loader, key: &str, node: &Node) -> Option<Field> {
    let (keys, steps) = match node.as_text() {
        Some(_) if node.is_null() => {
            let blank = node.error(format_args!("`{key}` is mapped to nothing"));
            return loader
                .diagnostics
                .keep(Err(blank.with_help(format_args!("write `{key}: {key}`"))));
        }
        Some(to) => (
            FieldKeys { destination_field: Some(to.to_owned()), ..FieldKeys::default() },
            Vec::new(),
        ),
        None => {
            let mut section = Section::open(node, loader.diagnostics)?;
            let keys = section.part::<FieldKeys>();
            let steps = transforms::read(
                loader,
                &mut section,
                keys.as_ref().is_some_and(|keys| keys.as_list),
            );
            section.finish();
            (keys?, steps)
        }
    };
    if keys.veza_field_type.is_some() && !keys.is_custom && keys.custom_type.is_none() {
        let idle = "`veza_field_type` has no effect without `is_custom: true`";
        loader.diagnostics.push(Diagnostic::warning(&node.span, idle));
    }
    let long_form = keys.is_custom.then(|| keys.veza_field_type.unwrap_or(PropertyType::String));
    let or_key = |name: Option<String>| {
        name.filter(|name| !name.is_empty()).unwrap_or_else(|| key.to_owned())
    };
    let mapped = MappedField {
        name: or_key(keys.destination_field),
        custom_type: keys.custom_type.or(long_form),
        map_to_identity: keys.map_to_identity,
    };
    (keys.include != Some(false)).then(|| Field {
        source: or_key(keys.source_field),
        mapped,
        steps,
    })
}

pub(super) fn generators(loader: Loader, section: &mut Section) -> Vec<Generator> {
    let all = section.take("generators").and_then(|all| Section::open(all, loader.diagnostics));
    let entries = all.iter().flat_map(Section::entries);
    entries.filter_map(|(name, entry)| generator(loader, name, &entry.node)).collect()
}

fn generator(loader: Loader, name: &str, node: &Node) -> Option<Generator> {
    let mut section = Section::open(node, loader.diagnostics)?;
    let config = section.part::<GeneratorConfig>();
    let fields = section.take("field_mapping").map(|mapping| fields(loader, mapping));
    let made = config
        .and_then(|config| section.keep(Generator::new(name, config, &loader.scope.globals())));
    section.finish();
    let mut generator = made?;
    for Field { source, mapped, steps } in fields.unwrap_or_default() {
        let mut entry = Entry::new(&source, &mapped.name);
        for step in steps {
            match step {
                Step::Transform(name, transform) if transform.mode() != Mode::Select => {
                    entry.push(&name, transform);
                }
                _ => {
                    loader.diagnostics.push(node.error("a generator's transforms cannot drop rows"))
                }
            }
        }
        generator.map(mapped, entry);
    }
    Some(generator)
}
