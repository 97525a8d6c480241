//! The command line. Data goes to stdout; logs, progress, errors and the summary go to stderr.

mod app;
mod check;
mod diff;
mod graph;
mod init;
mod logs;
mod preview;
mod profile;
mod progress;
mod push;
mod report;
mod run;
mod screen;
mod signals;
mod summary;
mod table;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use headrace_engine::{Error, ErrorKind, Result};
use screen::{LogFormat, Screen};

use crate::Registry;
use crate::diagnostics::Mistakes;

#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    Failed = 1,
    BadConfig = 2,
    Interrupted = 130,
}

/// Why a command did not succeed.
enum Failure {
    Mistakes(Mistakes),
    Error(Error),
}

impl Failure {
    fn status(&self) -> Status {
        match self {
            Self::Mistakes(mistakes) if mistakes.has_failure() => Status::Failed,
            Self::Mistakes(_) => Status::BadConfig,
            Self::Error(error) => match error.kind() {
                ErrorKind::Config => Status::BadConfig,
                ErrorKind::Interrupted => Status::Interrupted,
                _ => Status::Failed,
            },
        }
    }
}

impl From<Mistakes> for Failure {
    fn from(mistakes: Mistakes) -> Self {
        Self::Mistakes(mistakes)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Moves records through a parallel graph of sources, hooks and sinks
#[derive(Parser)]
#[command(name = "headrace", bin_name = "headrace", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Show only warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose", help_heading = "Logging")]
    quiet: bool,
    /// Log more; twice for everything
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Logging")]
    verbose: u8,
    /// The form of stderr [default: text]
    #[arg(long, global = true, value_name = "FORMAT", help_heading = "Logging")]
    log_format: Option<LogFormat>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a pipeline
    Run(run::Arguments),
    /// Show every mistake in a pipeline, without running it
    Check(check::Arguments),
    /// Show the first rows of a pipeline's sources, without writing
    Preview(preview::Arguments),
    /// Show which node reads which
    Graph(graph::Arguments),
    /// Write a pipeline.yaml that loads a file to Parquet
    Init(init::Arguments),
    /// Show who gained and lost what between two OAA payloads
    Diff(diff::Arguments),
    /// Print the JSON Schema of a pipeline file, for editors
    Schema,
    /// Run one of oaa-runner's command lines
    #[command(disable_help_flag = true)]
    App {
        /// What followed `oaa app`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: Shell,
    },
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
    let arguments =
        match Arguments::try_parse_from(app::under_app(args.into_iter().map(Into::into).collect()))
        {
            Ok(arguments) => arguments,
            Err(usage) => {
                // There is nowhere left to report a closed stream.
                let _ = usage.print();
                return (if usage.use_stderr() { Status::BadConfig } else { Status::Success })
                    as u8;
            }
        };
    let screen = Screen::new(arguments.quiet, arguments.log_format.unwrap_or(LogFormat::Text));
    logs::start(arguments.verbose, screen.clone());
    let status = match arguments.command {
        Command::Run(run) => screen.conclude(run.execute(&registry, &screen)),
        Command::Check(check) => screen.conclude(check.execute(&registry, &screen)),
        Command::Preview(preview) => screen.conclude(preview.execute(&registry, &screen)),
        Command::Graph(graph) => screen.conclude(graph.execute(&registry)),
        Command::Init(init) => screen.conclude(init.execute(&screen)),
        Command::Diff(diff) => diff.execute(&screen),
        Command::Schema => screen
            .conclude(print(&format!("{:#}", crate::pipeline::json_schema())).map_err(Into::into)),
        Command::App { words } => screen.conclude(app::execute(&words, &registry, &screen)),
        Command::Completions { shell } => screen.conclude(completions(shell)),
    };
    status as u8
}

fn completions(shell: Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "headrace", &mut script);
    Ok(print(String::from_utf8_lossy(&script).trim_end())?)
}

/// Writes to stderr in one piece. A closed stderr is no reason to fail a run.
fn tell(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Writes to stdout. A reader that has seen enough and left, as `head` does, is no failure.
fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::from(error).context("cannot write stdout"))
        }
        _ => Ok(()),
    }
}
