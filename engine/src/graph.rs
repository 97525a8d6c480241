//! A pipeline as named nodes, and the checks that it passes before anything is read.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};

use crate::{BaseHook, Error, Report, Result, RunOptions, Sink, Source, Stage};

pub(crate) const REJECTS_SUFFIX: &str = ".rejects";
pub(crate) const RAW_SUFFIX: &str = ".raw";

/// Sources, the nodes that transform them, and sinks.
///
/// An input is a node's name, or `<name>.rejects` for that node's bad rows. Several inputs are
/// read one after another, as their union.
#[derive(Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
}

/// One named table: where its rows come from and the steps that they pass.
///
/// The default one belongs to no graph. It collects steps for [`append`](Self::append).
#[derive(Default)]
pub struct Node {
    pub(crate) name: String,
    pub(crate) inputs: Vec<String>,
    pub(crate) source: Option<Box<dyn Source>>,
    pub(crate) steps: Vec<Step>,
    pub(crate) sink: Option<Box<dyn Sink>>,
}

pub(crate) enum Step {
    /// Sorted by priority among its neighbours of this kind.
    Hook(Box<dyn BaseHook>),
    Fixed(Box<dyn BaseHook>),
    Stage(Box<dyn Stage>),
    /// Where `<name>.raw` reads the rows.
    Raw,
}

impl Step {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Hook(hook) | Self::Fixed(hook) => hook.name(),
            Self::Stage(stage) => stage.name(),
            Self::Raw => "raw",
        }
    }

    pub(crate) fn side_inputs(&self) -> Vec<String> {
        match self {
            Self::Stage(stage) => stage.side_inputs(),
            Self::Hook(_) | Self::Fixed(_) | Self::Raw => Vec::new(),
        }
    }

    /// Puts `steps` in the order that they run.
    pub(crate) fn sort<S: Borrow<Self>>(steps: &mut [S]) {
        let priority = |step: &S| match step.borrow() {
            Self::Hook(hook) => Some(hook.priority()),
            Self::Fixed(_) | Self::Stage(_) | Self::Raw => None,
        };
        for neighbours in steps.split_mut(|step| priority(step).is_none()) {
            neighbours.sort_by_key(priority);
        }
    }
}

impl Graph {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node that reads `source`.
    pub fn source(&mut self, name: &str, source: impl Source + 'static) -> &mut Node {
        let node = self.transform(name, [""; 0]);
        node.source = Some(Box::new(source));
        node
    }

    /// Adds a node that reads other nodes.
    pub fn transform(
        &mut self,
        name: &str,
        inputs: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Node {
        self.nodes.push_mut(Node {
            name: name.to_owned(),
            inputs: inputs.into_iter().map(Into::into).collect(),
            source: None,
            steps: Vec::new(),
            sink: None,
        })
    }

    /// Adds a node that writes other nodes to `sink`.
    pub fn sink(
        &mut self,
        name: &str,
        inputs: impl IntoIterator<Item = impl Into<String>>,
        sink: impl Sink + 'static,
    ) {
        self.transform(name, inputs).sink = Some(Box::new(sink));
    }

    /// Runs the graph, and publishes its output only if all of it succeeds.
    pub fn run(self, options: &RunOptions) -> Result<Report> {
        match self.problems().into_iter().next() {
            Some(problem) => Err(problem),
            None => crate::run::run(self, options),
        }
    }

    /// Every reason why the graph cannot run. Each names its node, and its subject is the input
    /// at fault if one is. A sink may have the name of a table, since nothing reads a sink.
    pub fn problems(&self) -> Vec<Error> {
        let mut problems = Vec::new();
        let mut names = HashSet::new();
        let mut targets = HashMap::new();
        for node in &self.nodes {
            let mut report = |error: Error| problems.push(error.in_node(&node.name));
            if !names.insert((&node.name, node.sink.is_some())) {
                report(Error::config("two nodes have this name"));
            }
            if node.sink.is_none() && node.name.ends_with(REJECTS_SUFFIX) {
                report(Error::config("a name cannot end in `.rejects`, which means bad rows"));
            }
            if node.source.is_none() && node.inputs.is_empty() {
                report(Error::config("it has no input").with_help("name at least one source"));
            }
            for input in node.all_inputs().filter(|input| self.producer(input).is_none()) {
                report(self.unknown_input(&input));
            }
            if let Some(target) = node.sink.as_ref().and_then(|sink| sink.target())
                && let Some(other) = targets.insert(target.clone(), &node.name)
            {
                report(
                    Error::config(format_args!("sink `{other}` writes to {target} too"))
                        .with_help("give one sink a list of inputs, or each its own target"),
                );
            }
        }
        problems.extend(self.cycle());
        problems.extend(self.endless_problems());
        problems
    }

    fn tables(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.sink.is_none())
    }

