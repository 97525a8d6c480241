//! Runs one stage between tables in memory.

use std::sync::Arc;

use headrace_engine::columns::json::RowEncoder;
use headrace_engine::{Batch, Feed, Graph, NodeReport, Result, RunOptions, Sink, Source, Stage};
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    pub(crate) threads: usize,
    pub(crate) batch_rows: usize,
    pub(crate) memory: usize,
}

pub(crate) const ROOMY: Tuning = Tuning { threads: 2, batch_rows: 8192, memory: 1 << 30 };
pub(crate) const TIGHT: Tuning = Tuning { threads: 1, batch_rows: 1, memory: 1 };

pub(crate) fn tuning() -> impl Strategy<Value = Tuning> {
    let batch_rows = prop::sample::select(&[1, 2, 7, 64, 8192]);
    let memory = prop::sample::select(&[1, 20_000, 600_000, 1 << 30]);
    (1..4usize, batch_rows, memory).prop_map(|(threads, batch_rows, memory)| Tuning {
        threads,
        batch_rows,
        memory,
    })
}

pub(crate) fn config<T: DeserializeOwned>(json: serde_json::Value) -> T {
    serde_json::from_value(json).unwrap()
}

struct Batches(Vec<Batch>);

impl Source for Batches {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.0.drain(..).try_for_each(|batch| feed.send(batch))
    }
}

struct Collect(Arc<Mutex<Vec<Batch>>>);

impl Sink for Collect {
    fn write(&mut self, batch: Batch) -> Result<()> {
        self.0.lock().push(batch);
        Ok(())
    }
}

pub(crate) struct Outcome {
    pub(crate) batches: Vec<Batch>,
    pub(crate) report: NodeReport,
}

impl Outcome {
    /// Each row's location and its JSON.
    pub(crate) fn rows(&self) -> Vec<String> {
        let mut rows = Vec::new();
        for batch in &self.batches {
            let encoder = RowEncoder::new(batch).unwrap();
            rows.extend((0..batch.num_rows()).map(|row| {
                let mut json = Vec::new();
                encoder.write(row, &mut json).unwrap();
                format!("{} {}", batch.location(row), String::from_utf8(json).unwrap())
            }));
        }
        rows
    }

    /// The line that each row came from.
    pub(crate) fn lines(&self) -> Vec<u64> {
        let lines = |batch: &Batch| -> Vec<_> {
            (0..batch.num_rows()).map(|row| batch.location(row).position()).collect()
        };
        self.batches.iter().flat_map(lines).collect()
    }
}

/// Passes `input` through `stage`, which can also read the node `right`.
pub(crate) fn run(
    stage: impl Stage + 'static,
    input: Vec<Batch>,
    right: Vec<Batch>,
    tuning: Tuning,
) -> Outcome {
    let collected = Arc::new(Mutex::new(Vec::new()));
    let mut graph = Graph::new();
    if !stage.side_inputs().is_empty() {
        graph.source("right", Batches(right));
    }
    graph.source("rows", Batches(input)).stage(stage);
    graph.sink("out", ["rows"], Collect(collected.clone()));
    let options = RunOptions::default()
        .with_threads(tuning.threads)
        .with_batch_rows(tuning.batch_rows)
        .with_memory(tuning.memory);
    let report = graph.run(&options).unwrap().node("rows").unwrap().clone();
    Outcome { batches: std::mem::take(&mut collected.lock()), report }
}
