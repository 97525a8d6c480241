//! The run's one byte budget.
//!
//! Batches in flight hold a [`Permit`], taken in sequence order where they enter the graph. Only
//! that step waits, and a producer with nothing in flight never does, so the budget cannot
//! deadlock. Data that is kept holds a [`Reservation`], which is refused rather than waited for.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};

use crate::meter::Meter;

pub(crate) struct Budget {
    limit: usize,
    used: Mutex<Used>,
    freed: Condvar,
}

#[derive(Default)]
struct Used {
    in_flight: usize,
    kept: usize,
    closed: bool,
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: Mutex::default(), freed: Condvar::new() }
    }

    /// Ends every wait, now and later, because the run is stopping.
    pub(crate) fn close(&self) {
        self.used.lock().closed = true;
        self.freed.notify_all();
    }
}

/// One producer's batches in flight.
pub(crate) struct Window {
    budget: Arc<Budget>,
    meter: Arc<Meter>,
    /// More batches than the threads can work on would only fall out of cache.
    most_batches: usize,
    /// Changed only under the budget's lock.
    batches: AtomicUsize,
    /// Readers that are busy with another input. Reading ahead for them would only take memory.
    absent_readers: AtomicUsize,
}

impl Window {
    pub(crate) fn new(budget: Arc<Budget>, meter: Arc<Meter>, most_batches: usize) -> Arc<Self> {
        Arc::new(Self { budget, meter, most_batches, batches: 0.into(), absent_readers: 0.into() })
    }

    /// Allows just one batch in flight until [`resume`](Self::resume).
    pub(crate) fn pause(&self) {
        self.absent_readers.fetch_add(1, Relaxed);
    }

    pub(crate) fn resume(&self) {
        let _used = self.budget.used.lock();
        self.absent_readers.fetch_sub(1, Relaxed);
        self.budget.freed.notify_all();
    }

    /// Waits for room for one more batch; `None` once the run is stopping.
    pub(crate) fn admit(self: &Arc<Self>, bytes: usize) -> Option<Permit> {
        let budget = &self.budget;
        let mut used = budget.used.lock();
        while !used.closed {
            let batches = self.batches.load(Relaxed);
            let fits = (used.in_flight + used.kept).saturating_add(bytes) <= budget.limit;
            let wanted = batches < self.most_batches && self.absent_readers.load(Relaxed) == 0;
            if batches == 0 || (fits && wanted) {
                used.in_flight += bytes;
                self.meter.memory.raise(bytes);
                self.batches.fetch_add(1, Relaxed);
                return Some(Permit { window: self.clone(), bytes: AtomicUsize::new(bytes) });
            }
            self.meter.held_up.time(|| budget.freed.wait(&mut used));
        }
        None
    }
}

/// A batch's share of the budget, freed when its last consumer is done with it.
pub(crate) struct Permit {
    window: Arc<Window>,
    bytes: AtomicUsize,
}

impl Permit {
    /// Charges for a batch that has grown to `bytes`, without waiting.
    pub(crate) fn grow_to(&self, bytes: usize) {
        let mut used = self.window.budget.used.lock();
        let growth = bytes.saturating_sub(self.bytes.fetch_max(bytes, Relaxed));
        used.in_flight += growth;
        self.window.meter.memory.raise(growth);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let budget = &self.window.budget;
        let mut used = budget.used.lock();
        used.in_flight -= *self.bytes.get_mut();
        self.window.meter.memory.lower(*self.bytes.get_mut());
        self.window.batches.fetch_sub(1, Relaxed);
        budget.freed.notify_all();
    }
}

/// A claim on the memory budget for data that is kept, freed when dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    pub(crate) meter: Arc<Meter>,
    bytes: usize,
}

impl Reservation {
    pub(crate) fn new(budget: Arc<Budget>, meter: Arc<Meter>) -> Self {
        Self { budget, meter, bytes: 0 }
    }

    /// The most that all reservations together may hold: half the budget, so that batches still
    /// flow on every thread.
    pub fn limit(&self) -> usize {
        self.budget.limit / 2
    }

    /// Claims `bytes` more, or returns false: it is time to spill.
    #[must_use]
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let mut used = self.budget.used.lock();
        let fits = used.kept.saturating_add(bytes) <= self.limit();
        if fits {
            used.kept += bytes;
            self.bytes += bytes;
            self.meter.memory.raise(bytes);
            self.meter.kept.raise(bytes);
        }
        fits
    }

    /// Gives back up to `bytes`.
    pub fn shrink(&mut self, bytes: usize) {
        let bytes = bytes.min(self.bytes);
        self.bytes -= bytes;
        self.meter.memory.lower(bytes);
        self.meter.kept.lower(bytes);
        self.budget.used.lock().kept -= bytes;
        self.budget.freed.notify_all();
    }

    /// The bytes claimed.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink(self.bytes);
    }
}
