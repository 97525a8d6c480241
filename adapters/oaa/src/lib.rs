//! Identity data to Veza: field mapping, the entity model and the push.
//!
//! A source's rows are [mapped](mapping), converted by its [`Feeder`] on the compute threads, and
//! then [folded](Fold) in order into an [`EntityStore`]. [`Delivery`] takes the payload from there.

mod app;
mod delivery;
mod destination;
pub mod diff;
mod entity;
mod feed;
mod fold;
pub mod generators;
pub mod mapping;
mod model;
mod sink;
mod store;
mod veza;
mod zone;

pub use app::{App, AppConfig, IdpProviderType, PermissionType, Permissions, ProviderKind};
pub use delivery::{
    CsvPush, Delivery, Guards, Percent, PushOptions, Receipt, Staged, StreamingPush, check_payload,
};
pub use destination::Destination;
pub use entity::{Attribute, Entity};
pub use feed::{Feeder, FeederConfig, Prepare};
pub use fold::Fold;
pub use sink::{Observer, VezaSink};
pub use store::{EntityStore, Grant, Handle};
pub use veza::Tenant;
pub use zone::Zone;
