//! Keeps passwords out of messages and out of the lines that they quote.

use std::cmp::Reverse;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Whether a key or variable of this name holds a credential.
pub(crate) fn is_secret_name(name: &str) -> bool {
    const PARTS: [&str; 8] = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "credential",
        "authorization",
        "apikey",
    ];
    // The shell's working directory.
    if name == "PWD" {
        return false;
    }
    let name = name.to_lowercase();
    let mut words = name.split(['_', '-']);
    PARTS.iter().any(|part| name.contains(part))
        || name.ends_with("_key")
        || name.ends_with("-key")
        || words.any(|word| matches!(word, "pass" | "pw" | "pwd" | "auth" | "dsn"))
}

/// Texts that must not be shown, each with what to show in its place.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(crate) fn add(&mut self, secret: &str, shown: &str) {
        if !secret.trim().is_empty() {
            self.0.push((secret.trim().to_owned(), shown.to_owned()));
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// `message` without these secrets, and without the password of any URL.
    pub(crate) fn hide(&self, message: &str) -> String {
        let mut secrets: Vec<_> = self.0.iter().collect();
        secrets.sort_by_key(|(secret, _)| Reverse(secret.len()));
        let hidden = secrets.iter().fold(message.to_owned(), |message, (secret, shown)| {
            replace_apart(&message, secret, shown)
        });
        if hidden.contains("://") { mask_url_passwords(&hidden) } else { hidden }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Replaces `secret`, but not where a short one is a piece of a word: `a` is in most messages.
fn replace_apart(text: &str, secret: &str, shown: &str) -> String {
    const TOO_LONG_FOR_CHANCE: usize = 6;
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let in_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if !in_word || secret.len() >= TOO_LONG_FOR_CHANCE {
            replaced.extend([&text[copied..start], shown]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// One star for each character, so that columns stay where they are. `${VAR}` gives nothing away.
fn stars(secret: &str) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?\$\{\w+\}["']?\s*$"#));
    if VARIABLE.is_match(secret) { secret.to_owned() } else { "*".repeat(secret.chars().count()) }
}

fn mask_url_passwords(text: &str) -> String {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(://[^\s:/]*:)(\S+)@"));
    let mask = |found: &Captures| format!("{}{}@", &found[1], stars(&found[2]));
    PASSWORD.replace_all(text, mask).into_owned()
}

/// A line of YAML with its credentials starred out. A value may stand on the line below its key.
pub(super) fn mask_line(line: &str, line_above: &str) -> String {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w-]+)["']?\s*(:-|:|=)\s*"#));
    let secret_starts = |line: &str| -> Vec<usize> {
        let names = NAME.captures_iter(line).filter(|found| is_secret_name(&found[1]));
        names.map(|found| found.get_match().end()).collect()
    };
    let opens_block = |start: &usize| line_above[*start..].chars().all(|c| "|>+- ".contains(c));
    let mut starts = secret_starts(line);
    if secret_starts(line_above).iter().any(opens_block) && !line.contains(": ") {
        starts.insert(0, line.len() - line.trim_start().len());
    }
    let mut masked = String::new();
    let mut copied = 0;
    for start in starts {
        if start >= copied {
            let end = start + value_length(&line[start..], line[..start].contains(['{', '[']));
            masked.extend([&line[copied..start], &stars(&line[start..end])]);
            copied = end;
        }
    }
    mask_url_passwords(&(masked + &line[copied..]))
}

/// Where the value that starts `text` ends. In doubt, that is the end of the line.
fn value_length(text: &str, in_brackets: bool) -> usize {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^("(\\.|[^"\\])*"|('[^']*')+)"#));
    static NEXT_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r",\s*[\w-]+:\s|[}\]]+\s*$"));
    let end = match in_brackets {
        false => None,
        true if text.starts_with(['"', '\'']) => QUOTED.find(text).map(|quoted| quoted.end()),
        true => NEXT_KEY.find(text).map(|next| next.start()),
    };
    end.unwrap_or(text.len())
}
