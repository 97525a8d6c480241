//! Reads a file, and the files and directories that its `!include` tags name.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::limits::{Allowance, MOST_BYTES};
use super::parse::parse;
use super::{Entry, Map, Node, Value};
use crate::diagnostics::{Diagnostic, Diagnostics, Span, TextFile};
use crate::env::Env;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Inclusion {
    File,
    List,
    Named,
    MergedList,
    MergedMap,
}

pub(super) const INCLUDE_TAGS: [(&str, Inclusion); 5] = [
    ("!include", Inclusion::File),
    ("!include_dir_list", Inclusion::List),
    ("!include_dir_named", Inclusion::Named),
    ("!include_dir_merge_list", Inclusion::MergedList),
    ("!include_dir_merge_named", Inclusion::MergedMap),
];

/// The tree of the file at `path`, or `None` after reporting why a part of it is missing.
pub(crate) fn read(
    path: &Path,
    env: &Env,
    allowance: &Allowance,
    diagnostics: &Diagnostics,
) -> Option<Node> {
    let mut reader = Reader { env, allowance, diagnostics, open: Vec::new(), is_whole: true };
    let tree = reader.file(path, None, 0).map_err(|fatal| diagnostics.push(fatal)).ok()?;
    tree.filter(|_| reader.is_whole)
}

pub(super) struct Reader<'a> {
    env: &'a Env,
    pub(super) allowance: &'a Allowance,
    pub(super) diagnostics: &'a Diagnostics,
    /// The files being read, outermost first: what each one is, and how it was named.
    open: Vec<(PathBuf, PathBuf)>,
    is_whole: bool,
}

impl Reader<'_> {
    /// Reports a mistake that leaves a hole in the tree. Reading goes on, to find the others.
    pub(super) fn give_up(&mut self, mistake: Diagnostic) {
        self.diagnostics.push(mistake);
        self.is_whole = false;
    }

    /// What stands in place of `tag`, the text after an include tag.
    pub(super) fn include(
        &mut self,
        inclusion: Inclusion,
        tag: Node,
        depth: usize,
    ) -> Result<Node, Diagnostic> {
        let named = self.env.expand(tag.as_text().unwrap_or_default());
        let named = named.map_err(|error| tag.blame(&error))?;
        if let Some(name) = named.unset.first() {
            self.give_up(self.env.unset(name, Diagnostic::error, &tag.span));
            return Ok(tag);
        }
        let path = tag.span.file.path.parent().unwrap_or(Path::new("")).join(named.text);
        if inclusion == Inclusion::File {
            return Ok(self.file(&path, Some(&tag.span), depth)?.unwrap_or(tag));
        }
        let paths = yaml_files(&path).unwrap_or_else(|error| {
            self.give_up(unreadable(&path, &error, Some(&tag.span)));
            Vec::new()
        });
        let mut files = Vec::new();
        for path in paths {
            files.extend(self.file(&path, Some(&tag.span), depth)?.map(|node| (path, node)));
        }
        Ok(Node { value: self.combine(inclusion, files), span: tag.span })
    }

    fn combine(&mut self, inclusion: Inclusion, files: Vec<(PathBuf, Node)>) -> Value {
        let (mut list, mut map) = (Vec::new(), Map::new());
        for (path, mut node) in files {
            match (inclusion, &mut node.value) {
                (Inclusion::File | Inclusion::List, _) => list.push(node),
                (Inclusion::MergedList, Value::List(items)) => list.append(items),
                (Inclusion::MergedList, _) => self.give_up(node.unexpected("a list to merge")),
                (Inclusion::MergedMap, Value::Map(entries)) => map.append(entries),
                (Inclusion::MergedMap, _) => self.give_up(node.unexpected("a map to merge")),
                (Inclusion::Named, _) => {
                    let name = path.file_stem().unwrap_or_default().to_string_lossy();
                    if let Some(Entry { node, .. }) = map.insert(name.to_string(), node.into()) {
                        let clash = format_args!("{} is named `{name}` too", path.display());
                        self.give_up(node.error(clash).with_help("rename one of the files"));
                    }
                }
            }
        }
        match inclusion {
            Inclusion::Named | Inclusion::MergedMap => Value::Map(map),
            Inclusion::File | Inclusion::List | Inclusion::MergedList => Value::List(list),
        }
    }

    fn file(
        &mut self,
        path: &Path,
        named_at: Option<&Span>,
        depth: usize,
    ) -> Result<Option<Node>, Diagnostic> {
        let file = match TextFile::read(path, MOST_BYTES) {
            Ok(file) => Arc::new(file),
            Err(error) => {
                self.give_up(unreadable(path, &error, named_at));
                return Ok(None);
            }
        };
        let start = Span::start_of(&file);
        let named_at = named_at.unwrap_or(&start);
        self.allowance.spend_file(file.text.len(), named_at)?;
        // A pipe has no canonical path.
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(first) = self.open.iter().position(|(open, _)| *open == identity) {
            let ring = self.open[first..].iter().map(|(_, named)| named.as_path()).chain([path]);
            let ring: Vec<_> = ring.map(|path| path.display().to_string()).collect();
            let cycle = format_args!("a cycle: {}", ring.join(" includes "));
            return Err(Diagnostic::error(named_at, cycle));
        }
        self.open.push((identity, path.to_owned()));
        let tree = parse(&file, self, depth);
        self.open.pop();
        tree.map(Some)
    }
}

fn unreadable(path: &Path, error: &io::Error, named_at: Option<&Span>) -> Diagnostic {
    let message = format_args!("cannot read {}: {error}", path.display());
    match named_at {
        Some(span) => Diagnostic::error(span, message)
            .with_help("the path starts at the file that includes it"),
        None => Diagnostic::unplaced(message),
    }
}

/// A directory's own `*.yaml` files in name order, then those of its subdirectories. Links to
/// directories are not followed, so there is no cycle.
fn yaml_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let (mut own, mut nested) = (Vec::new(), Vec::new());
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            nested.extend(yaml_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "yaml") {
            own.push(path);
        } else if path.extension().is_some_and(|extension| extension == "yml") {
            tracing::warn!("{} is not included: its name must end in `.yaml`", path.display());
        }
    }
    own.extend(nested);
    Ok(own)
}
