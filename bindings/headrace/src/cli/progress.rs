//! The progress bar. It is drawn only on a terminal, and only once a run has taken a moment.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use headrace_engine::{Control, NodeKind, NodeReport, Report};
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

const REDRAW: Duration = Duration::from_millis(100);
const STEPS: u64 = 1000;
const WITH_TOTAL: &str = "{percent:>3}% [{wide_bar:.cyan}] {msg}";
const WITHOUT_TOTAL: &str = "{spinner:.cyan} {wide_msg}";

#[derive(Clone)]
pub(super) struct Bar {
    bar: ProgressBar,
    is_wanted: bool,
}

impl Bar {
    pub(super) fn new(quiet: bool) -> Self {
        Self { bar: ProgressBar::hidden(), is_wanted: !quiet && stderr().is_terminal() }
    }

    /// Calls `write` with the bar off the screen.
    pub(super) fn suspend(&self, write: impl FnOnce()) {
        self.bar.suspend(write);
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
                self.bar.finish_and_clear();
            });
            run()
        })
    }

    fn draw(&self, report: &Report, is_stopping: bool) {
        let sources: Vec<_> =
            report.nodes.iter().filter(|node| node.kind == NodeKind::Source).collect();
        let rows: u64 = sources.iter().map(|source| source.rows_in).sum();
        let seconds = report.elapsed.max(REDRAW).as_secs_f64();
        let rate = (rows as f64 / seconds) as u64;
        let share = share_read(&sources).filter(|_| !is_stopping);
        let outlook = match share {
            _ if is_stopping => "stopping; Ctrl-C again to quit at once".to_owned(),
            Some(share) if share >= 1.0 => "finishing".to_owned(),
            Some(share) if share > 0.0 => format!("ETA {}", clock(seconds * (1.0 - share) / share)),
            _ => clock(seconds),
        };
        let template = if share.is_some() { WITH_TOTAL } else { WITHOUT_TOTAL };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.bar.set_style(style.progress_chars("=> ").tick_chars(r"-\|/ "));
        // Fixed widths keep the bar from changing its length with every count.
        let (rows, rate) = (HumanCount(rows).to_string(), HumanCount(rate).to_string());
        self.bar.set_message(format!("{rows:>11} rows {rate:>10}/s  {outlook:<9}"));
        self.bar.update(|state| {
            state.set_len(STEPS);
            state.set_pos((share.unwrap_or(0.0) * STEPS as f64) as u64);
        });
        if self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.tick();
    }
}

/// How much of the input has been read, if every source that is still reading knows its size.
fn share_read(sources: &[&NodeReport]) -> Option<f64> {
    let (mut done, mut total) = (0, 0);
    for source in sources {
        let size = source.progress.total.or(source.finished.then_some(0))?;
        done += if source.finished { size } else { source.progress.done.min(size) };
        total += size;
    }
    (total > 0).then(|| done as f64 / total as f64)
}

fn clock(seconds: f64) -> String {
    let seconds = seconds.ceil() as u64;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
