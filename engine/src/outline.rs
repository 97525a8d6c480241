//! A graph's shape, for showing it and for running a part of it.

use crate::graph::Step;
use crate::run::reachable;
use crate::{Graph, Node, NodeKind};

/// What one node reads and does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeOutline {
    /// The node's name.
    pub name: String,
    /// What it does.
    pub kind: NodeKind,
    /// The nodes whose union it reads.
    pub inputs: Vec<String>,
    /// The names of its steps in the order that they run, each with the nodes that it reads.
    pub steps: Vec<(String, Vec<String>)>,
}

impl Graph {
    /// The nodes, in declared order.
    #[doc(hidden)]
    pub fn outline(&self) -> Vec<NodeOutline> {
        self.nodes.iter().map(Node::outline).collect()
    }

    /// Removes every sink, and every node that `inputs` do not depend on.
    #[doc(hidden)]
    pub fn keep_only(&mut self, inputs: &[String]) -> crate::Result<()> {
        let producer =
            |input: &String| self.producer(input).ok_or_else(|| self.unknown_input(input));
        let wanted: Vec<usize> = inputs.iter().map(producer).collect::<crate::Result<_>>()?;
        let needed = reachable(wanted, |node| {
            self.nodes[node].all_inputs().filter_map(|input| self.producer(&input)).collect()
        });
        let mut indices = 0..;
        self.nodes.retain(|_| indices.next().is_some_and(|index| needed.contains(&index)));
        Ok(())
    }
}

impl Node {
    fn outline(&self) -> NodeOutline {
        let mut steps: Vec<&Step> = self.steps.iter().collect();
        Step::sort(&mut steps);
        steps.retain(|step| !matches!(step, Step::Raw));
        NodeOutline {
            name: self.name.clone(),
            kind: match (&self.source, &self.sink) {
                (Some(_), _) => NodeKind::Source,
                (_, Some(_)) => NodeKind::Sink,
                (None, None) => NodeKind::Transform,
            },
            inputs: self.inputs.clone(),
            steps: steps.iter().map(|step| (step.name().to_owned(), step.side_inputs())).collect(),
        }
    }
}
