//! The HTTP client, paged fetches and credential stores.
