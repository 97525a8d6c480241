//! Reads a `.env` file as Python's tools do, since oaa-runner's were written for those.
//!
//! The shell dialect of the `dotenvy` crate would cut `pa$word` to `pa` without a word, and
//! refuses `Point of Sale` and `CORP\svc`.

use std::collections::HashMap;
use std::path::Path;

use super::Env;
use super::expand::{expand, name_length};
use crate::diagnostics::TextFile;

const MOST_BYTES: usize = 8_000_000;

/// The file may belong to another program, so what cannot be read is only a warning. That never
/// quotes the line, which is likely to hold a secret.
pub(super) fn read(path: &Path, outer: &Env) -> HashMap<String, String> {
    let mut variables = HashMap::new();
    let file = TextFile::read(path, MOST_BYTES)
        .inspect_err(|error| tracing::warn!("cannot read {}: {error}", path.display()));
    let Ok(file) = file else { return variables };
    let mut lines = (1..).zip(file.text.lines());
    let mut bytes = 0;
    while let Some((number, line)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let lookup = |name: &str| outer.get(name).or_else(|| variables.get(name).cloned());
        let more_lines = lines.by_ref().map(|(_, line)| line);
        let variable = assignment(line, more_lines)
            .and_then(|(name, value)| Some((name, expand(&value, &lookup).ok()?.text)));
        let Some((name, value)) = variable else {
            tracing::warn!("{}:{number}: skipped, as it is not `NAME=value`", path.display());
            continue;
        };
        if has_stray_escape(line, &value) {
            tracing::warn!(
                "{}:{number}: `\\n`, `\\r` or `\\t` is read as an escape; for a path or an account, \
                 use single quotes",
                path.display()
            );
        }
        bytes += value.len();
        if bytes > MOST_BYTES {
            let limit = MOST_BYTES / 1_000_000;
            tracing::warn!("{}:{number}: the rest is skipped, past {limit} MB", path.display());
            break;
        }
        variables.insert(name.to_owned(), value);
    }
    variables
}

/// True for `"CORP\nancy"`, but not for a key or a sentence, which have spaces.
fn has_stray_escape(line: &str, value: &str) -> bool {
    line.contains('\\') && value.trim().contains(['\n', '\r', '\t']) && !value.contains(' ')
}

fn assignment<'a>(
    line: &'a str,
    more_lines: impl Iterator<Item = &'a str>,
) -> Option<(&'a str, String)> {
    let after = |command: &str| {
        let (start, rest) = line.split_at_checked(command.len())?;
        start.eq_ignore_ascii_case(command).then(|| rest.trim_start())
    };
    // As cmd.exe, PowerShell and a Unix shell write it.
    let line = after("set \"")
        .and_then(|rest| rest.trim_end().strip_suffix('"'))
        .or_else(|| ["set ", "$env:", "export ", "export\t"].into_iter().find_map(after))
        .unwrap_or(line);
    let (name, value) = line.split_once('=')?;
    let is_name = |name: &&str| name_length(name) > 0 && !name.contains([' ', '\t', ':']);
    let name = Some(name.trim()).filter(is_name)?;
    let mut chars = value.trim_start().chars();
    let value = match chars.next() {
        Some('"' | '\'') if let Some(path) = windows_path(value.trim()) => path.to_owned(),
        Some(quote @ ('"' | '\'')) => quoted(
            quote,
            chars.chain(more_lines.flat_map(|line| "\n".chars().chain(line.chars()))),
        )?,
        _ => {
            let comment = value.find(" #").into_iter().chain(value.find("\t#")).min();
            value[..comment.unwrap_or(value.len())].trim().to_owned()
        }
    };
    Some((name, value))
}

/// What is quoted, if it is a Windows path whose backslashes are not doubled, as in `"C:\new"`.
fn windows_path(quoted: &str) -> Option<&str> {
    let (quote, rest) = quoted.split_at_checked(1)?;
    let (path, _) = rest.split_once(quote)?;
    let is_path =
        matches!(path.as_bytes(), [_, b':', b'\\', ..] | [b'\\', b'\\', ..] | [b'.', b'\\', ..]);
    (is_path && path.replace(r"\\", "").contains('\\')).then_some(path)
}

/// The text up to the closing quote, which may be on a later line.
fn quoted(quote: char, mut chars: impl Iterator<Item = char>) -> Option<String> {
    let mut value = String::new();
    loop {
        match chars.next()? {
            '\\' => match (quote, chars.next()?) {
                ('"', 'n') => value.push('\n'),
                ('"', 'r') => value.push('\r'),
                ('"', 't') => value.push('\t'),
                (_, escaped) if escaped == quote || escaped == '\\' => value.push(escaped),
                (_, other) => value.extend(['\\', other]),
            },
            end if end == quote => return Some(value),
            other => value.push(other),
        }
    }
}
