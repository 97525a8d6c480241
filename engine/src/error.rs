//! The one error type: where it happened, what went wrong and what to do, kept as data.

use std::fmt::{self, Debug, Display};

/// The result of anything that can fail a run.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a run stopped, which decides the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The pipeline is wrong as written.
    Config,
    /// The data, a hook or the machine failed.
    Failed,
    /// The run was cancelled.
    Interrupted,
}

/// A failure, shown as `node: hook: location: message` and a line of help.
///
/// Any standard error converts with `?`, which is why this type is not one itself.
pub struct Error(Box<Parts>);

struct Parts {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    node: Option<String>,
    hook: Option<String>,
    location: Option<String>,
    subject: Option<String>,
    cause: Option<Cause>,
}

impl Error {
    /// The data, a hook or the machine failed.
    pub fn new(message: impl Display) -> Self {
        Self::of_kind(ErrorKind::Failed, message)
    }

    /// The pipeline is wrong as written.
    pub fn config(message: impl Display) -> Self {
        Self::of_kind(ErrorKind::Config, message)
    }

    /// The run was cancelled.
    pub fn interrupted() -> Self {
        Self::of_kind(ErrorKind::Interrupted, "interrupted")
    }

    fn of_kind(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Parts {
            kind,
            message: message.to_string(),
            help: None,
            node: None,
            hook: None,
            location: None,
            subject: None,
            cause: None,
        }))
    }

    /// Says how to fix it.
    #[must_use]
    pub fn with_help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Says which of `known` a misspelt `name` resembles, or lists them.
    #[must_use]
    pub fn with_suggestion<S: AsRef<str>>(
        mut self,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        self.0.help = suggest(name, known).or(self.0.help);
        self
    }

    /// Names the place in the input, unless a closer one is known already.
    #[must_use]
    pub fn at(mut self, location: impl Display) -> Self {
        self.0.location.get_or_insert_with(|| location.to_string());
        self
    }

    /// Names the option or input at fault, so that a config file's line can be shown.
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.subject = Some(subject.to_string());
        self
    }

    /// Puts what was being done before the message.
    #[must_use]
    pub fn context(mut self, doing: impl Display) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    pub(crate) fn in_node(mut self, node: &str) -> Self {
        if self.0.kind != ErrorKind::Interrupted {
            self.0.node.get_or_insert_with(|| node.to_owned());
        }
        self
    }

    pub(crate) fn in_hook(mut self, hook: &str) -> Self {
        self.0.hook.get_or_insert_with(|| hook.to_owned());
        self
    }

    /// Why the run stopped.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the place or the help.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How to fix it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The node that failed.
    pub fn node(&self) -> Option<&str> {
        self.0.node.as_deref()
    }

    /// The hook that failed.
    pub fn hook(&self) -> Option<&str> {
        self.0.hook.as_deref()
    }

    /// The place in the input.
    pub fn location(&self) -> Option<&str> {
        self.0.location.as_deref()
    }

    /// The option or input at fault.
    pub fn subject(&self) -> Option<&str> {
        self.0.subject.as_deref()
    }

    /// The error this one was converted from, if it is an `E`.
    pub fn cause<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.cause.as_ref()?.downcast_ref()
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(cause: E) -> Self {
        let mut error = Self::new(&cause);
        error.0.cause = Some(Box::new(cause));
        error
    }
}

impl From<Error> for Box<dyn std::error::Error> {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

impl From<Error> for Cause {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(node) = self.node() {
            write!(f, "{node}: ")?;
        }
        if let Some(hook) = self.hook() {
            write!(f, "hook `{hook}`: ")?;
        }
        if let Some(location) = self.location() {
            write!(f, "{location}: ")?;
        }
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Help for a misspelt `name`: the nearest of `known`, or else the first few of them.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    const MOST_LISTED: usize = 12;
    let known: Vec<S> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let name = name.to_lowercase();
    let distance = |other: &str| strsim::osa_distance(&name, &other.to_lowercase());
    let nearest = known.iter().min_by_key(|other| distance(other))?;
    if distance(nearest) <= name.chars().count().div_ceil(3) {
        return Some(format!("did you mean `{nearest}`?"));
    }
    let listed: Vec<_> = known.iter().take(MOST_LISTED).map(|other| format!("`{other}`")).collect();
    let more = if known.len() > MOST_LISTED { ", ..." } else { "" };
    Some(format!("expected one of {}{more}", listed.join(", ")))
}
