//! A dataflow engine: Arrow batches through a parallel graph, declared in YAML or code.
