//! Kafka sources and sinks.
