//! `headrace graph`: the nodes, their steps and who reads whom, as text or as a Mermaid chart.

use std::path::PathBuf;

use headrace_engine::{NodeKind, NodeOutline, Placement};

use super::{Failure, print, summary, table};
use crate::Registry;
use crate::pipeline::{Pipeline, Purpose};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The pipeline's YAML file
    file: PathBuf,
    /// The form of the output [default: text]
    #[arg(long)]
    format: Option<Format>,
    /// Short for `--format mermaid`
    #[arg(long, conflicts_with = "format")]
    mermaid: bool,
    /// Show which steps a cluster's tasks would run, and which its driver
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "", conflicts_with_all = ["format", "mermaid"])]
    cluster: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Mermaid,
}

impl Arguments {
    pub(super) fn execute(self, registry: &Registry) -> Result<(), Failure> {
        let mut pipeline =
            Pipeline::load_for(Purpose::Check, &self.file, registry, &Default::default())?;
        let is_mermaid = self.mermaid || self.format == Some(Format::Mermaid);
        let placement = self.cluster.map(|_| pipeline.placement());
        let lines =
            if is_mermaid { mermaid(&pipeline) } else { text(&pipeline, placement.as_ref()) };
        Ok(print(&lines.join("\n"))?)
    }
}

/// A line for each node, which follows its rows from left to right.
fn text(pipeline: &Pipeline, placement: Option<&Placement>) -> Vec<String> {
    let row = |node: &NodeOutline| {
        let inputs = Some(node.inputs.join(" + ")).filter(|inputs| !inputs.is_empty());
        let steps = node.steps.iter().map(|(step, sides)| match sides[..] {
            [] => step.clone(),
            _ => format!("{step}({})", sides.join(", ")),
        });
        let place = pipeline.place(node).map(str::to_owned);
        let mut flow: Vec<_> = inputs.into_iter().chain(place).chain(steps).collect();
        let sharded = placement.map(|all| all.sharded_steps(&node.name, node.kind));
        if let Some((sharded, first)) = sharded.zip(flow.first_mut()) {
            first.insert_str(0, if sharded.is_some() { "[tasks] " } else { "[driver] " });
        }
        if let Some(steps) = sharded.flatten().filter(|steps| *steps < node.steps.len()) {
            let at = flow.len() - node.steps.len() + steps;
            flow[at].insert_str(0, "[driver] ");
        }
        [summary::role(node.kind).to_owned(), node.name.clone(), flow.join(" -> ")]
    };
    table::of_rows(&pipeline.outline().iter().map(row).collect::<Vec<_>>(), 3)
}

fn mermaid(pipeline: &Pipeline) -> Vec<String> {
    let nodes = pipeline.outline();
    let mut lines = vec!["flowchart LR".to_owned()];
    for (id, node) in nodes.iter().enumerate() {
        let steps: Vec<_> = node.steps.iter().map(|(step, _)| step.as_str()).collect();
        let parts = [&node.name, pipeline.place(node).unwrap_or_default(), &steps.join(", ")];
        let label: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).map(escape).collect();
        let (open, close) = match node.kind {
            NodeKind::Source => ("([", "])"),
            NodeKind::Sink => ("[(", ")]"),
            _ => ("[", "]"),
        };
        lines.push(format!("  n{id}{open}\"{}\"{close}", label.join("<br>")));
    }
    let table_named =
        |name: &str| nodes.iter().position(|node| node.kind != NodeKind::Sink && node.name == name);
    for (to, node) in nodes.iter().enumerate() {
        let main = node.inputs.iter().map(|input| (input, "-->".to_owned()));
        let sides = node.steps.iter().flat_map(|(step, sides)| {
            sides.iter().map(move |side| (side, format!("-->|\"{}\"|", escape(step))))
        });
        for (input, arrow) in main.chain(sides) {
            let (from, arrow) = match input.strip_suffix(".rejects") {
                Some(name) => (name, "-.->|rejects|"),
                None => (input.as_str(), arrow.as_str()),
            };
            lines.extend(table_named(from).map(|from| format!("  n{from} {arrow} n{to}")));
        }
    }
    lines
}

/// Keeps a name from being read as Mermaid, Markdown or HTML.
fn escape(text: &str) -> String {
    let escape = |c: char| match c.is_alphanumeric() || " _-./,:".contains(c) {
        true => c.to_string(),
        false => format!("#{};", u32::from(c)),
    };
    text.chars().map(escape).collect()
}
