//! A dataflow engine: Arrow batches through a parallel graph, declared in YAML or code.
//!
//! [`run`] runs a pipeline file, and [`cli()`] is the whole `headrace` command. Both take a
//! [`Registry`] of your own [hooks](BaseHook), [sources](Source) and [sinks](Sink). To do without
//! YAML, build a [`Graph`] from those and from [`files`], [`sql`] and [`hooks`].
//!
//! ```no_run
//! use headrace::{Registry, RunOptions};
//!
//! let report = headrace::run("pipeline.yaml", &Registry::new(), &RunOptions::default())?;
//! for node in &report.nodes {
//!     println!("{}: {} rows", node.name, node.rows_out);
//! }
//! # Ok::<(), headrace::Error>(())
//! ```

mod cli;
mod diagnostics;
mod env;
mod pipeline;
mod registry;
mod table;
mod yaml;

use std::path::Path;

pub use arrow;
pub use cli::cli;
pub use headrace_engine::{
    BaseHook, Batch, Context, Control, Encoder, Error, ErrorKind, Feed, Graph, Input, Location,
    Node, NodeKind, NodeReport, OnError, Origins, Place, Progress, Reject, Report, Result,
    RunOptions, Sink, Source, Stage, Store, Usage,
};
pub use pipeline::{Event, Occasion, Target};
pub use registry::{Registry, Scope};

/// Sources and sinks for CSV, JSON, Parquet and Arrow files.
pub mod files {
    pub use headrace_files::{
        FileSink, FileSource, FolderSink, HeaderOption, ReadOptions, WriteOptions,
    };
}

/// Sources and sinks for databases.
pub mod sql {
    pub use headrace_sql::{SqlReadOptions, SqlSink, SqlSource, SqlWriteOptions, WriteMode};
}

/// The built-in hooks and stages.
pub mod hooks {
    pub use headrace_engine::columns::NameList;
    pub use headrace_hooks::{
        Cut, Cutout, DefaultField, DefaultFields, Derive, Distinct, DistinctConfig, FieldFilter,
        FieldFilterConfig, Globals, Head, HeadConfig, Join, JoinConfig, Rowmap, RowmapConfig,
        RowmapManyConfig, SchemaCheck, SchemaConfig, Select, Sort, SortConfig,
    };
}

/// What the Python package is built on. It may change in any release.
#[doc(hidden)]
pub mod embed {
    use super::{Path, Registry, Report, Result, RunOptions};
    pub use crate::cli::cli_with_args;
    pub use crate::pipeline::{
        Class, Cluster, HookPhase, Host, Modules, NEXT_IS_HOSTED, Segment, Shard, Stepwise, Tasks,
    };
    use crate::pipeline::{Pipeline, Purpose};
    pub use crate::table::Table;

    /// Like [`run`](super::run), with the OAA flags.
    pub fn run(
        path: &Path,
        registry: &Registry,
        options: &RunOptions,
        push: &headrace_oaa::PushOptions,
    ) -> Result<Report> {
        Pipeline::load_for(Purpose::Run, path, registry, push)?.run(options)
    }
}

/// Runs the pipeline file at `path`. What `options` sets beats the file's `engine` block.
///
/// A wrong file gives one [`ErrorKind::Config`] error that shows every mistake with its line.
/// Warnings are logged with `tracing`.
pub fn run(path: impl AsRef<Path>, registry: &Registry, options: &RunOptions) -> Result<Report> {
    embed::run(path.as_ref(), registry, options, &Default::default())
}
