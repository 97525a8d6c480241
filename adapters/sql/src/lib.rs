//! SQL sources and sinks.
