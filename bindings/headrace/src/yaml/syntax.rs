//! Explains a syntax error by the slip that usually causes it.

use std::sync::Arc;

use saphyr_parser::ScanError;

use crate::diagnostics::{Diagnostic, Span, TextFile};

pub(super) fn explain(error: &ScanError, file: &Arc<TextFile>) -> Diagnostic {
    let span = Span::new(file, error.marker().line(), error.marker().col(), Some(1));
    // The parser may notice a tab only on the line after it, or blame the line before.
    let tabbed = (span.line.saturating_sub(1).max(1)..=span.line + 1).find_map(|number| {
        let mut indentation = file.line(number).chars().take_while(|c| matches!(c, ' ' | '\t'));
        Some(Span::new(file, number, indentation.position(|c| c == '\t')?, Some(1)))
    });
    if let Some(tab) = tabbed {
        return Diagnostic::error(&tab, "this line is indented with a tab")
            .with_help("YAML is indented with spaces only");
    }
    Diagnostic::error(&span, format_args!("invalid YAML: {}", error.info()))
        .with_optional_help(likely_fix(error.info(), file.line(span.line)))
}

fn likely_fix(complaint: &str, line: &str) -> Option<&'static str> {
    let about = |word| complaint.contains(word);
    Some(if about("flow") && line.contains("${") {
        "inside `{...}` or `[...]`, put a value with `${VAR}` in quotes"
    } else if about("escape") || about("hexadecimal") {
        "a backslash is special in double quotes; use single quotes"
    } else if about("anchor") || about("alias") {
        "`*name` refers to an earlier `&name` in this file; quote a value that starts with `*`"
    } else if about("quoted") {
        "close the quote, or put the whole value in quotes of the other kind"
    } else if about("mapping values") {
        "line this key up with its neighbours, or put a value that holds `: ` in quotes"
    } else if about("flow") {
        "close each `{` and `[`, and put a value that holds one of `{}[],` in quotes"
    } else if about("block") || about("simple key") || about("indentation") {
        "line each key up with its neighbours, and follow it with `: `"
    } else {
        return None;
    })
}
