//! Learns a file's columns by reading as little of it as its format allows.

use std::sync::mpsc::{Sender, channel};

use arrow::datatypes::SchemaRef;
use headrace_engine::{Batch, Error, Feed, Graph, Header, Result, RunOptions, Sink, Source};
use tracing::subscriber::{NoSubscriber, with_default};

use crate::ReadOptions;
use crate::format::{Family, Format, Reader};
use crate::input::InputFile;

/// The columns of a regular file that has a header. Whatever else is wrong with the file is left
/// for the run to report, and so are warnings.
pub(crate) fn read(file: &InputFile, format: &Format, options: &ReadOptions) -> Option<SchemaRef> {
    let mut options = file.can_be_read_twice().then(|| options.clone())?;
    match format.family {
        Family::Delimited => options.limit = Some(0),
        Family::Parquet => options.row_groups = Some(Vec::new()),
        Family::Arrow | Family::Internal => {}
        _ => return None,
    }
    let (sender, header) = channel();
    let mut graph = Graph::new();
    graph.source("file", OneFile { reader: (format.reader)(&options).ok()?, file: file.clone() });
    graph.sink("header", ["file"], FirstBatch(sender));
    with_default(NoSubscriber::new(), || graph.run(&RunOptions::default().with_threads(1)).ok());
    header.try_recv().ok()
}

struct OneFile {
    reader: Box<dyn Reader>,
    file: InputFile,
}

impl Source for OneFile {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.reader.read(std::slice::from_ref(&self.file), feed)
    }
}

struct FirstBatch(Sender<SchemaRef>);

impl Sink for FirstBatch {
    fn write(&mut self, batch: Batch) -> Result<()> {
        if batch.header() == Header::Fixed {
            self.0.send(batch.records().schema())?;
        }
        Err(Error::interrupted())
    }
}
