//! Batches, hooks and the scheduler that runs a graph of them.
//!
//! The engine knows no file format, no YAML and no Python. A [`Source`] feeds [`Batch`]es through
//! [`BaseHook`]s and [`Stage`]s into [`Sink`]s; threads, ordering, memory and row accounting
//! belong to the engine, so each component is only its own logic.

mod batch;
mod budget;
pub mod columns;
mod component;
mod context;
mod earlier;
mod endless;
mod epilogues;
mod error;
mod graph;
mod hook;
mod meter;
mod outline;
mod rehearsal;
mod report;
mod run;
mod secret;
mod spill;
mod split;
mod store;
pub mod unpublished;

pub use batch::{Batch, Header, Location, Origins, Place, Reject, Shapes};
pub use budget::Reservation;
pub use component::{Encoder, Sink, Source, Stage};
pub use context::Context;
pub use epilogues::Epilogues;
pub use error::{Error, ErrorKind, Result, suggest};
pub use graph::{Graph, Node};
pub use hook::{BaseHook, OnError};
pub use outline::NodeOutline;
pub use rehearsal::MissingColumn;
pub use report::{NodeKind, NodeReport, Progress, Report, Usage};
pub use run::{Control, Feed, Input, RunOptions, Ticket};
pub use secret::Secret;
pub use spill::BatchBuffer;
pub use split::{InParts, Placement, Split, Staging};
pub use store::Store;
