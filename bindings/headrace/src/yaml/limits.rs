//! Bounds on what aliases, includes, variables and `!repeat` may make of a small file.

use std::cell::Cell;

use super::{Node, Value};
use crate::diagnostics::{Diagnostic, Span};

const MOST_LEVELS: usize = 64;
const MOST_VALUES: usize = 500_000;
const MOST_FILES: usize = 10_000;
pub(super) const MOST_BYTES: usize = 32_000_000;

/// What one pipeline has used of the limits.
#[derive(Default)]
pub(crate) struct Allowance {
    values: Cell<usize>,
    bytes: Cell<usize>,
    files: Cell<usize>,
}

impl Allowance {
    pub(super) fn spend(&self, values: usize, bytes: usize, at: &Span) -> Result<(), Diagnostic> {
        self.values.update(|spent| spent + values);
        self.bytes.update(|spent| spent + bytes);
        let limit = if self.values.get() > MOST_VALUES {
            format!("{MOST_VALUES} values")
        } else if self.bytes.get() > MOST_BYTES {
            format!("{} MB of text", MOST_BYTES / 1_000_000)
        } else if self.files.get() > MOST_FILES {
            format!("{MOST_FILES} files")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(at, format_args!("the pipeline expands to more than {limit}"))
            .with_help("every use of an alias, include, variable or `!repeat` counts in full"))
    }

    pub(super) fn spend_file(&self, bytes: usize, at: &Span) -> Result<(), Diagnostic> {
        self.files.update(|spent| spent + 1);
        self.spend(0, bytes, at)
    }

    /// A copy of `node` that is to stand `depth` levels down.
    pub(super) fn copy(&self, node: &Node, depth: usize, at: &Span) -> Result<Node, Diagnostic> {
        self.spend_tree(node, depth, at)?;
        Ok(node.clone())
    }

    fn spend_tree(&self, node: &Node, depth: usize, at: &Span) -> Result<(), Diagnostic> {
        check_depth(depth, at)?;
        self.spend(1, node.as_text().map_or(0, str::len), at)?;
        match &node.value {
            Value::Scalar(_) => Ok(()),
            Value::List(items) => {
                items.iter().try_for_each(|item| self.spend_tree(item, depth + 1, at))
            }
            Value::Map(map) => map.iter().try_for_each(|(key, entry)| {
                self.spend(0, key.len(), at)?;
                self.spend_tree(&entry.node, depth + 1, at)
            }),
        }
    }
}

pub(super) fn check_depth(depth: usize, at: &Span) -> Result<(), Diagnostic> {
    if depth <= MOST_LEVELS {
        return Ok(());
    }
    Err(Diagnostic::error(at, format_args!("nested more than {MOST_LEVELS} levels deep")))
}
