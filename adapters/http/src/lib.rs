//! The HTTP client, paged fetches and credential stores.

pub mod client;
