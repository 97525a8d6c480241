//! The closing account of each node's rows.

use console::{Alignment, measure_text_width, pad_str, style};
use headrace_engine::{NodeKind, NodeReport, Report};
use indicatif::HumanCount;

const HEADINGS: [&str; 7] = ["", "node", "in", "added", "dropped", "rejected", "out"];
const TEXT_COLUMNS: usize = 2;

pub(super) fn render(report: &Report) -> String {
    let mut rows = vec![HEADINGS.map(String::from)];
    rows.extend(report.nodes.iter().map(cells));
    let widths: [usize; HEADINGS.len()] = std::array::from_fn(|column| {
        rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let line = |row: &[String; HEADINGS.len()]| {
        let padded = row.iter().enumerate().map(|(column, cell)| {
            let side = if column < TEXT_COLUMNS { Alignment::Left } else { Alignment::Right };
            pad_str(cell, widths[column], side, None)
        });
        padded.collect::<Vec<_>>().join("  ")
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines[0] = style(&lines[0]).for_stderr().bold().to_string();
    lines.push(format!("done in {:.2} s", report.elapsed.as_secs_f64()));
    lines.join("\n")
}

fn cells(node: &NodeReport) -> [String; HEADINGS.len()] {
    let count = |rows| HumanCount(rows).to_string();
    let rejected = style(count(node.rejected)).for_stderr();
    [
        if node.kind == NodeKind::Sink { "sink" } else { "source" }.to_owned(),
        node.name.clone(),
        count(node.rows_in),
        count(node.added),
        count(node.dropped),
        if node.rejected > 0 { rejected.yellow().bold() } else { rejected }.to_string(),
        count(node.rows_out),
    ]
}
