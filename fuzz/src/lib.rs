//! Runs the product on one input, as a user would. Only a panic, a hang or runaway memory fails.

use std::fs;
use std::path::Path;

use headrace::{Registry, RunOptions};

/// Calls `work` with the path of `pipeline`, which has `files` beside it.
pub fn in_folder(pipeline: &[u8], files: &[(&str, &[u8])], work: impl FnOnce(&Path)) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, bytes) in files.iter().chain([&("pipeline.yaml", pipeline)]) {
        fs::write(folder.path().join(name), bytes).expect("a writable folder");
    }
    work(&folder.path().join("pipeline.yaml"));
}

/// Reads `bytes` as the file `name`, with the source's `keys`, and writes its rows and rejects.
pub fn load(name: &str, bytes: &[u8], keys: &str) {
    let pipeline = format!(
        "sources: {{rows: {{path: {name}, {keys}}}}}\n\
         sinks: {{out: {{input: [rows, rows.rejects], path: out.arrow}}}}"
    );
    let options = RunOptions::default().with_threads(1).with_batch_rows(3);
    in_folder(pipeline.as_bytes(), &[(name, bytes)], |path| {
        let _ = headrace::run(path, &Registry::new(), &options);
    });
}
