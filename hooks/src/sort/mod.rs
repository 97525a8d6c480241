//! The stages that order rows: `sort`, and `distinct`, which keeps the first row of each key.

mod all_columns;
mod blocks;
mod config;
mod forms;
mod merge;
mod run;
mod sorter;

use headrace_engine::{Batch, Feed, Header, Input, Result, Stage, columns};
use indexmap::IndexSet;

pub(crate) use self::all_columns::{AllColumns, no_columns};
pub(crate) use self::blocks::{Block, BlockStore};
use self::config::Key;
pub use self::config::{DistinctConfig, SortConfig};
pub(crate) use self::run::Ties;
pub(crate) use self::sorter::{Sorted, Sorter};
use crate::keys::{self, KeyPart, Keys};
use crate::{ColumnRef, plain};

/// Orders rows by some columns: null, then numbers, then text by code point. Ties keep their order.
#[derive(Debug)]
pub struct Sort {
    columns: Vec<SortColumn>,
}

impl Sort {
    /// Fails if there is no column, or if `descending` does not fit the columns.
    pub fn new(config: SortConfig) -> Result<Self> {
        Ok(Self { columns: config.into_keys()?.into_iter().map(SortColumn::new).collect() })
    }
}

impl Stage for Sort {
    fn name(&self) -> &str {
        "sort"
    }

    fn rehearse(&mut self, input: Batch, _: Vec<Batch>) -> Result<Option<Batch>> {
        rehearse(&mut self.columns, input)
    }

    fn run(&mut self, input: Input, _: Vec<Input>, feed: &mut Feed) -> Result<()> {
        sort_by_columns(&mut self.columns, Ties::KeepAll, input, feed)
    }
}

/// Sorts by some columns, or by the whole row, and keeps the first row of each key.
#[derive(Debug)]
pub struct Distinct {
    columns: Vec<SortColumn>,
}

impl Distinct {
    /// With no columns, the key is the whole row.
    pub fn new(config: DistinctConfig) -> Result<Self> {
        let columns = config.0.into_iter().map(|name| SortColumn::exactly(name, false));
        Ok(Self { columns: columns.collect() })
    }
}

impl Stage for Distinct {
    fn name(&self) -> &str {
        "distinct"
    }

    fn rehearse(&mut self, input: Batch, _: Vec<Batch>) -> Result<Option<Batch>> {
        rehearse(&mut self.columns, input)
    }

    fn run(&mut self, input: Input, _: Vec<Input>, feed: &mut Feed) -> Result<()> {
        if !self.columns.is_empty() {
            return sort_by_columns(&mut self.columns, Ties::KeepFirst, input, feed);
        }
        let mut names = IndexSet::new();
        let sorter = read(input, Sorter::new(feed.context(), Ties::KeepFirst), |batch| {
            let mut columns = vec![None; names.len()];
            for (index, field) in batch.records().schema_ref().fields().iter().enumerate() {
                let position = names.insert_full(field.name().clone()).0;
                columns.resize(names.len(), None);
                columns[position] = Some(index);
            }
            keys::for_whole_rows(batch, &columns)
        })?;
        sorter.send(feed)
    }
}

fn rehearse(columns: &mut [SortColumn], input: Batch) -> Result<Option<Batch>> {
    columns.iter_mut().try_for_each(|column| column.resolve(&input, &mut Vec::new()))?;
    Ok(Some(input))
}

fn sort_by_columns(
    columns: &mut [SortColumn],
    ties: Ties,
    input: Input,
    feed: &mut Feed,
) -> Result<()> {
    let sorter = read(input, Sorter::new(feed.context(), ties), |batch| {
        let mut parts = Vec::new();
        columns.iter_mut().try_for_each(|column| column.resolve(batch, &mut parts))?;
        keys::for_sorting(batch, &parts)
    })?;
    columns.iter().try_for_each(SortColumn::expect_seen)?;
    sorter.send(feed)
}

fn read(
    input: Input,
    mut sorter: Sorter,
    mut keys_of: impl FnMut(&Batch) -> Result<Keys>,
) -> Result<Sorter> {
    for batch in input {
        let rows = plain::unpack(batch?)?;
        sorter.push(Block { keys: keys_of(&rows)?, rows })?;
    }
    Ok(sorter)
}

/// A column to sort by, and in which direction.
#[derive(Debug)]
struct SortColumn {
    column: ColumnRef,
    descending: bool,
    /// What was written, if that was `-total` or `total desc`, which could also name a column.
    verbatim: Option<Verbatim>,
}

#[derive(Debug)]
struct Verbatim {
    name: String,
    descending: bool,
    seen: bool,
}

impl SortColumn {
    fn exactly(name: impl Into<String>, descending: bool) -> Self {
        Self { column: ColumnRef::new(name), descending, verbatim: None }
    }

    fn new(key: Key) -> Self {
        let descending = key.descending.unwrap_or(false);
        let Some(column) = key.with_direction().map(|(name, down)| Self::exactly(name, down))
        else {
            return Self::exactly(key.column, descending);
        };
        Self { verbatim: Some(Verbatim { name: key.column, descending, seen: false }), ..column }
    }

    fn resolve(&mut self, batch: &Batch, parts: &mut Vec<KeyPart>) -> Result<()> {
        // Without a fixed header a later batch may have the verbatim name, so both readings are
        // in the key. The one that no row has is null throughout and changes nothing.
        let mut is_verbatim = false;
        if let Some(verbatim) = &mut self.verbatim {
            let column = columns::find(batch.records().schema_ref(), &verbatim.name);
            parts.push(KeyPart { column, descending: verbatim.descending });
            verbatim.seen |= column.is_some();
            is_verbatim = column.is_some() && batch.header() == Header::Fixed;
        }
        let column = if is_verbatim { None } else { self.column.resolve(batch)? };
        parts.push(KeyPart { column, descending: self.descending });
        Ok(())
    }

    fn expect_seen(&self) -> Result<()> {
        match self.verbatim {
            Some(Verbatim { seen: true, .. }) => Ok(()),
            _ => self.column.expect_seen(),
        }
    }
}
