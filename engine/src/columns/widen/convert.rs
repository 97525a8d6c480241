//! Converts one column to a wider type: by a cast where that is exact, else by way of JSON text.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, NullBufferBuilder, StructArray, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use super::common_type::{common_type, decoded};
use super::has_values;
use super::parse::parse_column;
use crate::columns::json::{self, CellEncoder, Texts};
use crate::{Error, Result};

pub(super) fn convert(field: &Field, array: &ArrayRef, target: &Field) -> Result<ArrayRef> {
    let (from, to) = (array.data_type(), target.data_type());
    let same_meaning = json::is_json(field) == json::is_json(target)
        && json::is_inferred(field) == json::is_inferred(target);
    if from == to && same_meaning {
        return Ok(array.clone());
    }
    if !has_values(array.as_ref()) {
        return Ok(new_null_array(to, array.len()));
    }
    if json::is_json(target) {
        return Ok(cast(&to_json(field, array.as_ref(), json::is_inferred(target))?, to)?);
    }
    if json::is_json(field) {
        return parse_column(cast(array, &DataType::Utf8)?.as_string(), target);
    }
    match (from, to) {
        _ if decoded(from) != from => convert(field, &cast(array, decoded(from))?, target),
        (DataType::Struct(_), DataType::Struct(fields)) => {
            convert_struct(array.as_struct(), fields)
        }
        (_, DataType::List(target_item)) if let Some(item) = list_item(from) => {
            let (_, offsets, items, nulls) = as_lists(array.as_ref(), item)?.into_parts();
            let items = convert(item, &items, target_item)?;
            Ok(Arc::new(ListArray::try_new(target_item.clone(), offsets, items, nulls)?))
        }
        _ if casts_exactly(from, to) => {
            Ok(cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })?)
        }
        _ => parse_column(to_json(field, array.as_ref(), true)?.as_string(), target),
    }
}

/// A float is widened by its digits instead: cast, the float32 0.1 would read 0.10000000149.
fn casts_exactly(from: &DataType, to: &DataType) -> bool {
    let is_wider = common_type(from, to).as_ref() == Some(to);
    (is_wider && !from.is_floating()) || (from.is_integer() && to.is_numeric())
}

fn convert_struct(structs: &StructArray, fields: &Fields) -> Result<ArrayRef> {
    if let Some(lost) = structs.fields().iter().find(|own| fields.find(own.name()).is_none()) {
        return Err(Error::new(format_args!("the output has no key `{}`", lost.name())));
    }
    let children = fields.iter().map(|target| match structs.fields().find(target.name()) {
        Some((index, field)) => convert(field, structs.column(index), target),
        None => Ok(new_null_array(target.data_type(), structs.len())),
    });
    let children = children.collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new(fields.clone(), children, structs.nulls().cloned())?))
}

fn to_json(field: &Field, array: &dyn Array, as_inferred: bool) -> Result<ArrayRef> {
    let encoder = CellEncoder::new(field, array)?;
    let write = if as_inferred { CellEncoder::write_inferred } else { CellEncoder::write_json };
    let mut cells = Texts::empty_cells(0);
    let mut nulls = NullBufferBuilder::new(array.len());
    for row in 0..array.len() {
        let start = cells.bytes.len();
        write(&encoder, row, &mut cells.bytes)?;
        let is_null = matches!(&cells.bytes[start..], b"" | b"null");
        if is_null {
            cells.bytes.truncate(start);
        }
        nulls.append(!is_null);
        cells.end_cell();
    }
    cells.finish(nulls.finish())
}

/// The item field of any type of list.
pub(super) fn list_item(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

/// Any type of list as a plain one, without the items that lie outside its slice.
pub(super) fn as_lists(array: &dyn Array, item: &FieldRef) -> Result<ListArray> {
    let lists = cast(array, &DataType::List(item.clone()))?;
    let lists = lists.as_list::<i32>();
    let (first, last) = (lists.offsets()[0], lists.offsets()[lists.len()]);
    let items = lists.values().slice(first as usize, (last - first) as usize);
    let offsets = OffsetBuffer::from_lengths(lists.offsets().lengths());
    Ok(ListArray::try_new(item.clone(), offsets, items, lists.nulls().cloned())?)
}
