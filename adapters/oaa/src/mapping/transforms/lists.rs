//! `listify`: makes a list of each value.

use arrow::array::{ListBuilder, StringArray, StringBuilder};
use headrace_engine::Result;
use headrace_engine::columns::json::{ColumnBuilder, Value};
use serde_json::{Value as Json, json};

use super::Made;
use super::text::trim;
use crate::mapping::transform::Convert;
use crate::mapping::{Column, Options};

struct Listify {
    delimiter: Option<String>,
    /// Wraps each item in an object with this key.
    identity_type: Option<String>,
}

pub(super) fn listify(options: &mut Options) -> Made {
    let listify = Listify {
        delimiter: options.chief_text("delimiter")?.filter(|text| !text.is_empty()),
        identity_type: options.text("identity_type")?.filter(|text| !text.is_empty()),
    };
    Convert::boxed(move |column| match column.as_text() {
        Some(cells) if listify.identity_type.is_none() => Ok(listify.texts(cells).into()),
        _ => Ok(listify.values(column)?.into()),
    })
}

impl Listify {
    fn split<'a>(&self, text: &'a str, mut found: impl FnMut(&'a str)) {
        match &self.delimiter {
            Some(mark) => {
                text.split(mark).map(trim).filter(|item| !item.is_empty()).for_each(found)
            }
            None if text.is_empty() => {}
            None => found(text),
        }
    }

    fn texts(&self, cells: &StringArray) -> Column {
        let mut lists = ListBuilder::new(StringBuilder::new());
        for text in cells {
            self.split(text.unwrap_or_default(), |item| lists.values().append_value(item));
            lists.append(true);
        }
        Column::of(lists.finish())
    }

    fn values(&self, column: &Column) -> Result<Column> {
        let (cells, printed, mut out) =
            (column.cells()?, column.printed()?, ColumnBuilder::default());
        for (row, printed) in printed.iter().enumerate() {
            let mut items = Vec::new();
            match cells.get(row)? {
                Value::Nested(json) if json.starts_with('[') && self.identity_type.is_none() => {
                    out.push_json(&json);
                    continue;
                }
                Value::Nested(json) => match serde_json::from_str(&json)? {
                    Json::Array(list) => items = list,
                    object => items.push(object),
                },
                Value::Float(number) => items.push(number.into()),
                _ => self.split(printed.unwrap_or_default(), |item| items.push(item.into())),
            }
            if let Some(key) = &self.identity_type {
                items.iter_mut().for_each(|item| *item = json!({ key: item }));
            }
            out.push_json(&Json::Array(items).to_string());
        }
        Ok(out.finish(column.field.name())?.into())
    }
}
