//! What the criterion benchmarks share: a scratch folder with input files and a pipeline.

use std::fs;
use std::path::PathBuf;

use headrace::{Registry, RunOptions};
use tempfile::TempDir;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A folder that is removed when this is dropped.
pub struct Workspace(TempDir);

impl Default for Workspace {
    fn default() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }
}

impl Workspace {
    /// Writes a file and returns its path.
    pub fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, content).expect("a writable folder");
        path
    }

    /// Saves `yaml` and returns a function that runs it.
    pub fn pipeline(&self, yaml: &str) -> impl Fn(&Registry, &RunOptions) + use<> {
        let path = self.write("pipeline.yaml", yaml);
        move |registry, options| {
            headrace::run(&path, registry, options).expect("a pipeline that runs");
        }
    }
}
