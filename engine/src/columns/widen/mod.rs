//! One schema for batches whose columns differ, without changing a value.

mod common_type;
mod convert;
mod parse;
mod seen;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use self::common_type::common_field;
use self::convert::convert;
use self::seen::Seen;
use super::{MAX_COLUMNS, json};
use crate::batch::records_of;
use crate::{Error, Result};

/// A column's name, and how many columns before it have that name too.
type Key<Name> = (Name, usize);

fn keyed(schema: &Schema) -> impl Iterator<Item = (Key<&str>, &FieldRef)> {
    let mut counts = HashMap::default();
    schema.fields().iter().map(move |field| {
        let earlier = counts.entry(field.name()).and_modify(|count| *count += 1).or_insert(0);
        ((field.name().as_str(), *earlier), field)
    })
}

/// Gives batches in flight one schema, so that they can be concatenated. Columns are matched by
/// name in first-seen order, gaps are null, and a column whose types differ becomes inferred JSON
/// text, so `1` stays `1` beside `2.5`. Types that differ only in width take the wider one.
pub fn align(parts: &[&RecordBatch]) -> Result<Vec<RecordBatch>> {
    if parts.windows(2).all(|pair| pair[0].schema_ref() == pair[1].schema_ref()) {
        return Ok(parts.iter().map(|&part| part.clone()).collect());
    }
    let mut columns: IndexMap<_, Vec<_>, RandomState> = IndexMap::default();
    for part in parts {
        for ((key, field), array) in keyed(part.schema_ref()).zip(part.columns()) {
            columns.entry(key).or_default().push((field.as_ref(), array));
        }
    }
    let fields: Vec<_> = columns.values().map(|versions| aligned_field(versions)).collect();
    let schema = Arc::new(Schema::new(fields));
    parts.iter().map(|part| conform(part, &schema)).collect()
}

fn aligned_field(versions: &[(&Field, &ArrayRef)]) -> Field {
    let fields = || versions.iter().map(|version| version.0);
    let is_declared = |field: &Field| json::is_json(field) && !json::is_inferred(field);
    let mut deciding = versions.iter().filter(|v| has_values(v.1.as_ref()) || is_declared(v.0));
    let field = match deciding.next() {
        Some(first) => deciding.try_fold(first.0.clone(), |a, b| common_field(&a, b.0)),
        None => fields().find(|field| !field.data_type().is_null()).or(fields().next()).cloned(),
    };
    let as_text =
        if fields().any(is_declared) { json::declared_field } else { json::inferred_field };
    field.unwrap_or_else(|| as_text(versions[0].0.name())).with_nullable(true)
}

fn has_values(array: &dyn Array) -> bool {
    array.logical_null_count() < array.len()
}

/// The narrowest schema that holds every batch seen so far, for a sink that needs just one.
///
/// It depends on the values alone, never on how they were cut into batches: inferred JSON text is
/// looked into, so objects become structs, arrays lists, and integers beside fractions float64
/// when that is exact. What has no single type stays JSON text.
#[derive(Clone, Default)]
pub struct SchemaUnion {
    columns: IndexMap<Key<String>, Seen, RandomState>,
    schemas: Schemas,
}

#[derive(Clone, Default)]
enum Schemas {
    #[default]
    None,
    /// Every batch had this one, and it has no inferred column.
    One(SchemaRef),
    Several,
}

impl Schemas {
    fn add(&mut self, other: &Self) {
        match (&*self, other) {
            (_, Self::None) => {}
            (Self::None, _) => *self = other.clone(),
            (Self::One(a), Self::One(b)) if a == b => {}
            _ => *self = Self::Several,
        }
    }
}

impl SchemaUnion {
    /// Widens to hold `records` too.
    pub fn observe(&mut self, records: &RecordBatch) -> Result<()> {
        let schema = records.schema_ref();
        if schema.fields().is_empty() && records.num_rows() == 0 {
            return Ok(());
        }
        let is_native = !schema.fields().iter().any(|field| json::is_inferred(field));
        self.schemas.add(&if is_native { Schemas::One(schema.clone()) } else { Schemas::Several });
        for (((name, repeat), field), array) in keyed(schema).zip(records.columns()) {
            let seen = self.columns.entry((name.to_owned(), repeat)).or_default();
            seen.observe(field, array.as_ref(), 0).map_err(|error| in_column(error, field))?;
        }
        check_width(self.columns.len(), records)
    }

    /// Widens to hold whatever `other` holds, so batches can be observed in parallel. Columns and
    /// keys keep their first-seen order if unions are merged in input order.
    pub fn merge(&mut self, other: &Self) {
        self.schemas.add(&other.schemas);
        for (key, seen) in &other.columns {
            self.columns.entry(key.clone()).or_default().merge(seen);
        }
    }

    /// The schema so far.
    pub fn schema(&self) -> SchemaRef {
        if let Schemas::One(schema) = &self.schemas {
            return schema.clone();
        }
        let fields = self.columns.iter().map(|((name, _), seen)| seen.field(name));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }
}

/// Converts `records` to the schema of a [`SchemaUnion`] that has observed them.
///
/// Records that were conformed to an earlier schema of the union can be conformed again, but they
/// keep what that schema made of them: `1.0` for `1`, and null for a key that an object lacked.
pub fn conform(records: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    if records.schema_ref() == schema {
        return Ok(records.clone());
    }
    check_width(schema.fields().len(), records)?;
    let own = keyed(records.schema_ref()).zip(records.columns());
    let mut own: HashMap<_, _> = own.map(|((key, field), array)| (key, (field, array))).collect();
    let arrays = keyed(schema).map(|(key, target)| match own.remove(&key) {
        Some((field, array)) => convert(field, array, target).map_err(|e| in_column(e, field)),
        None => Ok(new_null_array(target.data_type(), records.num_rows())),
    });
    let arrays = arrays.collect::<Result<_>>()?;
    if let Some((field, _)) = own.values().find(|(_, array)| has_values(array.as_ref())) {
        return Err(in_column(Error::new("the output has no such column"), field));
    }
    records_of(schema.clone(), arrays, records.num_rows())
}

/// Filling gaps costs rows times columns, which is quadratic when every row brings a new key.
fn check_width(columns: usize, records: &RecordBatch) -> Result<()> {
    if columns <= MAX_COLUMNS.max(records.num_columns()) {
        return Ok(());
    }
    Err(Error::new(format_args!("the rows have more than {MAX_COLUMNS} different keys"))
        .with_help("pick the columns you need with `cut`, or write the rows as they are to JSON"))
}

fn in_column(error: Error, field: &Field) -> Error {
    error.context(format_args!("column `{}`", field.name()))
}
