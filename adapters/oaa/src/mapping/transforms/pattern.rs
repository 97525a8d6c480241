//! `regex_match`, with patterns in Python's syntax.

use std::sync::LazyLock;

use arrow::array::StringArray;
use headrace_engine::{Error, Result};
use regex::{Captures, Regex};

use super::Made;
use crate::mapping::transform::{Convert, Verdict, put_text};
use crate::mapping::{Column, Options, Outcome};

/// Stands for group 0 in a pattern that had to consume what it only looks at.
const WHOLE: &str = "__whole";

pub(super) fn regex_match(options: &mut Options) -> Made {
    let pattern = options.required_text("pattern", r"'(\d+)'")?;
    let regex = compile(&pattern)?;
    let group = group_index(&regex, &options.text("group")?.unwrap_or_else(|| "1".to_owned()));
    let doubt = match group {
        Some(_) => "gave \"\" where the pattern does not match",
        None => "gave \"\", as the pattern lacks that group (`group: 0` is the whole match)",
    };
    Convert::doubting(doubt, move |column| {
        let printed = column.printed()?;
        let texts = StringArray::from_iter_values(printed.iter().map(Option::unwrap_or_default));
        let mut found = regex.capture_locations();
        Outcome::by_text(&Column::of(texts), |text, out| {
            let Some(group) = group.filter(|_| regex.captures_read(&mut found, text).is_some())
            else {
                out.push_str("");
                return if text.is_empty() { Verdict::Fine } else { Verdict::Doubtful };
            };
            match found.get(group) {
                Some((start, end)) => return put_text(out, &text[start..end]),
                None => out.push_null(),
            }
            Verdict::Fine
        })
    })
}

/// Where the group that the user means is among those of `regex`.
fn group_index(regex: &Regex, group: &str) -> Option<usize> {
    let named = |wanted| regex.capture_names().position(|name| name == Some(wanted));
    match (group.parse::<usize>(), named(WHOLE)) {
        (Ok(0), whole) => whole.or(Some(0)),
        (Ok(number), whole) => (0..regex.captures_len()).filter(|i| Some(*i) != whole).nth(number),
        (Err(_), _) => named(group),
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(&without_lookaround(&respell(pattern))).map_err(|error| {
        let error = error.to_string();
        let why = error.rsplit("error: ").next().unwrap_or(&error);
        let error = Error::config(format_args!("the pattern cannot be used: {why}"));
        let help = "a pattern may start with `(?<=...)` and end with `(?=...)`; \
                    it takes no other look-around, and no back-reference";
        let error = if why.contains("not supported") { error.with_help(help) } else { error };
        error.about("pattern")
    })
}

fn constant(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// An escape or a character class.
const ATOM: &str = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]";

/// Rewrites what Python and Rust spell differently.
fn respell(pattern: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        constant(&format!(r"(?s){ATOM}|\(\?#[^)]*\)|\{{(?:\d+,?\d*\}}|,\d+\}})?"))
    });
    static IN_CLASS: LazyLock<Regex> = LazyLock::new(|| constant(r"(?s)\\.-?|[\[&~]|-\\[dswDSW]"));
    let in_class = |found: &Captures| match found[0].as_bytes() {
        [b'\\', mark @ (b'<' | b'>'), ..] => format!("{}{}", char::from(*mark), &found[0][2..]),
        [b'\\', b'd' | b's' | b'w' | b'D' | b'S' | b'W', b'-'] => found[0].replace('-', r"\-"),
        [b'\\', ..] => found[0].to_owned(),
        _ => format!(r"\{}", &found[0]),
    };
    let respelt = TOKEN.replace_all(pattern, |found: &Captures| match &found[0] {
        r"\Z" => r"\z".to_owned(),
        "{" => r"\{".to_owned(),
        mark @ (r"\<" | r"\>") => mark[1..].to_owned(),
        comment if comment.starts_with('(') => String::new(),
        count if count.starts_with("{,") => count.replace('{', "{0"),
        class if class.starts_with('[') => {
            format!("[{}", IN_CLASS.replace_all(&class[1..], in_class))
        }
        other => other.to_owned(),
    });
    respelt.into_owned()
}

/// A single search finds the same with a leading `(?<=a)` or a trailing `(?=b)` consumed.
fn without_lookaround(pattern: &str) -> String {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let plain = format!(r"{ATOM}|[^()\\\[]");
        let group = format!(r"\((?:{plain}|\((?:{plain})*\))*\)");
        let inside = format!(r"(?:{plain}|{group})*");
        let unbranched = format!(r"(?:{ATOM}|[^()|\\\[]|{group})*?");
        let flags = r"(\(\?[imsx]+\))?";
        constant(&format!(
            r"(?s)^{flags}(?:\(\?<=({inside})\))?({unbranched})(?:\(\?=({inside})\))?$"
        ))
    });
    let looks_around = pattern.contains("(?<=") || pattern.contains("(?=");
    let Some(parts) = looks_around.then(|| PARTS.captures(pattern)).flatten() else {
        return pattern.to_owned();
    };
    let [flags, before, whole, after] =
        [1, 2, 3, 4].map(|part| parts.get(part).map_or("", |part| part.as_str()));
    format!("{flags}(?:{before})(?P<{WHOLE}>{whole})(?:{after})")
}
