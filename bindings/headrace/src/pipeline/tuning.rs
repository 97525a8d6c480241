//! The settings that the `engine` block and the command line share.

use bytesize::ByteSize;
use headrace_engine::RunOptions;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a run uses the machine. None of this changes the result.
#[derive(Clone, Copy, Default, clap::Args, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tuning {
    /// Compute threads [default: one per core]
    #[arg(long, value_name = "N")]
    #[schemars(with = "Option<usize>")]
    threads: Option<Count<{ RunOptions::MOST_THREADS }>>,
    /// Most rows in one batch [default: 8192]
    #[arg(long, value_name = "N")]
    #[schemars(with = "Option<usize>")]
    batch_rows: Option<Count<{ RunOptions::MOST_BATCH_ROWS }>>,
    /// Budget for the rows held in memory, such as 2GB [default: 256MB]
    #[arg(long, value_name = "SIZE")]
    #[schemars(with = "Option<String>")]
    memory: Option<Size>,
}

impl From<Tuning> for RunOptions {
    fn from(tuning: Tuning) -> Self {
        let mut options = Self::default();
        if let Some(Count(threads)) = tuning.threads {
            options = options.with_threads(threads);
        }
        if let Some(Count(rows)) = tuning.batch_rows {
            options = options.with_batch_rows(rows);
        }
        if let Some(Size(bytes)) = tuning.memory {
            options = options.with_memory(bytes);
        }
        options
    }
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
struct Count<const MOST: usize>(usize);

impl<const MOST: usize> TryFrom<String> for Count<MOST> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl<const MOST: usize> std::str::FromStr for Count<MOST> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.trim().replace('_', "").parse().ok();
        (count.filter(|count| (1..=MOST).contains(count)).map(Self))
            .ok_or_else(|| format!("expected a whole number from 1 to {MOST}"))
    }
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
struct Size(usize);

impl TryFrom<String> for Size {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl std::str::FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = text.trim().parse().ok().and_then(|ByteSize(bytes)| bytes.try_into().ok());
        bytes.map(Self).ok_or("expected a size such as `256MB`, `2GiB` or a number of bytes")
    }
}

impl<const MOST: usize> From<Count<MOST>> for String {
    fn from(count: Count<MOST>) -> Self {
        count.0.to_string()
    }
}

impl From<Size> for String {
    fn from(size: Size) -> Self {
        size.0.to_string()
    }
}
