//! Everything that a command says on stderr, as text for people or as JSON lines for tools.

use std::io::{IsTerminal, stderr};
use std::sync::{Arc, OnceLock};

use annotate_snippets::Renderer;
use chrono::{SecondsFormat, Utc};
use console::style;
use headrace_engine::ErrorKind;
use serde_json::{Map, Value, json};
use tracing::Level;

use super::progress::Bars;
use super::{Failure, Status, report, tell};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum LogFormat {
    Text,
    Json,
}

type SetLevel = Box<dyn Fn(Level) + Send + Sync>;

#[derive(Clone)]
pub(super) struct Screen {
    pub(super) quiet: bool,
    pub(super) format: LogFormat,
    pub(super) bars: Bars,
    /// Changes the log level. It is set only if no flag has chosen one.
    pub(super) set_level: Arc<OnceLock<SetLevel>>,
}

impl Screen {
    pub(super) fn new(quiet: bool, format: LogFormat) -> Self {
        let is_watched = !quiet && format == LogFormat::Text && stderr().is_terminal();
        Self { quiet, format, bars: Bars::new(is_watched), set_level: Arc::default() }
    }

    pub(super) fn prefer_level(&self, level: Level) {
        self.set_level.get().into_iter().for_each(|set| set(level));
    }

    /// Says `text`, or for a tool the `fields`, among which is a `message`.
    pub(super) fn say(&self, level: &str, text: &str, fields: Value) {
        match self.format {
            LogFormat::Text => self.bars.suspend(|| tell(text)),
            LogFormat::Json => {
                let mut line = Map::new();
                line.insert("time".to_owned(), now().into());
                line.insert("level".to_owned(), level.into());
                let fields = fields.as_object().into_iter().flatten();
                line.extend(fields.filter(|f| !f.1.is_null()).map(|(k, v)| (k.clone(), v.clone())));
                tell(&Value::Object(line).to_string());
            }
        }
    }

    /// Says what a command has done, unless it is to be quiet.
    pub(super) fn inform(&self, message: &str) {
        if !self.quiet {
            self.say("info", message, json!({ "message": message }));
        }
    }

    /// Explains a failure, and returns the exit status.
    pub(super) fn conclude(&self, outcome: Result<(), Failure>) -> Status {
        let Err(failure) = outcome else { return Status::Success };
        let text = match &failure {
            Failure::Mistakes(mistakes) if self.format == LogFormat::Json => {
                mistakes.to_json().into_iter().for_each(|mistake| self.say("error", "", mistake));
                return failure.status();
            }
            Failure::Mistakes(mistakes) => mistakes.render(&renderer()),
            Failure::Error(error) if error.kind() == ErrorKind::Interrupted => {
                "interrupted; unpublished output is discarded".to_owned()
            }
            Failure::Error(error) => {
                format!("{}: {error}", style("error").for_stderr().red().bright().bold())
            }
        };
        self.say("error", &text, report::describe_failure(&failure));
        failure.status()
    }
}

/// The time of day in UTC, as RFC 3339.
pub(super) fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}

fn renderer() -> Renderer {
    let renderer =
        if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    match console::Term::stderr().size_checked() {
        Some((_, columns)) => renderer.term_width(columns.into()),
        None => renderer,
    }
}
