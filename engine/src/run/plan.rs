//! Lowers a graph to segments.
//!
//! A *segment* is one producer (a source or a stage, on its own thread) and the tree of per-batch
//! operations below it, which runs as one compute job while the batch is in cache. The tree's
//! leaves are *edges*: ordered queues to a sink or to another segment's stage.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::hooks::HookSlot;
use super::union::Union;
use crate::graph::{Node, REJECTS_SUFFIX, Step};
use crate::report::{Counter, Tally};
use crate::{BaseHook, Encoder, Graph, NodeKind, Sink, Source, Stage};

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
    /// The rows that its producer passed on or rejected, and those it said it dropped.
    pub(crate) kept: Counter,
    pub(crate) dropped: Counter,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Source,
    Stage,
    /// Passes rows on unchanged, so it has nothing to account for.
    Union,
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

pub(crate) enum Producer {
    Source(Box<dyn Source>),
    Stage(Box<dyn Stage>),
}

pub(crate) struct SinkSlot {
    pub(crate) node: usize,
    pub(crate) edge: usize,
    pub(crate) sink: Box<dyn Sink>,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// What happens to a batch at each port. Several operations are a fan-out.
    pub(crate) ports: Vec<Vec<Op>>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) hooks: Vec<HookSlot>,
}

/// A plan, and the parts that move to threads of their own.
#[derive(Default)]
pub(crate) struct Lowered {
    pub(crate) plan: Plan,
    /// One for each segment.
    pub(crate) producers: Vec<Producer>,
    pub(crate) sinks: Vec<SinkSlot>,
    pub(crate) tallies: Vec<Tally>,
}

/// Where other nodes attach to a node.
#[derive(Clone, Copy)]
struct Outputs {
    rows: Port,
    rejects: Port,
    rejects_are_read: bool,
}

impl Lowered {
    /// `graph` has no problems.
    pub(crate) fn of(graph: Graph) -> Self {
        let mut lowered = Self::default();
        let written = inputs_that_reach_a_sink(&graph);
        let outputs: Vec<Outputs> = (graph.nodes.iter())
            .map(|node| Outputs {
                rows: lowered.port(),
                rejects: lowered.port(),
                rejects_are_read: written.contains(&format!("{}{REJECTS_SUFFIX}", node.name)),
            })
            .collect();
        let port_of = |input: String| {
            let outputs = outputs[graph.producer(&input)?];
            Some(if input.ends_with(REJECTS_SUFFIX) { outputs.rejects } else { outputs.rows })
        };
        let inputs: Vec<Vec<Port>> = graph
            .nodes
            .iter()
            .map(|node| node.all_inputs().filter_map(port_of).collect())
            .collect();
        for ((node, inputs), outputs) in graph.nodes.into_iter().zip(inputs).zip(outputs) {
            lowered.add_node(node, &inputs, outputs);
        }
        (0..lowered.plan.segments.len()).for_each(|segment| lowered.plan.survey(segment));
        lowered
    }

    /// `inputs` are the node's own, then those of its stages in order.
    fn add_node(&mut self, mut node: Node, inputs: &[Port], outputs: Outputs) {
        let index = self.tallies.len();
        let (main, mut sides) = inputs.split_at(node.inputs.len());
        let (kind, start) = match (node.source, main) {
            (Some(source), _) => {
                (NodeKind::Source, self.segment(index, Role::Source, Producer::Source(source), &[]))
            }
            (None, &[only]) => (NodeKind::Transform, only),
            (None, several) => (NodeKind::Transform, self.union(index, several, Union::tables())),
        };
        let kind = if node.sink.is_some() { NodeKind::Sink } else { kind };
        self.tallies.push(Tally::new(&node.name, kind));
        let mut port = self.then(start, |next| Op::Enter { node: index, next });
        if let Some(sink) = node.sink {
            let edge = self.edge(port, Edge { sink: Some(index), ..Edge::default() });
            return self.sinks.push(SinkSlot { node: index, edge, sink });
        }

        sort_hooks(&mut node.steps);
        let mut rejects = Vec::new();
        let mut settle = |lowered: &mut Self, port| {
            let rejects = outputs.rejects_are_read.then(|| *rejects.push_mut(lowered.port()));
            lowered.then(port, |next| Op::Settle { node: index, next, rejects })
        };
        for step in node.steps {
            port = match step {
                Step::Hook(hook) | Step::Fixed(hook) => self.hook(index, port, hook, outputs),
                Step::Stage(stage) => {
                    let own_sides = sides.split_off(..stage.side_inputs().len()).unwrap_or(&[]);
                    let inputs = [&[settle(self, port)], own_sides].concat();
                    self.segment(index, Role::Stage, Producer::Stage(stage), &inputs)
                }
            };
        }
        let port = settle(self, port);
        self.plan.ports[port].push(Op::Leave { node: index, next: outputs.rows });
        self.route_rejects(index, &rejects, outputs.rejects);
    }

