//! `headrace diff`: who gained and lost what between two OAA payloads.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use headrace_engine::{Error, Result};
use headrace_oaa::diff::Diff;

use super::{Screen, Status};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The earlier payload's JSON file
    old: PathBuf,
    /// The later payload's JSON file
    new: PathBuf,
    /// Write the differences as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn execute(self, screen: &Screen) -> Status {
        match self.compare() {
            Ok(true) => Status::Success,
            Ok(false) => Status::Failed,
            Err(error) => screen.conclude(Err(error.into())),
        }
    }

    /// True if the payloads are equal. Every error has the kind whose status is 2, as 1 is taken.
    fn compare(self) -> Result<bool> {
        let diff = Diff::of_files(&self.old, &self.new)?;
        let mut stdout = BufWriter::new(io::stdout().lock());
        let written =
            if self.json { diff.write_json(&mut stdout) } else { write!(stdout, "{diff}") };
        match written.and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::config(format_args!("cannot write stdout: {error}")))
            }
            _ => Ok(diff.is_empty()),
        }
    }
}
