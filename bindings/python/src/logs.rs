//! Gives a run one log: Python's, or under the `headrace` command the engine's.

use std::fmt::Debug;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub(crate) static IS_COMMAND: AtomicBool = AtomicBool::new(false);

#[pyfunction]
pub(crate) fn is_command() -> bool {
    IS_COMMAND.load(Relaxed)
}

/// `level` is one of Python's.
#[pyfunction]
pub(crate) fn log(py: Python, level: u32, message: &str) {
    py.detach(|| match level {
        40.. => tracing::error!("{message}"),
        30.. => tracing::warn!("{message}"),
        20.. => tracing::info!("{message}"),
        _ => tracing::debug!("{message}"),
    });
}

/// Sends the engine's messages to the logger `headrace.engine`.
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
