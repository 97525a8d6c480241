//! Signatures only, until the scheduler lands.
#![allow(unused, missing_docs)]
use crate::{Batch, Context, Graph, Report, Result};
#[derive(Clone, Default)]
pub struct Control;
impl Control {
    pub fn cancel(&self) {}
    /// Live while running, final afterwards (also after a failure).
    pub fn report(&self) -> Report {
        todo!()
    }
    pub(crate) fn is_stopping(&self) -> bool {
        false
    }
}
/// Defaults: every core, 8192 rows, 256 MB. Built with `RunOptions::default().with_threads(2)`.
#[derive(Clone, Default)]
pub struct RunOptions {
    pub(crate) threads: usize,
    pub(crate) batch_rows: usize,
    pub(crate) memory: usize,
    pub(crate) control: Control,
}
impl RunOptions {
    pub fn with_threads(self, threads: usize) -> Self {
        self
    }
    pub fn with_batch_rows(self, rows: usize) -> Self {
        self
    }
    pub fn with_memory(self, bytes: usize) -> Self {
        self
    }
    pub fn with_control(self, control: Control) -> Self {
        self
    }
}
pub struct Feed;
impl Feed {
    pub fn context(&self) -> &Context {
        todo!()
    }
    /// Sends decoded rows, cut to `batch_rows` if there are more. Waits for memory.
    pub fn send(&mut self, batch: Batch) -> Result<()> {
        todo!()
    }
    /// Sends about `bytes` of undecoded input; a compute thread calls `decode`, then the hooks and the sinks' encoders.
    pub fn send_chunk(
        &mut self,
        bytes: usize,
        decode: impl FnOnce() -> Result<Batch> + Send + 'static,
    ) -> Result<()> {
        todo!()
    }
    pub fn set_progress(&mut self, done: u64, total: Option<u64>) {}
}
/// A stage's input, in order.
pub struct Input;
impl Iterator for Input {
    type Item = Result<Batch>;
    fn next(&mut self) -> Option<Result<Batch>> {
        todo!()
    }
}
pub(crate) fn run(graph: Graph, options: &RunOptions) -> Result<Report> {
    todo!()
}
