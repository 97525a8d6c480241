//! Setup, teardown, stores, priority and publishing last.

use std::sync::mpsc;

use headrace_engine::{Control, Error, ErrorKind, Feed, Graph, Result, RunOptions, Source};

use crate::parts::*;

fn passing() -> Probe {
    hook(|batch, _| Ok(batch))
}

/// Runs hooks `a`, `b` (the one given) and `c` into a sink, and returns what happened.
fn run_around(b: Probe, sink_fails_in: &'static str, options: &RunOptions) -> (Error, Vec<String>) {
    let log = Log::default();
    let mut graph = Graph::new();
    let node = graph.source("numbers", Numbers(100));
    for (name, probe) in [("a", passing()), ("b", b), ("c", passing())] {
        node.hook(Probe { name, log: log.clone(), ..probe });
    }
    let sink =
        Collect { name: "out", log: log.clone(), fails_in: sink_fails_in, ..Collect::default() };
    graph.sink("out", ["numbers"], sink);
    let error = graph.run(options).unwrap_err();
    (error, log.events().into_iter().filter(|event| event != "prepare out").collect())
}

const UNPUBLISHED: [&str; 6] =
    ["setup a", "setup b", "setup c", "teardown a", "teardown b", "teardown c"];

/// The hook that `make` gives, on the compute threads, its own threads and the caller's.
fn on_every_lane(make: impl Fn() -> Probe) -> [Probe; 3] {
    [make(), Probe { concurrency: Some(2), ..make() }, Probe { in_order: true, ..make() }]
}

#[test]
fn teardown_follows_an_error() {
    let failing =
        || {
            hook(|batch, _| {
                if numbers_of(&batch).contains(&42) {
                    Err(Error::new("no luck"))
                } else {
                    Ok(batch)
                }
            })
        };
    for probe in on_every_lane(failing) {
        let (error, events) = run_around(probe, "", &tuned((4, 10, 1 << 30)));
        assert_eq!(error.to_string(), "numbers: hook `b`: numbers.txt:41 to 50: no luck");
        assert_eq!(events, UNPUBLISHED);
    }
}

#[test]
fn teardown_follows_a_panic() {
    for probe in on_every_lane(|| hook(|_, _| panic!("out of bounds"))) {
        let (error, events) = run_around(probe, "", &tuned((2, 10, 1)));
        assert_eq!(error.message(), "panicked: out of bounds");
        assert_eq!(events, UNPUBLISHED);
    }
}

#[test]
fn teardown_follows_a_cancellation_even_in_the_last_batch() {
    for cancel_at in [1, 100] {
        for lane in 0..3 {
            let control = Control::default();
            let cancelling = || {
                let control = control.clone();
                hook(move |batch, _| {
                    if numbers_of(&batch).contains(&cancel_at) {
                        control.cancel();
                    }
                    Ok(batch)
                })
            };
            let probe = on_every_lane(cancelling).into_iter().nth(lane).unwrap();
            let (error, events) = run_around(probe, "", &tuned((2, 1, 1)).with_control(control));
            assert_eq!(error.kind(), ErrorKind::Interrupted);
            assert_eq!(events, UNPUBLISHED);
        }
    }
}

#[test]
fn a_source_that_is_stuck_does_not_hold_up_a_cancellation() {
    struct Stuck(Control, mpsc::Receiver<()>);
    impl Source for Stuck {
        fn read(&mut self, _: &mut Feed) -> Result<()> {
            self.0.cancel();
            Ok(self.1.recv()?)
        }
    }
    let (control, (_never, input)) = (Control::default(), mpsc::channel());
    let mut graph = Graph::new();
    graph.source("stuck", Stuck(control.clone(), input));
    collect(&mut graph, &["stuck"]);
    let error = graph.run(&RunOptions::default().with_control(control)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

#[test]
fn only_hooks_that_were_set_up_are_torn_down() {
    let (error, events) =
        run_around(Probe { fails_in: "setup", ..passing() }, "", &RunOptions::default());
    assert_eq!(error.hook(), Some("b"));
    assert_eq!(events, ["setup a", "setup b", "teardown a"]);
}

#[test]
fn a_failed_teardown_or_prepare_publishes_nothing() {
    for (fails_in, sink_fails_in) in [("teardown", ""), ("", "prepare")] {
        let probe = Probe { fails_in, ..passing() };
        let (error, events) = run_around(probe, sink_fails_in, &RunOptions::default());
        assert_eq!(error.message(), format!("{fails_in}{sink_fails_in} failed"));
        assert_eq!(events, UNPUBLISHED);
    }
}

#[test]
fn sinks_commit_after_every_prepare_and_teardown() {
    let log = Log::default();
    let mut graph = Graph::new();
    graph.source("numbers", Numbers(10)).hook(Probe { log: log.clone(), ..passing() });
    for (name, last) in [("remote", true), ("local", false)] {
        graph.sink(
            name,
            ["numbers"],
            Collect { name, last, log: log.clone(), ..Collect::default() },
        );
    }
    graph.run(&RunOptions::default()).unwrap();
    assert_eq!(log.events()[3..], ["teardown probe", "commit local", "commit remote"]);
}

#[test]
fn hooks_run_by_priority_and_share_a_new_store_for_each_batch() {
    let log = Log::default();
    let signing = |mark: char, priority| {
        let log = log.clone();
        let sign = hook(move |batch, store| {
            let trail = format!("{}{mark}", store.remove::<String>("trail").unwrap_or_default());
            log.note(&trail);
            store.insert("trail", trail);
            Ok(batch)
        });
        Probe { priority, concurrency: (mark == 'c').then_some(1), ..sign }
    };
    let mut graph = Graph::new();
    let node = graph.source("numbers", Numbers(2)).step(signing('a', 99));
    node.hook(signing('e', 100))
        .hook(signing('c', 50))
        .hook(signing('d', 50))
        .hook(signing('b', 0));
    graph.transform("next", ["numbers"]).hook(signing('z', 50));
    graph.run(&tuned((1, 1, 1))).unwrap();
    assert_eq!(log.events(), ["a", "ab", "abc", "abcd", "abcde", "z"].repeat(2));
}
