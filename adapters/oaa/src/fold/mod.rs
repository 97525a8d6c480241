//! Turns one source's rows into entities, in order.

mod bulk;
mod entities;
mod junction;
mod oddities;
mod tree;

use std::sync::Arc;

use foldhash::HashSet;
use headrace_engine::columns::json::RowEncoder;
use headrace_engine::{Batch, Error, Reject, Result};

use self::oddities::ODDITIES;
use crate::destination::Target;
use crate::feed::{Made, Prepared, Slot};
use crate::model::Model;
use crate::{EntityStore, Feeder, Handle};

const WARM_ROWS: usize = 128;

/// Builds one payload from its sources, one after another.
#[derive(Default)]
pub struct Fold {
    /// What generators have made, and no source has completed.
    generated: HashSet<Handle>,
    /// The sources of users or employees, each with whether it gave rows or need not.
    people: Vec<(String, bool)>,
    source: Option<Pass>,
    rejects: Vec<Reject>,
}

/// Counts rows that are worth one warning, and remembers the first.
#[derive(Default)]
struct Notes(usize, String);

impl Notes {
    fn add(&mut self, example: impl FnOnce() -> String) {
        if self.0 == 0 {
            self.1 = example();
        }
        self.0 += 1;
    }

    fn warn(&self, source: &str, what: &str) {
        if self.0 > 0 {
            tracing::warn!("{source}: {what}: {} in all, such as {}", self.0, self.1);
        }
    }
}

/// The source that is being folded.
struct Pass {
    feeder: Arc<Feeder>,
    /// The store's slot for each binding: the source's own, then those of each generator.
    slots: Vec<Vec<Option<usize>>>,
    /// The types under which its properties are defined.
    scopes: HashSet<String>,
    /// Entities from this one on were made by its rows.
    first_made: Option<u32>,
    rows: usize,
    /// The rows of a tree wait until every parent is known.
    waiting: Vec<(Batch, Arc<Prepared>)>,
    /// For each generator, or for the junction.
    known: Vec<bulk::Known>,
    repeated: Notes,
    conflicts: Notes,
    unlinked: Notes,
    untyped: Notes,
    nameless: Notes,
    /// For each of the `ODDITIES`.
    odd_ids: [Notes; ODDITIES.len()],
}

/// One row on its way into a store.
#[derive(Clone, Copy)]
struct Row<'a> {
    batch: &'a Batch,
    prepared: &'a Prepared,
    index: usize,
}

impl Fold {
    /// Defines a source's properties, and gets ready for its rows.
    pub fn begin(&mut self, feeder: &Arc<Feeder>, store: &mut dyn EntityStore) -> Result<()> {
        let mut scopes = HashSet::default();
        for (entity, scope, name, of) in feeder.properties() {
            if let Some(scope) = scope {
                store.define(entity, scope, name, of)?;
                scopes.extend(entity.scope_slot().map(|_| scope.to_owned()));
            }
        }
        let own = match feeder.target {
            Target::Entity(entity) => Some((entity, &feeder.bindings)),
            Target::Junction(_) => None,
        };
        let made = feeder.makers.iter().map(|maker| (maker.entity, &maker.bindings));
        let slots = own.into_iter().chain(made).map(|(entity, bindings)| {
            let slots = bindings.iter().map(|binding| match &binding.slot {
                Slot::Field(slot) => Ok(Some(*slot)),
                Slot::Property(name, _) => store.property(entity, &name.to_lowercase()).map(Some),
                Slot::Scratch(name) => store.scratch(entity, name),
            });
            slots.collect()
        });
        self.source = Some(Pass {
            feeder: feeder.clone(),
            slots: slots.collect::<Result<_>>()?,
            scopes,
            first_made: None,
            rows: 0,
            waiting: Vec::new(),
            known: Vec::new(),
            repeated: Notes::default(),
            conflicts: Notes::default(),
            unlinked: Notes::default(),
            untyped: Notes::default(),
            nameless: Notes::default(),
            odd_ids: Default::default(),
        });
        Ok(())
    }

    /// Takes a batch that has passed the source's [`Prepare`](crate::Prepare).
    pub fn add(&mut self, batch: Batch, store: &mut dyn EntityStore) -> Result<()> {
        self.admit(batch)?.map_or(Ok(()), |rows| self.add_from(0, rows, store))
    }

    /// The same, but quicker.
    pub(crate) fn add_to_model(&mut self, batch: Batch, model: &mut Model) -> Result<()> {
        let Some(((batch, prepared), pass)) = self.admit(batch)?.zip(self.source.as_mut()) else {
            return Ok(());
        };
        let taken = pass.take_usual((&batch, &prepared), &mut self.generated, model)?;
        self.add_from(taken, (batch, prepared), model)
    }

