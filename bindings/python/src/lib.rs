//! The native half of the Python package: it converts, releases the GIL and calls the engine.

mod adapters;
mod cells;
mod class_hook;
mod cluster;
mod dicts;
mod entries;
mod errors;
mod files;
mod from_python;
mod host;
mod logs;
mod modules;
mod pipe;
mod prefetch;
mod provider;
mod rows;
mod run;
mod stepwise;
mod store;
mod to_python;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::adapters::{Reader, Writer};
    #[pymodule_export]
    use crate::class_hook::{rows_of_arrow, rows_to_arrow, run_batch};
    #[pymodule_export]
    use crate::cluster::{Tasks, probe_shard, run_shard};
    #[pymodule_export]
    use crate::errors::{ConfigError, PipelineError};
    #[pymodule_export]
    use crate::files::{Workspace, concatenate, describe_file, remove_object};
    #[pymodule_export]
    use crate::logs::{is_command, log};
    #[pymodule_export]
    use crate::pipe::run_pipe;
    #[pymodule_export]
    use crate::run::{Control, Scope, cli, resident_bytes, run};
    #[pymodule_export]
    use crate::stepwise::{Stepwise, Table};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// An attribute of one of the package's Python modules.
fn helper<'py>(py: Python<'py>, module: &str, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import(format!("headrace.{module}"))?.getattr(name)
}
