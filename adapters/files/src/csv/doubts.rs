//! Rows that are read, but perhaps not as their author meant. Each kind gets one warning a file.

use std::collections::BTreeMap;

use headrace_engine::Place;
use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    Padded,
    RepeatsHeader,
    HoldsRows,
}

impl Doubt {
    fn describe(self) -> &'static str {
        match self {
            Self::Padded => "the row is short, so its missing fields are null",
            Self::RepeatsHeader => "the row repeats the header, and is read as data",
            Self::HoldsRows => "a quoted cell holds what look like rows; check for stray quotes",
        }
    }
}

/// It warns when the file's last chunk lets go of it. The default is for text of our own, and
/// never does.
#[derive(Default)]
pub(super) struct Doubts {
    place: Option<Place>,
    /// The first line of each kind, and how many rows there are.
    found: Mutex<BTreeMap<Doubt, (u64, u64)>>,
}

impl Doubts {
    pub(super) fn new(place: Place) -> Self {
        Self { place: Some(place), found: Mutex::default() }
    }

    #[cold]
    pub(super) fn add(&self, doubt: Doubt, line: u64) {
        let mut found = self.found.lock();
        let (first, count) = found.entry(doubt).or_insert((line, 0));
        (*first, *count) = (line.min(*first), *count + 1);
    }
}

impl Drop for Doubts {
    fn drop(&mut self) {
        let Some(place) = &self.place else { return };
        for (doubt, (line, count)) in self.found.get_mut() {
            let others = match *count - 1 {
                0 => String::new(),
                rows => format!(", as in {} further on", count_rows(rows)),
            };
            tracing::warn!("{}: {}{others}", place.at(*line), doubt.describe());
        }
    }
}

pub(super) fn count_rows(rows: u64) -> String {
    format!("{rows} row{}", if rows == 1 { "" } else { "s" })
}
