//! Shows `tracing` events as short lines on stderr, such as `warning: orders: ...`.

use std::fmt::{Debug, Write};

use console::style;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use super::progress::Bar;
use super::tell;

/// The engine's span around all the work of one node.
const NODE_SPAN: &str = "node";

/// Flags beat `LOG_LEVEL`.
pub(super) fn start(quiet: bool, verbose: u8, bar: Bar) {
    let named = std::env::var("LOG_LEVEL").unwrap_or_default();
    let from_variable = level_named(&named);
    let level = match verbose {
        0 if quiet => from_variable.unwrap_or(Level::WARN).min(Level::WARN),
        0 => from_variable.unwrap_or(Level::INFO),
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    let subscriber = tracing_subscriber::registry().with(Lines(bar)).with(LevelFilter::from(level));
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

struct Lines(Bar);

struct NodeName(String);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        if let Some(span) = context.span(id).filter(|span| span.name() == NODE_SPAN) {
            let mut name = Fields { main_field: "name", ..Fields::default() };
            attributes.record(&mut name);
            span.extensions_mut().insert(NodeName(name.main));
        }
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let label = match *event.metadata().level() {
            Level::ERROR => style("error").red().bright().bold(),
            Level::WARN => style("warning").yellow().bold(),
            Level::INFO => style("info").bold(),
            Level::DEBUG => style("debug").dim(),
            Level::TRACE => style("trace").dim(),
        };
        let mut spans = context.event_scope(event).into_iter().flatten();
        let node =
            spans.find_map(|span| Some(format!("{}: ", span.extensions().get::<NodeName>()?.0)));
        let mut fields = Fields { main_field: "message", ..Fields::default() };
        event.record(&mut fields);
        let Fields { main, others, .. } = fields;
        let line = format!("{}: {}{main}{others}", label.for_stderr(), node.unwrap_or_default());
        self.0.suspend(|| tell(&line));
    }
}

/// One field's bare value, and the others as ` name=value`.
#[derive(Default)]
struct Fields {
    main_field: &'static str,
    main: String,
    others: String,
}

impl tracing::field::Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        // Writing to a string cannot fail.
        let _ = match field.name() {
            name if name == self.main_field => write!(self.main, "{value:?}"),
            name => write!(self.others, " {name}={value:?}"),
        };
    }
}
