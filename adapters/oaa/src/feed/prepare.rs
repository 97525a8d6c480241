//! The part of making entities that needs no order, done on the compute threads.

use std::sync::Arc;

use arrow::array::{Array, NullArray, StringArray};
use arrow::datatypes::Schema;
use headrace_engine::{BaseHook, Batch, Header, Result, Store, columns};

use super::{Binding, Converted, Feeder, Maker};
use crate::Entity;
use crate::destination::Target;
use crate::entity::{Form, ID, Need};
use crate::mapping::{BadRow, Column};

/// A batch as the fold takes it.
pub(crate) struct Prepared {
    /// What each row's entity is found by.
    pub(crate) keys: Converted,
    /// For each of the feeder's bindings, unless the batch lacks its column.
    pub(crate) cells: Vec<Option<Converted>>,
    pub(crate) made: Vec<Made>,
    /// Each row's id in the tree, and its parent's.
    pub(crate) tree: Vec<Converted>,
}

/// What one generator makes of a batch.
pub(crate) struct Made {
    pub(crate) rows: Vec<u32>,
    pub(crate) ids: StringArray,
    pub(crate) names: StringArray,
    pub(crate) cells: Vec<Converted>,
}

/// Converts a source's rows for its destination, and rejects those that Veza would.
pub struct Prepare(pub Arc<Feeder>);

impl BaseHook for Prepare {
    fn name(&self) -> &str {
        "destination"
    }

    fn can_rehearse(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        // A source with no rows may not know its columns.
        if batch.num_rows() == 0 && batch.records().num_columns() == 0 {
            return Ok(batch);
        }
        let (prepared, bad) = self.0.prepare(&batch)?;
        if bad.is_empty() {
            batch.attach(prepared);
        }
        batch.reject(bad.iter().map(|bad| (bad.row, Some(&*bad.column), bad.reason.clone())))?;
        Ok(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        let bindings =
            self.0.makers.iter().flat_map(|maker| &maker.bindings).chain(&self.0.bindings);
        bindings.flat_map(|binding| &binding.points).for_each(|points| points.warn());
        self.0.tree.iter().flatten().try_for_each(|column| column.finish())?;
        self.0.makers.iter().try_for_each(|maker| maker.generator.finish())
    }
}

impl Feeder {
    /// What [`Prepare`] left with the batch, made anew if rows were rejected or spilled since.
    pub(crate) fn prepared(&self, batch: &mut Batch) -> Result<Arc<Prepared>> {
        batch.detach().map_or_else(|| Ok(Arc::new(self.prepare(batch)?.0)), Ok)
    }

    fn prepare(&self, batch: &Batch) -> Result<(Prepared, Vec<BadRow>)> {
        let mut bad = Vec::new();
        let inputs = self.bindings.iter().map(|binding| input(binding, batch));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let cells = self.bindings.iter().zip(&inputs).map(|(binding, column)| {
            column.as_ref().map(|column| self.convert(binding, column, &mut bad)).transpose()
        });
        let cells = cells.collect::<Result<_>>()?;
        let keys = self.keys(&inputs, batch.num_rows())?;
        let made = self.makers.iter().map(|maker| self.make(maker, batch, &keys, &mut bad));
        let made = made.collect::<Result<_>>()?;
        let tree =
            self.tree.iter().flatten().map(|name| self.plain(&Column::named(name, batch)?, None));
        Ok((Prepared { keys, cells, made, tree: tree.collect::<Result<_>>()? }, bad))
    }

    fn convert(
        &self,
        binding: &Binding,
        column: &Column,
        bad: &mut Vec<BadRow>,
    ) -> Result<Converted> {
        let name = column.field.name();
        binding.points.iter().for_each(|points| points.observe(&column.field, &column.values));
        let mut fail = |row, reason| bad.push(BadRow { row, column: name.clone(), reason });
        let (form, default) = (binding.form, binding.default.as_deref());
        let converted = Converted::column(column, form, default, self.app.zone, &mut fail)?;
        if binding.need == Need::Filled {
            let is_blank = |row: &usize| converted.get(*row).trim_matches(['"', ' ']).is_empty();
            for row in (0..column.values.len()).filter(is_blank) {
                fail(row, "it is blank, and Veza needs a value".to_owned());
            }
        }
        Ok(converted)
    }

