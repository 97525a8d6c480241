//! Bulk loads from file to published output, OAA payloads, hook chains, and scaling with threads.

use std::fmt::Write;
use std::thread::available_parallelism;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use headrace::{BaseHook, Batch, Registry, Result, RunOptions, Store};
use headrace_benches::Workspace;

const ROWS: u64 = 500_000;
const TYPES: &str = "{id: int64, quantity: int64, price: float64, ordered_at: timestamp}";
const PARQUET: &str = "path: out.parquet";
const SQLITE: &str = "url: 'sqlite:out.db', table: orders, mode: replace";
/// `sqlite_streaming_push` has the payload written, although it is neither pushed nor printed.
const PAYLOAD: &str = "
app: {name: Shop, application_type: Shop}
run_params: {no_push: true}
common_hooks: [sqlite_streaming_push]
sources:
  customers:
    path: orders.csv
    destination: LocalUser
    field_mapping: {id: unique_id, email: name, note: {custom_type: STRING}}
    generators: {by_status: {generator_type: local_group, source_field: status}}
";

struct PassThrough;

impl BaseHook for PassThrough {
    fn execute(&self, batch: Batch, _: &mut Store) -> Result<Batch> {
        Ok(batch)
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let workspace = Workspace::default();
    write_orders(&workspace);
    let registry = Registry::new().hook("pass", |(), _| Ok(PassThrough));
    let defaults = RunOptions::default();

    let mut loads = group(&mut criterion, "load");
    for (name, input, sink) in [
        ("csv_to_parquet", "orders.csv", PARQUET),
        ("csv_to_sqlite", "orders.csv", SQLITE),
        ("jsonl_to_parquet", "orders.jsonl", PARQUET),
    ] {
        let run = workspace.pipeline(&load(input, 0, sink));
        loads.bench_function(name, |bencher| bencher.iter(|| run(&registry, &defaults)));
    }
    loads.finish();

    let mut payloads = group(&mut criterion, "oaa");
    let run = workspace.pipeline(PAYLOAD);
    payloads
        .bench_function("rows_to_payload", |bencher| bencher.iter(|| run(&registry, &defaults)));
    payloads.finish();

    let mut chains = group(&mut criterion, "hook_chain");
    for hooks in [0, 1, 100] {
        let run = workspace.pipeline(&load("orders.csv", hooks, PARQUET));
        let id = BenchmarkId::from_parameter(hooks);
        chains.bench_function(id, |bencher| bencher.iter(|| run(&registry, &defaults)));
    }
    chains.finish();

    let mut scaling = group(&mut criterion, "threads");
    let run = workspace.pipeline(&load("orders.csv", 0, PARQUET));
    for (name, threads) in [("one", 1), ("all", available_parallelism().map_or(1, usize::from))] {
        let options = RunOptions::default().with_threads(threads);
        scaling.bench_function(name, |bencher| bencher.iter(|| run(&registry, &options)));
    }
    scaling.finish();
    criterion.final_summary();
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(ROWS));
    group
}

fn load(input: &str, hooks: usize, sink: &str) -> String {
    let hooks = vec!["pass"; hooks].join(", ");
    format!(
        "sources: {{orders: {{path: {input}, schema: {TYPES}, hooks: [{hooks}]}}}}\n\
         sinks: {{out: {{input: orders, {sink}}}}}"
    )
}

/// The same rows as CSV and as JSON Lines.
fn write_orders(workspace: &Workspace) {
    let mut csv = "id,email,status,quantity,price,ordered_at,note\n".to_owned();
    let mut lines = String::new();
    for id in 0..ROWS {
        let noise = id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let email = format!("user{noise}@example.com");
        let status = ["paid", "shipped", "pending"][noise as usize % 3];
        let (quantity, price) = (noise % 20, (noise % 100_000) as f64 / 100.0);
        let time = format!("2024-03-{:02}T{:02}:{:02}:00Z", 1 + noise % 28, noise % 24, noise % 60);
        let note = format!("leave at door {}, ring twice", noise % 500);
        let _ = writeln!(csv, r#"{id},{email},{status},{quantity},{price},{time},"{note}""#);
        let _ = writeln!(
            lines,
            r#"{{"id":{id},"email":"{email}","status":"{status}","quantity":{quantity},"price":{price},"ordered_at":"{time}","note":"{note}"}}"#
        );
    }
    workspace.write("orders.csv", &csv);
    workspace.write("orders.jsonl", &lines);
}
