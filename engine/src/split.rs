//! Cuts a graph in three for a cluster: what joins need first, what each task does with its share
//! of the input, and the rest. Tables pass from one part to the next through staged files.

use std::collections::{HashMap, HashSet};

use crate::graph::{RAW_SUFFIX, REJECTS_SUFFIX, Step};
use crate::run::reachable;
use crate::{Error, Feed, Graph, Node, NodeKind, Report, Result, Sink, Source};

/// Ends the names of the nodes that only carry rows from one part to the next.
const RELAY: &str = " (staged)";

pub(crate) fn is_relay(node: &str) -> bool {
    node.ends_with(RELAY)
}

/// Where the parts keep the tables that they hand on.
pub trait Staging {
    /// The task whose part is being built.
    fn task(&self) -> usize;

    /// Where a task, or else the driver, keeps a table.
    fn path(&self, table: &str, task: Option<usize>) -> String;

    /// Takes one table from the part that is being built.
    fn sink(&self, table: &str, is_sharded: bool) -> Result<Box<dyn Sink>>;

    /// Gives it back: if it `is_sharded`, the rows of every task in order.
    fn source(&self, table: &str, is_sharded: bool) -> Result<Box<dyn Source>>;
}

/// A sink whose output is several files.
pub trait InParts {
    /// A sink that writes one of them to `path`.
    fn part(&self, path: &str) -> Result<Box<dyn Sink>>;

    /// Before `open`: these files, in this order, are to be published in place of any rows.
    fn adopt(&mut self, paths: Vec<String>);
}

/// A graph's three parts, to be run in this order.
#[derive(Default)]
pub struct Split {
    /// Runs on the driver.
    pub before: Graph,
    /// Runs in each task.
    pub shard: Graph,
    /// Runs on the driver, and has all the sinks.
    pub after: Graph,
    /// The sinks that the tasks write for, each with its table.
    in_parts: HashMap<String, String>,
}

impl Split {
    /// Gives each sink the parts that the `tasks` wrote for it.
    pub fn adopt_parts(&mut self, tasks: &[Report], staging: &dyn Staging) {
        for Node { name, sink, .. } in &mut self.after.nodes {
            let sink = sink.as_mut().and_then(|sink| sink.in_parts());
            let Some((sink, table)) = sink.zip(self.in_parts.get(name)) else { continue };
            let has_rows = |task: &usize| {
                let mut sinks = tasks[*task].nodes.iter().filter(|n| n.kind == NodeKind::Sink);
                sinks.any(|sink| sink.name == *name && sink.rows_out > 0)
            };
            // A part with no rows lacks the columns that hooks add, which would trip its readers.
            let mut filled: Vec<_> = (0..tasks.len()).filter(has_rows).collect();
            filled.extend(filled.is_empty().then_some(0));
            sink.adopt(filled.into_iter().map(|task| staging.path(table, Some(task))).collect());
        }
    }
}

/// Where each node runs.
#[derive(Default)]
pub struct Placement {
    before: HashSet<String>,
    /// For each sharded node, how many of its steps run in the tasks.
    sharded: HashMap<String, usize>,
    /// The same, counting only the steps that an outline shows.
    shown: HashMap<String, usize>,
    /// The sinks whose parts the tasks write.
    sinks: HashSet<String>,
}

impl Placement {
    /// True if nothing can be split.
    pub fn is_empty(&self) -> bool {
        self.sharded.is_empty()
    }

    /// How many of the node's steps run in the tasks, if it starts there.
    pub fn sharded_steps(&self, node: &str, kind: NodeKind) -> Option<usize> {
        match kind {
            NodeKind::Sink => self.sinks.contains(node).then_some(0),
            _ => self.shown.get(node).copied(),
        }
    }

