//! Sources and sinks with a `path`, and oaa-runner's way to spell a CSV source.

use headrace_engine::{Error, Sink};
use headrace_files::{FileSink, FileSource, FolderSink, ReadOptions, WriteOptions};

use super::connector::Connector;
use super::source::Origin;
use super::{Loader, class};
use crate::env::Env;
use crate::yaml::{Map, Section, keys_of};

const ANY_FORMAT: &str = "file";
/// The last is for sources alone.
const TYPES: &[&str] = &[
    ANY_FORMAT, "csv", "tsv", "json", "jsonl", "parquet", "arrow", "xlsx", "delta", "iceberg",
    "csv_push",
];
const PATH_HELP: &str = "name a file, as in `path: data/orders.csv`";

pub(super) const SOURCE: Connector<Origin> = Connector {
    noun: "a file",
    types: TYPES,
    locators: &["path", "csv_filepath"],
    options: keys_of::<ReadOptions>,
    build: source,
};

pub(super) const SINK: Connector<Box<dyn Sink>> = Connector {
    noun: "a file",
    types: TYPES.split_at(TYPES.len() - 1).0,
    locators: &["path"],
    options: keys_of::<WriteOptions>,
    build: sink,
};

fn source(loader: Loader, section: &mut Section, named_type: Option<&str>) -> Option<Origin> {
    if let Some(format) = class::table_format(section, named_type) {
        return class::table(loader, section, format, "Input", |host, class| host.source(class))
            .map(Origin::from);
    }
    let is_oaa_style = section.take("csv_filepath").is_some();
    if is_oaa_style && section.take("path").is_some() {
        section.keep::<()>(Err(given_twice("path", "csv_filepath")));
    }
    let path_key = if is_oaa_style { "csv_filepath" } else { "path" };
    let path = section.required::<String>(path_key, PATH_HELP);
    let mut options = section.take_part::<ReadOptions>();
    take_params(section, &mut options, loader.common.modules().is_some());
    let mut options: ReadOptions = section.typed(options)?;
    options.pad_short_rows = loader.habits.is_some();
    let path = path?;
    let implied = named_type.or(is_oaa_style.then_some("csv"));
    options.format = options.format.or_else(|| format_of(implied?, &path));
    let source = section
        .keep(FileSource::new(path, options))?
        .relative_to(&loader.scope.directory)
        .with_variables(store_variables(&loader.scope.env));
    section.keep(source.check_exists().map_err(|error| error.about(path_key)))?;
    Some(Origin::Outside(Box::new(source)))
}

fn sink(loader: Loader, section: &mut Section, named_type: Option<&str>) -> Option<Box<dyn Sink>> {
    if let Some(format) = class::table_format(section, named_type) {
        return class::table(loader, section, format, "Output", |host, class| host.sink(class));
    }
    let path = section.required::<String>("path", PATH_HELP);
    let (mut options, path) = (section.part::<WriteOptions>()?, path?);
    options.format = options.format.or_else(|| format_of(named_type?, &path));
    if cfg!(unix) && path.contains('\\') {
        let windows =
            Error::config("a backslash does not separate folders here").with_help("write `/`");
        return section.keep(Err(windows.about("path")));
    }
    let (base, variables) = (&loader.scope.directory, store_variables(&loader.scope.env));
    if path.ends_with('/') {
        let folder = section.keep(FolderSink::new(path, options))?;
        return Some(Box::new(folder.relative_to(base).with_variables(variables)));
    }
    let file = section.keep(FileSink::new(path, options))?;
    Some(Box::new(file.relative_to(base).with_variables(variables)))
}

/// The variables that say how to reach an object store, `.env` files included.
pub(super) fn store_variables(env: &Env) -> Vec<(String, String)> {
    env.starting_with(&["AWS_", "GOOGLE_", "AZURE_"])
}

/// Moves oaa-runner's `params.delimiter` among the options.
fn take_params(section: &mut Section, options: &mut Map, is_hosted: bool) {
    let params = section.take("params").and_then(|node| Section::open(node, section.diagnostics));
    let Some(mut params) = params else { return };
    if let Some(delimiter) = params.take("delimiter").cloned()
        && options.insert("delimiter".to_owned(), delimiter.into()).is_some()
    {
        section.keep::<()>(Err(given_twice("delimiter", "params.delimiter")));
    }
    // A module may read the others.
    if !is_hosted {
        params.finish();
    }
}

fn given_twice(key: &str, other: &str) -> Error {
    Error::config(format_args!("`{key}` and `{other}` say the same thing"))
        .with_help("keep one")
        .about(key)
}

/// The format that a type stands for, unless the name of the file is more exact.
fn format_of(named_type: &str, path: &str) -> Option<String> {
    let has_extension = |extension| path.to_lowercase().split('.').skip(1).any(|e| e == extension);
    match named_type {
        ANY_FORMAT => None,
        "csv_push" => Some("csv".to_owned()),
        "json" if has_extension("jsonl") || has_extension("ndjson") => None,
        _ => Some(named_type.to_owned()),
    }
}
