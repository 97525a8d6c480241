//! Gives every column a name of its own, and the same name in every file of a glob.

use foldhash::{HashMap, HashSet};

/// The name of a column that has none. `index` counts from 0.
pub(super) fn numbered(index: usize) -> String {
    format!("column_{}", index + 1)
}

/// Names empty header cells and numbers repeated ones. Returns each repeat with its new name.
pub(super) fn make_unique(names: &mut [String]) -> Vec<(String, String)> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut counts: HashMap<String, usize> = HashMap::default();
    let mut repeats = Vec::new();
    for (index, name) in names.iter_mut().enumerate() {
        let is_empty = name.trim().is_empty();
        if is_empty {
            *name = numbered(index);
            if taken.insert(name.clone()) {
                continue;
            }
            *name = unused(name, &mut 2, &mut taken);
            continue;
        }
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            let new = unused(name, count, &mut taken);
            repeats.push((std::mem::replace(name, new.clone()), new));
        }
    }
    repeats
}

fn unused(name: &str, number: &mut usize, taken: &mut HashSet<String>) -> String {
    loop {
        let candidate = format!("{name}_{number}");
        if taken.insert(candidate.clone()) {
            return candidate;
        }
        *number += 1;
    }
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
