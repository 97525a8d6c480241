//! `tree`: resources under their parents, wherever those stand in the source.

use foldhash::{HashMap, HashSet};
use headrace_engine::{Reject, Result};

use super::{Pass, Row, reject};
use crate::{Entity, EntityStore, Handle};

/// A payload nests twice as deep, and JSON readers commonly stop at 128 levels.
const MOST_LEVELS: usize = 50;

fn tree_id(row: &Row, column: usize) -> String {
    row.prepared.tree[column].get(row.index).to_lowercase()
}

impl Pass {
    /// Enters the waiting rows level by level, each level in input order.
    pub(super) fn plant_tree(
        &mut self,
        generated: &mut HashSet<Handle>,
        rejects: &mut Vec<Reject>,
        store: &mut dyn EntityStore,
    ) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let rows = waiting.iter().flat_map(|(batch, prepared)| {
            (0..batch.num_rows()).map(move |index| Row { batch, prepared, index })
        });
        let mut rows: Vec<Row> = rows.collect();
        let own: HashSet<String> = rows.iter().map(|row| tree_id(row, 0)).collect();
        let mut planted = HashMap::<String, Handle>::default();
        for _ in 0..MOST_LEVELS {
            let (mut level, mut later) = (Vec::new(), Vec::new());
            for row in rows {
                let id = tree_id(&row, 1);
                let parent = match own.contains(&id) {
                    _ if id.is_empty() => Some(None),
                    true => planted.get(&id).copied().map(Some),
                    false => store.find(Entity::Resource, &id)?.map(Some),
                };
                match parent {
                    Some(parent) => level.push((row, parent)),
                    None => later.push(row),
                }
            }
            rows = later;
            if level.is_empty() {
                break;
            }
            for (row, parent) in level {
                let handle = self.enter(Entity::Resource, row, parent, generated, store)?;
                let starts = row.prepared.made.iter();
                let starts =
                    starts.map(|made| made.rows.partition_point(|&at| at < row.index as u32));
                self.generate(handle, row, &mut starts.collect::<Vec<_>>(), generated, store)?;
                if let Some(handle) = handle {
                    planted.entry(tree_id(&row, 0)).or_insert(handle);
                }
            }
        }
        for row in rows {
            let parent = row.prepared.tree[1].get(row.index);
            let why = match own.contains(&tree_id(&row, 1)) {
                true => format!(
                    "the parent {parent:?} does not lead to the top in {MOST_LEVELS} levels"
                ),
                false => format!("no resource has the id {parent:?}"),
            };
            reject(row.batch, vec![(row.index, ("parent_id_field", why))], rejects)?;
        }
        Ok(())
    }
}
