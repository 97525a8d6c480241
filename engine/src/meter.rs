//! Measures one node's time and memory, on whichever threads it spends them.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::report::Counter;
use crate::{Progress, Usage};

#[derive(Default)]
pub(crate) struct Meter {
    pub(crate) progress: Mutex<Progress>,
    /// All the time in the node's code, its waits included.
    spent: Stopwatch,
    /// The same, with each piece divided by the number of threads that share such work.
    spent_per_thread: Stopwatch,
    pub(crate) starved: Stopwatch,
    pub(crate) held_up: Stopwatch,
    /// Batches in flight, and what is `kept`.
    pub(crate) memory: Gauge,
    pub(crate) kept: Gauge,
    pub(crate) spilled: Counter,
}

impl Meter {
    /// Times `work`, of a kind that `threads` threads can do at once.
    pub(crate) fn time<T>(&self, threads: usize, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let outcome = work();
        let took = started.elapsed();
        self.spent.add(took);
        self.spent_per_thread.add(took.div_f64(threads as f64));
        outcome
    }

    pub(crate) fn usage(&self, hooks: Vec<(String, Duration)>) -> Usage {
        let (waiting_for_input, waiting_for_output) = (self.starved.get(), self.held_up.get());
        let waiting = waiting_for_input + waiting_for_output;
        Usage {
            working: self.spent.get().saturating_sub(waiting),
            load: self.spent_per_thread.get().saturating_sub(waiting),
            waiting_for_input,
            waiting_for_output,
            hooks,
            peak_memory: self.memory.peak(),
            peak_kept: self.kept.peak(),
            spilled: self.spilled.get() as u64,
        }
    }
}

#[derive(Default)]
pub(crate) struct Stopwatch(AtomicU64);

impl Stopwatch {
    pub(crate) fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let outcome = work();
        self.add(started.elapsed());
        outcome
    }

    pub(crate) fn add(&self, time: Duration) {
        self.0.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    pub(crate) fn get(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }
}

/// A number of bytes, and the highest that it has been.
#[derive(Default)]
pub(crate) struct Gauge {
    now: AtomicUsize,
    peak: AtomicUsize,
}

impl Gauge {
    pub(crate) fn raise(&self, bytes: usize) {
        self.peak.fetch_max(self.now.fetch_add(bytes, Relaxed).saturating_add(bytes), Relaxed);
    }

    pub(crate) fn lower(&self, bytes: usize) {
        self.now.fetch_sub(bytes, Relaxed);
    }

    fn peak(&self) -> u64 {
        self.peak.load(Relaxed) as u64
    }
}
