//! `row` and the other variables, as minijinja sees them. A column is converted on first use.

use std::fmt;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use headrace_engine::{Batch, Error, Result, columns};
use minijinja::value::{Enumerator, Object, ObjectRepr, from_args};
use minijinja::{ErrorKind, State, Value};

use super::Bound;
use super::values::load;

pub(super) struct Table {
    batch: Batch,
    positions: HashMap<String, usize>,
    columns: Vec<OnceLock<Result<Vec<Value>>>>,
    variables: Vec<(String, Vec<Value>)>,
}

impl Table {
    pub(super) fn new(batch: &Batch, variables: &[String], bound: Bound) -> Result<Arc<Self>> {
        let fields = batch.records().schema_ref().fields();
        let variables = variables.iter().zip(bound);
        let variables =
            variables.map(|(name, (field, array))| Ok((name.clone(), load(field, array)?)));
        Ok(Arc::new(Self {
            batch: batch.slice(0, batch.num_rows()),
            positions: fields.iter().map(|field| field.name().clone()).zip(0..).collect(),
            columns: fields.iter().map(|_| OnceLock::new()).collect(),
            variables: variables.collect::<Result<_>>()?,
        }))
    }

    /// Fails if a column that was used could not be converted.
    pub(super) fn check(&self) -> Result<()> {
        let failure = self.columns.iter().find_map(|column| column.get()?.as_ref().err());
        failure.map_or(Ok(()), |error| Err(Error::new(error.message())))
    }

    fn cell(&self, column: usize, row: usize) -> Option<Value> {
        let records = self.batch.records();
        let values = self.columns.get(column)?;
        let values =
            values.get_or_init(|| load(records.schema_ref().field(column), records.column(column)));
        values.as_ref().ok()?.get(row).cloned()
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Table")
    }
}

/// The variables of one row.
#[derive(Debug)]
pub(super) struct Scope {
    pub(super) table: Arc<Table>,
    pub(super) row: usize,
}

impl Object for Scope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        if name == "row" {
            return Some(Value::from_object(Row { table: self.table.clone(), row: self.row }));
        }
        let (_, values) = self.table.variables.iter().find(|(known, _)| known == name)?;
        values.get(self.row).cloned()
    }
}

/// A sequence of cells that also answers to column names.
#[derive(Debug)]
struct Row {
    table: Arc<Table>,
    row: usize,
}

impl Row {
    fn own_columns(&self) -> Option<&[usize]> {
        self.table.batch.shapes().map(|shapes| shapes.columns_of(self.row))
    }

    fn len(&self) -> usize {
        self.own_columns().map_or(self.table.columns.len(), <[_]>::len)
    }

    fn column_at(&self, position: usize) -> Option<usize> {
        self.own_columns().map_or(Some(position), |own| own.get(position).copied())
    }

    fn named(&self, name: &str) -> Option<Value> {
        let alike = || columns::find(self.table.batch.records().schema_ref(), name);
        let column = self.table.positions.get(name).copied().or_else(alike)?;
        let is_absent = || self.own_columns().is_some_and(|own| !own.contains(&column));
        self.table.cell(column, self.row).filter(|value| !value.is_none() || !is_absent())
    }

    fn names(&self) -> Value {
        let schema = self.table.batch.records().schema_ref();
        let columns = (0..self.len()).filter_map(|position| self.column_at(position));
        columns.map(|column| Value::from(schema.field(column).name().as_str())).collect()
    }
}

impl Object for Row {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str() {
            Some(name) => self.get_value_by_str(name),
            None => self.table.cell(self.column_at(key.as_usize()?)?, self.row),
        }
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        self.named(name).or_else(|| (name == "flds").then(|| self.names()))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.len())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        args: &[Value],
    ) -> Result<Value, minijinja::Error> {
        if method != "get" {
            return Err(ErrorKind::UnknownMethod.into());
        }
        let (key, default): (&Value, Option<Value>) = from_args(args)?;
        Ok(self.get_value(key).or(default).unwrap_or(().into()))
    }
}