    /// Joins the rejects from each of a node's segments into the one port that others read.
    fn route_rejects(&mut self, node: usize, parts: &[Port], port: Port) {
        let joined = match parts {
            &[only] => only,
            // With no parts this yields nothing, which ends the readers that lead to no sink.
            several => self.union(node, several, Union::same_columns()),
        };
        self.plan.ports[joined].push(Op::Forward { next: port });
    }

    fn hook(&mut self, node: usize, port: Port, hook: Box<dyn BaseHook>, to: Outputs) -> Port {
        let index = self.plan.hooks.len();
        let next = self.then(port, |next| Op::Hook { hook: index, next });
        self.plan.hooks.push(HookSlot::new(hook, node, next, to.rejects_are_read));
        next
    }

    fn union(&mut self, node: usize, inputs: &[Port], union: Union) -> Port {
        self.segment(node, Role::Union, Producer::Stage(Box::new(union)), inputs)
    }

    fn segment(&mut self, node: usize, role: Role, producer: Producer, inputs: &[Port]) -> Port {
        let to = Some(self.plan.segments.len());
        let inputs = inputs.iter().map(|&port| self.edge(port, Edge { to, ..Edge::default() }));
        let inputs = inputs.collect();
        let root = self.port();
        self.producers.push(producer);
        self.plan.segments.push(Segment {
            node,
            root,
            inputs,
            outputs: Vec::new(),
            hooks: Vec::new(),
            role,
            kept: Counter::default(),
            dropped: Counter::default(),
        });
        root
    }

    fn edge(&mut self, port: Port, edge: Edge) -> usize {
        let index = self.plan.edges.len();
        self.plan.edges.push(edge);
        self.plan.ports[port].push(Op::Deliver { edge: index });
        index
    }

    fn port(&mut self) -> Port {
        self.plan.ports.push(Vec::new());
        self.plan.ports.len() - 1
    }

    fn then(&mut self, port: Port, op: impl FnOnce(Port) -> Op) -> Port {
        let next = self.port();
        self.plan.ports[port].push(op(next));
        next
    }
}

impl Plan {
    /// Finds the hooks and edges in a segment's tree.
    fn survey(&mut self, index: usize) {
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

    /// True if holding up `edge` could starve another fan-in, as in a diamond. Otherwise its
    /// producers can simply wait their turn, which is cheaper than spilling.
    pub(crate) fn must_keep_flowing(&self, edge: usize) -> bool {
        let upstream = reachable([self.edges[edge].from], |segment| {
            self.segments[segment].inputs.iter().map(|&input| self.edges[input].from).collect()
        });
        let other_outputs =
            |segment: usize| self.segments[segment].outputs.iter().copied().filter(|&e| e != edge);
        let held_up = reachable(upstream.iter().copied(), |segment| {
            other_outputs(segment).filter_map(|output| self.edges[output].to).collect()
        });
        held_up.into_iter().flat_map(other_outputs).any(|output| {
            self.is_fan_in(output)
                && self.edges[output].to.is_some_and(|to| !upstream.contains(&to))
        })
    }
}

fn reachable<T: Clone + Eq + std::hash::Hash>(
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

/// Rejects that are read but never written would be lost, so only these count as read.
fn inputs_that_reach_a_sink(graph: &Graph) -> HashSet<String> {
    let sinks = graph.nodes.iter().filter(|node| node.sink.is_some());
    reachable(sinks.flat_map(Node::all_inputs), |input| {
        let producer = graph.producer(&input).filter(|_| !input.ends_with(REJECTS_SUFFIX));
        producer.iter().flat_map(|&node| graph.nodes[node].all_inputs()).collect()
    })
}

fn sort_hooks(steps: &mut [Step]) {
    let priority = |step: &Step| match step {
        Step::Hook(hook) => Some(hook.priority()),
        Step::Fixed(_) | Step::Stage(_) => None,
    };
    for neighbours in steps.split_mut(|step| priority(step).is_none()) {
        neighbours.sort_by_key(priority);
    }
}
