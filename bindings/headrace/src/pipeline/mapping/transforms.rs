//! The `transforms` of one mapped field, and the older `transform` with `field_options`.

use headrace_engine::suggest;
use headrace_oaa::mapping::{Options, Transform, built_in, built_in_names};
use serde_json::Value as Json;

use crate::diagnostics::Diagnostic;
use crate::pipeline::Loader;
use crate::yaml::{Node, Section, typed};

const DISTINCT: &str = "distinct";

pub(super) enum Step {
    Transform(String, Box<dyn Transform>),
    /// It needs every row, so it cuts the mapping in two.
    Distinct,
}

pub(super) fn read(loader: Loader, field: &mut Section, as_list: bool) -> Vec<Step> {
    let listed = field.take("transforms").map_or(&[][..], |list| list.items(loader.diagnostics));
    let mut steps: Vec<_> = listed.iter().filter_map(|item| from_item(loader, item)).collect();
    match (field.take("transform"), field.take("field_options")) {
        (Some(name), options)
            if name.as_text().is_some_and(|name| !name.eq_ignore_ascii_case("none")) =>
        {
            let text = name.as_text().unwrap_or_default().trim().to_lowercase();
            steps.extend(build(loader, &Node::text(name.span.clone(), &text), options, true));
        }
        (_, Some(options)) if options.as_text() != Some("") => {
            let idle = "`field_options` has no effect without `transform`";
            loader.diagnostics.push(Diagnostic::warning(&options.span, idle));
        }
        _ => {}
    }
    if as_list {
        steps.extend(build(loader, &Node::text(field.node.span.clone(), "listify"), None, false));
    }
    steps
}

fn from_item(loader: Loader, item: &Node) -> Option<Step> {
    if item.as_text().is_some() && !item.is_null() {
        return build(loader, item, None, false);
    }
    let mut section = Section::open(item, loader.diagnostics)?;
    let name =
        section.required::<String>("name", "write `- name: strip`, with any `options:` below");
    let options = section.take("options");
    section.finish();
    build(loader, name.and(item.get("name"))?, options, false)
}

/// With `may_be_json`, options that are text may spell a JSON object.
fn build(loader: Loader, naming: &Node, options: Option<&Node>, may_be_json: bool) -> Option<Step> {
    let (name, diagnostics) = (naming.as_text()?, loader.diagnostics);
    let mut value = options.map_or(Some(Json::Null), |options| typed(options, diagnostics))?;
    if let Some(Ok(object @ Json::Object(_))) =
        value.as_str().filter(|_| may_be_json).map(str::parse)
    {
        value = object;
    }
    let place = options.unwrap_or(naming);
    let placed = |made: headrace_engine::Result<_>| {
        let transform = diagnostics.keep(made.map_err(|error| place.blame(&error)))?;
        Some(Step::Transform(name.to_owned(), transform))
    };
    let modules = loader.common.modules();
    let own = modules.map(|modules| modules.transforms()).unwrap_or_default();
    if let Some(modules) = modules.filter(|_| own.iter().any(|known| known == name)) {
        return placed(modules.transform(name, value));
    }
    if name == DISTINCT {
        return Some(Step::Distinct);
    }
    let maps = place.walk().into_iter().filter_map(Node::as_map);
    let typed_keys =
        maps.flatten().filter_map(|(key, entry)| Some((key.clone(), entry.typed_key(key)?)));
    let zone = loader.provider.map(|provider| provider.app.zone).unwrap_or_default();
    let mut options = Options::new(value, typed_keys.collect(), loader.scope.globals(), zone);
    let Some(made) = built_in(name, &mut options) else {
        let known = built_in_names().chain([DISTINCT]).map(str::to_owned).chain(own);
        let unknown = naming.error(format_args!("unknown transform `{name}`"));
        return diagnostics.keep(Err(unknown.with_optional_help(suggest(name, known))));
    };
    if let Some(known) = options.known_keys().filter(|_| made.is_ok()) {
        let unknown = |what: &str| place.error(format_args!("`{name}` takes no {what}"));
        match &options.value {
            Json::Object(given) => {
                given.keys().filter(|key| !known.contains(key)).for_each(|key| {
                    let help = suggest(key, known.iter().filter(|known| *known != "options"));
                    diagnostics.push_unknown_key(
                        unknown(&format!("option `{key}`")).with_optional_help(help),
                    );
                })
            }
            Json::Null => {}
            _ => diagnostics.push_unknown_key(unknown("such options")),
        }
    }
    placed(made)
}
