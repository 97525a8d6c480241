//! Bad rows are set aside with their place, or fail the run.

use headrace_engine::{Error, Graph, OnError};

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
        let (out, bad) = (collect(&mut graph, &["numbers"]), collect(&mut graph, &["numbers.rejects"]));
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