    /// The index of the node whose rows, raw rows or rejects `input` names.
    pub(crate) fn producer(&self, input: &str) -> Option<usize> {
        let named = |name: &str| self.tables().find(|(_, node)| node.name == name);
        let offers_raw = |node: &Node| node.steps.iter().any(|step| matches!(step, Step::Raw));
        let raw = || named(input.strip_suffix(RAW_SUFFIX)?).filter(|(_, node)| offers_raw(node));
        named(input.strip_suffix(REJECTS_SUFFIX).unwrap_or(input)).or_else(raw).map(|found| found.0)
    }

    /// The nodes that must end before `input` can: its producer, and for rejects the sinks that
    /// add to them.
    fn feeders(&self, input: String) -> Vec<(String, usize)> {
        let adds_rejects = |node: &Node| {
            let reads = |name: &str| node.inputs.iter().any(|own| own == name || *own == input);
            node.sink.as_ref().is_some_and(|sink| sink.rejects_rows())
                && input.strip_suffix(REJECTS_SUFFIX).is_some_and(reads)
        };
        let sinks = (0..self.nodes.len()).filter(|&node| adds_rejects(&self.nodes[node]));
        self.producer(&input).into_iter().chain(sinks).map(|node| (input.clone(), node)).collect()
    }

    pub(crate) fn unknown_input(&self, input: &str) -> Error {
        let suffix = if input.contains('.') { REJECTS_SUFFIX } else { "" };
        let known = self.tables().map(|(_, node)| format!("{}{suffix}", node.name));
        Error::config(format_args!("no source `{input}`"))
            .about(input)
            .with_suggestion(input, known)
    }

    /// One cycle, if there is any. Nodes that can be ordered are peeled off first, so that a walk
    /// through the rest must come back on itself.
    fn cycle(&self) -> Option<Error> {
        let inputs: Vec<Vec<(String, usize)>> = (self.nodes.iter())
            .map(|node| node.all_inputs().flat_map(|input| self.feeders(input)).collect())
            .collect();
        let mut ordered = vec![false; self.nodes.len()];
        let waits_for =
            |node: usize, ordered: &[bool]| inputs[node].iter().find(|input| !ordered[input.1]);
        while let Some(next) =
            (0..ordered.len()).find(|&node| !ordered[node] && waits_for(node, &ordered).is_none())
        {
            ordered[next] = true;
        }
        let mut walk = vec![ordered.iter().position(|ordered| !ordered)?];
        loop {
            let last = *walk.last()?;
            let (input, next) = waits_for(last, &ordered)?;
            if let Some(start) = walk.iter().position(|node| node == next) {
                let ring = [last].into_iter().chain(walk[start..].iter().copied());
                let ring: Vec<_> =
                    ring.map(|node| format!("`{}`", self.nodes[node].name)).collect();
                let error = Error::config(format_args!("a cycle: {}", ring.join(" reads ")));
                return Some(error.about(input).in_node(&self.nodes[last].name));
            }
            walk.push(*next);
        }
    }
}

impl Node {
    /// Adds a hook. Hooks added one after another run in order of priority.
    pub fn hook(&mut self, hook: impl BaseHook + 'static) -> &mut Self {
        self.steps.push(Step::Hook(Box::new(hook)));
        self
    }

    /// Adds a hook that runs exactly here, whatever its priority.
    pub fn step(&mut self, hook: impl BaseHook + 'static) -> &mut Self {
        self.steps.push(Step::Fixed(Box::new(hook)));
        self
    }

    /// Adds a step that needs more than one batch at a time, such as a sort or a join.
    pub fn stage(&mut self, stage: impl Stage + 'static) -> &mut Self {
        self.steps.push(Step::Stage(Box::new(stage)));
        self
    }

    /// Lets other nodes read the rows as they stand here, as the input `<name>.raw`.
    #[doc(hidden)]
    pub fn offer_raw(&mut self) -> &mut Self {
        self.steps.retain(|step| !matches!(step, Step::Raw));
        self.steps.push(Step::Raw);
        self
    }

    /// Adds the steps of `other`, in their order.
    #[doc(hidden)]
    pub fn append(&mut self, other: Self) -> &mut Self {
        self.steps.extend(other.steps);
        self
    }

    pub(crate) fn all_inputs(&self) -> impl Iterator<Item = String> {
        self.inputs.iter().cloned().chain(self.steps.iter().flat_map(Step::side_inputs))
    }
}
