//! `headrace run`.

use std::io;
use std::path::PathBuf;

use headrace_engine::{Control, Error, NodeKind, Report, RunOptions};
use headrace_files::ReaderLeft;
use headrace_oaa::PushOptions;
use serde_json::json;

use super::push::PushFlags;
use super::report::{self, ReportFile};
use super::{Failure, Screen, profile, signals, summary};
use crate::Registry;
use crate::pipeline::{ClusterFlags, Job, Pipeline, Purpose, Tuning};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The pipeline's YAML file
    file: PathBuf,
    #[command(flatten)]
    tuning: Tuning,
    /// Write the run's account as JSON, after a failure too
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Show each node's time and memory, and the bottleneck
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    push: PushFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Arguments {
    pub(super) fn of(file: &std::path::Path, push: PushFlags) -> Self {
        Self {
            file: file.to_owned(),
            tuning: Tuning::default(),
            report: None,
            profile: false,
            push,
            cluster: ClusterFlags::default(),
        }
    }

    pub(super) fn execute(self, registry: &Registry, screen: &Screen) -> Result<(), Failure> {
        let report_file = self.report.as_ref().map(|path| ReportFile::create(path, &self.file));
        let report_file = report_file.transpose()?;
        let control = Control::default();
        let outcome = self.run(registry, screen, &control);
        let report = outcome.as_ref().map_or_else(|_| control.report(), Report::clone);
        let outcome = outcome.map(drop);
        if self.profile && !report.nodes.is_empty() {
            show_profile(&report, screen);
        }
        match report_file.map(|file| file.write(&report, outcome.as_ref().err())) {
            Some(Err(unwritten)) => {
                screen.conclude(outcome);
                Err(unwritten.into())
            }
            _ => outcome,
        }
    }

    fn run(
        &self,
        registry: &Registry,
        screen: &Screen,
        control: &Control,
    ) -> Result<Report, Failure> {
        let push: PushOptions = self.push.clone().into();
        let pipeline = Pipeline::load_for(Purpose::Run, &self.file, registry, &push)?;
        pipeline.log_level.into_iter().for_each(|level| screen.prefer_level(level));
        let options = RunOptions::from(self.tuning).with_control(control.clone());
        let outcome = signals::cancelling(control, || {
            tracing::debug!("running {}", self.file.display());
            screen.bars.showing(control, || match &self.cluster.cluster {
                Some(_) => {
                    let (file, flags, tuning) = (&self.file, &self.cluster, self.tuning);
                    let job = Job { file, flags, tuning, datasource: push.datasource };
                    pipeline.run_on_cluster(job, registry, &options)
                }
                None => pipeline.run(&options),
            })
        });
        match outcome {
            Ok(report) => {
                if !screen.quiet {
                    show_summary(&report, screen);
                }
                Ok(report)
            }
            Err(error) if only_reader_left(&error, &control.report()) => Ok(control.report()),
            Err(error) => Err(error.into()),
        }
    }
}

fn show_summary(report: &Report, screen: &Screen) {
    let (seconds, nodes) = (report::seconds(report.elapsed), report::describe_nodes(report));
    let fields = json!({ "message": "done", "seconds": seconds, "nodes": nodes });
    screen.say("info", &summary::render(report), fields);
}

fn show_profile(report: &Report, screen: &Screen) {
    let worth_spilling = profile::worth_spilling(report);
    let fields = json!({
        "message": "profile",
        "bottleneck": report.bottleneck().map(|node| &node.name),
        "worth_spilling": worth_spilling.iter().map(|node| &node.name).collect::<Vec<_>>(),
        "nodes": report::describe_nodes(report),
    });
    screen.say("info", &format!("\n{}", profile::render(report)), fields);
}

/// `| head` closes stdout once it has seen enough. That is a failure only if it keeps another sink
/// from publishing.
fn only_reader_left(error: &Error, report: &Report) -> bool {
    let mut sinks = report.nodes.iter().filter(|node| node.kind == NodeKind::Sink);
    error.cause().and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<ReaderLeft>())
        && error.hook().is_none()
        && sinks.all(|sink| Some(sink.name.as_str()) == error.node())
}
