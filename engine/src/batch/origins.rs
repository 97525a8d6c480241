//! Where each row came from, so that an error can name the place after filters, sorts and joins.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use indexmap::IndexSet;

/// A row's key holds its position in the low bits and the index of its place above them.
const POSITION_BITS: u32 = 40;
const POSITION_MASK: u64 = (1 << POSITION_BITS) - 1;

/// A file, table or page, and what its rows are counted in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize, serde::Serialize)]
pub struct Place {
    name: Arc<str>,
    unit: Cow<'static, str>,
}

impl Place {
    /// A text file, whose positions are line numbers: `orders.csv:14`.
    pub fn lines(name: impl Into<Arc<str>>) -> Self {
        Self::counted(name, "")
    }

    /// A place whose positions count `unit`s, such as `row`: `orders.parquet, row 14`.
    pub fn counted(name: impl Into<Arc<str>>, unit: &'static str) -> Self {
        Self { name: name.into(), unit: unit.into() }
    }

    /// One position in it, counted from 1.
    pub fn at(&self, position: u64) -> Location {
        Location { place: self.clone(), position }
    }
}

/// The place and position that one row came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    place: Place,
    position: u64,
}

impl Location {
    /// The line or row number, counted from 1.
    pub fn position(&self) -> u64 {
        self.position
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place: Place { name, unit }, position } = self;
        match (&**name, &**unit) {
            ("", unit) => write!(f, "{unit} {position}"),
            (name, "") => write!(f, "{name}:{position}"),
            (name, unit) => write!(f, "{name}, {unit} {position}"),
        }
    }
}

/// The location of every row of a batch.
#[derive(Clone, Debug)]
pub struct Origins {
    pub(crate) places: Arc<[Place]>,
    pub(crate) keys: ScalarBuffer<u64>,
}

impl Origins {
    /// Rows at these positions of one place.
    pub fn new(place: Place, positions: Vec<u64>) -> Self {
        Self { places: Arc::new([place]), keys: positions.into() }
    }

    /// `rows` rows, one after another from position `first`.
    pub fn consecutive(place: Place, first: u64, rows: usize) -> Self {
        Self::new(place, (first..first + rows as u64).collect())
    }

    /// Rows that the engine numbers once it knows where they stand.
    pub(crate) fn unknown(rows: usize) -> Self {
        Self::consecutive(Place::counted("", "row"), 1, rows)
    }

    pub(crate) fn of<'a>(locations: impl Iterator<Item = &'a Location>) -> Self {
        let mut places = IndexSet::new();
        let keys = locations.map(|location| {
            (places.insert_full(&location.place).0 as u64) << POSITION_BITS | location.position
        });
        let keys = keys.collect();
        Self { places: places.into_iter().cloned().collect(), keys }
    }

    pub(crate) fn is_unknown(&self) -> bool {
        matches!(&*self.places, [only] if only.name.is_empty())
    }

    /// Where `row` came from.
    pub fn location(&self, row: usize) -> Location {
        let key = self.keys[row];
        self.places[(key >> POSITION_BITS) as usize].at(key & POSITION_MASK)
    }

    /// The origins of the rows at `indices`.
    #[must_use]
    #[doc(hidden)]
    pub fn take(&self, indices: &[u32]) -> Self {
        let keys = indices.iter().map(|&row| self.keys[row as usize]).collect();
        Self { places: self.places.clone(), keys }
    }

    pub(crate) fn slice(&self, offset: usize, rows: usize) -> Self {
        Self { places: self.places.clone(), keys: self.keys.slice(offset, rows) }
    }

    /// The origins of `(part, row)` pairs. Only places that a row uses are kept.
    pub(crate) fn gather(parts: &[&Self], rows: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut places = IndexSet::new();
        let mut renumbered: Vec<Vec<Option<u64>>> = vec![Vec::new(); parts.len()];
        let keys = rows.map(|(part, row)| {
            let key = parts[part].keys[row];
            let old = (key >> POSITION_BITS) as usize;
            renumbered[part].resize(parts[part].places.len(), None);
            let new = *renumbered[part][old]
                .get_or_insert_with(|| places.insert_full(&parts[part].places[old]).0 as u64);
            new << POSITION_BITS | key & POSITION_MASK
        });
        let keys = keys.collect();
        Self { places: places.into_iter().cloned().collect(), keys }
    }

    /// The range of input that the rows span, such as `orders.csv:2 to 8193`.
    #[doc(hidden)]
    pub fn span(&self) -> Option<String> {
        let last = self.location(self.keys.len().checked_sub(1)?);
        let first = self.location(0);
        Some(match (first == last, first.place == last.place) {
            (true, _) => first.to_string(),
            (false, true) => format!("{first} to {}", last.position),
            (false, false) => format!("{first} to {last}"),
        })
    }
}
