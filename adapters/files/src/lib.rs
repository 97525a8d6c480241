//! File sources and sinks.
