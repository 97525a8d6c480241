//! Ctrl-C and SIGTERM: the first cancels the run, and a second ends the process at once.

use std::time::{Duration, Instant};

use headrace_engine::{Control, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Status;

/// `timeout` and some supervisors signal the process and then its group, which is one request.
const SAME_REQUEST: Duration = Duration::from_millis(50);

/// Calls `run`, during which a signal cancels `control`.
pub(super) fn cancelling<T>(control: &Control, run: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let (listener, control) = (signals.handle(), control.clone());
    std::thread::Builder::new().name("signals".to_owned()).spawn(move || {
        let mut first = None;
        for _ in &mut signals {
            control.cancel();
            if first.get_or_insert_with(Instant::now).elapsed() > SAME_REQUEST {
                signal_hook::low_level::exit(Status::Interrupted as i32);
            }
        }
    })?;
    let outcome = run();
    listener.close();
    outcome
}
