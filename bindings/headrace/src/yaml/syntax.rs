//! Explains a syntax error by the slip that usually causes it.

use std::sync::Arc;

use saphyr_parser::ScanError;

use crate::diagnostics::{Diagnostic, Span, TextFile};

const NO_BREAK_SPACE: char = '\u{a0}';

pub(super) fn explain(error: &ScanError, file: &Arc<TextFile>) -> Diagnostic {
    let span = Span::new(file, error.marker().line(), error.marker().col(), Some(1));
    // The parser may notice a tab only on the line after it, or blame the line before.
    let mut near = span.line.saturating_sub(1).max(1)..=span.line + 1;
    if let Some(indentation) = near.find_map(|number| odd_indentation(file, number)) {
        return indentation;
    }
    Diagnostic::error(&span, format_args!("invalid YAML: {}", error.info()))
        .with_optional_help(likely_fix(error.info(), file.line(span.line)))
}

/// What pasting from a web page or a word processor does to an unquoted value. It is valid YAML.
pub(super) fn pasting_slip(text: &str, span: &Span) -> Option<Diagnostic> {
    if text.starts_with(NO_BREAK_SPACE) {
        return odd_indentation(&span.file, span.line);
    }
    (text.starts_with(['\u{201c}', '\u{2018}']) && text.ends_with(['\u{201d}', '\u{2019}'])).then(
        || {
            Diagnostic::warning(span, "these curly quotes are part of the value")
                .with_help("if they are not meant to be, use straight ones")
        },
    )
}

fn odd_indentation(file: &Arc<TextFile>, line: usize) -> Option<Diagnostic> {
    let (offset, first) = file.line(line).chars().enumerate().find(|(_, c)| *c != ' ')?;
    let what = match first {
        '\t' => "a tab",
        NO_BREAK_SPACE => "a non-breaking space",
        _ => return None,
    };
    let span = Span::new(file, line, offset, Some(1));
    let odd = Diagnostic::error(&span, format_args!("this line is indented with {what}"));
    Some(odd.with_help("YAML is indented with plain spaces only"))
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
