//! A live line for each source and sink, drawn on a terminal once a run has taken a moment.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};
use headrace_engine::{Control, NodeKind, NodeReport, Progress, Report};
use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

const REDRAW: Duration = Duration::from_millis(100);
const MOST_LINES: usize = 12;
const WIDEST_NAME: usize = 18;
const BAR_WIDTH: usize = 14;

#[derive(Clone)]
pub(super) struct Bars {
    /// Its message is all the lines.
    area: ProgressBar,
    is_wanted: bool,
}

impl Bars {
    pub(super) fn new(is_wanted: bool) -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        Self { area: ProgressBar::hidden().with_style(style), is_wanted }
    }

    /// Calls `write` with the lines off the screen.
    pub(super) fn suspend(&self, write: impl FnOnce()) {
        self.area.suspend(write);
    }

    /// Calls `run`, and shows meanwhile what `control` reports.
    pub(super) fn showing<T>(&self, control: &Control, run: impl FnOnce() -> T) -> T {
        if !self.is_wanted {
            return run();
        }
        std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                    self.draw(&control.report(), control.is_cancelled());
                }
                self.area.finish_and_clear();
            });
            run()
        })
    }

    fn draw(&self, report: &Report, is_stopping: bool) {
        let (height, width) = Term::stderr().size();
        let room = usize::from(height).saturating_sub(2).clamp(1, MOST_LINES);
        let mut nodes: Vec<_> =
            report.nodes.iter().filter(|node| node.kind != NodeKind::Transform).collect();
        let hidden = nodes.len().saturating_sub(room);
        if hidden > 0 {
            nodes.sort_by_key(|node| (node.finished, node.rows_in == 0));
            nodes.truncate(room);
        }
        let name_width = nodes.iter().map(|node| measure_text_width(&node.name)).max();
        let name_width = name_width.unwrap_or(0).min(WIDEST_NAME);
        let seconds = report.elapsed.max(REDRAW).as_secs_f64();
        let lines = nodes.iter().map(|node| line(node, name_width, seconds));
        let last = match hidden {
            _ if is_stopping => "stopping; Ctrl-C again to quit at once".to_owned(),
            0 => format!("running for {}", clock(seconds)),
            _ => format!("running for {}, with {hidden} more sources and sinks", clock(seconds)),
        };
        let fitted = |line: String| {
            truncate_str(&line, usize::from(width).saturating_sub(1), "").into_owned()
        };
        if self.area.is_hidden() {
            self.area.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.area.set_message(lines.chain([last]).map(fitted).collect::<Vec<_>>().join("\n"));
    }
}

/// Fixed widths keep the columns still while the counts grow.
fn line(node: &NodeReport, name_width: usize, seconds: f64) -> String {
    let Progress { done, total, unit, .. } = node.progress;
    let share = total.filter(|total| *total > 0).map(|total| (done as f64 / total as f64).min(1.0));
    let gauge = match (share, unit) {
        (Some(_), _) if node.finished => bar(1.0),
        (Some(share), Progress::BYTES | Progress::ROWS) => bar(share),
        (Some(_), _) => {
            format!("{} of {} {unit}", HumanCount(done), HumanCount(total.unwrap_or(0)))
        }
        (None, "" | Progress::ROWS) => String::new(),
        (None, Progress::BYTES) => DecimalBytes(done).to_string(),
        (None, _) => format!("{} {unit}", HumanCount(done)),
    };
    let rows = if node.kind == NodeKind::Sink { node.rows_out } else { node.rows_in };
    let outlook = match share {
        _ if node.finished => "done".to_owned(),
        // A sink's total is that of its last phase, which did not start with the run.
        Some(share) if share > 0.0 && node.kind == NodeKind::Source => {
            format!("ETA {}", clock((seconds * (1.0 - share) / share).ceil()))
        }
        _ => String::new(),
    };
    let rate = if node.finished || rows == 0 { String::new() } else { rate(rows as f64 / seconds) };
    format!(
        "{}  {} {:>13} rows {rate:>7}  {outlook}",
        pad_str(&node.name, name_width, Alignment::Left, Some("~")),
        pad_str(&gauge, BAR_WIDTH + "[] 100%".len(), Alignment::Left, None),
        HumanCount(rows).to_string(),
    )
}

fn bar(share: f64) -> String {
    let filled = style("=".repeat((share * BAR_WIDTH as f64) as usize)).for_stderr().cyan();
    let filled = filled.to_string();
    let bar = pad_str(&filled, BAR_WIDTH, Alignment::Left, None);
    format!("[{bar}] {:>3}%", (share * 100.0) as u8)
}

fn rate(rows_per_second: f64) -> String {
    match rows_per_second {
        rate @ 1e6.. => format!("{:.1}M/s", rate / 1e6),
        rate @ 1e4.. => format!("{:.0}k/s", rate / 1e3),
        rate => format!("{rate:.0}/s"),
    }
}

fn clock(seconds: f64) -> String {
    let seconds = seconds as u64;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
