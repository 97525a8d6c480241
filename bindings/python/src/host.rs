//! Gives the loader the Python classes, modules and clusters that a pipeline names.

use std::path::Path;
use std::sync::Arc;

use headrace::embed::{Class, Cluster, Host, Modules};
use headrace::{BaseHook, Batch, Context, Encoder, Error, Feed, Result, Sink, Source};
use pyo3::prelude::*;
use serde_json::Value as Json;

use crate::adapters::{Input, Iterated, Reader, Writer, typed_batch};
use crate::class_hook::ClassHook;
use crate::cluster::PyCluster;
use crate::errors::{ConfigError, in_python};
use crate::helper;
use crate::modules::Integration;
use crate::run::Scope;
use crate::to_python::from_serde;

pub(crate) struct Interpreter;

fn make<'py>(
    py: Python<'py>,
    maker: &str,
    class: &Class,
    workers: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let arguments =
        (class.name, from_serde(py, &class.options)?, Scope(class.scope.clone()), workers);
    helper(py, "_hosting", maker)?.call1(arguments)
}

impl Host for Interpreter {
    fn hook(&self, class: Class, workers: Option<usize>) -> Result<Box<dyn BaseHook>> {
        Ok(Box::new(in_python(|py| ClassHook::new(make(py, "hook", &class, workers)?, workers))?))
    }

    fn source(&self, class: Class) -> Result<Box<dyn Source>> {
        let adapter = in_python(|py| make(py, "source", &class, None).map(Bound::unbind))?;
        Ok(Box::new(Late { adapter, opened: None::<Box<dyn Source>> }))
    }

    fn sink(&self, class: Class) -> Result<Box<dyn Sink>> {
        let adapter = in_python(|py| make(py, "sink", &class, None).map(Bound::unbind))?;
        Ok(Box::new(Late { adapter, opened: None::<Box<dyn Sink>> }))
    }

    fn cluster(&self, address: &str) -> Result<Box<dyn Cluster>> {
        Ok(Box::new(PyCluster::connect(address)?))
    }

    fn load(&self, config: Json, file: &Path, scope: &headrace::Scope) -> Result<Arc<dyn Modules>> {
        let load = |py: Python| {
            let arguments = (from_serde(py, &config)?, file, Scope(scope.clone()));
            Integration::new(helper(py, "oaa._host", "load")?.call1(arguments)?)
        };
        Ok(Arc::new(in_python(load)?))
    }

    fn bundle(&self, folder: &Path, zip: bool, output: Option<&Path>) -> Result<()> {
        in_python(|py| helper(py, "oaa._bundle", "bundle")?.call1((folder, zip, output)).map(drop))
    }
}

/// An adapter that is asked for its reader or writer only when the run begins.
struct Late<T> {
    adapter: Py<PyAny>,
    opened: Option<T>,
}

impl<T> Late<T> {
    fn opened(&mut self) -> Result<&mut T> {
        self.opened.as_mut().ok_or_else(|| Error::new("the adapter is not open"))
    }
}

impl Source for Late<Box<dyn Source>> {
    fn open(&mut self, context: &Context) -> Result<()> {
        let input = in_python(|py| {
            let reader = self.adapter.bind(py).call_method0("get_native_reader")?;
            let reader = reader.cast::<Reader>()?.borrow();
            if reader.offset > 0 || reader.limit.is_some() || reader.is_live {
                let message = "this adapter's `offset`, `limit` or topic works only in a `Pipe`; \
                               in a pipeline file, use `head` or `url`";
                return Err(ConfigError::new_err(message));
            }
            reader.take()
        })?;
        let source = match input {
            Input::Engine(source) => source,
            Input::Objects(rows) => Box::new(Iterated(rows, typed_batch)),
        };
        self.opened.insert(source).open(context)
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.opened()?.read(feed)
    }
}

impl Sink for Late<Box<dyn Sink>> {
    fn open(&mut self, context: &Context) -> Result<()> {
        let sink = in_python(|py| {
            self.adapter
                .bind(py)
                .call_method0("get_native_writer")?
                .cast::<Writer>()?
                .borrow()
                .take()
        })?;
        self.opened.insert(sink).open(context)
    }

    fn encoder(&self) -> Option<Encoder> {
        self.opened.as_ref()?.encoder()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.opened()?.write(batch)
    }

    fn streams(&self) -> bool {
        in_python(|py| self.adapter.getattr(py, "streams")?.is_truthy(py)).unwrap_or(false)
    }

    fn flush(&mut self) -> Result<()> {
        self.opened()?.flush()
    }

    fn prepare(&mut self) -> Result<()> {
        self.opened()?.prepare()
    }

    fn commit(&mut self) -> Result<()> {
        self.opened()?.commit()
    }
}