    /// Each task cuts its own share, so the shares add up only if all saw what the driver did.
    pub fn expect_agreement(&self, tasks: &[Report]) -> Result<()> {
        let mut sizes = HashMap::new();
        for (task, report) in tasks.iter().enumerate() {
            if report.nodes.len() != self.sharded.len() + self.sinks.len() {
                return Err(Error::new(format_args!("task {task} could not split the input")));
            }
            for node in report.nodes.iter().filter(|node| node.kind == NodeKind::Source) {
                let Some(size) = node.progress.total else { continue };
                if sizes.insert(&node.name, size).is_some_and(|other| other != size) {
                    let changed = Error::new("its files changed while the tasks read them");
                    return Err(changed.in_node(&node.name));
                }
            }
        }
        Ok(())
    }

    /// A task's report, without the tables that it reads again for its joins.
    pub fn in_tasks(&self, mut report: Report) -> Report {
        report.nodes.retain(|node| self.sharded_steps(&node.name, node.kind).is_some());
        report
    }
}

struct NoRows;

impl Source for NoRows {
    fn read(&mut self, _: &mut Feed) -> Result<()> {
        Ok(())
    }
}

impl Graph {
    /// Decides where each node runs, and leaves share `index` of `count` to the sharded sources.
    #[doc(hidden)]
    pub fn place(&mut self, index: usize, count: usize) -> Placement {
        self.nodes.iter_mut().for_each(|node| Step::sort(&mut node.steps));
        let hoped = self.shard_all_but(HashSet::new());
        let sharded_steps =
            self.nodes.iter().filter(|node| node.sink.is_none()).flat_map(|node| {
                &node.steps[..hoped.sharded.get(&node.name).copied().unwrap_or(0)]
            });
        let sides =
            sharded_steps.flat_map(Step::side_inputs).filter_map(|side| self.producer(&side));
        let before = reachable(sides.collect::<Vec<_>>(), |node| {
            self.nodes[node].all_inputs().filter_map(|input| self.producer(&input)).collect()
        });
        let placement =
            self.shard_all_but(before.iter().map(|&at| self.nodes[at].name.clone()).collect());
        for node in self.nodes.iter_mut().filter(|node| placement.sharded.contains_key(&node.name))
        {
            node.source.iter_mut().for_each(|source| source.keep_share(index, count));
        }
        placement
    }

    fn shard_all_but(&mut self, before: HashSet<String>) -> Placement {
        let inputs: HashSet<String> = self.nodes.iter().flat_map(Node::all_inputs).collect();
        // Raw rows and rejects are not staged for a join.
        let sides = self.nodes.iter().flat_map(|node| &node.steps).flat_map(Step::side_inputs);
        let joined_rejects: Vec<_> =
            sides.filter_map(|side| side.strip_suffix(REJECTS_SUFFIX).map(str::to_owned)).collect();
        let can_join =
            joined_rejects.is_empty() && !inputs.iter().any(|input| input.ends_with(RAW_SUFFIX));
        let (mut sharded, mut shown, mut whole) = (HashMap::new(), HashMap::new(), HashSet::new());
        let mut waiting: Vec<_> = self.nodes.iter().filter(|node| node.sink.is_none()).collect();
        waiting.retain(|node| !before.contains(&node.name) && !joined_rejects.contains(&node.name));
        while let Some(next) =
            waiting.iter().position(|node| match (&node.source, &node.inputs[..]) {
                (Some(source), _) => source.can_share(),
                (None, [parent]) => whole.contains(parent),
                (None, _) => false,
            })
        {
            let node = waiting.remove(next);
            let steps = node.steps.iter().take_while(|step| match step {
                Step::Hook(hook) | Step::Fixed(hook) => !hook.needs_all_rows(),
                Step::Stage(stage) => {
                    !stage.needs_all_rows() && (can_join || stage.side_inputs().is_empty())
                }
                Step::Raw => !inputs.contains(&format!("{}{RAW_SUFFIX}", node.name)),
            });
            let steps = steps.count();
            shown.insert(
                node.name.clone(),
                node.steps[..steps].iter().filter(|step| !matches!(step, Step::Raw)).count(),
            );
            sharded.insert(node.name.clone(), steps);
            whole.extend((steps == node.steps.len()).then(|| node.name.clone()));
        }
        let sinks = self.nodes.iter_mut().filter_map(|node| {
            node.sink.as_mut()?.in_parts()?;
            matches!(&node.inputs[..], [input] if whole.contains(input)).then(|| node.name.clone())
        });
        Placement { before, sharded, shown, sinks: sinks.collect() }
    }

