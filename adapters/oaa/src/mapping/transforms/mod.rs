//! The built-in transforms, by name.

mod dates;
mod email;
mod lists;
mod lookup;
pub(super) mod numbers;
mod pattern;
mod rows;
mod text;

use headrace_engine::Result;

use super::transform::Convert;
use super::{Options, Transform};

type Made = Result<Box<dyn Transform>>;
type Make = fn(&mut Options) -> Made;

const TRANSFORMS: &[(&str, Make)] = &[
    ("strip", text::strip),
    ("lowercase", text::lowercase),
    ("truncate", text::truncate),
    ("maybe_length", text::truncate),
    ("domain_strip", text::domain_strip),
    ("replace", text::replace),
    ("remove_diacritic", text::remove_diacritic),
    ("make_hash", text::make_hash),
    ("to_string", text::to_string),
    ("regex_match", pattern::regex_match),
    ("email_convert", email::email_convert),
    ("make_number", numbers::make_number),
    ("validate_boolean", numbers::validate_boolean),
    ("date_convert", dates::date_convert),
    ("epoch_ms_to_iso", dates::epoch_ms_to_iso),
    ("listify", lists::listify),
    ("lookup", lookup::lookup),
    ("default_if_empty", lookup::default_if_empty),
    ("null_to_blank", lookup::null_to_blank),
    ("static_value", lookup::static_value),
    ("dummy_permission", lookup::dummy_permission),
    ("jinja_render", rows::jinja_render),
    ("jinja_render_convert", rows::jinja_render_convert),
    ("join_fields", rows::join_fields),
    ("join_fields_add", rows::join_fields),
    ("pull_from", rows::pull_from),
    ("pull_from_lookup", rows::pull_from_lookup),
    ("filter_by_field", rows::filter_by_field),
    ("debug", rows::debug),
    ("none", nothing),
    ("ignore", nothing),
];

/// Makes the transform of that name, if there is one.
pub fn built_in(name: &str, options: &mut Options) -> Option<Result<Box<dyn Transform>>> {
    TRANSFORMS.iter().find(|(known, _)| *known == name).map(|(_, make)| make(options))
}

/// The names that [`built_in`] knows.
pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    TRANSFORMS.iter().map(|(name, _)| *name)
}

fn nothing(_: &mut Options) -> Made {
    Convert::boxed(|column| Ok(column.clone().into()))
}
