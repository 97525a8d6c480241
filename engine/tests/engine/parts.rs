//! Small sources, hooks, stages and sinks for the tests to build graphs from.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::datatypes::Int64Type;
use headrace_engine::{
    BaseHook, Batch, Error, Feed, Input, OnError, Origins, Place, Result, RunOptions, Sink, Source,
    Stage, Store,
};
use parking_lot::Mutex;

/// Threads, batch rows and memory that must all give one result.
pub(crate) fn tunings() -> impl Iterator<Item = RunOptions> {
    [(1, 1, 1), (1, 7, 1), (4, 3, 1), (4, 3, 1 << 30), (2, 8192, 1 << 30)].into_iter().map(tuned)
}

pub(crate) fn tuned((threads, rows, memory): (usize, usize, usize)) -> RunOptions {
    RunOptions::default().with_threads(threads).with_batch_rows(rows).with_memory(memory)
}

pub(crate) fn numbers_of(batch: &Batch) -> Vec<i64> {
    batch.column("n").unwrap().as_primitive::<Int64Type>().values().to_vec()
}

/// The numbers from 1, each on the line of its value in `numbers.txt`.
pub(crate) struct Numbers(pub(crate) i64);

impl Source for Numbers {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let rows = feed.context().batch_rows();
        for first in (1..=self.0).step_by(rows) {
            let values = first..=self.0.min(first + rows as i64 - 1);
            feed.send_chunk(8 * rows, move || {
                let column: ArrayRef = Arc::new(Int64Array::from_iter_values(values));
                let origins =
                    Origins::consecutive(Place::lines("numbers.txt"), first as u64, column.len());
                Batch::with_origins(RecordBatch::try_from_iter([("n", column)])?, origins)
            })?;
        }
        Ok(())
    }
}

/// What happened, in order.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn note(&self, event: impl Into<String>) {
        self.0.lock().push(event.into());
    }

    pub(crate) fn events(&self) -> Vec<String> {
        self.0.lock().clone()
    }
}

type Execute = dyn Fn(Batch, &mut Store) -> Result<Batch> + Send + Sync;

/// A hook made of a closure and settings.
pub(crate) struct Probe {
    pub(crate) name: &'static str,
    pub(crate) execute: Box<Execute>,
    pub(crate) log: Log,
    pub(crate) fails_in: &'static str,
    pub(crate) priority: i32,
    pub(crate) on_error: OnError,
    pub(crate) concurrency: Option<usize>,
    pub(crate) in_order: bool,
}

pub(crate) fn hook(
    execute: impl Fn(Batch, &mut Store) -> Result<Batch> + Send + Sync + 'static,
) -> Probe {
    Probe {
        name: "probe",
        execute: Box::new(execute),
        log: Log::default(),
        fails_in: "",
        priority: 50,
        on_error: OnError::Fail,
        concurrency: None,
        in_order: false,
    }
}

pub(crate) fn keeping(keep: fn(i64) -> bool) -> Probe {
    hook(move |mut batch, _| {
        batch.filter(&numbers_of(&batch).into_iter().map(keep).collect::<Vec<_>>().into())?;
        Ok(batch)
    })
}

pub(crate) fn rejecting_multiples_of(factor: i64) -> Probe {
    hook(move |mut batch, _| {
        let bad = numbers_of(&batch).into_iter().enumerate().filter(|(_, n)| n % factor == 0);
        batch.reject(bad.map(|(row, _)| (row, Some("n"), format!("a multiple of {factor}"))))?;
        Ok(batch)
    })
}

fn phase(log: &Log, name: &str, phase: &str, fails_in: &str) -> Result<()> {
    log.note(format!("{phase} {name}"));
    if phase == fails_in { Err(Error::new(format_args!("{phase} failed"))) } else { Ok(()) }
}

impl BaseHook for Probe {
    fn setup(&mut self, store: &mut Store) -> Result<()> {
        store.insert(self.name, std::thread::current().id());
        phase(&self.log, self.name, "setup", self.fails_in)
    }

    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch> {
        assert!(!store.names().any(|name| name == self.name), "execute saw the global store");
        (self.execute)(batch, store)
    }

    fn teardown(&mut self, store: &mut Store) -> Result<()> {
        assert_eq!(store.get(self.name), Some(&std::thread::current().id()));
        phase(&self.log, self.name, "teardown", self.fails_in)
    }

    fn name(&self) -> &str {
        self.name
    }

    fn priority(&self) -> i32 {
        self.priority
    }

    fn on_error(&self) -> OnError {
        self.on_error
    }

    fn blocking(&self) -> bool {
        self.concurrency.is_some()
    }

    fn concurrency(&self) -> Option<usize> {
        self.concurrency
    }

    fn in_order(&self) -> bool {
        self.in_order
    }
}

/// Keeps the rows whose number is in another table, which it reads first, like a join.
pub(crate) struct SemiJoin(pub(crate) String);

impl Stage for SemiJoin {
    fn name(&self) -> &str {
        "semi_join"
    }

    fn side_inputs(&self) -> Vec<String> {
        vec![self.0.clone()]
    }

    fn run(&mut self, input: Input, sides: Vec<Input>, feed: &mut Feed) -> Result<()> {
        let mut wanted = std::collections::HashSet::new();
        for batch in sides.into_iter().flatten() {
            wanted.extend(numbers_of(&batch?));
        }
        for batch in input {
            let mut batch = batch?;
            let keep: Vec<_> = numbers_of(&batch).iter().map(|n| wanted.contains(n)).collect();
            batch.filter(&keep.into())?;
            feed.send(batch)?;
        }
        Ok(())
    }
}

/// A sink that publishes its batches to its clones.
#[derive(Clone, Default)]
pub(crate) struct Collect {
    pub(crate) name: &'static str,
    pub(crate) log: Log,
    pub(crate) fails_in: &'static str,
    pub(crate) last: bool,
    pub(crate) staged: Vec<Batch>,
    pub(crate) published: Arc<Mutex<Vec<Batch>>>,
}

impl Collect {
    pub(crate) fn numbers(&self) -> Vec<i64> {
        self.published.lock().iter().flat_map(numbers_of).collect()
    }

    pub(crate) fn texts(&self, column: &str) -> Vec<String> {
        let cells = |batch: &Batch| -> Vec<String> {
            let cells = batch.column(column).unwrap().as_string::<i32>().iter();
            cells.map(|cell| cell.unwrap_or_default().to_owned()).collect()
        };
        self.published.lock().iter().flat_map(cells).collect()
    }
}

impl Sink for Collect {
    fn target(&self) -> Option<String> {
        (!self.name.is_empty()).then(|| self.name.to_owned())
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.staged.push(batch);
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        phase(&self.log, self.name, "prepare", self.fails_in)
    }

    fn commit(&mut self) -> Result<()> {
        *self.published.lock() = std::mem::take(&mut self.staged);
        phase(&self.log, self.name, "commit", self.fails_in)
    }

    fn commits_last(&self) -> bool {
        self.last
    }
}

/// Adds a sink on `inputs` and returns the handle to what it publishes.
pub(crate) fn collect(graph: &mut headrace_engine::Graph, inputs: &[&str]) -> Collect {
    let sink = Collect::default();
    graph.sink(&format!("sink of {}", inputs.join(", ")), inputs.iter().copied(), sink.clone());
    sink
}
