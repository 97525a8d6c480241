//! One declared column: its options made ready, and applied to a batch.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::{Field, FieldRef};
use headrace_engine::columns::json;
use headrace_engine::{Batch, Error, Header, Result};
use regex::Regex;

use super::cells::Cells;
use super::checks::Checks;
use super::config::ColumnOptions;
use super::convert::{Converter, Faults};
use super::{ColumnType, SchemaConfig};
use crate::ColumnRef;
use crate::parse::{Ambiguity, TimeFormat};

pub(super) struct Column {
    pub(super) reference: ColumnRef,
    pub(super) field: FieldRef,
    converter: Converter,
    required: bool,
    pattern: Option<Pattern>,
    checks: Checks,
    /// For numbers whose marks are not declared.
    points: Option<Ambiguity>,
}

impl Column {
    pub(super) fn new(name: &str, options: &ColumnOptions, source: &SchemaConfig) -> Result<Self> {
        Self::build(name, options, source).map_err(|error| {
            let path = format!("schema.{name}.{}", error.subject().unwrap_or("type"));
            error.context(format_args!("column `{name}`")).about(path)
        })
    }

    fn build(name: &str, options: &ColumnOptions, source: &SchemaConfig) -> Result<Self> {
        options.check()?;
        let null_values = options.null_values.as_ref().unwrap_or(&source.null_values);
        let format = options.format.as_deref().map(TimeFormat::new).transpose();
        let converter = Converter {
            kind: options.kind,
            null_values: null_values.iter().map(|null| null.0.trim().to_owned()).collect(),
            numbers: options.number_format(source),
            format: format.map_err(|error| error.about("format"))?,
        };
        let field = match options.kind {
            ColumnType::Json => json::declared_field(name),
            kind => Field::new(name, kind.data_type(), true),
        };
        Ok(Self {
            reference: ColumnRef::new(name),
            field: Arc::new(field),
            required: options.required,
            pattern: options.pattern.as_deref().map(Pattern::new).transpose()?,
            checks: Checks::new(options, &converter)?,
            converter,
            points: options.lacks_marks(source).then(|| {
                Ambiguity::of_points("set `thousands: \".\"`, and if not `decimal: \".\"`")
            }),
        })
    }

    /// After the last batch.
    pub(super) fn finish(&self) -> Result<()> {
        self.points.iter().for_each(Ambiguity::warn);
        self.reference.finish()
    }

    pub(super) fn name(&self) -> &str {
        self.reference.name()
    }

    /// The converted values of the column at `index`, and the rows that do not fit. A row may be
    /// listed more than once; its first fault is the one to report.
    pub(super) fn apply(&self, batch: &Batch, index: Option<usize>) -> Result<(ArrayRef, Faults)> {
        let (array, mut faults) = match index {
            Some(index) => self.convert(batch, index)?,
            None => (new_null_array(self.field.data_type(), batch.num_rows()), Vec::new()),
        };
        if self.required && array.null_count() > 0 {
            let missing = (0..array.len()).filter(|&row| array.is_null(row));
            faults.extend(missing.map(|row| (row, "a value is required".to_owned())));
        }
        Ok((array, faults))
    }

    fn convert(&self, batch: &Batch, index: usize) -> Result<(ArrayRef, Faults)> {
        let field = batch.records().schema_ref().field(index);
        let input = batch.records().column(index);
        if self.pattern.is_none()
            && let Some(array) = self.converter.cast(input)
            && self.checks.apply(&array).is_empty()
        {
            return Ok((array, Vec::new()));
        }
        self.points.iter().for_each(|points| points.observe(field, input));
        let cells = Cells::new(field, input)?;
        let is_declared_json = json::is_json(field) && !json::is_inferred(field);
        let text_is_value = batch.header() == Header::Absent || is_declared_json;
        let (array, mut faults) = self.converter.convert(&cells, text_is_value);
        let mismatches = self.pattern.iter().flat_map(|pattern| pattern.apply(&cells, &array));
        for (row, complaint) in mismatches.chain(self.checks.apply(&array)) {
            faults.push((row, format!("{} {complaint}", cells.quote(row))));
        }
        Ok((array, faults))
    }
}

/// A check on a value's text.
struct Pattern {
    regex: Regex,
    complaint: String,
}

impl Pattern {
    fn new(pattern: &str) -> Result<Self> {
        let compile = |pattern: &str| {
            Regex::new(pattern).map_err(|error| {
                Error::config(format_args!("`pattern` is invalid: {error}")).about("pattern")
            })
        };
        let mut regex = compile(pattern)?;
        if !pattern.starts_with('^') && !pattern.ends_with('$') {
            regex = compile(&format!("^(?:{pattern})$"))?;
        }
        Ok(Self { regex, complaint: format!("does not match `pattern` ({pattern})") })
    }

    fn apply(&self, cells: &Cells, converted: &ArrayRef) -> Faults {
        // A clone has scratch space of its own, which threads would otherwise take turns at.
        let regex = self.regex.clone();
        (0..converted.len())
            .filter(|&row| converted.is_valid(row) && !regex.is_match(cells.text.value(row).trim()))
            .map(|row| (row, self.complaint.clone()))
            .collect()
    }
}
