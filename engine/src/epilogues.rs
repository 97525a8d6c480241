//! Work that must wait until everything has been published.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;

type Work = Box<dyn FnOnce() -> Result<()> + Send>;

/// What sources have left for after the commit. Clones share it.
#[derive(Clone, Default)]
pub struct Epilogues(Arc<Mutex<Vec<Work>>>);

impl Epilogues {
    pub(crate) fn add(&self, work: impl FnOnce() -> Result<()> + Send + 'static) {
        self.0.lock().push(Box::new(work));
    }

    /// Does that work, once.
    pub fn run(&self) -> Result<()> {
        let mut all = std::mem::take(&mut *self.0.lock()).into_iter();
        all.try_for_each(|work| work()).map_err(|error| error.context("the sinks have published"))
    }
}
