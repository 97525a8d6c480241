//! `headrace init`: a first pipeline, with types proposed from every row of a file.

mod evidence;
mod template;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::AsArray;
use evidence::Evidence;
use headrace_engine::{BaseHook, Batch, Control, Error, Graph, Result, RunOptions, Store};
use headrace_files::{FileSource, ReadOptions};
use indexmap::IndexMap;
use indicatif::HumanCount;
use parking_lot::Mutex;

use super::preview::Discard;
use super::{Failure, Screen, signals};

const PIPELINE: &str = "pipeline.yaml";
const EXAMPLE_FILE: &str = "example.csv";
const EXAMPLE: &str = "\
id,name,postcode,total,ordered_on
1,Ada,00501,19.99,2024-03-05
2,Grace,10001,250.00,2024-03-06
";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The file to load [default: a new example.csv]
    data_file: Option<PathBuf>,
    /// Its format, if its name does not say
    #[arg(long)]
    format: Option<String>,
    /// Its text encoding, such as windows-1252
    #[arg(long)]
    encoding: Option<String>,
}

impl Arguments {
    pub(super) fn execute(self, screen: &Screen) -> Result<(), Failure> {
        if Path::new(PIPELINE).symlink_metadata().is_ok() {
            let exists = Error::config(format_args!("{PIPELINE} exists already"));
            return Err(exists.with_help("move it away, or work in another folder").into());
        }
        if self.data_file.is_none() && !Path::new(EXAMPLE_FILE).exists() {
            write_new(EXAMPLE_FILE, EXAMPLE)?;
        }
        let path = self.data_file.unwrap_or_else(|| EXAMPLE_FILE.into());
        let mut options = ReadOptions::default();
        (options.format, options.encoding) = (self.format, self.encoding);
        let name = template::source_name(&path);
        let (columns, rows) = survey(&name, &path, options.clone(), screen)?;
        write_new(PIPELINE, &template::render(&name, &path, &options, &columns))?;
        let (rows, path) = (HumanCount(rows), path.display());
        screen.inform(&format!("wrote {PIPELINE} from the {rows} rows of {path}"));
        screen.inform(&format!("next: headrace run {PIPELINE}"));
        Ok(())
    }
}

fn write_new(name: &str, text: &str) -> Result<()> {
    let written = File::create_new(name).and_then(|mut file| file.write_all(text.as_bytes()));
    written
        .map_err(|error: io::Error| Error::from(error).context(format_args!("cannot write {name}")))
}

type Columns = IndexMap<String, Evidence>;

/// What every value of each column says, if the file is all text, and the number of rows.
fn survey(
    name: &str,
    path: &Path,
    options: ReadOptions,
    screen: &Screen,
) -> Result<(Columns, u64)> {
    let source = FileSource::new(path, options)?;
    source.check_exists().map_err(Error::config)?;
    let columns = Arc::new(Mutex::new(Columns::new()));
    let mut graph = Graph::new();
    let is_untyped = source.is_untyped();
    let node = graph.source(name, source);
    if is_untyped {
        node.hook(Survey(columns.clone()));
    }
    graph.sink("rows", [name], Discard);
    graph.sink("bad rows", [format!("{name}.rejects")], Discard);
    let control = Control::default();
    let options = RunOptions::default().with_control(control.clone());
    let report =
        signals::cancelling(&control, || screen.bars.showing(&control, || graph.run(&options)))?;
    let source = &report.nodes[0];
    if source.rejected > 0 {
        let bad = HumanCount(source.rejected);
        tracing::warn!("bad rows: {bad}; `headrace preview {PIPELINE} {name}.rejects` shows why");
    }
    Ok((std::mem::take(&mut columns.lock()), source.rows_in))
}

struct Survey(Arc<Mutex<Columns>>);

impl BaseHook for Survey {
    fn execute(&self, batch: Batch, _: &mut Store) -> Result<Batch> {
        let records = batch.records();
        let columns = records.schema_ref().fields().iter().zip(records.columns());
        let found = columns.filter_map(|(field, values)| {
            Some((field.name(), Evidence::of(values.as_string_opt::<i32>()?.iter().flatten())))
        });
        let found: Vec<_> = found.collect();
        let mut columns = self.0.lock();
        for (name, evidence) in found {
            columns.entry(name.clone()).or_default().merge(&evidence);
        }
        Ok(batch)
    }
}
