//! The HTTP client, paged fetches and credential stores.

mod beyondtrust;
pub mod client;
mod fetch;

pub use beyondtrust::BeyondTrust;
pub use fetch::{Fetch, FetchConfig, Setting};
