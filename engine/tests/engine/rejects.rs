//! Bad rows are set aside with their place, or fail the run.

use headrace_engine::{Batch, Error, Graph, OnError, Reject, Result, Sink};

use crate::parts::*;

fn lines(numbers: &[i64]) -> Vec<String> {
    numbers.iter().map(|n| format!("numbers.txt:{n}")).collect()
}

#[test]
fn rejects_keep_input_order_and_their_lines_after_a_filter() {
    for options in tunings() {
        let mut graph = Graph::new();
        let node = graph.source("numbers", Numbers(12)).hook(keeping(|n| n > 3));
        node.hook(rejecting_multiples_of(5)).hook(rejecting_multiples_of(3));
        let (out, bad) =
            (collect(&mut graph, &["numbers"]), collect(&mut graph, &["numbers.rejects"]));
        graph.run(&options).unwrap();
        assert_eq!(out.numbers(), [4, 7, 8, 11]);
        assert_eq!(bad.texts("location"), lines(&[5, 6, 9, 10, 12]));
        let first = ["source", "column", "reason", "record"].map(|name| bad.texts(name).remove(0));
        assert_eq!(first, ["numbers", "n", "a multiple of 5", r#"{"n":5}"#]);
    }
}

#[test]
fn rejects_from_both_sides_of_a_stage_are_kept_and_survive_spilling() {
    for options in tunings() {
        let mut graph = Graph::new();
        graph.source("numbers", Numbers(10));
        let node = graph.transform("checked", ["numbers"]).hook(rejecting_multiples_of(5));
        node.stage(SemiJoin("numbers".into())).hook(rejecting_multiples_of(4));
        let bad = collect(&mut graph, &["checked.rejects"]);
        graph.run(&options).unwrap();
        assert_eq!(bad.texts("location"), lines(&[5, 10, 4, 8]));
    }
}

#[test]
fn the_first_bad_row_fails_a_run_whose_rejects_reach_no_sink() {
    for options in tunings() {
        let mut graph = Graph::new();
        let node = graph.source("numbers", Numbers(500));
        node.hook(rejecting_multiples_of(8)).hook(rejecting_multiples_of(7));
        graph.transform("dead_end", ["numbers.rejects"]);
        let out = collect(&mut graph, &["numbers"]);
        assert_eq!(
            graph.run(&options).unwrap_err().to_string(),
            "numbers: numbers.txt:7: column `n`: a multiple of 7\n  \
             help: to set bad rows aside and go on, add a sink with `input: numbers.rejects`"
        );
        assert!(out.numbers().is_empty());
    }
}

#[test]
fn on_error_reject_sets_the_failed_batch_aside() {
    let failing = hook(|batch, _| match numbers_of(&batch)[0] {
        3 => Err(Error::new("no luck")),
        _ => Ok(batch),
    });
    let mut graph = Graph::new();
    graph.source("numbers", Numbers(6)).hook(Probe { on_error: OnError::Reject, ..failing });
    let (out, bad) = (collect(&mut graph, &["numbers"]), collect(&mut graph, &["numbers.rejects"]));
    graph.run(&tuned((2, 2, 1 << 30))).unwrap();
    assert_eq!(out.numbers(), [1, 2, 5, 6]);
    assert_eq!(bad.texts("location"), lines(&[3, 4]));
    assert_eq!(bad.texts("reason"), ["hook `probe` failed: no luck"; 2]);
}

/// Takes every row, and only at the end rejects those whose number is 2.
#[derive(Default)]
struct Picky {
    input: usize,
    held: Vec<(usize, Reject)>,
    prepared: bool,
}

impl Sink for Picky {
    fn start_input(&mut self, index: usize) -> Result<()> {
        self.input = index;
        Ok(())
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        let bad = numbers_of(&batch).into_iter().position(|n| n == 2);
        self.held.extend(bad.map(|row| (self.input, Reject::new(batch.location(row), "two", "2"))));
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        self.prepared = true;
        Ok(())
    }

    fn rejects_rows(&self) -> bool {
        true
    }

    fn take_rejects(&mut self) -> Vec<(usize, Reject)> {
        if self.prepared { std::mem::take(&mut self.held) } else { Vec::new() }
    }
}

fn two_sources_into_a_picky_sink() -> Graph {
    let mut graph = Graph::new();
    graph.sink("picky", ["a", "none", "b"], Picky::default());
    graph.source("a", Numbers(5)).hook(rejecting_multiples_of(4));
    graph.source("none", Numbers(0));
    graph.source("b", Numbers(5));
    graph
}

#[test]
fn rows_that_a_sink_rejects_join_the_rejects_of_their_source() {
    for options in tunings() {
        let mut graph = two_sources_into_a_picky_sink();
        let bad = collect(&mut graph, &["b.rejects", "a.rejects"]);
        let picky = graph.run(&options).unwrap().nodes.remove(0);
        assert_eq!(bad.texts("source"), ["b", "a", "a"]);
        assert_eq!(bad.texts("location"), lines(&[2, 4, 2]));
        assert_eq!((picky.rows_in, picky.rows_out, picky.rejected), (9, 7, 2));

        let mut graph = two_sources_into_a_picky_sink();
        collect(&mut graph, &["a.rejects"]);
        let error = graph.run(&options).unwrap_err();
        assert_eq!((error.node(), error.message()), (Some("b"), "two"));
    }
}

#[test]
fn a_sink_cannot_read_the_rejects_that_it_adds_to() {
    let mut graph = Graph::new();
    graph.source("a", Numbers(5));
    graph.sink("picky", ["a", "a.rejects"], Picky::default());
    assert_eq!(graph.problems()[0].message(), "a cycle: `picky` reads `picky`");
}
