//! A `Pipe` as a graph: its input cut to size, its chain of hooks, and its two outputs.

mod chain;
mod layout;
mod rebatch;
mod row_hooks;

use chain::{Chain, Side, Unread};
use headrace::{Batch, Context, Encoder, Graph, Result, RunOptions, Sink};
use pyo3::prelude::*;
use rebatch::Rebatch;

use crate::adapters::{Input, Iterated, Layout, Objects, Reader, Writer};
use crate::errors::{OrRaise, in_python};
use crate::run::Control;

const SERIAL_THREADS: usize = 4;

/// Runs a pipe on this thread. `chain` is a `headrace._chain.Chain`.
#[pyfunction]
pub(crate) fn run_pipe(
    py: Python,
    reader: &Reader,
    chain: Bound<PyAny>,
    outputs: (Option<PyRef<Writer>>, Option<PyRef<Writer>>),
    control: &Control,
) -> PyResult<()> {
    crate::logs::start();
    let (mut graph, (output, errors)) = (Graph::new(), outputs);
    let layouts = [&output, &errors].map(|writer| writer.as_ref().map(|writer| writer.layout));
    let hook = Chain::new(&chain, reader, layouts, control.0.clone())?;
    let mut options = RunOptions::default().with_control(control.0.clone());
    let size: usize = chain.getattr("batch_size")?.extract()?;
    if hook.is_serial() {
        // More would only hold more batches waiting for the hooks.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        options = options.with_threads((cores - 1).clamp(1, SERIAL_THREADS));
    }
    match reader.take()? {
        Input::Objects(rows) => {
            options = options.with_batch_rows(size);
            graph.source("input", Iterated(rows, Objects::batch));
        }
        Input::Engine(source) => {
            let is_cut = hook.runs_python() && !reader.is_live;
            if hook.runs_python() {
                options = options.with_batch_rows(hook.rows_wanted(reader));
            }
            let node = graph.source("input", source);
            if is_cut || reader.offset > 0 || reader.limit.is_some() {
                node.stage(Rebatch { offset: reader.offset, limit: reader.limit });
            }
        }
    }
    let node = graph.transform("rows", ["input"]);
    if let Some(numbering) = hook.numbering() {
        node.step(numbering);
    }
    node.step(hook);
    if let Some(errors) = &errors {
        graph.transform("failed", ["rows"]).step(Side::Failed);
        graph
            .transform("unread", ["input.rejects"])
            .step(Unread(chain.clone().unbind(), errors.layout));
        match errors.layout {
            // Any message is a row.
            _ if reader.is_live => graph.sink("error output", ["failed"], errors.take()?),
            // Objects cannot wait on disk for their turn in a union.
            Layout::Objects => {
                graph.sink("error output", ["failed"], errors.take()?);
                let writer = chain.call_method0("writer_of_unread")?;
                graph.sink("unread output", ["unread"], writer.cast::<Writer>()?.borrow().take()?);
            }
            _ => graph.sink("error output", ["failed", "unread"], errors.take()?),
        }
    }
    let sink = output.map(|output| output.take()).transpose()?;
    graph.transform("good", ["rows"]).step(Side::Good);
    graph.sink("output", ["good"], Last { sink, chain: chain.unbind() });
    py.detach(|| graph.run(&options)).map(drop).or_raise()
}

/// The output, if there is one. It is the last to open, which is when the hooks are set up.
struct Last {
    sink: Option<Box<dyn Sink>>,
    chain: Py<PyAny>,
}

impl Last {
    fn pass(&mut self, call: impl FnOnce(&mut Box<dyn Sink>) -> Result<()>) -> Result<()> {
        self.sink.as_mut().map_or(Ok(()), call)
    }
}

impl Sink for Last {
    fn target(&self) -> Option<String> {
        self.sink.as_ref()?.target()
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        self.pass(|sink| sink.open(context))?;
        in_python(|py| self.chain.call_method0(py, "opened").map(drop))
    }

    fn encoder(&self) -> Option<Encoder> {
        self.sink.as_ref()?.encoder()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.pass(|sink| sink.write(batch))
    }

    fn prepare(&mut self) -> Result<()> {
        self.pass(|sink| sink.prepare())
    }

    fn commit(&mut self) -> Result<()> {
        self.pass(|sink| sink.commit())
    }

    fn streams(&self) -> bool {
        self.sink.as_ref().is_none_or(|sink| sink.streams())
    }

    fn flush(&mut self) -> Result<()> {
        self.pass(|sink| sink.flush())
    }
}
