//! A source that never ends can only feed what passes each batch on, for good, as it comes.

use crate::graph::Step;
use crate::run::reachable;
use crate::{Error, Graph};

impl Graph {
    pub(crate) fn has_endless_source(&self) -> bool {
        self.nodes.iter().any(|node| node.source.as_ref().is_some_and(|source| source.is_endless()))
    }

    pub(crate) fn endless_problems(&self) -> Vec<Error> {
        let is_endless =
            |&at: &usize| self.nodes[at].source.as_ref().is_some_and(|source| source.is_endless());
        let readers = |node: usize| {
            let reads_it = |at: &usize| {
                self.nodes[*at].all_inputs().any(|input| self.producer(&input) == Some(node))
            };
            (0..self.nodes.len()).filter(reads_it).collect()
        };
        let mut downstream =
            Vec::from_iter(reachable((0..self.nodes.len()).filter(is_endless), readers));
        downstream.sort_unstable();
        let problems = downstream.into_iter().map(|at| &self.nodes[at]).filter_map(|node| {
            let stage = node.steps.iter().find(|step| matches!(step, Step::Stage(_)));
            let what = match (&node.sink, stage) {
                (Some(sink), _) if !sink.streams() => {
                    "this sink publishes only at the end".to_owned()
                }
                (_, Some(stage)) => format!("`{}` needs the whole input", stage.name()),
                _ if node.inputs.len() > 1 => "a union needs the whole of each input".to_owned(),
                _ => return None,
            };
            let error =
                Error::config(format_args!("{what}, and a source that it reads never ends"));
            let help =
                "follow a topic into Kafka, JSON Lines on stdout, a generator or `mode: append`";
            Some(error.with_help(help).in_node(&node.name))
        });
        problems.collect()
    }
}