    fn admit(&mut self, mut batch: Batch) -> Result<Option<(Batch, Arc<Prepared>)>> {
        let Some(pass) = self.source.as_mut().filter(|_| batch.num_rows() > 0) else {
            return Ok(None);
        };
        pass.rows += batch.num_rows();
        let prepared = pass.feeder.prepared(&mut batch)?;
        Ok(Some((batch, prepared)))
    }

    fn add_from(
        &mut self,
        start: usize,
        (batch, prepared): (Batch, Arc<Prepared>),
        store: &mut dyn EntityStore,
    ) -> Result<()> {
        let Some(pass) = &mut self.source else { return Ok(()) };
        let feeder = pass.feeder.clone();
        let rows = (start..batch.num_rows()).map(|index| {
            if index % WARM_ROWS == 0 {
                let columns = prepared.cells.iter().flatten().chain([&prepared.keys]);
                columns
                    .for_each(|cells| cells.warm(index..batch.num_rows().min(index + WARM_ROWS)));
            }
            Row { batch: &batch, prepared: &prepared, index }
        });
        match feeder.target {
            Target::Entity(_) if feeder.tree.is_some() => pass.waiting.push((batch, prepared)),
            Target::Entity(entity) => {
                let passed = |made: &Made| made.rows.partition_point(|row| (*row as usize) < start);
                let mut next = Vec::from_iter(prepared.made.iter().map(passed));
                for row in rows {
                    let handle = pass.enter(entity, row, None, &mut self.generated, store)?;
                    pass.generate(handle, row, &mut next, &mut self.generated, store)?;
                }
            }
            Target::Junction(junction) => {
                let (links, mut bad) =
                    (junction::Links::new(junction, &feeder, &prepared), Vec::new());
                for row in rows {
                    bad.extend(pass.join(&links, row, store)?.map(|fault| (row.index, fault)));
                }
                reject(&batch, bad, &mut self.rejects)?;
            }
        }
        Ok(())
    }

    /// Ends the source, with a warning for whatever was merged or skipped.
    pub fn end(&mut self, store: &mut dyn EntityStore) -> Result<()> {
        let Some(mut pass) = self.source.take() else { return Ok(()) };
        pass.plant_tree(&mut self.generated, &mut self.rejects, store)?;
        let source = &pass.feeder.source;
        pass.repeated.warn(source, "rows with a repeated id were merged");
        pass.conflicts.warn(source, "rows with the same id differ");
        pass.odd_ids.iter().zip(ODDITIES).for_each(|(notes, what)| notes.warn(source, what));
        pass.nameless.warn(source, "rows with words for an id and no name may be footers");
        pass.unlinked.warn(source, "a generator found nothing to link to");
        pass.untyped.warn(source, "permissions that `permission_to_veza_map` lacks are `NonData`");
        if matches!(pass.feeder.target, Target::Entity(entity) if entity.is_person()) {
            if pass.rows == 0 && !pass.feeder.allows_empty {
                tracing::warn!("{source}: it gave no rows");
            }
            self.people.push((source.clone(), pass.rows > 0 || pass.feeder.allows_empty));
        }
        Ok(())
    }

    /// Leaves out the rows of the source that has begun. Its properties stay defined.
    pub fn skip(&mut self) {
        if let Some(pass) = self.source.take() {
            tracing::info!("{}: a hook skipped its entities", pass.feeder.source);
        }
    }

    /// The bad rows found since this was last asked.
    pub fn take_rejects(&mut self) -> Vec<Reject> {
        std::mem::take(&mut self.rejects)
    }

    /// Fails if there are sources of users or employees, and none gave a row.
    pub fn expect_people(&self) -> Result<()> {
        if self.people.is_empty() || self.people.iter().any(|(_, is_fine)| *is_fine) {
            return Ok(());
        }
        let names: Vec<_> = self.people.iter().map(|(name, _)| name.as_str()).collect();
        let empty =
            format!("`{}` gave no rows, and a push would remove everyone", names.join("`, `"));
        Err(Error::new(empty).with_help("if that is right, set `allow_empty: true` under `app`"))
    }
}

/// The column at fault, and the reason.
type Fault = (&'static str, String);

fn reject(batch: &Batch, bad: Vec<(usize, Fault)>, rejects: &mut Vec<Reject>) -> Result<()> {
    if bad.is_empty() {
        return Ok(());
    }
    let encoder = RowEncoder::new(batch)?;
    for (row, (column, reason)) in bad {
        let mut record = Vec::new();
        encoder.write(row, &mut record)?;
        let reject = Reject::new(batch.location(row), reason, String::from_utf8(record)?);
        rejects.push(reject.in_column(column));
    }
    Ok(())
}

impl Row<'_> {
    fn describe(&self, id: &str) -> String {
        format!("{id:?} at {}", self.batch.location(self.index))
    }

    /// The value of one of the target's own fields.
    fn field(&self, feeder: &Feeder, slot: usize) -> &str {
        let cells = feeder.binding_of(slot).and_then(|index| self.prepared.cells[index].as_ref());
        cells.map_or("", |cells| cells.get(self.index))
    }
}
