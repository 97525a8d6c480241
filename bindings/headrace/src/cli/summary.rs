//! The closing account of each node's rows.

use console::style;
use headrace_engine::{NodeKind, NodeReport, Report};
use indicatif::HumanCount;

use super::table;

const HEADINGS: [&str; 7] = ["", "node", "in", "added", "dropped", "rejected", "out"];

pub(super) fn render(report: &Report) -> String {
    let mut rows = vec![HEADINGS.map(table::heading)];
    rows.extend(report.nodes.iter().map(cells));
    let mut lines = table::of_rows(&rows, 2);
    lines.push(format!("done in {:.2} s", report.elapsed.as_secs_f64()));
    lines.join("\n")
}

/// What the pipeline file calls a node of this kind.
pub(super) fn role(kind: NodeKind) -> &'static str {
    if kind == NodeKind::Sink { "sink" } else { "source" }
}

fn cells(node: &NodeReport) -> [String; HEADINGS.len()] {
    let count = |rows| HumanCount(rows).to_string();
    let rejected = style(count(node.rejected)).for_stderr();
    [
        role(node.kind).to_owned(),
        node.name.clone(),
        count(node.rows_in),
        count(node.added),
        count(node.dropped),
        if node.rejected > 0 { rejected.yellow().bold() } else { rejected }.to_string(),
        count(node.rows_out),
    ]
}
