//! Waits that end when the run stops.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use headrace_engine::{Context, Control, Error, Result};

/// How often a wait looks whether the run is stopping.
const POLL: Duration = Duration::from_millis(20);

/// Tells a client that its work is no longer wanted.
#[derive(Clone)]
pub struct Stop(Arc<dyn Fn() -> Result<()> + Send + Sync>);

impl Stop {
    /// Stops once `check` fails, with its error.
    pub fn new(check: impl Fn() -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(check))
    }

    /// For a request that must go out even after Ctrl-C, such as a sign-out.
    pub fn never() -> Self {
        Self::new(|| Ok(()))
    }

    /// Fails once the run is stopping.
    pub fn check(&self) -> Result<()> {
        self.0()
    }

    pub(crate) fn sleep(&self, pause: Duration) -> Result<()> {
        let started = Instant::now();
        loop {
            self.check()?;
            match pause.saturating_sub(started.elapsed()) {
                Duration::ZERO => return Ok(()),
                left => thread::sleep(left.min(POLL)),
            }
        }
    }

    /// A blocking request cannot be cancelled, so it gets a thread that can be left behind.
    pub(super) fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (done, outcome) = mpsc::channel();
        thread::Builder::new()
            .name("headrace-http".into())
            .spawn(move || done.send(work()).ok())?;
        loop {
            match outcome.recv_timeout(POLL) {
                Ok(value) => return Ok(value),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::new("the request's thread panicked"));
                }
            }
        }
    }
}

impl From<&Context> for Stop {
    fn from(context: &Context) -> Self {
        let context = context.clone();
        Self::new(move || context.check_running())
    }
}

impl From<&Control> for Stop {
    fn from(control: &Control) -> Self {
        let control = control.clone();
        Self::new(move || if control.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) })
    }
}
