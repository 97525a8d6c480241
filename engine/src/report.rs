//! What each node did with its rows.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// What a node does in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeKind {
    /// Reads rows from outside.
    Source,
    /// Reads other nodes.
    Transform,
    /// Writes rows.
    Sink,
}

/// How far a source has come, in a unit of its choice such as bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The amount read.
    pub done: u64,
    /// The amount there is, if that is known.
    pub total: Option<u64>,
}

/// One node's rows. After a successful run, `rows_in + added = rows_out + dropped + rejected`.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// For a source, how far it has come.
    pub progress: Progress,
    /// True once a source has been read to its end or a sink has published.
    pub finished: bool,
}

/// The account of a run, finished or under way.
#[derive(Clone, Debug, Default)]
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
    pub(crate) progress: parking_lot::Mutex<Progress>,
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
            progress: Default::default(),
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
        NodeReport {
            name: self.name.clone(),
            kind: self.kind,
            rows_in: self.rows_in.get() as u64,
            added: self.added.get() as u64,
            rows_out: self.rows_out.get() as u64,
            dropped: self.dropped.get() as u64,
            rejected: self.rejected.get() as u64,
            progress: *self.progress.lock(),
            finished: self.finished.load(Relaxed),
        }
    }
}
