//! File sources and sinks.
//!
//! [`FileSource`] and [`FileSink`] deal with paths, globs, compression and publishing. A format
//! only turns bytes into batches and back: it is one module, and one line in `format::FORMATS`.

mod codec;
mod columnar;
mod csv;
#[cfg(feature = "excel")]
mod excel;
mod fixed_schema;
mod folder;
mod format;
mod handover;
mod header;
mod input;
mod ipc;
mod json;
mod listed;
mod options;
mod output;
mod parquet;
mod remote;
mod sink;
mod source;
mod workspace;

pub use folder::FolderSink;
pub use options::{HeaderOption, ReadOptions, WriteOptions};
pub use output::{ReaderLeft, StagedFile};
pub use remote::remove_object;
pub use sink::FileSink;
pub use source::FileSource;
pub use workspace::Workspace;

/// The path that stands for stdin or stdout.
const STANDARD_STREAM: &str = "-";
