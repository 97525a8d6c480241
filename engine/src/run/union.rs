//! Several inputs, one after another.

use crate::{Feed, Header, Input, Result, Stage};

pub(crate) struct Union {
    header: Header,
}

impl Union {
    /// For inputs whose columns may differ.
    pub(crate) fn tables() -> Self {
        Self { header: Header::Varies }
    }

    pub(crate) fn same_columns() -> Self {
        Self { header: Header::Fixed }
    }
}

impl Stage for Union {
    fn name(&self) -> &str {
        "union"
    }

    fn run(&mut self, input: Input, sides: Vec<Input>, feed: &mut Feed) -> Result<()> {
        for (index, input) in [input].into_iter().chain(sides).enumerate() {
            feed.input = index;
            for batch in input {
                let mut batch = batch?;
                batch.set_header(batch.header().max(self.header));
                feed.send(batch)?;
            }
        }
        Ok(())
    }
}
