//! A graph as the scheduler sees it.
//!
//! A *segment* is one producer (a source or a stage, on its own thread) and the tree of per-batch
//! operations below it, which runs as one compute job while the batch is in cache. The tree's
//! leaves are *edges*: ordered queues to a sink or to another segment's stage.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::hooks::HookSlot;
use crate::Encoder;
use crate::report::Counter;

/// A point in a segment's tree: an index into [`Plan::ports`].
pub(crate) type Port = usize;

#[derive(Clone, Copy)]
pub(crate) enum Op {
    /// Counts the rows into `node` and starts the batch's store.
    Enter {
        node: usize,
        next: Port,
    },
    Hook {
        hook: usize,
        next: Port,
    },
    /// Sends the rejects so far to their port, or fails if they have none.
    Settle {
        node: usize,
        next: Port,
        rejects: Option<Port>,
    },
    /// Counts the rows out of `node`.
    Leave {
        node: usize,
        next: Port,
    },
    Forward {
        next: Port,
    },
    Deliver {
        edge: usize,
    },
}

pub(crate) struct Segment {
    pub(crate) node: usize,
    pub(crate) root: Port,
    /// The edges that its stage reads, the main input first.
    pub(crate) inputs: Vec<usize>,
    pub(crate) outputs: Vec<usize>,
    pub(crate) hooks: Vec<usize>,
    pub(crate) role: Role,
    /// True if its producer must never wait for a reader that is busy with another input.
    pub(crate) reads_ahead: bool,
    /// The rows that its producer passed on or rejected, and those it said it dropped.
    pub(crate) kept: Counter,
    pub(crate) dropped: Counter,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Source,
    Stage,
    /// Passes rows on unchanged, so it has nothing to account for.
    Relay,
}

#[derive(Default)]
pub(crate) struct Edge {
    /// The segment that feeds it, and its index among that segment's outputs.
    pub(crate) from: usize,
    pub(crate) slot: usize,
    /// The segment whose stage reads it, unless a sink does.
    pub(crate) to: Option<usize>,
    pub(crate) sink: Option<usize>,
    /// The sink's encoder, set once it is open.
    pub(crate) encoder: OnceLock<Option<Encoder>>,
    pub(crate) rows: Counter,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// What happens to a batch at each port. Several operations are a fan-out.
    pub(crate) ports: Vec<Vec<Op>>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) hooks: Vec<HookSlot>,
}

impl Plan {
    /// Finds the hooks and edges in a segment's tree.
    pub(crate) fn survey(&mut self, index: usize) {
        let segment = &mut self.segments[index];
        let mut ports = vec![segment.root];
        while let Some(port) = ports.pop() {
            for op in &self.ports[port] {
                match *op {
                    Op::Enter { next, .. } | Op::Leave { next, .. } | Op::Forward { next } => {
                        ports.push(next);
                    }
                    Op::Settle { next, rejects, .. } => {
                        ports.extend(rejects.into_iter().chain([next]))
                    }
                    Op::Hook { hook, next } => {
                        segment.hooks.push(hook);
                        ports.push(next);
                    }
                    Op::Deliver { edge } => {
                        self.edges[edge].from = index;
                        self.edges[edge].slot = segment.outputs.len();
                        segment.outputs.push(edge);
                    }
                }
            }
        }
    }

    /// True if the edge's reader has other inputs, and so may leave it waiting.
    pub(crate) fn is_fan_in(&self, edge: usize) -> bool {
        self.edges[edge].to.is_some_and(|segment| self.segments[segment].inputs.len() > 1)
    }

    /// True if holding up `edge` could starve another fan-in, as in a diamond, or would idle a
    /// source that reads ahead. Otherwise its producers can simply wait their turn, which is cheaper than spilling.
    pub(crate) fn must_keep_flowing(&self, edge: usize) -> bool {
        let upstream = reachable([self.edges[edge].from], |segment| {
            self.segments[segment].inputs.iter().map(|&input| self.edges[input].from).collect()
        });
        let other_outputs =
            |segment: usize| self.segments[segment].outputs.iter().copied().filter(|&e| e != edge);
        let held_up = reachable(upstream.iter().copied(), |segment| {
            other_outputs(segment).filter_map(|output| self.edges[output].to).collect()
        });
        if upstream.iter().any(|&segment| self.segments[segment].reads_ahead) {
            return true;
        }
        held_up.into_iter().flat_map(other_outputs).any(|output| {
            self.is_fan_in(output)
                && self.edges[output].to.is_some_and(|to| !upstream.contains(&to))
        })
    }
}

pub(crate) fn reachable<T: Clone + Eq + std::hash::Hash>(
    start: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> Vec<T>,
) -> HashSet<T> {
    let mut found = HashSet::new();
    let mut waiting: Vec<T> = start.into_iter().collect();
    while let Some(item) = waiting.pop() {
        if found.insert(item.clone()) {
            waiting.extend(next(item));
        }
    }
    found
}
