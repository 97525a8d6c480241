//! `--profile`: where a run's time and memory went, and what to do about it.

use std::cmp::Reverse;
use std::time::Duration;

use headrace_engine::{NodeReport, Report};
use indicatif::DecimalBytes;

use super::{summary, table};

const HEADINGS: [&str; 7] =
    ["", "node", "working", "no input", "held up", "peak memory", "spilled"];
/// Less than this is not worth a trip to the disk.
const WORTH_SPILLING: u64 = 10_000_000;

pub(super) fn render(report: &Report) -> String {
    let mut rows = vec![HEADINGS.map(table::heading)];
    rows.extend(report.nodes.iter().map(cells));
    let mut lines = table::of_rows(&rows, 2);
    lines.extend(report.bottleneck().map(|node| bottleneck(node, report.elapsed)));
    let worth_spilling = worth_spilling(report).into_iter().map(|node| {
        let kept = DecimalBytes(node.usage.peak_kept);
        format!("`{}` keeps {kept}", node.name)
    });
    lines.push(match worth_spilling.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => {
            format!("worth spilling: none keeps {} in memory", DecimalBytes(WORTH_SPILLING))
        }
        some => format!("worth spilling: {some}; a lower --memory moves that to disk"),
    });
    if report.nodes.iter().any(|node| node.usage.spilled > 0) {
        lines.push("rows were spilled to disk; a higher --memory may save time".to_owned());
    }
    lines.extend(process_peak().map(|peak| format!("process peak: {}", DecimalBytes(peak))));
    lines.join("\n")
}

/// The nodes that keep much in memory, the largest first.
pub(super) fn worth_spilling(report: &Report) -> Vec<&NodeReport> {
    let mut nodes: Vec<_> =
        report.nodes.iter().filter(|node| node.usage.peak_kept >= WORTH_SPILLING).collect();
    nodes.sort_by_key(|node| Reverse(node.usage.peak_kept));
    nodes
}

/// The most memory that this process has had, where the system tells.
pub(super) fn process_peak() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    peak.trim().parse().ok().map(|kibibytes: u64| kibibytes * 1024)
}

fn bottleneck(node: &NodeReport, elapsed: Duration) -> String {
    let usage = &node.usage;
    let share = (100.0 * usage.load.div_duration_f64(elapsed)).min(100.0);
    let role = summary::role(node.kind);
    let main_hook = usage.hooks.iter().find(|(_, time)| *time > usage.working / 2);
    let part = main_hook.map(|(hook, _)| format!(", mostly in `{hook}`")).unwrap_or_default();
    format!("bottleneck: {role} `{}`, busy for {share:.0}% of the run{part}", node.name)
}

fn cells(node: &NodeReport) -> [String; HEADINGS.len()] {
    let usage = &node.usage;
    let seconds = |time: Duration| format!("{:.2} s", time.as_secs_f64());
    [
        summary::role(node.kind).to_owned(),
        node.name.clone(),
        seconds(usage.working),
        seconds(usage.waiting_for_input),
        seconds(usage.waiting_for_output),
        DecimalBytes(usage.peak_memory).to_string(),
        DecimalBytes(usage.spilled).to_string(),
    ]
}
