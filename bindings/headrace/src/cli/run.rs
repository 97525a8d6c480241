//! `headrace run`.

use std::io;
use std::path::PathBuf;

use annotate_snippets::Renderer;
use headrace_engine::{Control, Error, ErrorKind, NodeKind, Report, RunOptions};

use super::progress::Bar;
use super::{Status, signals, summary, tell};
use crate::Registry;
use crate::pipeline::{Pipeline, Tuning};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The pipeline's YAML file
    file: PathBuf,
    #[command(flatten)]
    tuning: Tuning,
}

impl Arguments {
    pub(super) fn execute(self, registry: &Registry, bar: &Bar, quiet: bool) -> Status {
        let pipeline = match Pipeline::load(&self.file, registry) {
            Ok(pipeline) => pipeline,
            Err(mistakes) => {
                tell(&mistakes.render(&renderer()));
                return Status::BadConfig;
            }
        };
        let control = Control::default();
        let options = RunOptions::from(self.tuning).with_control(control.clone());
        let outcome = signals::cancelling(&control, || {
            tracing::debug!("running {}", self.file.display());
            bar.showing(&control, || pipeline.run(&options))
        });
        match outcome {
            Ok(_) if quiet => Status::Success,
            Ok(report) => {
                tell(&summary::render(&report));
                Status::Success
            }
            Err(error) if only_reader_left(&error, &control.report()) => Status::Success,
            Err(error) => explain(&error),
        }
    }
}

/// `| head` closes stdout once it has seen enough. That is a failure only if it keeps another sink
/// from publishing.
fn only_reader_left(error: &Error, report: &Report) -> bool {
    let mut sinks = report.nodes.iter().filter(|node| node.kind == NodeKind::Sink);
    error.cause::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
        && error.hook().is_none()
        && sinks.all(|sink| Some(sink.name.as_str()) == error.node())
}

fn explain(error: &Error) -> Status {
    if error.kind() == ErrorKind::Interrupted {
        tell("interrupted; nothing was published");
        return Status::Interrupted;
    }
    tell(&format!("{}: {error}", console::style("error").for_stderr().red().bright().bold()));
    if error.kind() == ErrorKind::Config { Status::BadConfig } else { Status::Failed }
}

fn renderer() -> Renderer {
    let renderer =
        if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    match console::Term::stderr().size_checked() {
        Some((_, columns)) => renderer.term_width(columns.into()),
        None => renderer,
    }
}
