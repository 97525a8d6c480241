//! The `headrace` command, with the built-in components only.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    headrace::cli(headrace::Registry::new())
}
