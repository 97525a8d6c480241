//! Sends the engine's messages to the Python logger `headrace.engine`.

use std::fmt::Debug;

use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

struct ToLogging;

pub(crate) fn start() {
    // The command line has set its own, or this was done before.
    let subscriber = tracing_subscriber::registry().with(LevelFilter::INFO).with(ToLogging);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

impl<S: Subscriber> Layer<S> for ToLogging {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let level = match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            _ => "info",
        };
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            message.extend((field.name() == "message").then(|| format!("{value:?}")));
        });
        Python::try_attach(|py| {
            let logger = py.import("logging")?.call_method1("getLogger", ("headrace.engine",))?;
            logger.call_method1(level, ("%s", message)).map(drop)
        });
    }
}
