//! Turns a graph's nodes into a plan's segments and edges.

use std::collections::HashSet;

use super::hooks::HookSlot;
use super::plan::{Edge, Op, Plan, Port, Role, Segment, reachable};
use super::sinks::{LateRejects, RejectRoute, SinkSlot};
use super::union::Union;
use crate::graph::{Node, REJECTS_SUFFIX, Step};
use crate::report::{Counter, Tally};
use crate::{BaseHook, Graph, NodeKind, Source, Stage};

pub(crate) enum Producer {
    Source(Box<dyn Source>),
    Stage(Box<dyn Stage>),
}

/// A plan, and the parts that move to threads of their own.
#[derive(Default)]
pub(crate) struct Lowered {
    pub(crate) plan: Plan,
    /// One for each segment.
    pub(crate) producers: Vec<Producer>,
    pub(crate) sinks: Vec<SinkSlot>,
    pub(crate) tallies: Vec<Tally>,
    /// One for each node.
    outputs: Vec<Outputs>,
}

/// Where other nodes attach to a node.
struct Outputs {
    name: String,
    rows: Port,
    raw: Port,
    rejects: Port,
    rejects_are_read: bool,
    /// The rejects of each of its segments.
    reject_parts: Vec<Port>,
}

/// A node's input: the node that it names, and the port of its rows or of its rejects.
#[derive(Clone, Copy)]
struct Link {
    node: usize,
    port: Port,
}

impl Lowered {
    /// `graph` has no problems.
    pub(crate) fn of(graph: Graph) -> Self {
        let mut lowered = Self::default();
        let is_endless = graph.has_endless_source();
        let written = inputs_that_reach_a_sink(&graph);
        for node in &graph.nodes {
            let outputs = Outputs {
                name: node.name.clone(),
                rows: lowered.port(),
                raw: lowered.port(),
                rejects: lowered.port(),
                rejects_are_read: written.contains(&format!("{}{REJECTS_SUFFIX}", node.name)),
                reject_parts: Vec::new(),
            };
            lowered.outputs.push(outputs);
        }
        let link = |input: String| {
            let node = graph.producer(&input)?;
            let Outputs { ref name, rows, raw, rejects, .. } = lowered.outputs[node];
            let port = match &input[name.len()..] {
                "" => rows,
                REJECTS_SUFFIX => rejects,
                _ => raw,
            };
            Some(Link { node, port })
        };
        let links: Vec<Vec<Link>> =
            graph.nodes.iter().map(|node| node.all_inputs().filter_map(link).collect()).collect();
        for (node, links) in graph.nodes.into_iter().zip(&links) {
            lowered.add_node(node, links);
        }
        for sink in 0..lowered.sinks.len() {
            lowered.sinks[sink].flushes = is_endless && lowered.sinks[sink].sink.streams();
            lowered.route_late_rejects(sink, &links[lowered.sinks[sink].node]);
        }
        (0..links.len()).for_each(|node| lowered.join_rejects(node));
        (0..lowered.plan.segments.len()).for_each(|segment| lowered.plan.survey(segment));
        lowered
    }

    /// `links` are the node's own inputs, then those of its stages in order.
    fn add_node(&mut self, node: Node, links: &[Link]) {
        let index = self.tallies.len();
        let ports: Vec<Port> = links.iter().map(|link| link.port).collect();
        let (main, sides) = ports.split_at(node.inputs.len());
        let (kind, start) = match (node.source, main) {
            (Some(source), _) => (NodeKind::Source, self.source(index, Role::Source, source)),
            (None, &[only]) => (NodeKind::Transform, only),
            (None, several) => (NodeKind::Transform, self.union(index, several, Union::tables())),
        };
        let kind = if node.sink.is_some() { NodeKind::Sink } else { kind };
        self.tallies.push(Tally::new(&node.name, kind));
        let port = self.then(start, |next| Op::Enter { node: index, next });
        match node.sink {
            Some(sink) => {
                let edge = self.edge(port, Edge { sink: Some(index), ..Edge::default() });
                self.sinks.push(SinkSlot::new(sink, index, edge, main.len()));
            }
            None => self.add_steps(index, port, node.steps, sides),
        }
    }

