//! A column of any type as a column of text.

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StringBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};

use super::json::CellEncoder;
use crate::Result;

/// Each cell as flat formats hold it, with nulls still null. Text, JSON text too, stays as it is.
pub fn to_text(field: &Field, array: &ArrayRef) -> Result<StringArray> {
    if let Some(text) = array.as_string_opt() {
        return Ok(text.clone());
    }
    if array.data_type().is_string() {
        return Ok(cast(array, &DataType::Utf8)?.as_string().clone());
    }
    let encoder = CellEncoder::new(field, array)?;
    let nulls = array.logical_nulls();
    let mut text = StringBuilder::with_capacity(array.len(), 0);
    let mut cell = Vec::new();
    for row in 0..array.len() {
        cell.clear();
        encoder.write_text(row, &mut cell)?;
        let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        text.append_option((!is_null).then_some(str::from_utf8(&cell)?));
    }
    Ok(text.finish())
}
