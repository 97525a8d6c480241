//! Shows `tracing` events on stderr, as short lines such as `warning: orders: ...` or as JSON.

use std::fmt::Debug;

use console::Style;
use serde_json::{Map, Value};
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use super::Screen;

/// The engine's span around all the work of one node.
const NODE_SPAN: &str = "node";

/// Flags beat a file's `log_level`, which beats `LOG_LEVEL`.
pub(super) fn start(verbose: u8, screen: Screen) {
    let named = std::env::var("LOG_LEVEL").unwrap_or_default();
    let from_variable = level_named(&named);
    let level = match verbose {
        0 if screen.quiet => from_variable.unwrap_or(Level::WARN).min(Level::WARN),
        0 => from_variable.unwrap_or(Level::INFO),
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    let (filter, handle) = tracing_subscriber::reload::Layer::new(LevelFilter::from(level));
    if verbose == 0 && !screen.quiet {
        screen.set_level.get_or_init(|| Box::new(move |level| drop(handle.reload(level))));
    }
    let subscriber = tracing_subscriber::registry().with(filter).with(Lines(screen));
    // A program that has set its own subscriber keeps it.
    let _ = tracing::subscriber::set_global_default(subscriber);
    if from_variable.is_none() && !named.is_empty() {
        tracing::warn!("`LOG_LEVEL` must be error, warning, info, debug or trace, not `{named}`");
    }
}

fn level_named(name: &str) -> Option<Level> {
    match name.trim().to_lowercase().as_str() {
        "warning" => Some(Level::WARN),
        "critical" => Some(Level::ERROR),
        name => name.parse().ok(),
    }
}

struct Lines(Screen);

struct NodeName(String);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    /// The details that libraries log of their requests and statements may hold secrets.
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        let is_own = ["headrace", "_native"].iter().any(|own| metadata.target().starts_with(own));
        is_own || *metadata.level() <= Level::INFO
    }

    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        if let Some(span) = context.span(id).filter(|span| span.name() == NODE_SPAN) {
            let mut fields = Fields::default();
            attributes.record(&mut fields);
            span.extensions_mut().insert(NodeName(fields.take("name")));
        }
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let (level, style) = match *event.metadata().level() {
            Level::ERROR => ("error", Style::new().red().bright().bold()),
            Level::WARN => ("warning", Style::new().yellow().bold()),
            Level::INFO => ("info", Style::new().bold()),
            Level::DEBUG => ("debug", Style::new().dim()),
            Level::TRACE => ("trace", Style::new().dim()),
        };
        let mut spans = context.event_scope(event).into_iter().flatten();
        let node = spans.find_map(|span| Some(span.extensions().get::<NodeName>()?.0.clone()));
        let mut fields = Fields::default();
        event.record(&mut fields);
        let message = fields.take("message");

        let mut line = format!("{}: ", style.for_stderr().apply_to(level));
        line.extend(node.iter().map(|node| format!("{node}: ")));
        line.push_str(&message);
        line.extend(fields.0.iter().map(|(name, value)| format!(" {name}={value}")));
        let mut object = Map::from_iter([("node".to_owned(), node.into())]);
        object.insert("message".to_owned(), message.into());
        object.extend(fields.0.into_iter().map(|(name, value)| (name.to_owned(), value.into())));
        self.0.say(level, &line, Value::Object(object));
    }
}

#[derive(Default)]
struct Fields(Vec<(&'static str, String)>);

impl Fields {
    fn take(&mut self, name: &str) -> String {
        self.0.extract_if(.., |field| field.0 == name).map(|(_, value)| value).collect()
    }
}

impl tracing::field::Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.push((field.name(), value.to_owned()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.push((field.name(), format!("{value:?}")));
    }
}
