//! JSON text columns (Arrow's `arrow.json` extension type), and the way between JSON and Arrow.
//!
//! A column is *declared* JSON by a user or a file, or *inferred* because its values are nested or
//! of mixed types. Inferred text is made here and trusted: it is compact and valid, except that a
//! whole cell may be `NaN`, `Infinity` or `-Infinity`. [`Value::parse`] reads a cell of either kind.

mod builder;
mod decode;
mod encode;
mod forms;
mod number;
mod rows;
mod scan;
mod temporal;
#[cfg(test)]
pub(super) mod tests;
mod text;
mod value;

use arrow::datatypes::{DataType, Field, Metadata};
pub use builder::{ColumnBuilder, narrow};
pub use decode::{decode_dense, decode_objects};
pub use encode::{CellEncoder, RowEncoder};
pub use rows::RowsBuilder;
pub use scan::{Extent, extent};
pub(super) use scan::{Fault, Scanner};
pub(super) use text::Texts;
pub use text::{plain_len, write_string};
pub use value::Value;

const INFERRED: &str = "headrace.inferred";

/// True if the column holds JSON text, declared or inferred.
pub fn is_json(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.json")
}

/// True if the column holds JSON text only because its values are nested or of mixed types.
pub fn is_inferred(field: &Field) -> bool {
    is_json(field) && field.metadata().contains_key(INFERRED)
}

/// A column that the user declared as JSON. It stays JSON text in every sink.
pub fn declared_field(name: &str) -> Field {
    Field::new(name, DataType::Utf8, true).with_metadata(extension())
}

/// A column that holds JSON text only because its values are nested or of mixed types.
pub fn inferred_field(name: &str) -> Field {
    Field::new(name, DataType::Utf8, true).with_metadata(extension().with(INFERRED, "true"))
}

fn extension() -> Metadata {
    Metadata::default()
        .with("ARROW:extension:name", "arrow.json")
        .with("ARROW:extension:metadata", "")
}
