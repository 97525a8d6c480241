//! Cuts a pipe's input to exactly the run's batch size.

use headrace::{Batch, Feed, Input, Result, Stage};

pub(super) struct Rebatch {
    pub(super) offset: u64,
    pub(super) limit: Option<u64>,
}

impl Stage for Rebatch {
    fn name(&self) -> &str {
        "batches"
    }

    fn run(&mut self, input: Input, _: Vec<Input>, feed: &mut Feed) -> Result<()> {
        let size = feed.context().batch_rows();
        let (mut skip, mut left) =
            (self.offset as usize, self.limit.map_or(usize::MAX, |rows| rows as usize));
        let (mut held, mut held_rows, mut header, mut has_sent) = (Vec::new(), 0, None, false);
        for batch in input {
            let batch = batch?;
            header.get_or_insert_with(|| batch.slice(0, 0));
            let mut rest = batch.slice(skip, left);
            (skip, left) = (skip.saturating_sub(batch.num_rows()), left - rest.num_rows());
            while held_rows + rest.num_rows() >= size {
                held.push(rest.slice(0, size - held_rows));
                rest = rest.slice(size - held_rows, usize::MAX);
                feed.send(joined(&mut held)?)?;
                (held_rows, has_sent) = (0, true);
            }
            held_rows += rest.num_rows();
            held.extend((rest.num_rows() > 0).then_some(rest));
        }
        // With no rows at all, the columns still give an output its header.
        held.extend(header.filter(|_| held.is_empty() && !has_sent));
        if held.is_empty() { Ok(()) } else { feed.send(joined(&mut held)?) }
    }
}

fn joined(parts: &mut Vec<Batch>) -> Result<Batch> {
    let parts = std::mem::take(parts);
    match <[Batch; 1]>::try_from(parts) {
        Ok([only]) => Ok(only),
        Err(parts) => Batch::concat(&parts.iter().collect::<Vec<_>>()),
    }
}
