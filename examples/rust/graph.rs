//! A graph built in code: typed orders go to one file, and the bad rows to another.
//!
//!     cargo run --example graph -- examples/quickstart/orders.csv orders.parquet bad.jsonl

use headrace::arrow::array::AsArray;
use headrace::arrow::datatypes::Int32Type;
use headrace::files::{FileSink, FileSource, ReadOptions, WriteOptions};
use headrace::hooks::SchemaCheck;
use headrace::{BaseHook, Batch, Error, Graph, Result, RunOptions, Store};
use serde_json::{from_value, json};

struct LimitQuantity {
    most: i32,
}

impl BaseHook for LimitQuantity {
    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let quantities = batch.column("quantity")?.as_primitive::<Int32Type>().clone();
        let too_many = quantities.iter().enumerate().filter(|(_, n)| *n > Some(self.most));
        let reason = format!("an order has at most {} items", self.most);
        batch.reject(too_many.map(|(row, _)| (row, Some("quantity"), reason.clone())))?;
        Ok(batch)
    }
}

fn main() -> Result<()> {
    let [_, input, output, rejects] = &Vec::from_iter(std::env::args())[..] else {
        return Err(Error::config("usage: graph INPUT OUTPUT REJECTS"));
    };
    // Options have the same keys as in YAML.
    let types = from_value(json!({"schema": {"id": "int64", "quantity": "int32"}}))?;

    let mut graph = Graph::new();
    graph
        .source("orders", FileSource::new(input, ReadOptions::default())?)
        .step(SchemaCheck::new(types)?)
        .hook(LimitQuantity { most: 20 });
    graph.sink("good", ["orders"], FileSink::new(output, WriteOptions::default())?);
    graph.sink("bad", ["orders.rejects"], FileSink::new(rejects, WriteOptions::default())?);

    for node in graph.run(&RunOptions::default())?.nodes {
        println!("{}: {} in, {} out", node.name, node.rows_in, node.rows_out);
    }
    Ok(())
}
