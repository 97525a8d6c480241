//! The text of a first pipeline.

use std::path::Path;

use headrace_files::ReadOptions;

use super::Columns;
use super::evidence::Proposal;

/// A name for the file's source that needs no quotes in YAML or a shell.
pub(super) fn source_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = file.split('.').next().unwrap_or_default();
    let words: Vec<_> =
        stem.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    Some(words.join("_")).filter(|name| !name.is_empty()).unwrap_or_else(|| "data".to_owned())
}

pub(super) fn render(name: &str, path: &Path, options: &ReadOptions, columns: &Columns) -> String {
    let mut lines = vec![
        "# headrace check pipeline.yaml     finds mistakes".to_owned(),
        "# headrace preview pipeline.yaml   shows the first rows".to_owned(),
        "# headrace run pipeline.yaml       writes the sinks".to_owned(),
        "sources:".to_owned(),
        format!("  {}:", scalar(name)),
        format!("    path: {}", scalar(&path.to_string_lossy())),
    ];
    for (key, value) in [("format", &options.format), ("encoding", &options.encoding)] {
        lines.extend(value.iter().map(|value| format!("    {key}: {}", scalar(value))));
    }
    let proposals: Vec<_> = columns.iter().map(|(name, seen)| (name, seen.proposal())).collect();
    if proposals.iter().any(|(_, proposal)| proposal.is_some()) {
        lines.push("    schema:".to_owned());
        lines.extend(proposals.iter().map(|(name, proposal)| schema_line(name, proposal.as_ref())));
    }
    lines.extend([
        "sinks:".to_owned(),
        "  parquet:".to_owned(),
        format!("    input: {}", scalar(name)),
        format!("    path: {}", unused_path(name, "parquet")),
        "  # Takes the rows that do not fit. Without it, the first of them fails the run."
            .to_owned(),
        "  rejects:".to_owned(),
        format!("    input: {name}.rejects"),
        format!("    path: {}\n", unused_path(&format!("{name}_rejects"), "jsonl")),
    ]);
    lines.join("\n")
}

/// A column that stays text is left out, since even `string` would trim its values.
fn schema_line(column: &str, proposal: Option<&Proposal>) -> String {
    let column = scalar(column);
    match proposal {
        None => format!("      # {column} stays text"),
        Some(Proposal { name, option: None }) => format!("      {column}: {name}"),
        Some(Proposal { name, option: Some((key, value)) }) => {
            format!("      {column}: {{type: {}, {key}: {}}}", scalar(name), scalar(value))
        }
    }
}

/// The first run must not replace a file of the user's, least of all its own input.
fn unused_path(stem: &str, extension: &str) -> String {
    let numbered = (2..).map(|number| format!("out/{stem}_{number}.{extension}"));
    let mut paths = [format!("out/{stem}.{extension}")].into_iter().chain(numbered);
    paths.find(|path| !Path::new(path).exists()).unwrap_or_default()
}

/// `text` as YAML, in quotes unless every reader takes it for text.
fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
        && !WORDS.contains(&text.to_lowercase().as_str());
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
