//! Gives every column a name of its own, and the same name in every file of a glob.

use foldhash::{HashMap, HashSet};
use headrace_engine::columns::{free_name, number_repeats};

/// The name of a column that has none. `index` counts from 0.
pub(super) fn numbered(index: usize) -> String {
    format!("column_{}", index + 1)
}

/// Names empty header cells and numbers repeated ones. Returns each repeat with its new name.
pub(super) fn make_unique(names: &mut [String]) -> Vec<(String, String)> {
    let given: HashSet<String> = names.iter().cloned().collect();
    for (index, name) in names.iter_mut().enumerate().filter(|(_, name)| name.trim().is_empty()) {
        *name = free_name(&numbered(index), |name| given.contains(name));
    }
    number_repeats(names)
}

/// How the files read so far spell their columns.
#[derive(Default)]
pub(super) struct Spellings {
    exact: HashSet<String>,
    by_folded: HashMap<String, String>,
}

impl Spellings {
    /// Respells names that differ from an earlier file's only in case or padding.
    pub(super) fn align(&mut self, names: &mut [String]) {
        let fold = |name: &str| name.trim().to_lowercase();
        let mut own: HashSet<String> = names.iter().cloned().collect();
        for name in names.iter_mut().filter(|name| !self.exact.contains(*name)) {
            if let Some(earlier) = self.by_folded.get(&fold(name))
                && own.insert(earlier.clone())
            {
                name.clone_from(earlier);
            }
        }
        for name in names {
            self.by_folded.entry(fold(name)).or_insert_with(|| name.clone());
            self.exact.insert(name.clone());
        }
    }
}
