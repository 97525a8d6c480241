//! Format-free hooks and stages: types, expressions, sorting and joins.

mod blanks;
mod column_ref;
mod cut;
mod default_fields;
mod expr;
mod field_filter;
mod head;
mod join;
mod keys;
pub mod parse;
mod plain;
mod row_numbers;
mod rowmap;
mod schema;
mod select;
mod sort;
mod spill;

pub use blanks::NullsToBlanks;
pub use column_ref::ColumnRef;
pub use cut::{Cut, Cutout};
pub use default_fields::{DefaultField, DefaultFields};
pub use expr::{Globals, Rendered, Template, python_text};
pub use field_filter::{FieldFilter, FieldFilterConfig};
pub use head::{Head, HeadConfig};
pub use join::{Join, JoinConfig};
pub use row_numbers::RowNumbers;
pub use rowmap::{Computed, Derive, Rowmap, RowmapConfig, RowmapManyConfig};
pub use schema::{ColumnSpec, Literal, SchemaCheck, SchemaConfig};
pub use select::Select;
pub use sort::{Distinct, DistinctConfig, Sort, SortConfig};
pub use spill::SpillToDisk;
