//! Order, fan-out, fan-in, memory and row accounting.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use headrace_engine::{Batch, ErrorKind, Graph, Result, RunOptions, Sink};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::parts::*;

#[derive(Clone, Debug)]
enum Shape {
    Source(i64),
    Odd { of: usize, in_order: bool, concurrency: Option<usize> },
    Union(usize, usize),
    Join(usize, usize),
}

fn shape() -> impl Strategy<Value = Shape> {
    let earlier = || 0..100usize;
    prop_oneof![
        (0..40i64).prop_map(Shape::Source),
        (earlier(), any::<bool>(), prop::option::of(1..3usize))
            .prop_map(|(of, in_order, concurrency)| Shape::Odd { of, in_order, concurrency }),
        (earlier(), earlier()).prop_map(|(a, b)| Shape::Union(a, b)),
        (earlier(), earlier()).prop_map(|(a, b)| Shape::Join(a, b)),
    ]
}

/// Adds the node to the graph and returns the rows that it should have.
fn add(graph: &mut Graph, shape: &Shape, tables: &[Vec<i64>]) -> Vec<i64> {
    let name = tables.len().to_string();
    let named = |earlier: usize| (earlier % tables.len()).to_string();
    let rows = |earlier: usize| tables[earlier % tables.len()].iter().copied();
    match *shape {
        Shape::Source(count) => {
            graph.source(&name, Numbers(count));
            (1..=count).collect()
        }
        Shape::Odd { of, in_order, concurrency } => {
            let odd = Probe { in_order, concurrency, ..keeping(|n| n % 2 == 1) };
            graph.transform(&name, [named(of)]).hook(odd);
            rows(of).filter(|n| n % 2 == 1).collect()
        }
        Shape::Union(a, b) => {
            graph.transform(&name, [named(a), named(b)]);
            rows(a).chain(rows(b)).collect()
        }
        Shape::Join(a, b) => {
            graph.transform(&name, [named(a)]).stage(SemiJoin(named(b)));
            rows(a).filter(|n| rows(b).any(|other| other == *n)).collect()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_graph_gives_the_same_rows_under_any_tuning(
        shapes in prop::collection::vec((shape(), any::<bool>()), 1..8),
        tuning in (1..5usize, 1..12usize, prop_oneof![Just(1), Just(600), Just(1 << 30)]),
    ) {
        let mut graph = Graph::new();
        let mut tables = Vec::new();
        let mut sinks = Vec::new();
        for (shape, is_written) in [(Shape::Source(30), false)].iter().chain(&shapes) {
            let rows = add(&mut graph, shape, &tables);
            sinks.push(is_written.then(|| collect(&mut graph, &[&tables.len().to_string()])));
            tables.push(rows);
        }
        let report = graph.run(&tuned(tuning)).unwrap();
        for (index, (rows, sink)) in tables.iter().zip(sinks).enumerate() {
            prop_assert_eq!(report.node(&index.to_string()).unwrap().rows_out, rows.len() as u64);
            if let Some(sink) = sink {
                prop_assert_eq!(&sink.numbers(), rows);
            }
        }
        for node in report.nodes {
            prop_assert_eq!(node.rows_in + node.added, node.rows_out + node.dropped + node.rejected);
        }
    }
}

#[test]
fn crossed_joins_finish_on_one_thread_with_one_byte() {
    let mut graph = Graph::new();
    graph.source("a", Numbers(200));
    graph.source("b", Numbers(150));
    graph.transform("ab", ["a"]).stage(SemiJoin("b".into()));
    graph.transform("ba", ["b"]).stage(SemiJoin("a".into()));
    let out = collect(&mut graph, &["ba", "ab"]);
    graph.run(&tuned((1, 1, 1))).unwrap();
    assert_eq!(out.numbers(), (1..=150).chain(1..=150).collect::<Vec<_>>());
}

#[test]
fn added_and_dropped_rows_are_counted_apart() {
    for options in tunings() {
        let mut graph = Graph::new();
        graph.source("numbers", Numbers(10)).hook(rejecting_multiples_of(5)).hook(hook(
            |mut batch, _| {
                let odd = (0..).zip(numbers_of(&batch)).filter(|(_, n)| n % 2 == 1);
                batch.expand(&odd.flat_map(|(row, _)| [row; 3]).collect::<Vec<_>>())?;
                Ok(batch)
            },
        ));
        collect(&mut graph, &["numbers"]);
        collect(&mut graph, &["numbers.rejects"]);
        let node = graph.run(&options).unwrap().nodes.remove(0);
        let counts = (node.rows_in, node.added, node.rows_out, node.dropped, node.rejected);
        assert_eq!(counts, (10, 8, 12, 4, 2));
    }
}

#[test]
fn a_slow_sink_holds_the_source_back() {
    struct Watch(Arc<AtomicUsize>, usize);
    impl Sink for Watch {
        fn write(&mut self, _: Batch) -> Result<()> {
            self.1 += 1;
            std::thread::yield_now();
            assert_eq!(self.0.load(SeqCst), self.1, "more than one batch is in flight");
            Ok(())
        }
    }
    let decoded = Arc::new(AtomicUsize::new(0));
    let mut graph = Graph::new();
    graph.sink("out", ["numbers"], Watch(decoded.clone(), 0));
    graph.source("numbers", Numbers(300)).hook(hook(move |batch, _| {
        decoded.fetch_add(1, SeqCst);
        Ok(batch)
    }));
    assert_eq!(graph.run(&tuned((4, 1, 1))).unwrap().node("out").unwrap().rows_out, 300);
}

#[test]
fn a_blocking_hook_waits_on_more_threads_than_compute() {
    let all_waiting = Barrier::new(6);
    let waiting = hook(move |batch, _| {
        all_waiting.wait();
        Ok(batch)
    });
    let mut graph = Graph::new();
    graph.source("numbers", Numbers(12)).hook(Probe { concurrency: Some(6), ..waiting });
    let out = collect(&mut graph, &["numbers"]);
    graph.run(&tuned((1, 1, 1 << 30))).unwrap();
    assert_eq!(out.numbers(), (1..=12).collect::<Vec<_>>());
}

#[test]
fn in_order_hooks_take_each_batch_in_turn_on_the_callers_thread() {
    let (log, caller) = (Log::default(), std::thread::current().id());
    let mut graph = Graph::new();
    let node = graph.source("numbers", Numbers(50));
    for name in ["a", "b"] {
        let log = log.clone();
        let noting = hook(move |batch, _| {
            assert_eq!(std::thread::current().id(), caller);
            log.note(format!("{name}{}", numbers_of(&batch)[0]));
            Ok(batch)
        });
        node.hook(Probe { in_order: true, ..noting });
    }
    graph.run(&tuned((4, 1, 1 << 30))).unwrap();
    let expected: Vec<_> = (1..=50).flat_map(|n| [format!("a{n}"), format!("b{n}")]).collect();
    assert_eq!(log.events(), expected);
}

#[test]
fn a_wrong_graph_is_refused_with_every_reason() {
    let mut graph = Graph::new();
    graph.source("orders", Numbers(1));
    graph.transform("a", ["b"]);
    graph.transform("b", ["orders"]).stage(SemiJoin("a.rejects".into()));
    graph.sink("one", ["ordres"], Collect { name: "out.csv", ..Collect::default() });
    graph.sink("two", ["orders.reject"], Collect { name: "out.csv", ..Collect::default() });
    let problems: Vec<_> = graph.problems().iter().map(ToString::to_string).collect();
    assert_eq!(
        problems,
        [
            "one: no source `ordres`\n  help: did you mean `orders`?",
            "two: no source `orders.reject`\n  help: did you mean `orders.rejects`?",
            "two: sink `one` writes to out.csv too\n  \
             help: give one sink a list of inputs, or each its own target",
            "b: a cycle: `b` reads `a` reads `b`",
        ]
    );
    assert_eq!(graph.run(&RunOptions::default()).unwrap_err().kind(), ErrorKind::Config);
}