    fn plain(&self, column: &Column, default: Option<&str>) -> Result<Converted> {
        Converted::column(column, Form::Key, default, self.app.zone, |_, _| {})
    }

    fn keys(&self, inputs: &[Option<Column>], rows: usize) -> Result<Converted> {
        let part = |slot| {
            let index = self.binding_of(slot).filter(|_| !self.is_junction());
            match index.and_then(|index| Some((inputs[index].as_ref()?, &self.bindings[index]))) {
                Some((column, binding)) => self.plain(column, binding.default.as_deref()),
                None => Ok(Converted::default()),
            }
        };
        if self.target != Target::Entity(Entity::Enriched) {
            return part(ID);
        }
        let (id, kind, owner) = (part(ID)?, part(1)?, part(2)?);
        let key = |row| [kind.get(row), owner.get(row), id.get(row)].join(":");
        Ok(Converted::of((0..rows).map(key)))
    }

    fn make(
        &self,
        maker: &Maker,
        batch: &Batch,
        keys: &Converted,
        bad: &mut Vec<BadRow>,
    ) -> Result<Made> {
        let Maker { generator, entity, bindings } = maker;
        let generated = generator.generate(batch)?;
        let (rows, mut unfit) = (generated.rows, Vec::new());
        bad.extend(generated.bad_rows);
        let mut cells = Vec::new();
        for binding in bindings {
            let mut fields = generator.fields().iter().zip(&generated.fields).rev();
            if let Some((mapped, (field, values))) =
                fields.find(|(f, _)| binding.columns.contains(&f.name))
            {
                let column = Column { field: field.clone(), values: values.clone() };
                cells.push(self.convert(binding, &column.renamed(&mapped.name), &mut unfit)?);
            }
        }
        bad.extend(unfit.into_iter().map(|bad| BadRow { row: rows[bad.row] as usize, ..bad }));
        if generator.add_membership && self.target == Target::Entity(*entity) {
            let rows = rows.iter().map(|&row| row as usize).zip(generated.ids.iter().flatten());
            for (row, id) in rows.filter(|(row, id)| id.eq_ignore_ascii_case(keys.get(*row))) {
                let reason = format!("generator `{}` puts {id:?} in itself", generator.name);
                bad.push(BadRow { row, column: "unique_id".to_owned(), reason });
            }
        }
        Ok(Made { rows, ids: generated.ids, names: generated.names, cells })
    }
}

/// The column that `binding` reads, or `None` if it is optional and the batch lacks it.
fn input(binding: &Binding, batch: &Batch) -> Result<Option<Column>> {
    let schema = batch.records().schema_ref();
    let exact = binding.columns.iter().find_map(|name| columns::find(schema, name));
    let respelt = || binding.columns.iter().find_map(|name| respelling(schema, name));
    if let Some(index) = exact.or_else(|| binding.is_unmapped.then(respelt).flatten()) {
        return Ok(Some(Column::at(batch, index)));
    }
    let name = binding.columns.first().map_or("", String::as_str);
    if binding.default.is_none() && binding.need == Need::Optional {
        return Ok(None);
    }
    if binding.default.is_none() && batch.header() == Header::Fixed {
        columns::require(schema, name).map_err(|missing| {
            missing.with_help(format_args!("add `COLUMN: {name}` to `field_mapping`"))
        })?;
    }
    Ok(Some(Column::of(NullArray::new(batch.num_rows())).renamed(name)))
}

/// The column that has the letters and digits of `name`, as `Resource ID` has of `resource_id`.
fn respelling(schema: &Schema, name: &str) -> Option<usize> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|next| next.is_alphanumeric()).map(|next| next.to_ascii_lowercase())
    }
    schema.fields().iter().position(|field| letters(field.name()).eq(letters(name)))
}