    fn add_steps(&mut self, node: usize, mut port: Port, mut steps: Vec<Step>, mut sides: &[Port]) {
        Step::sort(&mut steps);
        for step in steps {
            port = match step {
                Step::Hook(hook) | Step::Fixed(hook) => self.hook(node, port, hook),
                Step::Raw => {
                    self.plan.ports[port].push(Op::Forward { next: self.outputs[node].raw });
                    port
                }
                Step::Stage(stage) => {
                    let own_sides = sides.split_off(..stage.side_inputs().len()).unwrap_or(&[]);
                    let inputs = [&[self.settle(node, port)], own_sides].concat();
                    self.segment(node, Role::Stage, Producer::Stage(stage), &inputs)
                }
            };
        }
        let port = self.settle(node, port);
        self.plan.ports[port].push(Op::Leave { node, next: self.outputs[node].rows });
    }

    fn settle(&mut self, node: usize, port: Port) -> Port {
        let rejects = self.outputs[node].rejects_are_read.then(|| self.port());
        self.outputs[node].reject_parts.extend(rejects);
        self.then(port, |next| Op::Settle { node, next, rejects })
    }

    /// Lets a sink's bad rows join the rejects of the inputs that they came from.
    fn route_late_rejects(&mut self, sink: usize, inputs: &[Link]) {
        if !self.sinks[sink].sink.rejects_rows() {
            return;
        }
        for &Link { node, .. } in inputs {
            let mut route = RejectRoute::new(&self.outputs[node].name);
            if self.outputs[node].rejects_are_read {
                let port = self.source(node, Role::Relay, Box::new(LateRejects::on(&mut route)));
                self.outputs[node].reject_parts.push(port);
            }
            self.sinks[sink].routes.push(route);
        }
    }

    /// Joins the parts of a node's rejects into the one port that others read.
    fn join_rejects(&mut self, node: usize) {
        let port = self.outputs[node].rejects;
        let joined = match std::mem::take(&mut self.outputs[node].reject_parts)[..] {
            _ if self.plan.ports[port].is_empty() => return,
            [only] => only,
            // With no parts this yields nothing, which ends the readers that lead to no sink.
            ref several => self.union(node, several, Union::same_columns()),
        };
        self.plan.ports[joined].push(Op::Forward { next: port });
    }

    fn source(&mut self, node: usize, role: Role, source: Box<dyn Source>) -> Port {
        self.segment(node, role, Producer::Source(source), &[])
    }

    fn hook(&mut self, node: usize, port: Port, hook: Box<dyn BaseHook>) -> Port {
        let index = self.plan.hooks.len();
        let next = self.then(port, |next| Op::Hook { hook: index, next });
        let slot = HookSlot::new(hook, node, next, self.outputs[node].rejects_are_read);
        self.tallies[node].hooks.push((slot.name.clone(), slot.time.clone()));
        self.plan.hooks.push(slot);
        next
    }

    fn union(&mut self, node: usize, inputs: &[Port], union: Union) -> Port {
        self.segment(node, Role::Relay, Producer::Stage(Box::new(union)), inputs)
    }

    fn segment(&mut self, node: usize, role: Role, producer: Producer, inputs: &[Port]) -> Port {
        let to = Some(self.plan.segments.len());
        let inputs = inputs.iter().map(|&port| self.edge(port, Edge { to, ..Edge::default() }));
        let inputs = inputs.collect();
        let root = self.port();
        let reads_ahead = matches!(&producer, Producer::Source(source) if source.reads_ahead());
        self.producers.push(producer);
        self.plan.segments.push(Segment {
            node,
            root,
            inputs,
            outputs: Vec::new(),
            hooks: Vec::new(),
            role,
            reads_ahead,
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

/// Rejects that are read but never written would be lost, so only these count as read.
fn inputs_that_reach_a_sink(graph: &Graph) -> HashSet<String> {
    let sinks = graph.nodes.iter().filter(|node| node.sink.is_some());
    reachable(sinks.flat_map(Node::all_inputs), |input| {
        let producer = graph.producer(&input).filter(|_| !input.ends_with(REJECTS_SUFFIX));
        producer.iter().flat_map(|&node| graph.nodes[node].all_inputs()).collect()
    })
}
