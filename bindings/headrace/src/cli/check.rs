//! `headrace check`: loads a pipeline exactly as `run` does, and stops there.

use std::path::PathBuf;

use super::{Failure, Screen};
use crate::Registry;
use crate::pipeline::{Pipeline, Purpose};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The pipeline's YAML file
    file: PathBuf,
}

impl Arguments {
    pub(super) fn execute(self, registry: &Registry, screen: &Screen) -> Result<(), Failure> {
        Pipeline::load_for(Purpose::Check, &self.file, registry, &Default::default())?;
        screen.inform(&format!("{}: ok", self.file.display()));
        Ok(())
    }
}
