//! A hook that stamps each row with the time it was processed, registered for YAML to name.
//! The program is the whole `headrace` command with that hook added.
//!
//!     cargo run --example timestamp -- run examples/rust/timestamp.yaml

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use headrace::arrow::array::TimestampMicrosecondArray;
use headrace::{BaseHook, Batch, Registry, Result, Store};

/// Its fields are the hook's `options`.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Timestamp {
    column: String,
}

impl BaseHook for Timestamp {
    fn setup(&mut self, global: &mut Store) -> Result<()> {
        global.insert("started", Instant::now());
        Ok(())
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_micros().try_into()?;
        let stamps = TimestampMicrosecondArray::from_value(now, batch.num_rows());
        batch.set_column(&self.column, Arc::new(stamps.with_timezone_utc()))?;
        Ok(batch)
    }

    fn teardown(&mut self, global: &mut Store) -> Result<()> {
        if let Some(started) = global.get::<Instant>("started") {
            eprintln!("stamped for {:.2?}", started.elapsed());
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    headrace::cli(Registry::new().hook("timestamp", |hook: Timestamp, _| Ok(hook)))
}
