//! What a run lends to its sources, stages and sinks.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::ThreadPool;

use crate::budget::Budget;
use crate::meter::Meter;
use crate::run::Halt;
use crate::{Epilogues, Progress, Reservation, Result, RunOptions};

type SharedValues = HashMap<(TypeId, String), Arc<dyn Any + Send + Sync>>;

/// A run's settings, memory budget and compute threads. Cheap to clone.
#[derive(Clone)]
pub struct Context {
    batch_rows: usize,
    pub(crate) budget: Arc<Budget>,
    pool: Arc<ThreadPool>,
    pub(crate) halt: Arc<Halt>,
    shared: Arc<Mutex<SharedValues>>,
    after_commit: Epilogues,
    is_deferring: bool,
    /// Of the node that this was lent to.
    pub(crate) meter: Arc<Meter>,
}

impl Context {
    pub(crate) fn new(options: &RunOptions) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(options.threads()?)
            .thread_name(|index| format!("headrace-{index}"))
            .build()?;
        let budget = Arc::new(Budget::new(options.memory()));
        Ok(Self {
            batch_rows: options.batch_rows()?,
            halt: Arc::new(Halt::new(options.control.clone(), budget.clone())),
            budget,
            pool: Arc::new(pool),
            shared: Arc::default(),
            after_commit: options.deferred.clone().unwrap_or_default(),
            is_deferring: options.deferred.is_some(),
            meter: Arc::default(),
        })
    }

    pub(crate) fn metered_by(&self, meter: &Arc<Meter>) -> Self {
        Self { meter: meter.clone(), ..self.clone() }
    }

    /// Says how far this source or sink has come, for the progress display and the report.
    ///
    /// `unit` is a plural such as `pages`, or [`Progress::BYTES`]. A sink keeps a clone of the
    /// context that `open` gets, and may call this from any thread, during `commit` too.
    pub fn set_progress(&self, done: u64, total: Option<u64>, unit: &'static str) {
        *self.meter.progress.lock() = Progress { done, total, unit };
    }

    /// The most rows a source should put in one batch.
    pub fn batch_rows(&self) -> usize {
        self.batch_rows
    }

    /// The number of compute threads.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Runs `work` on the compute threads, where rayon's parallel iterators will stay, and waits
    /// for it. The work itself must not wait.
    pub fn compute<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    pub(crate) fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        self.pool.spawn_fifo(job);
    }

    /// An empty claim on the memory budget, for data that is kept rather than passed on.
    #[doc(hidden)]
    pub fn reservation(&self) -> Reservation {
        Reservation::new(self.budget.clone(), self.meter.clone())
    }

    /// Fails once the run is stopping. Long work that sends and receives no batch calls this.
    pub fn check_running(&self) -> Result<()> {
        self.halt.check()
    }

    /// Has `work` done once every sink has published, such as to mark the input as used.
    pub fn after_commit(&self, work: impl FnOnce() -> Result<()> + Send + 'static) {
        self.after_commit.add(work);
    }

    pub(crate) fn finish(&self) -> Result<()> {
        if self.is_deferring { Ok(()) } else { self.after_commit.run() }
    }

    /// One with the default settings, for work outside a run.
    #[doc(hidden)]
    pub fn detached() -> Result<Self> {
        Self::new(&RunOptions::default().with_threads(1))
    }

    /// The same, with none of the [`shared`](Self::shared) values so far.
    #[must_use]
    #[doc(hidden)]
    pub fn sharing_nothing(&self) -> Self {
        Self { shared: Arc::default(), ..self.clone() }
    }

    /// One `T` per `key` for the whole run, such as the transaction of sinks on one database.
    pub fn shared<T: Any + Default + Send + Sync>(&self, key: &str) -> Arc<T> {
        let mut shared = self.shared.lock();
        let value = shared
            .entry((TypeId::of::<T>(), key.to_owned()))
            .or_insert_with(|| Arc::new(T::default()));
        value.clone().downcast().expect("values are keyed by their type")
    }
}
