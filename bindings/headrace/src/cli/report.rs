//! `--report`: the account of a run as JSON. Within one `version`, keys are only ever added.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use headrace_engine::{Error, NodeReport, Report, Result};
use serde_json::{Value, json};

use super::{Failure, Status, profile, screen, summary};

const VERSION: u32 = 1;

/// Opened before the run, so that a bad path costs nothing and no stale report outlives a kill.
pub(super) struct ReportFile {
    path: PathBuf,
    /// `None` for stdout.
    file: Option<File>,
    pipeline: String,
    started_at: String,
}

impl ReportFile {
    pub(super) fn create(path: &Path, pipeline: &Path) -> Result<Self> {
        let create = || {
            if path.canonicalize().is_ok_and(|path| Some(path) == pipeline.canonicalize().ok()) {
                return Err(io::Error::other("it is the pipeline"));
            }
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create(path)
        };
        let file = (path != Path::new("-")).then(create).transpose();
        Ok(Self {
            file: file.map_err(|error| Error::config(unwritable(path, &error)))?,
            path: path.to_owned(),
            pipeline: pipeline.display().to_string(),
            started_at: screen::now(),
        })
    }

    pub(super) fn write(self, report: &Report, failure: Option<&Failure>) -> Result<()> {
        let status = failure.map_or(Status::Success, Failure::status);
        let document = json!({
            "version": VERSION,
            "status": match status {
                Status::Success => "success",
                Status::Failed | Status::BadConfig => "failed",
                Status::Interrupted => "interrupted",
            },
            "exit_status": status as u8,
            "error": failure.map(describe_failure),
            "pipeline": self.pipeline,
            "started_at": self.started_at,
            "seconds": seconds(report.elapsed),
            "peak_memory_bytes": profile::process_peak(),
            "bottleneck": report.bottleneck().map(|node| &node.name),
            "nodes": describe_nodes(report),
        });
        let Some(mut file) = self.file else { return super::print(&format!("{document:#}")) };
        let written = file.write_all(format!("{document:#}\n").as_bytes());
        written.map_err(|error| Error::new(unwritable(&self.path, &error)))
    }
}

fn unwritable(path: &Path, error: &io::Error) -> String {
    format!("cannot write the report {}: {error}", path.display())
}

pub(super) fn describe_failure(failure: &Failure) -> Value {
    match failure {
        Failure::Mistakes(mistakes) => {
            json!({ "message": mistakes.to_string(), "mistakes": mistakes.to_json() })
        }
        Failure::Error(error) => json!({
            "message": error.message(),
            "help": error.help(),
            "node": error.node(),
            "hook": error.hook(),
            "location": error.location(),
        }),
    }
}

pub(super) fn describe_nodes(report: &Report) -> Vec<Value> {
    report.nodes.iter().map(describe_node).collect()
}

fn describe_node(node: &NodeReport) -> Value {
    let (usage, progress) = (&node.usage, node.progress);
    let hook = |(name, time): &(String, Duration)| json!({"name": name, "seconds": seconds(*time)});
    json!({
        "name": node.name,
        "kind": summary::role(node.kind),
        "rows_in": node.rows_in,
        "added": node.added,
        "dropped": node.dropped,
        "rejected": node.rejected,
        "rows_out": node.rows_out,
        "bytes": node.bytes,
        "progress": (!progress.unit.is_empty()).then(|| {
            json!({"done": progress.done, "total": progress.total, "unit": progress.unit})
        }),
        "seconds": seconds(usage.working),
        "no_input_seconds": seconds(usage.waiting_for_input),
        "held_up_seconds": seconds(usage.waiting_for_output),
        "hooks": usage.hooks.iter().map(hook).collect::<Vec<_>>(),
        "peak_memory_bytes": usage.peak_memory,
        "kept_bytes": usage.peak_kept,
        "spilled_bytes": usage.spilled,
    })
}

pub(super) fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}
