//! How a run is tuned, watched and stopped.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::earlier::Earlier;
use crate::report::Tally;
use crate::{Error, Report, Result};

const DEFAULT_BATCH_ROWS: usize = 8192;
const DEFAULT_MEMORY: usize = 256_000_000;

/// A run's settings. None of them changes the result.
#[derive(Clone, Default)]
pub struct RunOptions {
    threads: Option<usize>,
    batch_rows: Option<usize>,
    memory: Option<usize>,
    pub(crate) control: Control,
    pub(crate) deferred: Option<crate::Epilogues>,
}

impl RunOptions {
    /// The highest thread count that a run accepts.
    pub const MOST_THREADS: usize = 1024;
    /// The largest batch size that a run accepts.
    pub const MOST_BATCH_ROWS: usize = 100_000_000;

    /// Sets the number of compute threads. The default is one per core.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Sets the most rows a source puts in one batch. The default is 8192.
    #[must_use]
    pub fn with_batch_rows(self, rows: usize) -> Self {
        Self { batch_rows: Some(rows), ..self }
    }

    /// Sets the budget for rows in flight and rows kept by sorts and joins. The default is 256 MB.
    #[must_use]
    pub fn with_memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Lets `control` watch and cancel the run.
    #[must_use]
    pub fn with_control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    /// For a job of several runs: what they leave for after their commits waits in `epilogues`.
    #[doc(hidden)]
    pub fn deferring(self, epilogues: &crate::Epilogues) -> Self {
        Self { deferred: Some(epilogues.clone()), ..self }
    }

    /// What watches and cancels the run.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Takes from `fallback` the settings that are not set here.
    #[must_use]
    pub fn or(self, fallback: &Self) -> Self {
        Self {
            threads: self.threads.or(fallback.threads),
            batch_rows: self.batch_rows.or(fallback.batch_rows),
            memory: self.memory.or(fallback.memory),
            ..self
        }
    }

    pub(crate) fn threads(&self) -> Result<usize> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        within("threads", self.threads.unwrap_or_else(cores), Self::MOST_THREADS)
    }

    pub(crate) fn batch_rows(&self) -> Result<usize> {
        within("batch_rows", self.batch_rows.unwrap_or(DEFAULT_BATCH_ROWS), Self::MOST_BATCH_ROWS)
    }

    pub(crate) fn memory(&self) -> usize {
        self.memory.unwrap_or(DEFAULT_MEMORY)
    }
}

fn within(name: &str, value: usize, most: usize) -> Result<usize> {
    if (1..=most).contains(&value) {
        return Ok(value);
    }
    Err(Error::config(format_args!("`{name}` must be from 1 to {most}, not {value}")).about(name))
}

/// Watches and cancels a run from another thread. Clones share their state.
#[derive(Clone, Default)]
pub struct Control(Arc<Controlled>);

#[derive(Default)]
struct Controlled {
    cancelled: AtomicBool,
    run: Mutex<Option<Watched>>,
    /// For a job in parts: what those before this run did, and when the first began.
    earlier: Mutex<Option<(Earlier, Instant)>>,
    should_stop: Option<Box<dyn Fn() -> bool + Send + Sync>>,
}

struct Watched {
    tallies: Arc<[Tally]>,
    started: Instant,
    took: Option<Duration>,
}

impl Control {
    /// One that cancels the run when `should_stop` says so. That is asked many times a second on
    /// the thread that called `run`, which is where an interpreter can look for Ctrl-C.
    #[doc(hidden)]
    pub fn asking(should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(Controlled {
            should_stop: Some(Box::new(should_stop)),
            ..Controlled::default()
        }))
    }

    pub(crate) fn ask(&self) {
        if self.0.should_stop.as_ref().is_some_and(|should_stop| should_stop()) {
            self.cancel();
        }
    }

    /// Stops the run within a batch. Hooks are torn down and nothing is published.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, SeqCst);
    }

    /// True once [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(SeqCst)
    }

    /// The rows so far. It has no nodes before the run starts, and stays readable after a failure.
    pub fn report(&self) -> Report {
        let own = self.0.run.lock().as_ref().map_or_else(Report::default, |run| {
            Report::of(&run.tallies, run.took.unwrap_or_else(|| run.started.elapsed()))
        });
        match &*self.0.earlier.lock() {
            Some((earlier, started)) => {
                Report { nodes: earlier.followed_by(own.nodes), elapsed: started.elapsed() }
            }
            None => own,
        }
    }

    /// From now on, reports count these parts of the job too, in place of the run so far.
    #[doc(hidden)]
    pub fn follow<'a>(&self, parts: impl IntoIterator<Item = &'a Report>) {
        let run_started = self.0.run.lock().take().map(|run| run.started);
        let mut earlier = self.0.earlier.lock();
        let started = earlier.as_ref().map(|(_, started)| *started).or(run_started);
        *earlier = Some((Earlier::of(parts), started.unwrap_or_else(Instant::now)));
    }

    pub(crate) fn watch(&self, tallies: Arc<[Tally]>, started: Instant) {
        *self.0.run.lock() = Some(Watched { tallies, started, took: None });
    }

    pub(crate) fn stop_clock(&self) {
        if let Some(run) = &mut *self.0.run.lock() {
            run.took = Some(run.started.elapsed());
        }
    }
}