    /// Cuts the graph as `placement` says.
    #[doc(hidden)]
    pub fn split(mut self, placement: &Placement, staging: &dyn Staging) -> Result<Split> {
        let Placement { before, sharded, .. } = placement;
        let mut split = Split::default();
        self.move_sinks_to_tasks(placement, staging, &mut split)?;
        let (mut in_tasks, mut afterwards, mut anywhere) =
            (HashSet::new(), HashSet::new(), HashSet::new());
        for node in &self.nodes {
            anywhere.extend(node.all_inputs());
            match sharded.get(&node.name).filter(|_| node.sink.is_none()) {
                Some(&cut) => {
                    in_tasks.extend(node.steps[..cut].iter().flat_map(Step::side_inputs));
                    afterwards.extend(node.steps[cut..].iter().flat_map(Step::side_inputs));
                    afterwards.extend((cut < node.steps.len()).then(|| node.name.clone()));
                }
                None if node.sink.is_none() && before.contains(&node.name) => {}
                None => afterwards.extend(node.all_inputs()),
            }
        }
        let mut earlier_rejects = HashMap::new();
        for (number, mut node) in self.nodes.drain(..).enumerate() {
            let (name, is_sharded) = (node.name.clone(), sharded.contains_key(&node.name));
            if node.sink.is_some() || !(is_sharded || before.contains(&name)) {
                split.after.nodes.push(node);
                continue;
            }
            let rest = sharded.get(&name).map(|&cut| node.steps.split_off(cut)).unwrap_or_default();
            let (rows, rejects) = (format!("{number}-rows"), format!("{name}{REJECTS_SUFFIX}"));
            let part = if is_sharded { &mut split.shard } else { &mut split.before };
            part.nodes.push(node);
            if afterwards.contains(&name) || in_tasks.contains(&name) {
                part.sink(&format!("{name}{RELAY}"), [&name], staging.sink(&rows, is_sharded)?);
            }
            if anywhere.contains(&rejects) {
                let (table, earlier) = (format!("{number}-rejects"), format!("{rejects}{RELAY}"));
                part.sink(&earlier, [&rejects], staging.sink(&table, is_sharded)?);
                split.after.source(&earlier, staging.source(&table, is_sharded)?);
                earlier_rejects.insert(rejects, earlier);
            }
            if in_tasks.contains(&name) {
                split.shard.source(&name, staging.source(&rows, is_sharded)?);
            }
            let staged = afterwards.contains(&name).then(|| staging.source(&rows, is_sharded));
            split.after.source(&name, staged.unwrap_or_else(|| Ok(Box::new(NoRows)))?).steps = rest;
        }
        for node in &mut split.after.nodes {
            let inputs = node.inputs.drain(..);
            let inputs = inputs
                .flat_map(|input| earlier_rejects.get(&input).cloned().into_iter().chain([input]));
            node.inputs = inputs.collect();
        }
        Ok(split)
    }

    /// Has the tasks write the parts of the sinks that they can, which then get no rows.
    fn move_sinks_to_tasks(
        &mut self,
        placement: &Placement,
        staging: &dyn Staging,
        split: &mut Split,
    ) -> Result<()> {
        for (number, Node { name, inputs, sink, .. }) in self.nodes.iter_mut().enumerate() {
            let sink = sink.as_mut().and_then(|sink| sink.in_parts());
            let Some(sink) = sink.filter(|_| placement.sinks.contains(name)) else { continue };
            let (table, nothing) = (format!("{number}-part"), format!("sink {name}{RELAY}"));
            let part = sink.part(&staging.path(&table, Some(staging.task())))?;
            split.shard.sink(name, std::mem::replace(inputs, vec![nothing.clone()]), part);
            split.after.source(&nothing, NoRows);
            split.in_parts.insert(name.clone(), table);
        }
        Ok(())
    }
}
