//! The command line. Data goes to stdout; logs, progress, errors and the summary go to stderr.

mod logs;
mod progress;
mod run;
mod signals;
mod summary;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};

use crate::Registry;

#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    Failed = 1,
    BadConfig = 2,
    Interrupted = 130,
}

/// Moves records through a parallel graph of sources, hooks and sinks
#[derive(Parser)]
#[command(name = "headrace", bin_name = "headrace", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Show only warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose", display_order = 10)]
    quiet: bool,
    /// Log more; twice for everything
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 10)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Run a pipeline
    Run(run::Arguments),
}

/// The `headrace` command with the components of `registry`, for a program's `main` to return.
///
/// It sets the process's `tracing` subscriber unless there is one, and handles Ctrl-C and SIGTERM.
pub fn cli(registry: Registry) -> ExitCode {
    cli_with_args(registry, std::env::args_os()).into()
}

/// Like [`cli()`], for `args` that start with the program's name. Returns the exit status.
pub fn cli_with_args(
    registry: Registry,
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> u8 {
    let arguments = match Arguments::try_parse_from(args.into_iter().map(Into::into)) {
        Ok(arguments) => arguments,
        Err(usage) => {
            // There is nowhere left to report a closed stream.
            let _ = usage.print();
            return (if usage.use_stderr() { Status::BadConfig } else { Status::Success }) as u8;
        }
    };
    let bar = progress::Bar::new(arguments.quiet);
    logs::start(arguments.quiet, arguments.verbose, bar.clone());
    let status = match arguments.command {
        Command::Run(run) => run.execute(&registry, &bar, arguments.quiet),
    };
    status as u8
}

/// Writes to stderr in one piece. A closed stderr is no reason to fail a run.
fn tell(text: &str) {
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}
