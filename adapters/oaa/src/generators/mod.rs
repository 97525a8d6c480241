//! Generators: the groups and roles that the values of a column stand for.
//!
//! A generator only says what each row asks for. Creating and linking is the entity model's job.

mod values;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::FieldRef;
use headrace_engine::{Batch, Result};
use headrace_hooks::{ColumnRef, Globals, NullsToBlanks, Template};
use schemars::JsonSchema;
use serde::Deserialize;
use values::Values;

use crate::mapping::{BadRow, Column, Draft, Entry, MappedField, Tally};

/// What a generator makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum GeneratorKind {
    /// A group, which the row's user or group joins.
    #[serde(rename = "local_group")]
    Group,
    /// A role, which the row's user or group holds on the whole application.
    #[serde(rename = "local_role")]
    Role,
}

/// Makes a group or a role of each value in a column.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GeneratorConfig {
    /// What to make.
    generator_type: GeneratorKind,
    /// A column of the mapped table.
    source_field: String,
    /// The id, as a template that sees `value` and `row`. The default is the value.
    unique_id_template: Option<String>,
    /// The name, as a template that sees `value` and `row`. The default is the value.
    name_template: Option<String>,
    /// Makes one for each item of a list.
    #[serde(default)]
    multi_value: bool,
    /// Skips blank values. The default is true.
    skip_empty: Option<bool>,
    /// With false, it only links to what exists already. The default is true.
    create_if_missing: Option<bool>,
    /// Links the row's user or group to it. The default is true.
    add_membership: Option<bool>,
}

/// Makes groups or roles from the rows of one source.
pub struct Generator {
    /// Its key under `generators`.
    pub name: String,
    /// What it makes.
    pub kind: GeneratorKind,
    /// With false, it only links to what exists already.
    pub create_if_missing: bool,
    /// Whether the row's user or group is linked to what it makes.
    pub add_membership: bool,
    column: ColumnRef,
    multi_value: bool,
    skip_empty: bool,
    /// For the id and the name. With none, it is the value.
    templates: [Option<Template>; 2],
    fields: Vec<MappedField>,
    entries: Vec<Entry>,
    unsplit: Tally,
    nameless: Tally,
}

/// What the rows of one batch ask for. Every array has one cell for each group or role.
pub struct Generated {
    /// The row that asks for each, in ascending order.
    pub rows: Vec<u32>,
    /// Never blank.
    pub ids: StringArray,
    /// Never blank.
    pub names: StringArray,
    /// A column for each of [`Generator::fields`].
    pub fields: Vec<(FieldRef, ArrayRef)>,
    /// Rows to reject. They ask for nothing.
    pub bad_rows: Vec<BadRow>,
}

impl Generator {
    /// Fails if a template is wrong.
    pub fn new(name: &str, config: GeneratorConfig, globals: &Globals) -> Result<Self> {
        let template = |key: &str, text: Option<String>| {
            let text = text.filter(|text| !matches!(&**text, "{{value}}" | "{{ value }}"));
            let template = text.map(|text| Template::new(&text, &["value"], globals));
            template.transpose().map_err(|error| error.about(key))
        };
        Ok(Self {
            name: name.to_owned(),
            kind: config.generator_type,
            create_if_missing: config.create_if_missing.unwrap_or(true),
            add_membership: config.add_membership.unwrap_or(true),
            column: ColumnRef::new(config.source_field),
            multi_value: config.multi_value,
            skip_empty: config.skip_empty.unwrap_or(true),
            templates: [
                template("unique_id_template", config.unique_id_template)?,
                template("name_template", config.name_template)?,
            ],
            fields: Vec::new(),
            entries: Vec::new(),
            unsplit: Tally::default(),
            nameless: Tally::default(),
        })
    }

    /// Has `entry`, which must drop no row, fill `field` of what is made.
    pub fn map(&mut self, field: MappedField, entry: Entry) {
        self.fields.push(field);
        self.entries.push(entry);
    }

    /// The attributes and properties that it sets.
    pub fn fields(&self) -> &[MappedField] {
        &self.fields
    }

    /// Fails if the batch's header lacks a column that it needs, even with no rows.
    pub fn generate(&self, batch: &Batch) -> Result<Generated> {
        let source = Column::named(&self.column, batch)?;
        let mut values = Values::of(&source, self.multi_value, self.skip_empty)?;
        self.unsplit.add(batch, &source, &values.unsplit)?;
        let mut bad_rows = Vec::new();
        for &row in &values.lists {
            let reason = format!("{} is a list; set `multi_value: true`", source.quote(row)?);
            bad_rows.push(self.bad_row(row, &reason));
        }
        let needs_rows = self.templates.iter().any(Option::is_some) || !self.entries.is_empty();
        let mut rows = if needs_rows { values.rows_of(batch)? } else { batch.slice(0, 0) };
        NullsToBlanks::apply(&mut rows)?;
        values.blank_nulls()?;

        let [ids, names] = self
            .templates
            .each_ref()
            .map(|template| self.render(template.as_ref(), &rows, &values, &mut bad_rows));
        let (ids, names) = (ids?, names?);
        let fields = self.entries.iter().map(|entry| map(entry, &rows, &values, &mut bad_rows));
        let fields = fields.collect::<Result<_>>()?;
        bad_rows.sort_by_key(|bad| bad.row);
        let names = or_else(names, &ids);
        self.usable(batch, &source, Generated { rows: values.rows, ids, names, fields, bad_rows })
    }

