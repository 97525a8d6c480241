//! `mapping_filepath`: a field mapping kept as CSV, with an entry on each line.

use headrace_engine::columns::to_text;
use headrace_engine::{Error, Graph, Result, RunOptions};
use headrace_files::{FileSource, ReadOptions};

use crate::pipeline::Loader;
use crate::table::Table;
use crate::yaml::{Map, Node, Value};

/// The mapping as if it were written in YAML, where `naming` is.
pub(super) fn read(loader: Loader, naming: &Node) -> Option<Node> {
    let path = naming.as_text().ok_or_else(|| Error::config("expected a path"));
    let entries = path.and_then(|path| entries(loader, path, naming));
    let entries = loader.diagnostics.keep(entries.map_err(|error| naming.blame(&error)))?;
    Some(Node { span: naming.span.clone(), value: Value::Map(entries) })
}

fn entries(loader: Loader, path: &str, naming: &Node) -> Result<Map> {
    let mut options = ReadOptions::default();
    (options.format, options.pad_short_rows) = (Some("csv".to_owned()), true);
    let (mut graph, table) = (Graph::new(), Table::default());
    graph.source("mapping", FileSource::new(path, options)?.relative_to(&loader.scope.directory));
    graph.sink("mapping", ["mapping"], table.clone());
    graph.run(&RunOptions::default().with_threads(1))?;
    let mut entries = Map::new();
    for batch in table.batches() {
        let batch = batch?;
        let columns = batch.records().schema_ref().fields().iter().zip(batch.records().columns());
        let columns = columns
            .map(|(field, cells)| Ok((field.name().trim().to_lowercase(), to_text(field, cells)?)));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            let cells = columns.iter().map(|(key, cells)| (key, cells.value(row)));
            let cells = cells.filter(|(_, text)| !text.trim().is_empty());
            let cells = cells.map(|(key, text)| {
                (key.clone(), Node::text(naming.span.clone(), tidy(key, text)).into())
            });
            let entry = Node { span: naming.span.clone(), value: Value::Map(cells.collect()) };
            let name = |key| entry.get(key).and_then(Node::as_text).map(str::to_owned);
            let (source, destination) = (name("source_field"), name("destination_field"));
            let unnamed = || Error::config("the line names no field").at(batch.location(row));
            let mut key = source.clone().or(destination.clone()).ok_or_else(unnamed)?;
            // One column may fill several fields, each from a line of its own.
            if let Some((source, destination)) =
                source.zip(destination).filter(|_| entries.contains_key(&key))
            {
                let is_same = |earlier: &Node| {
                    earlier.get("destination_field").and_then(Node::as_text) == Some(&destination)
                };
                key = if is_same(&entries[&key].node) {
                    source
                } else {
                    format!("{source} to {destination}")
                };
            }
            if entries.insert(key.clone(), entry.into()).is_some() {
                return Err(
                    Error::config(format_args!("`{key}` is mapped twice")).at(batch.location(row))
                );
            }
        }
    }
    Ok(entries)
}

/// A spreadsheet's cells have stray spaces, and single letters for true and false.
fn tidy<'a>(key: &str, text: &'a str) -> &'a str {
    let is_flag = matches!(key, "include" | "is_custom" | "map_to_identity" | "as_list");
    match text.trim() {
        _ if key == "field_options" => text,
        "y" | "Y" | "t" | "T" if is_flag => "true",
        "n" | "N" | "f" | "F" if is_flag => "false",
        trimmed => trimmed,
    }
}
