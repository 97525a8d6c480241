//! Sources and sinks with a `url`: databases and Kafka.

use headrace_engine::Sink;
use headrace_sql::{SqlReadOptions, SqlSink, SqlSource, SqlWriteOptions};

use super::Loader;
use super::connector::Connector;
use super::source::Origin;
use crate::yaml::{Section, keys_of};

const TYPES: &[&str] = &["sql", "sqlite", "postgres", "postgresql", "mysql", "mariadb", "kafka"];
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
    #[cfg(feature = "kafka")]
    if is_kafka(section) {
        let (url, options) = (section.required::<String>("url", URL_HELP), section.part());
        return Some(Origin::Outside(Box::new(
            section.keep(headrace_kafka::KafkaSource::new(&url?, options?))?,
        )));
    }
    let (url, options) = (section.required::<String>("url", URL_HELP), section.part());
    let source = section.keep(SqlSource::new(&url?, options?))?;
    let (events, name) = (loader.common.events.clone(), loader.source.to_owned());
    let source = source.on_connect(move |run_sql| events.connected(&name, run_sql));
    Some(Origin::Outside(Box::new(source.relative_to(&loader.scope.directory))))
}

fn sink(loader: Loader, section: &mut Section, _: Option<&str>) -> Option<Box<dyn Sink>> {
    #[cfg(feature = "kafka")]
    if is_kafka(section) {
        let (url, options) = (section.required::<String>("url", URL_HELP), section.part());
        return Some(Box::new(section.keep(headrace_kafka::KafkaSink::new(&url?, options?))?));
    }
    let (url, options) = (section.required::<String>("url", URL_HELP), section.part());
    let sink = section.keep(SqlSink::new(&url?, options?))?;
    Some(Box::new(sink.relative_to(&loader.scope.directory)))
}

#[cfg(feature = "kafka")]
fn is_kafka(section: &Section) -> bool {
    let url = section.node.get("url").and_then(|url| url.as_text());
    url.is_some_and(|url| url.trim().to_lowercase().starts_with("kafka:"))
}
