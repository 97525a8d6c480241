//! The graph being built, and the lines that its nodes and edges were written on.

use std::collections::{HashMap, HashSet};

use headrace_engine::{BaseHook, Batch, Error, Feed, Graph, Result, Sink, Source, Store};

use crate::diagnostics::{Diagnostic, Diagnostics};
use crate::yaml::{Entry, Node};

#[derive(Default)]
pub(super) struct Wiring<'a> {
    pub(super) graph: Graph,
    pub(super) sources: Vec<Definition<'a>>,
    pub(super) sinks: Vec<Definition<'a>>,
}

/// A node as the file defines it.
pub(super) struct Definition<'a> {
    name: &'a str,
    entry: &'a Entry,
    /// Each input, and the value that names it.
    inputs: Vec<(String, &'a Node)>,
}

impl<'a> Definition<'a> {
    pub(super) fn new(name: &'a str, entry: &'a Entry) -> Self {
        Self { name, entry, inputs: Vec::new() }
    }

    /// Notes that this node reads `inputs`, which are named somewhere in `within`.
    pub(super) fn reads(&mut self, inputs: &[String], within: &'a Node) {
        let nodes = within.walk().into_iter().rev();
        let naming: HashMap<_, _> =
            nodes.filter_map(|node| Some((node.as_text()?, node))).collect();
        for input in inputs {
            self.inputs.push((input.clone(), naming.get(input.as_str()).unwrap_or(&within)));
        }
    }

    fn naming(&self, input: &str) -> Option<&Node> {
        self.inputs.iter().find(|(name, _)| name == input).map(|(_, node)| *node)
    }
}

impl Wiring<'_> {
    /// The graph, after reporting its problems and the sources that nothing reads.
    pub(super) fn into_graph(mut self, diagnostics: &Diagnostics) -> Graph {
        for problem in self.graph.problems() {
            self.place(&problem).into_iter().for_each(|placed| diagnostics.push(placed));
        }
        let sources: HashMap<_, _> = self.sources.iter().map(|s| (s.name, &s.entry.node)).collect();
        super::columns::report_missing(
            &mut self.graph,
            |name| sources.get(name).copied(),
            diagnostics,
        );
        // After a mistake, the reader of a source may be the very thing that is missing.
        if !diagnostics.has_errors() {
            self.warn_of_unused(diagnostics);
        }
        self.graph
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition<'_>> {
        self.sinks.iter().chain(&self.sources)
    }

    /// A source and a sink may have one name, and both may then name the input at fault.
    fn place(&self, problem: &Error) -> Vec<Diagnostic> {
        let mut named = self.definitions().filter(|node| Some(node.name) == problem.node());
        let placed: Vec<_> = match problem.subject() {
            Some(input) => named.filter_map(|node| node.naming(input)).collect(),
            None => named.next().map(|node| &node.entry.node).into_iter().collect(),
        };
        if placed.is_empty() {
            return vec![Diagnostic::unplaced(problem)];
        }
        placed.into_iter().map(|node| node.blame(problem)).collect()
    }

    fn warn_of_unused(&self, diagnostics: &Diagnostics) {
        let inputs = self.definitions().flat_map(|node| &node.inputs);
        let read: HashSet<_> =
            inputs.map(|(input, _)| input.strip_suffix(".rejects").unwrap_or(input)).collect();
        for Definition { name, entry, .. } in &self.sources {
            if !read.contains(name) {
                let unused = format_args!("nothing reads the source `{name}`");
                let unused = Diagnostic::warning(&entry.key_span, unused);
                diagnostics.push(unused.with_help("give it to a sink as `input`, or remove it"));
            }
        }
    }
}

/// Stands in for a source, step or sink with a mistake in it, so that the rest of the graph is checked.
pub(super) struct Unbuilt;

impl Unbuilt {
    fn refuse() -> Result<()> {
        Err(Error::config("this node has a mistake in its definition"))
    }
}

impl Source for Unbuilt {
    fn read(&mut self, _: &mut Feed) -> Result<()> {
        Self::refuse()
    }
}

impl BaseHook for Unbuilt {
    fn execute(&self, batch: Batch, _: &mut Store) -> Result<Batch> {
        Self::refuse().map(|()| batch)
    }
}

impl Sink for Unbuilt {
    fn write(&mut self, _: Batch) -> Result<()> {
        Self::refuse()
    }
}
