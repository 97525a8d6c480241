//! Which keys each row has, and in what order.
//!
//! Arrow gives every row every column. Rows from JSON or Python each have their own keys, and
//! keeping them beside the columns is what tells an absent key from a null one.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use arrow::datatypes::Schema;

/// A few distinct key lists, and which of them each row has.
#[derive(Clone, Debug)]
pub struct Shapes {
    pub(crate) layouts: Arc<[Vec<usize>]>,
    pub(crate) ids: ScalarBuffer<u32>,
}

impl Shapes {
    /// Each layout lists column indices in key order, and `ids` picks a layout for each row. A
    /// cell that its row's layout leaves out must be null.
    pub fn new(layouts: Vec<Vec<usize>>, ids: Vec<u32>) -> Self {
        Self { layouts: layouts.into(), ids: ids.into() }
    }

    /// The distinct key lists, as column indices.
    pub fn layouts(&self) -> &[Vec<usize>] {
        &self.layouts
    }

    /// For each row, the index of its layout.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The columns that `row` has, in its own order.
    pub fn columns_of(&self, row: usize) -> &[usize] {
        &self.layouts[self.ids[row] as usize]
    }

    pub(crate) fn take(&self, indices: &[u32]) -> Self {
        let ids = indices.iter().map(|&row| self.ids[row as usize]).collect();
        Self { layouts: self.layouts.clone(), ids }
    }

    pub(crate) fn slice(&self, offset: usize, rows: usize) -> Self {
        Self { layouts: self.layouts.clone(), ids: self.ids.slice(offset, rows) }
    }

    /// Gives every row `column`, last where it is new to the row.
    pub(crate) fn add_column(&mut self, column: usize) {
        self.edit(|layout| {
            if !layout.contains(&column) {
                layout.push(column);
            }
        });
    }

    pub(crate) fn remove_column(&mut self, column: usize) {
        self.edit(|layout| {
            layout.retain(|&other| other != column);
            layout.iter_mut().filter(|other| **other > column).for_each(|other| *other -= 1);
        });
    }

    fn edit(&mut self, change: impl Fn(&mut Vec<usize>)) {
        Arc::make_mut(&mut self.layouts).iter_mut().for_each(change);
    }

    /// The shapes of `(part, row)` pairs under `merged`, which has every part's columns. The rows
    /// of a part without shapes have all of that part's columns.
    pub(crate) fn gather(
        parts: &[(&Schema, Option<&Self>)],
        merged: &Schema,
        rows: impl Iterator<Item = (usize, usize)>,
    ) -> Self {
        let columns: HashMap<&str, usize> =
            merged.fields().iter().zip(0..).map(|(field, i)| (field.name().as_str(), i)).collect();
        let mut layouts = indexmap::IndexSet::new();
        let mut renumbered: Vec<Vec<Option<u32>>> = vec![Vec::new(); parts.len()];
        let ids = rows.map(|(part, row)| {
            let (schema, shapes) = parts[part];
            let old = shapes.map_or(0, |shapes| shapes.ids[row] as usize);
            renumbered[part].resize(shapes.map_or(1, |shapes| shapes.layouts.len()), None);
            *renumbered[part][old].get_or_insert_with(|| {
                let moved = |column: usize| columns[schema.field(column).name().as_str()];
                let layout: Vec<usize> = match shapes {
                    Some(shapes) => shapes.layouts[old].iter().copied().map(moved).collect(),
                    None => (0..schema.fields().len()).map(moved).collect(),
                };
                layouts.insert_full(layout).0 as u32
            })
        });
        let ids = ids.collect();
        Self { layouts: layouts.into_iter().collect(), ids }
    }
}
