//! What is wrong with a pipeline file, kept as data and shown with the line at fault.

mod secrets;
mod span;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Display};
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
pub(crate) use secrets::{Secrets, is_secret_name};
pub(crate) use span::{Span, TextFile};

/// More errors than this are only counted.
pub(crate) const MOST_SHOWN: usize = 100;

type Position = Option<(PathBuf, usize, usize)>;

/// One mistake.
#[derive(Debug)]
pub(crate) struct Diagnostic(Box<Parts>);

#[derive(Debug, Default)]
struct Parts {
    is_warning: bool,
    span: Option<Span>,
    message: String,
    help: Option<String>,
    secrets: Secrets,
}

impl Diagnostic {
    pub(crate) fn unplaced(message: impl ToString) -> Self {
        Self(Box::new(Parts { message: message.to_string(), ..Parts::default() }))
    }

    pub(crate) fn error(span: &Span, message: impl ToString) -> Self {
        Self::unplaced(message).moved_to(span)
    }

    pub(crate) fn warning(span: &Span, message: impl ToString) -> Self {
        Self::error(span, message).into_warning()
    }

    fn into_warning(mut self) -> Self {
        self.0.is_warning = true;
        self
    }

    pub(crate) fn moved_to(mut self, span: &Span) -> Self {
        self.0.span = Some(span.clone());
        self
    }

    pub(crate) fn with_help(self, help: impl ToString) -> Self {
        self.with_optional_help(Some(help))
    }

    pub(crate) fn with_optional_help(mut self, help: Option<impl ToString>) -> Self {
        self.0.help = help.map(|help| help.to_string()).or(self.0.help);
        self
    }

    pub(crate) fn hiding(mut self, secrets: &Secrets) -> Self {
        self.0.secrets.extend(secrets);
        self
    }

    pub(crate) fn is_warning(&self) -> bool {
        self.0.is_warning
    }

    fn position(&self) -> Position {
        self.0.span.as_ref().map(Span::position)
    }

    fn to_json(&self) -> serde_json::Value {
        let Parts { span, message, help, secrets, .. } = &*self.0;
        serde_json::json!({
            "message": secrets.hide(message),
            "help": help.as_ref().map(|help| secrets.hide(help)),
            "file": span.as_ref().map(|span| span.file.path.display().to_string()),
            "line": span.as_ref().map(|span| span.line),
            "column": span.as_ref().map(|span| span.offset + 1),
        })
    }

    fn render(&self, renderer: &Renderer) -> String {
        let Parts { span, message, help, secrets, .. } = &*self.0;
        let title = Level::ERROR.primary_title(secrets.hide(message));
        let help = help.as_ref().map(|help| Level::HELP.message(secrets.hide(help)));
        renderer
            .render(&[Group::with_title(title).elements(span.as_ref().map(quote)).elements(help)])
    }
}

fn quote(span: &Span) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
    let line = secrets::mask_line(span.file.line(span.line), span.file.line(span.line - 1));
    let byte_at = |column| line.char_indices().nth(column).map_or(line.len(), |(at, _)| at);
    let end = span.width.map_or(line.len(), |width| byte_at(span.offset + width));
    let marked = AnnotationKind::Primary.span(byte_at(span.offset)..end);
    Snippet::source(line + "\n")
        .path(span.file.path.display().to_string())
        .line_start(span.line)
        .annotation(marked)
}

/// On one line, as a log shows it.
impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { span, message, help, secrets, .. } = &*self.0;
        span.iter().try_for_each(|span| write!(f, "{span}: "))?;
        f.write_str(&secrets.hide(message))?;
        help.iter().try_for_each(|help| write!(f, "; {}", secrets.hide(help)))
    }
}

/// The mistakes of one pipeline, in the order of their lines. One that an alias or `!repeat`
/// copied is kept once.
#[derive(Default)]
pub(crate) struct Diagnostics {
    found: RefCell<BTreeMap<(Position, String), Diagnostic>>,
    silenced: RefCell<HashSet<Position>>,
    /// Set for oaa-runner's configs, which have always run with keys that mean nothing.
    pub(crate) forgives_unknown_keys: Cell<bool>,
    /// Set when the user's own code has failed, which is no mistake in the file.
    pub(crate) has_failure: Cell<bool>,
}

impl Diagnostics {
    pub(crate) fn push(&self, diagnostic: Diagnostic) {
        let position = diagnostic.position();
        if !self.silenced.borrow().contains(&position) {
            let key = (position, diagnostic.0.message.clone());
            self.found.borrow_mut().entry(key).or_insert(diagnostic);
        }
    }

    /// Reports a key that has no meaning where it stands.
    pub(crate) fn push_unknown_key(&self, found: Diagnostic) {
        self.push(if self.forgives_unknown_keys.get() { found.into_warning() } else { found });
    }

    /// The value, or `None` after noting the mistake.
    pub(crate) fn keep<T>(&self, outcome: Result<T, Diagnostic>) -> Option<T> {
        outcome.map_err(|mistake| self.push(mistake)).ok()
    }

    /// Drops whatever else is said about a value that has an error, as it would follow from that.
    pub(crate) fn silence(&self, span: &Span) {
        self.silenced.borrow_mut().insert(Some(span.position()));
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.found.borrow().values().any(|found| !found.0.is_warning)
    }

    pub(crate) fn has_error_at(&self, span: &Span) -> bool {
        let (found, position) = (self.found.borrow(), Some(span.position()));
        let from_here = found.range((position.clone(), String::new())..);
        from_here.take_while(|(key, _)| key.0 == position).any(|(_, found)| !found.0.is_warning)
    }

    /// Logs the warnings and returns the errors, none of which will show `secrets`.
    pub(crate) fn into_errors(self, secrets: &Secrets) -> Mistakes {
        let found = self.found.into_inner().into_values().map(|found| found.hiding(secrets));
        let (warnings, errors): (Vec<_>, _) = found.partition(|found| found.0.is_warning);
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Mistakes(errors, self.has_failure.get())
    }
}

/// The errors that keep a pipeline from running.
pub(crate) struct Mistakes(Vec<Diagnostic>, bool);

impl Mistakes {
    pub(crate) fn has_failure(&self) -> bool {
        self.1
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn render(&self, renderer: &Renderer) -> String {
        let mut shown: Vec<_> =
            self.0.iter().take(MOST_SHOWN).map(|mistake| mistake.render(renderer)).collect();
        match self.0.len() {
            0 | 1 => {}
            all @ ..=MOST_SHOWN => shown.push(format!("{all} mistakes; nothing was run")),
            _ => shown.push(format!("more than {MOST_SHOWN} mistakes; nothing was run")),
        }
        shown.join("\n\n")
    }

    pub(crate) fn to_json(&self) -> Vec<serde_json::Value> {
        self.0.iter().take(MOST_SHOWN).map(Diagnostic::to_json).collect()
    }
}

/// One to a line.
impl Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.iter().take(MOST_SHOWN).map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl From<Mistakes> for headrace_engine::Error {
    fn from(mistakes: Mistakes) -> Self {
        let rendered = mistakes.render(&Renderer::plain());
        let text = rendered.strip_prefix("error: ").unwrap_or(&rendered);
        if mistakes.has_failure() { Self::new(text) } else { Self::config(text) }
    }
}