    fn bad_row(&self, row: usize, reason: &str) -> BadRow {
        let reason = format!("generator `{}`: {reason}", self.name);
        BadRow { row, column: self.column.name().to_owned(), reason }
    }

    fn render(
        &self,
        template: Option<&Template>,
        rows: &Batch,
        values: &Values,
        bad_rows: &mut Vec<BadRow>,
    ) -> Result<StringArray> {
        let column = &values.column;
        let Some(template) = template else { return column.printed() };
        let rendered = template.render(rows, &[(&column.field, &column.values)])?;
        for (index, why) in rendered.errors {
            let reason = format!("the template fails on {}: {why}", column.quote(index)?);
            bad_rows.push(self.bad_row(values.rows[index] as usize, &reason));
        }
        Ok(rendered.text)
    }

    /// Leaves out what has no id, and what bad rows ask for.
    fn usable(&self, batch: &Batch, source: &Column, all: Generated) -> Result<Generated> {
        if all.bad_rows.is_empty() && !has_blank(&all.ids) {
            return Ok(all);
        }
        let row = |index: u32| all.rows[index as usize];
        let is_bad =
            |row: u32| all.bad_rows.binary_search_by_key(&row, |bad| bad.row as u32).is_ok();
        let good = (0..all.rows.len() as u32).filter(|&index| !is_bad(row(index)));
        let (blank, kept): (Vec<u32>, _) =
            good.partition(|&i| all.ids.value(i as usize).is_empty());
        let blank: Vec<_> = blank.into_iter().map(|index| row(index) as usize).collect();
        self.nameless.add(batch, source, &blank)?;

        let rows = kept.iter().copied().map(row).collect();
        let kept = UInt32Array::from(kept);
        let pick = |cells: &dyn Array| take(cells, &kept, None);
        let fields = all.fields.iter().map(|(field, cells)| Ok((field.clone(), pick(cells)?)));
        Ok(Generated {
            rows,
            ids: pick(&all.ids)?.as_string().clone(),
            names: pick(&all.names)?.as_string().clone(),
            fields: fields.collect::<Result<_>>()?,
            bad_rows: all.bad_rows,
        })
    }

    /// After the last batch: warns of skipped values, and of columns that no row had.
    pub fn finish(&self) -> Result<()> {
        let name = &self.name;
        self.unsplit.warn(format_args!(
            "generator `{name}` took text as one value; to split it, map it with `listify` \
             and a `delimiter`"
        ));
        self.nameless.warn(format_args!("generator `{name}` skipped what gives an empty id"));
        self.templates.iter().flatten().try_for_each(Template::finish)?;
        self.entries.iter().try_for_each(Entry::finish)?;
        self.column.finish()
    }
}

/// The column that `entry` makes of `rows`, with nulls where it fails.
fn map(
    entry: &Entry,
    rows: &Batch,
    values: &Values,
    bad_rows: &mut Vec<BadRow>,
) -> Result<(FieldRef, ArrayRef)> {
    let mut draft = Draft::of(rows);
    let name = entry.apply(&mut draft)?;
    let column = draft.column(&name)?;
    let Some(kept) = draft.kept else { return Ok((column.field, column.values)) };
    let in_batch = |bad: BadRow| BadRow { row: values.rows[bad.row] as usize, ..bad };
    bad_rows.extend(draft.bad.into_iter().map(in_batch));
    let place = |row: u32| kept.binary_search(&row).ok().map(|place| place as u32);
    let places: UInt32Array = (0..rows.num_rows() as u32).map(place).collect();
    Ok((column.field, take(&column.values, &places, None)?))
}

fn has_blank(texts: &StringArray) -> bool {
    texts.offsets().lengths().any(|length| length == 0)
}

/// `texts`, with its blanks filled from `others`.
fn or_else(texts: StringArray, others: &StringArray) -> StringArray {
    if !has_blank(&texts) {
        return texts;
    }
    let pick =
        |row| Some(texts.value(row)).filter(|text| !text.is_empty()).unwrap_or(others.value(row));
    StringArray::from_iter_values((0..texts.len()).map(pick))
}
