//! A blocking hook that completes each batch with one SQLite query.
//!
//!     cargo run --example lookup

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use headrace::arrow::array::{AsArray, StringArray};
use headrace::{BaseHook, Batch, Error, Registry, Result, RunOptions, Store};
use rusqlite::{Connection, OpenFlags};

/// The ids are bound as one JSON array, so no batch is too long for SQLite's limit on parameters.
const QUERY: &str =
    "SELECT customer, region FROM customers WHERE customer IN (SELECT value FROM json_each(?))";

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct AddRegion {
    database: PathBuf,
}

impl AddRegion {
    /// A connection for each batch keeps the threads independent.
    fn regions(&self, customers: &StringArray) -> Result<HashMap<String, Option<String>>> {
        let database =
            Connection::open_with_flags(&self.database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let ids = serde_json::to_string(&Vec::from_iter(customers))?;
        let mut query = database.prepare(QUERY)?;
        let rows = query.query_map([ids], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}

impl BaseHook for AddRegion {
    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let customers = batch.column("customer")?.as_string_opt::<i32>();
        let customers = customers.ok_or_else(|| Error::new("`customer` must be text"))?;
        let regions = self.regions(customers)?;
        let found = Vec::from_iter(customers.iter().map(|id| regions.get(id?)));

        let column = StringArray::from_iter(found.iter().map(|region| (*region)?.as_deref()));
        batch.set_column("region", Arc::new(column))?;
        let unknown = (0..found.len()).filter(|&row| found[row].is_none());
        batch.reject(unknown.map(|row| (row, Some("customer"), "no such customer".to_owned())))?;
        Ok(batch)
    }

    fn blocking(&self) -> bool {
        true
    }
}

fn main() -> Result<()> {
    let registry = Registry::new().hook("add_region", |hook: AddRegion, scope| {
        Ok(AddRegion { database: scope.path(hook.database) })
    });
    for pipeline in ["examples/rust/customers.yaml", "examples/rust/lookup.yaml"] {
        let report = headrace::run(pipeline, &registry, &RunOptions::default())?;
        let rejected: u64 = report.nodes.iter().map(|node| node.rejected).sum();
        println!("{pipeline}: {rejected} rejected");
    }
    Ok(())
}
