//! What each node did with its rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

use crate::meter::{Meter, Stopwatch};

/// What a node does in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub enum NodeKind {
    /// Reads rows from outside.
    Source,
    /// Reads other nodes.
    Transform,
    /// Writes rows.
    Sink,
}

/// How far a source or sink has come, in a unit of its choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The amount read or written.
    pub done: u64,
    /// The amount there is, if that is known.
    pub total: Option<u64>,
    /// What is counted, as a plural such as `pages`. Empty if the node reports no progress.
    #[serde(deserialize_with = "known_unit")]
    pub unit: Unit,
}

/// Behind a name, serde does not try to borrow it.
type Unit = &'static str;

fn known_unit<'de, D: Deserializer<'de>>(from: D) -> Result<Unit, D::Error> {
    let unit = String::deserialize(from)?;
    Ok([Progress::BYTES, Progress::ROWS].into_iter().find(|known| *known == unit).unwrap_or(""))
}

impl Progress {
    /// The unit of what is read from or written to a file or a socket.
    pub const BYTES: &'static str = "bytes";
    /// The unit of a node that counts its rows.
    pub const ROWS: &'static str = "rows";
}

/// The time and memory that one node took. Times are complete only once the run has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// The time in its own code, summed over threads. That includes waiting for a disk or a server.
    pub working: Duration,
    /// How long that work takes when spread over the threads that it can use.
    pub load: Duration,
    /// How long it had no rows to work on.
    pub waiting_for_input: Duration,
    /// How long it waited for the rows that it had sent to be used up.
    pub waiting_for_output: Duration,
    /// Each of its hooks, and that hook's part of `working`.
    pub hooks: Vec<(String, Duration)>,
    /// The most bytes of the memory budget that it held at once.
    pub peak_memory: u64,
    /// The most bytes that it kept rather than passed on, as a sort does.
    pub peak_kept: u64,
    /// The bytes that it wrote to temporary files for lack of memory.
    pub spilled: u64,
}

/// One node's rows. After a successful run, `rows_in + added = rows_out + dropped + rejected`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct NodeReport {
    /// The node's name.
    pub name: String,
    /// What it does.
    pub kind: NodeKind,
    /// Rows read, bad ones included.
    pub rows_in: u64,
    /// Rows that its hooks made.
    pub added: u64,
    /// Rows passed on or written.
    pub rows_out: u64,
    /// Rows that its hooks filtered out.
    pub dropped: u64,
    /// Bad rows.
    pub rejected: u64,
    /// The bytes that it read or wrote if it counts those, else the size of its rows in memory.
    pub bytes: u64,
    /// For a source or sink, how far it has come.
    pub progress: Progress,
    /// Its time and memory.
    pub usage: Usage,
    /// True once a source has been read to its end or a sink has published.
    pub finished: bool,
}

/// The account of a run, finished or under way.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The nodes, in declared order.
    pub nodes: Vec<NodeReport>,
    /// The time since the run started, or that it took.
    pub elapsed: Duration,
}

impl Report {
    pub(crate) fn of(tallies: &[Tally], elapsed: Duration) -> Self {
        Self { nodes: tallies.iter().map(Tally::report).collect(), elapsed }
    }

    /// The node of that name.
    pub fn node(&self, name: &str) -> Option<&NodeReport> {
        self.nodes.iter().find(|node| node.name == name)
    }

    /// The node that the run would gain most from speeding up.
    pub fn bottleneck(&self) -> Option<&NodeReport> {
        self.nodes.iter().max_by_key(|node| node.usage.load)
    }
}

#[derive(Default)]
pub(crate) struct Counter(AtomicUsize);

impl Counter {
    pub(crate) fn add(&self, amount: usize) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

/// One node's live counters.
pub(crate) struct Tally {
    pub(crate) name: String,
    pub(crate) kind: NodeKind,
    pub(crate) rows_in: Counter,
    pub(crate) rows_out: Counter,
    pub(crate) rejected: Counter,
    added: Counter,
    dropped: Counter,
    pub(crate) bytes_out: Counter,
    pub(crate) meter: Arc<Meter>,
    pub(crate) hooks: Vec<(String, Arc<Stopwatch>)>,
    finished: AtomicBool,
}

impl Tally {
    pub(crate) fn new(name: &str, kind: NodeKind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            rows_in: Counter::default(),
            rows_out: Counter::default(),
            rejected: Counter::default(),
            added: Counter::default(),
            dropped: Counter::default(),
            bytes_out: Counter::default(),
            meter: Arc::default(),
            hooks: Vec::new(),
            finished: AtomicBool::new(false),
        }
    }

    /// Books a step that took `taken` rows, passed on or rejected `kept`, and owned up to dropping
    /// `dropped`. Whatever else is missing counts as dropped too, and any surplus as added.
    pub(crate) fn book(&self, taken: usize, kept: usize, dropped: usize) {
        let dropped = dropped.max(taken.saturating_sub(kept));
        self.dropped.add(dropped);
        self.added.add(kept + dropped - taken);
    }

    /// Books rows that a sink had taken and then found to be bad.
    pub(crate) fn reject_written(&self, rows: usize) {
        self.rejected.add(rows);
        self.rows_out.0.fetch_sub(rows, Relaxed);
    }

    pub(crate) fn finish(&self) {
        self.finished.store(true, Relaxed);
    }

    fn report(&self) -> NodeReport {
        let progress = *self.meter.progress.lock();
        let hooks = self.hooks.iter().map(|(name, time)| (name.clone(), time.get()));
        NodeReport {
            name: self.name.clone(),
            kind: self.kind,
            rows_in: self.rows_in.get() as u64,
            added: self.added.get() as u64,
            rows_out: self.rows_out.get() as u64,
            dropped: self.dropped.get() as u64,
            rejected: self.rejected.get() as u64,
            bytes: match progress.unit {
                Progress::BYTES => progress.done,
                _ => self.bytes_out.get() as u64,
            },
            progress,
            usage: self.meter.usage(hooks.collect()),
            finished: self.finished.load(Relaxed),
        }
    }
}
