//! `filter_stream_by_field`: keeps or drops rows by the text of one column.
//!
//! Cells and values are compared as Python prints them, so that oaa-runner's filters keep their
//! meaning: null is `None`. Where either side is a boolean, case does not count.

use std::borrow::Cow;

use arrow::array::BooleanArray;
use arrow::datatypes::DataType;
use foldhash::HashSet;
use headrace_engine::columns::json::{self, Value};
use headrace_engine::columns::{self, to_text};
use headrace_engine::{
    BaseHook, Batch, BatchBuffer, Error, Feed, Header, Input, Result, Stage, Store,
};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::ColumnRef;

const NAME: &str = "filter_stream_by_field";
const NULL: &str = "None";

/// Keeps or drops rows by the value of one field.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FieldFilterConfig {
    /// The column to look at, by its name before any field mapping.
    field: String,
    /// What to compare it with; a list for `in`. The default is null.
    #[serde(default)]
    value: Json,
    /// How to compare. The default is `eq`.
    #[serde(default)]
    operator: Operator,
    /// What becomes of the rows that match. The default is `keep`.
    #[serde(default)]
    action: Action,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Operator {
    #[default]
    Eq,
    Ne,
    In,
    Contains,
    Startswith,
    Regex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Keep,
    Drop,
}

#[derive(Debug)]
enum Test {
    /// Equal to one of `texts`, or to one of `booleans` in any case.
    Among {
        texts: HashSet<String>,
        booleans: Vec<String>,
    },
    Contains(String),
    StartsWith(String),
    Finds(Regex),
}

/// Keeps or drops rows by the value of one field.
#[derive(Debug)]
pub struct FieldFilter {
    field: ColumnRef,
    test: Test,
    keeps_matches: bool,
}

impl FieldFilter {
    /// Fails if the value does not suit the operator.
    pub fn new(config: FieldFilterConfig) -> Result<Self> {
        let FieldFilterConfig { field, value, operator, action } = config;
        let test = match (operator, &value) {
            (Operator::In, Json::Array(values)) => Test::among(values),
            (Operator::Eq | Operator::Ne | Operator::In, _) => Test::among(&[value]),
            (Operator::Contains, _) => printed(&value).map(Test::Contains),
            (Operator::Startswith, _) => printed(&value).map(Test::StartsWith),
            (Operator::Regex, _) => printed(&value)
                .and_then(|pattern| Regex::new(&pattern).map(Test::Finds).map_err(Error::config)),
        };
        Ok(Self {
            field: ColumnRef::new(field),
            test: test.map_err(|error| error.about("value"))?,
            keeps_matches: (action == Action::Keep) != (operator == Operator::Ne),
        })
    }

    /// The same filter, except that it lets a table without the field pass, with a warning.
    #[doc(hidden)]
    pub fn where_present(self) -> impl Stage {
        WherePresent(self)
    }

    fn apply(&self, mut batch: Batch) -> Result<Batch> {
        let keeps = |cell: Option<&str>, is_boolean| {
            self.test.passes(cell.unwrap_or(NULL), is_boolean) == self.keeps_matches
        };
        let keep: Vec<bool> = match self.field.resolve(&batch)? {
            None => vec![keeps(None, false); batch.num_rows()],
            Some(index) => {
                let field = batch.records().schema_ref().field(index);
                let cells = to_text(field, batch.records().column(index))?;
                let (is_json, is_boolean) =
                    (json::is_json(field), *field.data_type() == DataType::Boolean);
                let judge = |cell: Option<&str>| match cell {
                    Some(cell) if is_json || is_boolean => {
                        let (text, is_boolean) = unquoted(cell);
                        keeps(Some(&text), is_boolean)
                    }
                    cell => keeps(cell, false),
                };
                cells.iter().map(judge).collect()
            }
        };
        batch.filter(&BooleanArray::from(keep))?;
        Ok(batch)
    }
}

impl Test {
    fn among(values: &[Json]) -> Result<Self> {
        let booleans = values.iter().filter(|value| value.is_boolean()).map(Json::to_string);
        let texts = values.iter().map(printed).collect::<Result<_>>()?;
        Ok(Self::Among { texts, booleans: booleans.collect() })
    }

    fn passes(&self, cell: &str, is_boolean: bool) -> bool {
        let is_alike = |value: &String| value.eq_ignore_ascii_case(cell);
        match self {
            Self::Among { texts, .. } if is_boolean => texts.iter().any(is_alike),
            Self::Among { texts, booleans } => {
                texts.contains(cell) || booleans.iter().any(is_alike)
            }
            _ if is_boolean => self.passes(cell, false) || self.passes(&cell.to_lowercase(), false),
            Self::Contains(part) => cell.contains(part),
            Self::StartsWith(start) => cell.starts_with(start),
            Self::Finds(pattern) => pattern.is_match(cell),
        }
    }
}

fn printed(value: &Json) -> Result<String> {
    match value {
        Json::String(text) => Ok(text.clone()),
        Json::Array(_) | Json::Object(_) => {
            Err(Error::config("expected a single value").with_help("a list needs `operator: in`"))
        }
        other => Ok(unquoted(&other.to_string()).0.into_owned()),
    }
}

/// A JSON cell as Python prints it, and whether it is a boolean.
fn unquoted(cell: &str) -> (Cow<'_, str>, bool) {
    match Value::parse(cell) {
        Ok(Value::Null) => (NULL.into(), false),
        Ok(Value::Bool(value)) => (if value { "True" } else { "False" }.into(), true),
        Ok(Value::Str(text)) => (text, false),
        _ => (cell.into(), false),
    }
}

impl BaseHook for FieldFilter {
    fn name(&self) -> &str {
        NAME
    }

    fn execute(&self, batch: Batch, _: &mut Store) -> Result<Batch> {
        self.apply(batch)
    }

    fn teardown(&mut self, _: &mut Store) -> Result<()> {
        self.field.expect_seen()
    }

    fn can_rehearse(&self) -> bool {
        true
    }
}

/// Rows that bring their own keys wait until one has the field: only then is it known that the
/// filter applies to those before it.
struct WherePresent(FieldFilter);

impl Stage for WherePresent {
    fn name(&self) -> &str {
        NAME
    }

    fn run(&mut self, mut input: Input, _: Vec<Input>, feed: &mut Feed) -> Result<()> {
        let (filter, mut waiting) = (&self.0, BatchBuffer::new(feed.context()));
        let field = filter.field.name();
        let (mut applies, mut rows) = (false, 0);
        for batch in input.by_ref() {
            let batch = batch?;
            applies = columns::find(batch.records().schema_ref(), field).is_some();
            let is_decided = applies || batch.header() == Header::Fixed;
            rows += batch.num_rows();
            waiting.push(batch)?;
            if is_decided {
                break;
            }
        }
        if !applies && rows > 0 {
            tracing::warn!("`{NAME}` leaves this source alone, as it has no field `{field}`");
        }
        let earlier = (0..waiting.len()).map(|index| waiting.remove(index));
        earlier
            .chain(input)
            .try_for_each(|batch| feed.send(if applies { filter.apply(batch?)? } else { batch? }))
    }

    fn rehearse(&mut self, input: Batch, _: Vec<Batch>) -> Result<Option<Batch>> {
        Ok(Some(input))
    }
}
