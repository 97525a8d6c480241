//! Computes columns with expressions: `derive`, `rowmap` and `rowmapmany`.
//!
//! A row on which any expression fails is set aside as it came in, with none of its items.

mod items;

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{Field, Schema};
use headrace_engine::{BaseHook, Batch, Error, Result, Store};
use indexmap::IndexMap;
use items::{Items, IterableConfig};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Globals;
use crate::expr::{Evaluated, Expression, RowErrors};

/// Each column to write, and the expression that gives it.
pub type Computed = IndexMap<String, String>;

/// Makes one row of each row.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RowmapConfig {
    /// Each column of the result, and the expression that gives it.
    columns: Computed,
    /// Drops the rows where this expression is true.
    skip_if: Option<String>,
}

/// Makes one row for each item of a list. Its expressions see `row` and `item`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RowmapManyConfig {
    /// Where the items come from.
    iterable: IterableConfig,
    /// Each column of the result, and the expression that gives it.
    columns: Computed,
    /// Drops the items where this expression is true.
    skip_if: Option<String>,
}

/// A row of the input, the column at fault if one is, and the reason.
type BadRow<'a> = (usize, Option<&'a str>, String);

struct Columns(Vec<(String, Expression)>);

impl Columns {
    fn new(columns: Computed, variables: &[&str], globals: &Globals) -> Result<Self> {
        if columns.is_empty() {
            return Err(Error::config("no column is named").with_help("write `NAME: EXPRESSION`"));
        }
        let compile = |(name, text): (String, String)| {
            let expression = Expression::new(&text, variables, globals);
            Ok((name.clone(), expression.map_err(|error| error.about(text))?))
        };
        columns.into_iter().map(compile).collect::<Result<_>>().map(Self)
    }

    fn finish(&self) -> Result<()> {
        self.0.iter().try_for_each(|(_, expression)| expression.finish())
    }
}

/// Adds or replaces columns, each of which sees those before it.
pub struct Derive(Columns);

impl Derive {
    /// Fails if an expression is not valid.
    pub fn new(
        columns: impl IntoIterator<Item = (String, String)>,
        globals: &Globals,
    ) -> Result<Self> {
        Columns::new(columns.into_iter().collect(), &[], globals).map(Self)
    }
}

impl BaseHook for Derive {
    fn name(&self) -> &str {
        "derive"
    }

    fn can_rehearse(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let (mut draft, mut bad) = (batch.slice(0, batch.num_rows()), Vec::new());
        for (name, expression) in &self.0.0 {
            let Evaluated { field, values, errors } = expression.evaluate(&draft, &[], name)?;
            bad.extend(errors.into_iter().map(|(row, why)| (row, Some(name.as_str()), why)));
            draft.set_field(field, values)?;
        }
        if !bad.is_empty() {
            let good = good_rows(batch.num_rows(), &bad);
            draft.filter(&BooleanArray::from(good))?;
            batch.reject(bad)?;
        }
        for (name, _) in &self.0.0 {
            let (index, records) = (draft.records().schema_ref().index_of(name)?, draft.records());
            let field = records.schema_ref().fields()[index].clone();
            batch.set_field(field, records.column(index).clone())?;
        }
        Ok(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        self.0.finish()
    }
}

/// Replaces each row by one new row, or by one for each item of a list.
pub struct Rowmap {
    items: Option<Items>,
    skip_if: Option<Expression>,
    columns: Columns,
}

impl Rowmap {
    /// Fails if an expression is not valid.
    pub fn new(config: RowmapConfig, globals: &Globals) -> Result<Self> {
        Self::compile(None, config, globals)
    }

    /// Fails if an expression is not valid.
    pub fn many(config: RowmapManyConfig, globals: &Globals) -> Result<Self> {
        let RowmapManyConfig { iterable, columns, skip_if } = config;
        Self::compile(
            Some(Items::new(iterable, globals)?),
            RowmapConfig { columns, skip_if },
            globals,
        )
    }

