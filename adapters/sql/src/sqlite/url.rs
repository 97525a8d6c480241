//! What follows `sqlite:` in a URL.

use std::path::{Component, Path, PathBuf};

use headrace_engine::{Error, ErrorKind, Result};
use percent_encoding::percent_decode_str;

/// The URL's `mode` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    ReadOnly,
    ReadWrite,
    Create,
    Memory,
}

#[derive(Clone, Debug)]
pub(super) struct SqliteUrl {
    /// The path as the URL has it, for messages.
    pub(super) name: String,
    pub(super) access: Access,
    pub(super) folder: PathBuf,
}

impl SqliteUrl {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (path, parameters) = text.split_once('?').unwrap_or((text, ""));
        let path = path.strip_prefix("//").unwrap_or(path);
        let path = percent_decode_str(path).decode_utf8().unwrap_or(path.into());
        let name = match path.strip_prefix('/') {
            Some(rest) => format!("/{}", rest.trim_start_matches('/')),
            None => path.into_owned(),
        };
        let mut access = Access::Create;
        for parameter in parameters.split('&').filter(|parameter| !parameter.is_empty()) {
            access = parse_parameter(parameter).map_err(|error| error.about("url"))?;
        }
        if name == ":memory:" {
            access = Access::Memory;
        }
        if access != Access::Memory && (name.is_empty() || name.ends_with('/')) {
            return Err(Error::config("the URL names no database file")
                .with_help("write it as `sqlite:shop.db` or `sqlite:///data/shop.db`")
                .about("url"));
        }
        Ok(Self { name, access, folder: PathBuf::new() })
    }

    /// The one absolute path of the file, however the URL spells it and whether or not it exists.
    pub(super) fn path(&self) -> PathBuf {
        let path = self.folder.join(&self.name);
        let path = std::path::absolute(&path).unwrap_or(path);
        let real = resolve(&path);
        match (real.read_link(), real.parent()) {
            (Ok(missing_target), Some(folder)) => resolve(&folder.join(missing_target)),
            _ => real,
        }
    }

    /// What the sources and sinks of one file know it by.
    pub(super) fn key(&self) -> String {
        self.path().display().to_string()
    }

    /// Names the database in an error.
    pub(super) fn cannot(&self, verb: &str, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Interrupted => error,
            _ => error.context(format_args!("cannot {verb} {}", self.name)),
        }
    }

    pub(super) fn missing(&self) -> Error {
        let error = Error::new(format_args!("there is no file {}", self.path().display()));
        match self.name.strip_prefix('/').filter(|rest| self.folder.join(rest).is_file()) {
            Some(rest) => error.with_help(format_args!(
                "three slashes make a path absolute; did you mean `sqlite:{rest}`?"
            )),
            None => error,
        }
        .about("url")
    }
}

fn parse_parameter(parameter: &str) -> Result<Access> {
    match parameter.split_once('=').unwrap_or((parameter, "")) {
        ("mode", "ro") => Ok(Access::ReadOnly),
        ("mode", "rw") => Ok(Access::ReadWrite),
        ("mode", "rwc") => Ok(Access::Create),
        ("mode", "memory") => Ok(Access::Memory),
        ("mode", _) => Err(Error::config("the URL's `mode` must be `ro`, `rw`, `rwc` or `memory`")),
        (name, _) => Err(Error::config(format_args!("unknown URL parameter `{name}`"))
            .with_help("the only one is `mode`; write a `?` in a file's name as `%3F`")),
    }
}

/// Follows links as far as `path` exists.
fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, part| {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real.canonicalize().unwrap_or(real)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_or_more_slashes_are_absolute() {
        for (text, name) in [
            ("a.db", "a.db"),
            ("//a.db", "a.db"),
            ("//out/a%20b.db?mode=rwc", "out/a b.db"),
            ("100%.db", "100%.db"),
            ("/data/a.db", "/data/a.db"),
            ("///data/a.db", "/data/a.db"),
            ("////data/a.db", "/data/a.db"),
        ] {
            assert_eq!(SqliteUrl::parse(text).unwrap().name, name);
        }
    }
}
