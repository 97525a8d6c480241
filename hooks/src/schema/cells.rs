//! A column of any Arrow type as text, so that one set of rules converts them all.
//!
//! A value gives the same cell whether its column is native or JSON text, which can depend on how
//! the rows were cut into batches.

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StringBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use headrace_engine::Result;
use headrace_engine::columns::json::{self, Value};
use headrace_engine::columns::to_text;

/// What a cell's text stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Text as someone wrote it, to which `decimal`, `thousands` and `format` apply.
    Text,
    /// A number or a boolean, as headrace prints it.
    Scalar,
    /// A date or a time, as headrace prints it.
    Temporal,
    /// A list or an object, as JSON.
    Nested,
    /// Bytes that are not UTF-8.
    Bytes,
}

/// The text and form of each cell of a column.
pub(super) struct Cells {
    pub(super) text: StringArray,
    /// Empty if every cell is [`Form::Text`].
    forms: Vec<Form>,
}

impl Cells {
    pub(super) fn from_text(text: StringArray) -> Self {
        Self { text, forms: Vec::new() }
    }

    pub(super) fn new(field: &Field, array: &ArrayRef) -> Result<Self> {
        if json::is_json(field) {
            return Self::from_json(&to_text(field, array)?);
        }
        let form = match value_type(array.data_type()) {
            kind if kind.is_string() || kind.is_null() => {
                return to_text(field, array).map(Self::from_text);
            }
            kind if kind.is_binary() => return Self::from_bytes(field, array),
            kind if kind.is_nested() => Form::Nested,
            kind if kind.is_temporal() => Form::Temporal,
            _ => Form::Scalar,
        };
        Ok(Self { text: to_text(field, array)?, forms: vec![form; array.len()] })
    }

    fn from_json(json: &StringArray) -> Result<Self> {
        let mut text = StringBuilder::with_capacity(json.len(), 0);
        let mut forms = vec![Form::Text; json.len()];
        for (cell, form) in json.iter().zip(&mut forms) {
            let cell = cell.unwrap_or("null");
            match Value::parse(cell)? {
                Value::Null => text.append_null(),
                Value::Str(string) => text.append_value(string),
                value => {
                    *form = if let Value::Nested(_) = value { Form::Nested } else { Form::Scalar };
                    text.append_value(cell);
                }
            }
        }
        Ok(Self { text: text.finish(), forms })
    }

    /// Older Parquet writers store text as plain bytes.
    fn from_bytes(field: &Field, array: &ArrayRef) -> Result<Self> {
        let bytes = cast(array, &DataType::LargeBinary)?;
        let printed = to_text(field, array)?;
        let cells =
            bytes.as_binary::<i64>().iter().zip(&printed).map(|(bytes, printed)| {
                match bytes.map(str::from_utf8).transpose() {
                    Ok(text) => (text, Form::Text),
                    Err(_) => (printed, Form::Bytes),
                }
            });
        let (text, forms): (Vec<_>, _) = cells.unzip();
        Ok(Self { text: text.into(), forms })
    }

    #[inline]
    pub(super) fn form(&self, row: usize) -> Form {
        self.forms.get(row).copied().unwrap_or(Form::Text)
    }

    /// The cell for a message: in backticks, on one line, and shortened if it is long.
    pub(super) fn quote(&self, row: usize) -> String {
        const MOST_CHARS: usize = 80;
        let mut rest = self.text.value(row).trim().chars();
        let mut quoted = String::from("`");
        for next in rest.by_ref().take(MOST_CHARS) {
            if next.is_control() { quoted.extend(next.escape_default()) } else { quoted.push(next) }
        }
        quoted + if rest.next().is_some() { "...`" } else { "`" }
    }
}

fn value_type(kind: &DataType) -> &DataType {
    match kind {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        kind => kind,
    }
}