    fn compile(items: Option<Items>, config: RowmapConfig, globals: &Globals) -> Result<Self> {
        let variables: &[&str] = if items.is_some() { &["item"] } else { &[] };
        let skip_if = config.skip_if.map(|text| Expression::new(&text, variables, globals));
        Ok(Self {
            skip_if: skip_if.transpose().map_err(|error| error.about("skip_if"))?,
            columns: Columns::new(config.columns, variables, globals)?,
            items,
        })
    }

    fn draft(&self, batch: &Batch, bad: &mut Vec<BadRow>) -> Result<Draft> {
        let rows = batch.slice(0, batch.num_rows());
        let mut draft = Draft { parents: (0..batch.num_rows() as u32).collect(), rows, item: None };
        if let Some(items) = &self.items {
            let (parents, item, errors) = items.of(batch)?;
            bad.extend(draft.blame(errors, None));
            draft = Draft { rows: batch.take(&parents)?, parents, item: Some(item) };
        }
        if let Some(skip_if) = &self.skip_if {
            let (skipped, errors) = skip_if.test(&draft.rows, draft.bound().as_slice())?;
            bad.extend(draft.blame(errors, None));
            let kept: Vec<u32> = (!&skipped).set_indices_u32().collect();
            draft.rows = draft.rows.take(&kept)?;
            draft.parents = kept.iter().map(|&index| draft.parents[index as usize]).collect();
            if let Some((_, items)) = &mut draft.item {
                *items = take(items, &UInt32Array::from(kept), None)?;
            }
        }
        Ok(draft)
    }
}

/// The rows to make, before their columns are computed.
struct Draft {
    rows: Batch,
    /// The row of the input that each is made from.
    parents: Vec<u32>,
    item: Option<(Field, ArrayRef)>,
}

impl Draft {
    fn bound(&self) -> Option<(&Field, &ArrayRef)> {
        self.item.as_ref().map(|(field, items)| (field, items))
    }

    fn blame<'a>(&self, errors: RowErrors, column: Option<&'a str>) -> Vec<BadRow<'a>> {
        errors.into_iter().map(|(row, why)| (self.parents[row] as usize, column, why)).collect()
    }
}

impl BaseHook for Rowmap {
    fn name(&self) -> &str {
        if self.items.is_some() { "rowmapmany" } else { "rowmap" }
    }

    fn can_rehearse(&self) -> bool {
        true
    }

    fn execute(&self, mut batch: Batch, _: &mut Store) -> Result<Batch> {
        let (mut bad, mut fields, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        let draft = self.draft(&batch, &mut bad)?;
        for (name, expression) in &self.columns.0 {
            let column = expression.evaluate(&draft.rows, draft.bound().as_slice(), name)?;
            bad.extend(draft.blame(column.errors, Some(name)));
            fields.push(column.field);
            arrays.push(column.values);
        }
        let mut records = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?;
        let mut parents = draft.parents;
        if !bad.is_empty() {
            let good = good_rows(batch.num_rows(), &bad);
            let keep: BooleanArray = parents.iter().map(|&row| good[row as usize]).collect();
            records = arrow::compute::filter_record_batch(&records, &keep)?;
            let places = good.iter().scan(0, |before, &is_good| {
                Some(std::mem::replace(before, *before + u32::from(is_good)))
            });
            let places: Vec<u32> = places.collect();
            parents.retain(|&row| good[row as usize]);
            parents.iter_mut().for_each(|row| *row = places[*row as usize]);
            batch.reject(bad)?;
        }
        if !parents.iter().copied().eq(0..batch.num_rows() as u32) {
            // The old columns are not wanted, only the rows' origins and their count.
            batch.set_records(batch.records().project(&[])?)?;
            batch.expand(&parents)?;
        }
        batch.set_records(records)?;
        Ok(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        self.items.iter().try_for_each(Items::finish)?;
        self.skip_if.iter().try_for_each(Expression::finish)?;
        self.columns.finish()
    }
}

fn good_rows(rows: usize, bad: &[BadRow]) -> Vec<bool> {
    let mut good = vec![true; rows];
    bad.iter().for_each(|(row, ..)| good[*row] = false);
    good
}
