//! The engine's promises, shown with components that do nothing else.

mod flow;
mod lifecycle;
mod parts;
mod rejects;
