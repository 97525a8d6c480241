//! The graph being built, and the lines that its nodes and edges were written on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use headrace_engine::{BaseHook, Batch, Error, Feed, Graph, Result, Sink, Source, Store};

use headrace_oaa::Feeder;
use indexmap::IndexMap;

use super::Loader;
use super::app::{Push, is_csv_push};
use super::hosted::{Finished, Hosted};
use super::source::Plan;
use crate::diagnostics::Diagnostic;
use crate::yaml::{Entry, Node};

#[derive(Default)]
pub(super) struct Wiring<'a> {
    pub(super) graph: Graph,
    pub(super) sources: Vec<Definition<'a>>,
    pub(super) sinks: Vec<Definition<'a>>,
    pub(super) feeders: Vec<Arc<Feeder>>,
    /// The sources of a pipeline with modules, which `graph` has only stand-ins for.
    pub(super) plans: IndexMap<String, (Plan, Finished)>,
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
    pub(super) fn finish(
        mut self,
        loader: Loader,
        tree: &Node,
        mut push: Option<Push>,
    ) -> (Graph, Option<Hosted>) {
        let (diagnostics, is_hosted) = (loader.diagnostics, loader.common.modules().is_some());
        if let Some(push) = push.take_if(|_| !is_hosted) {
            push.add_to(&mut self.graph);
        }
        let among_plans = if is_hosted { self.links_of_plans().problems() } else { Vec::new() };
        for problem in self.graph.problems().iter().chain(&among_plans) {
            self.place(problem).into_iter().for_each(|placed| diagnostics.push(placed));
        }
        if is_hosted {
            let inputs = self.definitions().flat_map(|node| &node.inputs);
            let inputs = inputs.map(|(input, _)| input.clone()).collect();
            let config = crate::yaml::typed(tree, diagnostics).unwrap_or_default();
            let events = loader.common.events.clone();
            return (self.graph, Some(Hosted { config, events, plans: self.plans, inputs, push }));
        }
        let sources: HashMap<_, _> = self.sources.iter().map(|s| (s.name, &s.entry.node)).collect();
        super::columns::report_missing(
            &mut self.graph,
            |name| sources.get(name).copied(),
            diagnostics,
        );
        // After a mistake, the reader of a source may be the very thing that is missing.
        if !diagnostics.has_errors() {
            self.report_unused(loader);
        }
        (self.graph, None)
    }

    /// Which source reads which, with none of their steps.
    fn links_of_plans(&self) -> Graph {
        let mut links = Graph::new();
        for Definition { name, inputs, .. } in &self.sources {
            match inputs.is_empty() {
                true => links.source(name, Unbuilt),
                false => links.transform(name, inputs.iter().map(|(input, _)| input)),
            };
        }
        links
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

    fn report_unused(&self, loader: Loader) {
        let inputs = self.definitions().flat_map(|node| &node.inputs);
        let read: HashSet<_> =
            inputs.map(|(input, _)| input.strip_suffix(".rejects").unwrap_or(input)).collect();
        for Definition { name, entry, .. } in &self.sources {
            let has_destination = entry.node.get("destination").is_some_and(|to| !to.is_null());
            if read.contains(name)
                || (loader.habits.is_some() && has_destination)
                || is_csv_push(&entry.node)
            {
                continue;
            }
            let unused = format_args!("nothing reads the source `{name}`");
            loader.diagnostics.push(match loader.habits {
                // Its entities would be missing from the push.
                Some(_) => Diagnostic::error(&entry.key_span, unused)
                    .with_help("give it a `destination`, which may be `none`"),
                None => Diagnostic::warning(&entry.key_span, unused)
                    .with_help("give it to a sink as `input`, or remove it"),
            });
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
