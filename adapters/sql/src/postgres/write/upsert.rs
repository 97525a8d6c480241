//! Merges the staged rows of an upsert into the table.

use std::sync::Arc;

use arrow::array::Int32Array;
use headrace_engine::{Batch, Result};
use indexmap::IndexMap;

use super::{Load, SERIAL, SHAPE, quoted};

impl Load {
    pub(super) fn upsert(&mut self, key: &[String]) -> Result<()> {
        let (table, into) = (self.table.clone(), self.into.clone());
        self.columns.retain(|column| column.name != SHAPE);
        let key =
            key.iter().map(|name| self.position(name).map(|at| quoted(&self.columns[at].name)));
        // With no rows, the key may never have turned up.
        let Some(key) = key.collect::<Option<Vec<_>>>() else { return Ok(()) };
        let added = self.columns.iter().filter(|column| column.kind.is_some());
        let added: Vec<_> =
            added.map(|column| format!("{} {}", quoted(&column.name), column.type_name)).collect();
        let names: Vec<_> = self
            .columns
            .iter()
            .filter(|column| column.is_written)
            .map(|column| quoted(&column.name))
            .collect();
        if names.is_empty() {
            return Ok(());
        }
        let (keys, all) = (key.join(", "), names.join(", "));
        match self.exists {
            true => added
                .iter()
                .try_for_each(|column| self.run(&format!("ALTER TABLE {table} ADD {column}")))?,
            false => {
                self.run(&format!("CREATE TABLE {table} ({}, UNIQUE ({keys}))", added.join(", ")))?
            }
        }
        let latest = |shapes: &str| {
            format!(
                "(SELECT DISTINCT ON ({keys}) * FROM {into} WHERE {SHAPE} IN ({shapes})
                  ORDER BY {keys}, {SERIAL} DESC) new"
            )
        };
        let same: Vec<_> = key.iter().map(|name| format!("old.{name} = new.{name}")).collect();
        let same = same.join(" AND ");
        // A row that lacks a column leaves it alone, so columns are set by the rows that have them.
        let (mut changes, mut values) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
        for (index, column) in self.columns.iter().enumerate() {
            let name = quoted(&column.name);
            let shapes =
                self.shapes_that(|names| names.iter().any(|own| self.position(own) == Some(index)));
            values.extend(column.is_written.then(|| match &column.default {
                Some(default) if !shapes.is_empty() => {
                    let default = format!("CAST(({default}) AS {})", column.type_name);
                    format!("CASE WHEN {SHAPE} IN ({shapes}) THEN {name} ELSE {default} END")
                }
                _ => name.clone(),
            }));
            if !shapes.is_empty() && !key.contains(&name) {
                changes.entry(shapes).or_default().push(format!("{name} = new.{name}"));
            }
        }
        let every = self.shapes_that(|_| true);
        if every.is_empty() {
            return Ok(());
        }
        let update = |(shapes, changes): (&String, &Vec<String>)| {
            format!(
                "UPDATE {table} old SET {} FROM {} WHERE {same}",
                changes.join(", "),
                latest(shapes)
            )
        };
        let insert = format!(
            "INSERT INTO {table} ({all}) SELECT {} FROM {}
             WHERE NOT EXISTS (SELECT FROM {table} old WHERE {same}) ORDER BY {SERIAL}",
            values.join(", "),
            latest(&every)
        );
        self.run(&format!("ANALYZE {into}; LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE"))?;
        let (whole, partial): (Vec<_>, Vec<_>) = changes.iter().partition(|each| *each.0 == every);
        let steps =
            whole.into_iter().map(update).chain([insert]).chain(partial.into_iter().map(update));
        steps.into_iter().try_for_each(|sql| self.run(&sql))
    }

    /// Their numbers, as a list in SQL.
    fn shapes_that(&self, fits: impl Fn(&[String]) -> bool) -> String {
        let found = self.shapes.iter().enumerate().filter(|(_, names)| fits(names));
        found.map(|(number, _)| number.to_string()).collect::<Vec<_>>().join(", ")
    }

    /// Adds the column [`SHAPE`].
    pub(super) fn note_shapes(&mut self, batch: &mut Batch) -> Result<()> {
        let (schema, rows) = (batch.records().schema(), batch.num_rows());
        let mut number = |columns: &[usize]| {
            let names = columns.iter().map(|column| schema.field(*column).name().clone());
            self.shapes.insert_full(names.collect()).0 as i32
        };
        let numbers = match batch.shapes() {
            Some(shapes) => {
                let known: Vec<_> = shapes.layouts().iter().map(|layout| number(layout)).collect();
                shapes.ids().iter().map(|id| known[*id as usize]).collect()
            }
            None => vec![number(&Vec::from_iter(0..schema.fields().len())); rows],
        };
        batch.set_column(SHAPE, Arc::new(Int32Array::from(numbers)))
    }
}
