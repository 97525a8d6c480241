//! The variables of one run: the process's, then those of `.env` files.
//!
//! `${VAR}` and `getenv()` both read them here, so the two cannot disagree. The process's own
//! environment is never changed.

mod dotenv;
mod expand;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::RwLock;

use crate::diagnostics::{Diagnostic, Secrets, Span, is_secret_name};

/// Clones share their variables, so one that is set late reaches them all.
#[derive(Clone, Default)]
pub(crate) struct Env(Arc<RwLock<HashMap<String, Variable>>>);

struct Variable {
    value: String,
    origin: Arc<str>,
    /// A place of lower rank that gives it another value.
    overrides: Option<Arc<str>>,
    was_read: AtomicBool,
    /// True once Python code could have read it.
    is_exposed: AtomicBool,
    is_secret: bool,
}

impl Variable {
    fn new(value: String, origin: Arc<str>, is_secret: bool) -> Self {
        Self {
            value,
            origin,
            overrides: None,
            was_read: false.into(),
            is_exposed: false.into(),
            is_secret,
        }
    }
}

impl Env {
    /// In order of rank: the process, `.env` in `directory`, `.env` in the working directory,
    /// the file that `DOTENV_FILE` names.
    pub(crate) fn load(directory: &Path) -> Self {
        let env = Self::default();
        let process = std::env::vars_os().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        });
        env.fill("the environment", process);
        let mut files = vec![directory.join(".env"), ".env".into()];
        files.extend(std::env::var_os("DOTENV_FILE").map(Into::into));
        files.retain(|path| path.is_file());
        files.dedup_by_key(|path| path.canonicalize().ok());
        for path in files {
            env.fill(&path.display().to_string(), dotenv::read(&path, &env));
        }
        env
    }

    /// Sets those of `variables` that have no value yet.
    fn fill(&self, origin: &str, variables: impl IntoIterator<Item = (String, String)>) {
        let origin: Arc<str> = origin.into();
        let mut known = self.0.write();
        for (name, value) in variables {
            match known.get_mut(&name) {
                Some(first) if first.value == value => {}
                Some(first) => first.overrides = Some(origin.clone()),
                None => {
                    let variable = Variable::new(value, origin.clone(), is_secret_name(&name));
                    known.insert(name, variable);
                }
            }
        }
    }

    /// Sets `name` during the run. Whatever its name, the value counts as a secret.
    pub(crate) fn supply(&self, name: &str, value: &str) {
        let variable = Variable::new(value.to_owned(), "a hook".into(), true);
        self.0.write().insert(name.to_owned(), variable);
    }

    /// Sets `name` to what a module has put in its own environment.
    pub(crate) fn adopt(&self, name: &str, value: &str) {
        let variable = Variable::new(value.to_owned(), "a module".into(), is_secret_name(name));
        self.0.write().insert(name.to_owned(), variable);
    }

    /// Every variable, for a module, which may then read any of them.
    pub(crate) fn all(&self) -> Vec<(String, String)> {
        let known = self.0.read();
        known.values().for_each(|variable| variable.is_exposed.store(true, Relaxed));
        known.iter().map(|(name, variable)| (name.clone(), variable.value.clone())).collect()
    }

    /// Reads the variables whose names start with one of `prefixes`.
    pub(crate) fn starting_with(&self, prefixes: &[&str]) -> Vec<(String, String)> {
        let is_wanted = |name: &&String| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let names: Vec<_> = self.0.read().keys().filter(is_wanted).cloned().collect();
        names.into_iter().filter_map(|name| Some((name.clone(), self.get(&name)?))).collect()
    }

    /// Reads what the `getenv('NAME')` calls in `text` will, so that it is [in use](Self::in_use).
    pub(crate) fn read_named_in(&self, text: &str) {
        for call in text.split("getenv(").skip(1) {
            let name = call.trim_start().strip_prefix(['"', '\'']).unwrap_or_default();
            self.get(&name[..expand::name_length(name)]);
        }
    }

    /// The variables that have been read, for a process that is to load the same file.
    pub(crate) fn in_use(&self) -> Vec<(String, String)> {
        let known = self.0.read();
        let used = known.iter().filter(|(_, variable)| variable.was_read.load(Relaxed));
        used.map(|(name, variable)| (name.clone(), variable.value.clone())).collect()
    }

    pub(crate) fn is_secret(&self, name: &str) -> bool {
        self.0.read().get(name).map_or_else(|| is_secret_name(name), |known| known.is_secret)
    }

    /// The value of `name`. The first use of one that has two values says which is taken.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let known = self.0.read();
        let Variable { value, origin, overrides, was_read, .. } = known.get(name)?;
        if !was_read.swap(true, Relaxed)
            && let Some(other) = overrides
        {
            tracing::warn!("`{name}` is taken from {origin}; {other} gives it another value");
        }
        Some(value.clone())
    }

    /// The secrets among the values read so far. A very short one is left out:
    /// it would match a line number or a word by chance.
    pub(crate) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for (name, variable) in self.0.read().iter() {
            let is_known = variable.was_read.load(Relaxed) || variable.is_exposed.load(Relaxed);
            if is_known && variable.value.len() > 3 && variable.is_secret {
                secrets.add(&variable.value, &format!("${{{name}}}"));
            }
        }
        secrets
    }

    /// Says, as an error or a warning, that `name` has no value.
    pub(crate) fn unset(
        &self,
        name: &str,
        severity: fn(&Span, String) -> Diagnostic,
        span: &Span,
    ) -> Diagnostic {
        let known = self.0.read();
        let help = match known.keys().find(|other| other.eq_ignore_ascii_case(name)) {
            Some(other) => format!("did you mean `{other}`?"),
            None => format!("export it, put it in `.env`, or write `${{{name}:-default}}`"),
        };
        severity(span, format!("the variable `{name}` is not set")).with_help(help)
    }
}
