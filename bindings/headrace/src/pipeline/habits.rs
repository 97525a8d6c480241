//! The ways of oaa-runner that an `app` block turns on.
//!
//! Numbering rows makes them queue for one thread, and blanking a typed column rewrites it. So
//! each is left out where the file shows that nothing could tell the difference.

use std::sync::LazyLock;

use regex::Regex;

use super::Loader;
use crate::yaml::Node;

/// Keys that hand whole rows to code which the file does not show.
const OPAQUE_READERS: [&str; 5] =
    ["logic_modules", "hooks", "record_transforms", "custom_module", "fetch_module"];

#[derive(Clone, Copy)]
pub(super) struct Habits<'a> {
    sources: Option<&'a Node>,
    /// Whether anything may read the `row` column.
    pub(super) numbers_rows: bool,
    /// Whether anything reads finished tables but the app, to which null is blank anyway.
    pub(super) blanks_nulls: bool,
}

impl<'a> Loader<'a> {
    pub(super) fn with_habits_of(self, tree: &'a Node) -> Self {
        let habits = tree.get("app").map(|_| Habits::of(tree, self));
        self.diagnostics.forgives_unknown_keys.set(habits.is_some());
        Self { habits, ..self }
    }
}

impl<'a> Habits<'a> {
    fn of(tree: &'a Node, loader: Loader) -> Self {
        let nodes = tree.walk();
        let under = |key: &'a str| nodes.iter().filter_map(move |node| node.get(key));
        let texts = |node: &'a Node| node.walk().into_iter().filter_map(Node::as_text);
        let is_seen_whole = OPAQUE_READERS.into_iter().flat_map(under).flat_map(texts).count() > 0
            || under("input").flat_map(texts).any(|input| !input.ends_with(".rejects"));

        let keys = nodes.iter().filter_map(|node| node.as_map()).flat_map(|map| map.keys());
        let mapping_files = under("mapping_filepath").filter_map(Node::as_text);
        let mut mapping_files =
            mapping_files.filter_map(|path| std::fs::read(loader.scope.path(path)).ok());
        let names_row = texts(tree).chain(keys.map(String::as_str)).any(may_read_row_number)
            || mapping_files.any(|mut bytes| {
                // Without its zero bytes, UTF-16 shows the word too.
                bytes.retain(|byte| *byte != 0);
                may_read_row_number(&String::from_utf8_lossy(&bytes))
            });
        Self {
            sources: tree.get("sources"),
            numbers_rows: is_seen_whole || names_row,
            blanks_nulls: is_seen_whole || under("source").next().is_some(),
        }
    }

    /// The input that `child` gets when it names `parent`: raw rows if that is declared later.
    pub(super) fn input(self, child: &str, parent: &str) -> String {
        let position = |name| self.sources?.as_map()?.get_index_of(name);
        let suffix = if position(parent) > position(child) { ".raw" } else { "" };
        format!("{parent}{suffix}")
    }
}

/// True unless each `row` in the text only picks another column by its name.
fn may_read_row_number(text: &str) -> bool {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)\b(?i:row)\b(?:(?:\.get\(['"]|\.|\[['"])(\w+))?"#)
            .expect("the pattern is a constant")
    });
    const WHOLE_ROW: [&str; 7] = ["row", "flds", "get", "index", "count", "keys", "items"];
    let is_wide = |name: &str| WHOLE_ROW.iter().any(|word| word.eq_ignore_ascii_case(name));
    text.to_ascii_lowercase().contains("row")
        && MENTION.captures_iter(text).any(|found| found.get(1).is_none_or(|m| is_wide(m.as_str())))
}
