//! One common hook of each kind, and a credential backend, which common_hooks.yaml turns on.
//!
//!     cargo run --example common_hooks -- run examples/rust/common_hooks.yaml

use std::process::ExitCode;
use std::sync::Arc;

use headrace::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use headrace::{BaseHook, Batch, Event, Feed, Registry, Result, Source, Store};
use serde::Deserialize;

/// Stands in for an API.
#[derive(Deserialize)]
struct Count {
    to: i64,
}

impl Source for Count {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(1..=self.to));
        feed.send(Batch::new(RecordBatch::try_from_iter([("n", numbers)])?))
    }
}

#[derive(Deserialize)]
struct Label {
    text: String,
}

impl BaseHook for Label {
    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let labels = StringArray::new_repeated(&self.text, batch.num_rows());
        batch.set_column("label", Arc::new(labels))?;
        Ok(batch)
    }
}

fn main() -> ExitCode {
    let registry = Registry::new()
        .credential_backend("reversed", |key: &Label, _| Ok(key.text.chars().rev().collect()))
        .fetch_hook("count", |count: Count, _| Ok(count))
        .transform_hook("label", |label: Label, _| Ok(label))
        .lifecycle_hook("announce", Event::PreFetch, |label: &Label, occasion| {
            eprintln!("{} {}", label.text, occasion.source().unwrap_or_default());
            Ok(())
        });
    headrace::cli(registry)
}
