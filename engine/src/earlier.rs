//! Joins the reports of a job that runs in parts, so that it reads as one run.

use crate::split::is_relay;
use crate::{NodeReport, Report};

/// What the parts before the current one did, node by node.
#[derive(Default)]
pub(crate) struct Earlier(Vec<NodeReport>);

impl Earlier {
    pub(crate) fn of<'a>(parts: impl IntoIterator<Item = &'a Report>) -> Self {
        let mut sums: Vec<NodeReport> = Vec::new();
        for node in parts.into_iter().flat_map(|part| &part.nodes) {
            match sums.iter_mut().find(|sum| sum.is_same_node(node)) {
                Some(sum) => sum.add_share(node),
                // Other shares may be still to come.
                None => sums.push(NodeReport { finished: false, ..node.clone() }),
            }
        }
        Self(sums)
    }

    /// The whole job so far, given the nodes of the part that is running.
    pub(crate) fn followed_by(&self, mut nodes: Vec<NodeReport>) -> Vec<NodeReport> {
        for earlier in &self.0 {
            match nodes.iter_mut().find(|node| node.is_same_node(earlier)) {
                Some(node) => node.follow(earlier),
                None => nodes.push(earlier.clone()),
            }
        }
        nodes.retain(|node| !is_relay(&node.name));
        nodes
    }
}

impl NodeReport {
    /// A sink may have the name of a table.
    fn is_same_node(&self, other: &Self) -> bool {
        let is_sink = |node: &Self| node.kind == crate::NodeKind::Sink;
        self.name == other.name && is_sink(self) == is_sink(other)
    }

    fn add_share(&mut self, share: &Self) {
        self.rows_in += share.rows_in;
        self.rows_out += share.rows_out;
        self.bytes += share.bytes;
        self.progress.done += share.progress.done;
        self.progress.total = self.progress.total.max(share.progress.total);
        self.add_work(share);
    }

    /// Here the node reads what it staged earlier, if anything on the driver needs that.
    fn follow(&mut self, earlier: &Self) {
        self.rows_out += earlier.rows_out.saturating_sub(self.rows_in);
        (self.kind, self.rows_in) = (earlier.kind, earlier.rows_in);
        (self.bytes, self.progress) = (earlier.bytes, earlier.progress);
        self.add_work(earlier);
    }

    fn add_work(&mut self, other: &Self) {
        self.added += other.added;
        self.dropped += other.dropped;
        self.rejected += other.rejected;
        let (own, other) = (&mut self.usage, &other.usage);
        own.working += other.working;
        own.load += other.load;
        own.waiting_for_input += other.waiting_for_input;
        own.waiting_for_output += other.waiting_for_output;
        own.spilled += other.spilled;
        own.peak_memory = own.peak_memory.max(other.peak_memory);
        own.peak_kept = own.peak_kept.max(other.peak_kept);
        for (name, time) in &other.hooks {
            match own.hooks.iter_mut().find(|(known, _)| known == name) {
                Some((_, sum)) => *sum += *time,
                None => own.hooks.push((name.clone(), *time)),
            }
        }
    }
}
