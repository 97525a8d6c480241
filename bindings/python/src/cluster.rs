//! Both ends of a pipeline file's run on Ray or Dask.

use std::sync::Arc;

use headrace::Result;
use headrace::embed::{self, Cluster, Shard};
use pyo3::prelude::*;

use crate::errors::{OrRaise, in_python};
use crate::helper;
use crate::run::registry;

/// A `headrace.engines._cluster.Cluster`.
pub(crate) struct PyCluster(Py<PyAny>);

impl PyCluster {
    pub(crate) fn connect(address: &str) -> Result<Self> {
        in_python(|py| {
            Ok(Self(helper(py, "engines._pipeline", "connect")?.call1((address,))?.unbind()))
        })
    }
}

impl Cluster for PyCluster {
    fn capacity(&self) -> Result<usize> {
        in_python(|py| self.0.call_method0(py, "capacity")?.extract(py))
    }

    fn probe(&self, shard: &str) -> Result<()> {
        in_python(|py| helper(py, "engines._pipeline", "probe")?.call1((&self.0, shard)).map(drop))
    }

    fn run(&self, shards: Vec<String>, tasks: Arc<embed::Tasks>) -> Result<()> {
        in_python(|py| {
            helper(py, "engines._pipeline", "run")?.call1((&self.0, shards, Tasks(tasks))).map(drop)
        })
    }
}

impl Drop for PyCluster {
    fn drop(&mut self) {
        if let Err(error) = in_python(|py| self.0.call_method0(py, "close").map(drop)) {
            tracing::warn!("cannot leave the cluster: {error}");
        }
    }
}

/// The driver's view of its tasks.
#[pyclass(frozen, module = "headrace._native")]
pub(crate) struct Tasks(Arc<embed::Tasks>);

#[pymethods]
impl Tasks {
    fn update(&self, task: usize, report: &str) -> PyResult<()> {
        self.0.update(task, report).or_raise()
    }

    #[getter]
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// On a worker: checks that it could run a share of a pipeline file.
#[pyfunction]
pub(crate) fn probe_shard(py: Python, shard: &str) -> PyResult<()> {
    crate::logs::start();
    let shard: Shard = serde_json::from_str(shard).or_raise()?;
    py.detach(|| shard.probe(&registry())).or_raise()
}

/// On a worker: runs that share, and gives `post` its report now and then.
#[pyfunction]
pub(crate) fn run_shard(py: Python, shard: &str, post: Py<PyAny>) -> PyResult<String> {
    crate::logs::start();
    let shard: Shard = serde_json::from_str(shard).or_raise()?;
    let post = |report| in_python(|py| post.call1(py, (report,)).map(drop));
    py.detach(|| shard.run(&registry(), post)).or_raise()
}
