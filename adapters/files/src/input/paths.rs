//! Finds the files that a path or a glob stands for.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use headrace_engine::unpublished::is_staging_file;
use headrace_engine::{Error, Result, suggest};

use super::{InputFile, WHOLE};
use crate::STANDARD_STREAM;
use crate::codec::Codec;
use crate::remote::{Object, Variables, url_in};

/// The files that `written` names from `base`, in name order. `codec` applies to those whose own
/// name shows none.
pub(crate) fn find(
    base: &Path,
    written: &Path,
    codec: Codec,
    variables: &Variables,
) -> Result<Vec<InputFile>> {
    if written == Path::new(STANDARD_STREAM) {
        return Ok(vec![listed("stdin", None, codec)]);
    }
    let pattern = written.to_str().filter(|text| text.contains(['*', '?', '[']));
    let mut files: Vec<_> = match (url_in(written), pattern) {
        (Some(url), _) => {
            let objects = Object::named(url, variables)?.matches()?.into_iter();
            objects
                .map(|(name, size, object)| InputFile {
                    object: Some(object),
                    ..listed(&name, Some(size), codec)
                })
                .collect()
        }
        (_, Some(pattern)) if !base.join(written).exists() => matches(base, pattern)?
            .iter()
            .map(|name| describe(base, name, codec))
            .collect::<Result<_>>()?,
        _ => vec![describe(base, written, codec)?],
    };
    let source_bytes = files.iter().map(|file| file.size).sum();
    let mut bytes_before = 0;
    for file in &mut files {
        (file.bytes_before, file.source_bytes) = (bytes_before, source_bytes);
        bytes_before += file.size.unwrap_or(0);
    }
    Ok(files)
}

/// The files that match, spelt as `pattern` is: relative to `base` unless it is absolute.
fn matches(base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let base = match Path::new(pattern).is_absolute() {
        true => PathBuf::new(),
        false => std::path::absolute(base.join("."))?,
    };
    let full = Path::new(&Pattern::escape(&base.to_string_lossy())).join(pattern);
    // As in a shell, `*` passes over hidden files, such as the `._` copies that macOS leaves.
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let paths = glob::glob_with(&full.to_string_lossy(), options).map_err(|error| {
        Error::config(format_args!("`{pattern}` is not a valid glob: {}", error.msg)).about("path")
    })?;
    let mut names = Vec::new();
    for path in paths {
        let path = path?;
        // Office keeps such a file beside each that is open.
        let is_lock =
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"~$"));
        if !path.is_dir() && !is_staging_file(&path) && !is_lock {
            names.push(path.strip_prefix(&base).unwrap_or(&path).to_owned());
        }
    }
    if names.is_empty() {
        let error = Error::new(format_args!("no file matches {pattern}")).about("path");
        return Err(match base.as_os_str().is_empty() {
            true => error,
            false => error.with_help(format_args!("the path starts at {}", base.display())),
        });
    }
    names.sort();
    Ok(names)
}

fn describe(base: &Path, written: &Path, codec: Codec) -> Result<InputFile> {
    let name = written.to_string_lossy();
    let path = base.join(written);
    let metadata = path.metadata().map_err(|error| {
        let help = (error.kind() == ErrorKind::NotFound).then(|| help_for_missing(&path));
        let error = Error::from(error).context(format_args!("cannot read {name}")).about("path");
        help.into_iter().fold(error, Error::with_help)
    })?;
    if metadata.is_dir() {
        return Err(Error::new(format_args!("cannot read {name}: it is a folder"))
            .with_help(format_args!("to read its files, use {}", written.join("*").display()))
            .about("path"));
    }
    Ok(InputFile {
        path: Some(path),
        ..listed(&name, metadata.is_file().then_some(metadata.len()), codec)
    })
}

fn listed(name: &str, size: Option<u64>, codec: Codec) -> InputFile {
    let codec = match Codec::split_extension(name).1 {
        Codec::None => codec,
        own => own,
    };
    InputFile {
        name: name.into(),
        path: None,
        object: None,
        codec,
        size,
        bytes_before: 0,
        source_bytes: None,
        counted: WHOLE,
        share: WHOLE,
    }
}

/// Names a file with nearly that name, or else says where the file was looked for.
fn help_for_missing(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let nearest = || {
        let entries = path.parent()?.read_dir().ok()?.flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        suggest(path.file_name()?.to_str()?, names).filter(|help| help.starts_with("did you mean"))
    };
    nearest().unwrap_or_else(|| format!("looked for {}", path.display()))
}
