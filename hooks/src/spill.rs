//! `spill_to_disk`: a source is read to its end at its own pace, and waits on disk for its readers.

use headrace_engine::{Batch, BatchBuffer, Feed, Input, Result, Stage};

/// Keeps all its input in a temporary file, then passes it on.
pub struct SpillToDisk;

impl Stage for SpillToDisk {
    fn name(&self) -> &str {
        "spill_to_disk"
    }

    fn run(&mut self, input: Input, _: Vec<Input>, feed: &mut Feed) -> Result<()> {
        let mut buffer = BatchBuffer::new(feed.context());
        for batch in input {
            buffer.push_to_disk(&batch?)?;
        }
        (0..buffer.len()).try_for_each(|index| feed.send(buffer.remove(index)?))
    }

    fn needs_all_rows(&self) -> bool {
        false
    }

    fn rehearse(&mut self, input: Batch, _: Vec<Batch>) -> Result<Option<Batch>> {
        Ok(Some(input))
    }
}
