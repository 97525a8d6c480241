//! `${NAME}` and `${NAME:-default}` in one text. A variable's value is never expanded again.

use headrace_engine::{Error, Result};

use super::Env;

const MOST_BYTES: usize = 8_000_000;
const MOST_NESTED_DEFAULTS: usize = 16;

#[derive(Default)]
pub(crate) struct Expanded {
    /// A variable with no value and no default stays as written.
    pub(crate) text: String,
    /// Each variable that was replaced, and by what.
    pub(crate) used: Vec<(String, String)>,
    pub(crate) unset: Vec<String>,
}

impl Env {
    pub(crate) fn expand(&self, text: &str) -> Result<Expanded> {
        expand(text, &|name| self.get(name))
    }
}

pub(super) fn expand(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Expanded> {
    let mut expanded = Expanded::default();
    expanded.append(text, lookup, 0)?;
    Ok(expanded)
}

impl Expanded {
    fn append(
        &mut self,
        mut text: &str,
        lookup: &dyn Fn(&str) -> Option<String>,
        depth: usize,
    ) -> Result<()> {
        if depth > MOST_NESTED_DEFAULTS {
            let limit = format_args!("defaults are nested more than {MOST_NESTED_DEFAULTS} deep");
            return Err(Error::config(limit));
        }
        while let Some((before, after)) = text.split_once("${") {
            self.text.push_str(before);
            let Some((name, default, rest)) = reference(after)? else {
                self.text.push_str("${");
                text = after;
                continue;
            };
            let start = self.text.len();
            match (lookup(name).filter(|value| !value.is_empty() || default.is_none()), default) {
                (Some(value), _) => self.text.push_str(&value),
                (None, Some(default)) => self.append(default, lookup, depth + 1)?,
                (None, None) => {
                    self.text.extend(["${", name, "}"]);
                    self.unset.push(name.to_owned());
                }
            }
            self.used.push((name.to_owned(), self.text[start..].to_owned()));
            if self.text.len() > MOST_BYTES {
                let limit = MOST_BYTES / 1_000_000;
                return Err(Error::config(format_args!("this expands to more than {limit} MB")));
            }
            text = rest;
        }
        self.text.push_str(text);
        Ok(())
    }
}

/// Splits what follows a `${` into the name, the default and the text after the `}`.
fn reference(text: &str) -> Result<Option<(&str, Option<&str>, &str)>> {
    let (name, rest) = text.split_at(name_length(text));
    if name.is_empty() {
        return Ok(None);
    }
    let Some(default) = rest.strip_prefix(":-") else {
        return Ok(rest.strip_prefix('}').map(|rest| (name, None, rest)));
    };
    let mut open = 1;
    let end = default.find(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        open == 0
    });
    let end =
        end.ok_or_else(|| Error::config(format_args!("`${{{name}:-` has no closing `}}`")))?;
    Ok(Some((name, Some(&default[..end]), &default[end + 1..])))
}

/// The length of the variable name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}
