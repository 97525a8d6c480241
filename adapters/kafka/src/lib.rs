//! The Kafka source and sink.

mod sink;
mod source;

use headrace_engine::{Error, Result};
use indexmap::IndexMap;
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use schemars::JsonSchema;
use serde::Deserialize;
pub use sink::{KafkaSink, KafkaWriteOptions};
pub use source::{KafkaReadOptions, KafkaSource};

/// What a message's value is.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Messages {
    /// A row, as a JSON object.
    #[default]
    Json,
    /// The bytes of the column `value`.
    Raw,
}

/// The topic and the client's settings for `kafka://host:port,host:port/topic`.
fn parse(url: &str, settings: &IndexMap<String, String>) -> Result<(String, ClientConfig)> {
    let rest =
        url.trim().split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("kafka"));
    let parts = rest.and_then(|(_, rest)| rest.split_once('/'));
    let Some((brokers, topic)) =
        parts.filter(|(brokers, topic)| !brokers.is_empty() && !topic.is_empty())
    else {
        return Err(Error::config("expected `kafka://HOST:PORT/TOPIC`").about("url"));
    };
    if brokers.contains('@') {
        return Err(
            Error::config("put `sasl.username` and `sasl.password` under `client`").about("url")
        );
    }
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set_log_level(RDKafkaLogLevel::Emerg);
    config.extend(settings.clone());
    Ok((topic.to_owned(), config))
}

/// The client's own message quotes the setting, which may be a password.
fn unusable(error: rdkafka::error::KafkaError) -> Error {
    match error {
        rdkafka::error::KafkaError::ClientConfig(_, _, key, _) => {
            Error::config(format_args!("Kafka's client does not take this `{key}`"))
        }
        other => other.into(),
    }
}
