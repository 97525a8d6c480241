//! The column type for each kind, and cells as a statement's values.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type};
use headrace_engine::Result;
use mysql::Value;

use crate::kind::{Kind, texts};

pub(super) fn type_name(kind: &Kind, is_key: bool) -> String {
    match kind {
        Kind::Bool => "BOOLEAN",
        Kind::Int32 => "INT",
        Kind::Int64 => "BIGINT",
        Kind::Float => "DOUBLE",
        Kind::Decimal(Some((precision @ ..=65, scale @ ..=30))) => {
            return format!("DECIMAL({precision},{scale})");
        }
        Kind::Decimal(_) => "DECIMAL(65,30)",
        Kind::Bytes if is_key => "VARBINARY(255)",
        Kind::Bytes => "LONGBLOB",
        Kind::Date => "DATE",
        Kind::Time => "TIME(6)",
        Kind::Timestamp { .. } => "DATETIME(6)",
        Kind::Json | Kind::List(_) => "JSON",
        _ if is_key => "VARCHAR(255)",
        Kind::Unknown | Kind::Text | Kind::Duration => "LONGTEXT",
    }
    .to_owned()
}

pub(super) fn values(field: &Field, array: &ArrayRef, column: &Kind) -> Result<Vec<Value>> {
    fn all<T: Into<Value>>(cells: impl IntoIterator<Item = Option<T>>) -> Result<Vec<Value>> {
        Ok(cells.into_iter().map(Value::from).collect())
    }
    match Kind::of(field, array)? {
        _ if matches!(column, Kind::Json | Kind::List(_)) => {
            all(&texts(field, array, true, false)?)
        }
        _ if *column == Kind::Text || headrace_engine::columns::json::is_json(field) => {
            all(&texts(field, array, false, false)?)
        }
        Kind::Bool | Kind::Int32 | Kind::Int64 => {
            all(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>())
        }
        Kind::Float => all(cast(array, &DataType::Float64)?.as_primitive::<Float64Type>()),
        Kind::Bytes => all(cast(array, &DataType::Binary)?.as_binary::<i32>()),
        Kind::Timestamp { .. } => all(texts(field, array, false, false)?
            .iter()
            .map(|cell| cell.map(|cell| cell.trim_end_matches('Z')))),
        _ => all(&texts(field, array, false, false)?),
    }
}

/// SQL that spells the text of a widened column's old values as they would be written now.
pub(super) fn respelling(column: &str, old: &Kind, new: &Kind) -> Option<String> {
    Some(match (old, new) {
        (Kind::Bool, Kind::Text | Kind::Json) => format!("ELT({column} + 1, 'false', 'true')"),
        (Kind::Decimal(None), Kind::Text | Kind::Json) => {
            format!("TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {column}))")
        }
        (Kind::Text, Kind::Json) => format!("JSON_QUOTE({column})"),
        _ => return None,
    })
}
