//! Sources and sinks with a database's `url`.

use headrace_engine::Sink;
use headrace_sql::{SqlReadOptions, SqlSink, SqlSource, SqlWriteOptions};

use super::Loader;
use super::connector::Connector;
use super::source::Origin;
use crate::yaml::{Section, keys_of};

const TYPES: &[&str] = &["sql", "sqlite"];
const URL_HELP: &str = "name a database, as in `url: sqlite:shop.db`";

pub(super) const SOURCE: Connector<Origin> = Connector {
    noun: "a database",
    types: TYPES,
    locators: &["url"],
    options: keys_of::<SqlReadOptions>,
    build: source,
};

pub(super) const SINK: Connector<Box<dyn Sink>> = Connector {
    noun: "a database",
    types: TYPES,
    locators: &["url"],
    options: keys_of::<SqlWriteOptions>,
    build: sink,
};

fn source(loader: Loader, section: &mut Section, _: Option<&str>) -> Option<Origin> {
    let (url, options) = (section.required::<String>("url", URL_HELP), section.part());
    let source = section.keep(SqlSource::new(&url?, options?))?;
    let (events, name) = (loader.common.events.clone(), loader.source.to_owned());
    let source = source.on_connect(move |run_sql| events.connected(&name, run_sql));
    Some(Origin::Outside(Box::new(source.relative_to(&loader.scope.directory))))
}

fn sink(loader: Loader, section: &mut Section, _: Option<&str>) -> Option<Box<dyn Sink>> {
    let (url, options) = (section.required::<String>("url", URL_HELP), section.part());
    let sink = section.keep(SqlSink::new(&url?, options?))?;
    Some(Box::new(sink.relative_to(&loader.scope.directory)))
}
