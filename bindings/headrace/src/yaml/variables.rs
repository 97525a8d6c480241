//! Puts the values of `${VAR}` into a tree, never into its keys.
//!
//! Substituting and complaining are separate steps, so that whatever supplies a variable late can
//! run between a first substitution and a second one on the tree as written.

use super::scalar::Scalar;
use super::{Allowance, Node, Value};
use crate::diagnostics::{Diagnostic, Diagnostics, Span, is_secret_name};
use crate::env::Env;

/// A copy of `written` with every variable that has a value replaced, in one pass.
pub(crate) fn substitute(
    written: &Node,
    env: &Env,
    allowance: &Allowance,
) -> Result<Node, Diagnostic> {
    let mut tree = written.clone();
    let mut outcome = Ok(());
    tree.each_scalar("", &mut |key, span, scalar| {
        if outcome.is_ok() {
            outcome = substitute_in(scalar, key, span, env)
                .and_then(|growth| allowance.spend(0, growth, span));
        }
    });
    outcome.map(|()| tree)
}

/// Returns the number of bytes that `scalar` grew by.
fn substitute_in(
    scalar: &mut Scalar,
    key: &str,
    span: &Span,
    env: &Env,
) -> Result<usize, Diagnostic> {
    if !scalar.text.contains("${") {
        if is_secret_name(key) {
            scalar.secrets.add(&scalar.text, "***");
        }
        return Ok(0);
    }
    let expanded = env.expand(&scalar.text).map_err(|error| Diagnostic::error(span, error))?;
    for (name, value) in &expanded.used {
        // Any value may be a secret, but an error about a file is useless without its path.
        if env.is_secret(name) || !is_path(key) {
            scalar.secrets.add(value, &format!("${{{name}}}"));
        }
    }
    let growth = expanded.text.len().saturating_sub(scalar.text.len());
    (scalar.text, scalar.unset, scalar.is_plain) = (expanded.text, expanded.unset, false);
    Ok(growth)
}

/// The variables that `tree` still names, each with its place.
pub(crate) fn unset_in(tree: &Node) -> Vec<(&str, &Span)> {
    let mut unset = Vec::new();
    for node in tree.walk() {
        if let Value::Scalar(scalar) = &node.value {
            unset.extend(scalar.unset.iter().map(|name| (name.as_str(), &node.span)));
        }
    }
    unset
}

/// Reports each variable left in `tree`: as an error where its text would pick the wrong thing.
pub(crate) fn report_unset(tree: &mut Node, env: &Env, diagnostics: &Diagnostics) {
    tree.each_scalar("", &mut |key, span, scalar| {
        for name in &scalar.unset {
            if scalar.repeats || must_be_set(key) || is_secret_name(name) {
                diagnostics.push(env.unset(name, Diagnostic::error, span));
                diagnostics.silence(span);
            } else {
                diagnostics.push(env.unset(name, Diagnostic::warning, span));
            }
        }
    });
}

fn last_word(key: &str) -> String {
    key.rsplit('_').next().unwrap_or(key).to_lowercase()
}

fn is_path(key: &str) -> bool {
    matches!(last_word(key).as_str(), "path" | "filepath" | "directory")
}

fn must_be_set(key: &str) -> bool {
    const NAMES: [&str; 10] = [
        "name",
        "username",
        "source",
        "datasource",
        "input",
        "table",
        "class",
        "connection",
        "host",
        "url",
    ];
    is_path(key) || is_secret_name(key) || NAMES.contains(&last_word(key).as_str())
}
