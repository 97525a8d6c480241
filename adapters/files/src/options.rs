//! What a user can say about a file. Each format lists the options that apply to it.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer, value::SeqAccessDeserializer};

/// How to read a file. Every option can be left out.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReadOptions {
    /// `csv`, `tsv`, `json`, `jsonl`, `parquet`, `arrow` or `xlsx`, if the extension does not say it. A
    /// text format may end in `.gz` or `.zst`.
    pub format: Option<String>,
    /// CSV: the character between cells, or `tab`. By default the first rows show whether it is a
    /// comma, a semicolon, a tab or `|`.
    pub delimiter: Option<String>,
    /// CSV: the character around a cell, `"` by default. With `""`, no cell is quoted.
    pub quote: Option<String>,
    /// CSV: a character, such as `\`, that makes the next one plain text.
    pub escape: Option<String>,
    /// CSV: lines that start with this text are skipped.
    pub comment: Option<String>,
    /// CSV and Excel: `true` (the default) if the file names its columns, `false` to call them `column_1`,
    /// `column_2` and so on, or the names for a file that has none.
    pub header: Option<HeaderOption>,
    /// CSV and Excel: the number of lines above the header. By default title rows are recognised.
    pub skip_rows: Option<u64>,
    /// CSV and JSON: the text encoding, such as `windows-1252`. By default it is UTF-8, or what a
    /// byte order mark says.
    pub encoding: Option<String>,
    /// JSON: where the list of records lies in the document, such as `data.items`.
    pub records_path: Option<String>,
    /// Excel: the sheet, by its name or by its number from 0. The default is the first that is not hidden.
    pub sheet: Option<String>,
    /// In Excel, whole numbers are floats too. In CSV, spaces after delimiters always stay.
    #[serde(skip)]
    #[doc(hidden)]
    pub like_zoopipe: bool,
    /// CSV: fill a row that has too few cells with nulls and warn, instead of rejecting it.
    #[serde(skip)]
    #[doc(hidden)]
    pub pad_short_rows: bool,
    /// CSV: stop after this many rows, bad ones included.
    #[serde(skip)]
    #[doc(hidden)]
    pub limit: Option<u64>,
    /// Parquet: read just these row groups of each file, counted from 0, in this order.
    #[serde(skip)]
    #[doc(hidden)]
    pub row_groups: Option<Vec<usize>>,
    /// CSV and JSON: read just the records that start in these bytes.
    #[serde(skip)]
    #[doc(hidden)]
    pub bytes: Option<std::ops::Range<u64>>,
}

impl ReadOptions {
    /// The options that are set and that only some formats take.
    pub(crate) fn given(&self) -> impl Iterator<Item = &'static str> {
        keys_set([
            ("delimiter", self.delimiter.is_some()),
            ("quote", self.quote.is_some()),
            ("escape", self.escape.is_some()),
            ("comment", self.comment.is_some()),
            ("header", self.header.is_some()),
            ("skip_rows", self.skip_rows.is_some()),
            ("encoding", self.encoding.is_some()),
            ("records_path", self.records_path.is_some()),
            ("sheet", self.sheet.is_some()),
            ("limit", self.limit.is_some()),
            ("row_groups", self.row_groups.is_some()),
        ])
    }
}

/// How to write a file. Every option can be left out.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WriteOptions {
    /// `csv`, `tsv`, `json`, `jsonl`, `parquet`, `arrow` or `xlsx`, if the extension does not say it. A
    /// text format may end in `.gz` or `.zst`.
    pub format: Option<String>,
    /// For text: `none`, `gzip` or `zstd`, by default what the extension says. For Parquet and
    /// Arrow: the codec used inside the file.
    pub compression: Option<String>,
    /// CSV: the character between cells, or `tab`.
    pub delimiter: Option<String>,
    /// CSV: the character around cells that need it, `"` by default.
    pub quote: Option<String>,
    /// CSV and Excel: `false` leaves out the line of column names.
    pub header: Option<bool>,
    /// CSV and Excel: write just these columns, in this order.
    pub columns: Option<Vec<String>>,
    /// JSON: spread each record over lines indented by this many spaces.
    pub indent: Option<usize>,
    /// Excel: the name of the sheet. The default is `Sheet1`.
    pub sheet: Option<String>,
}

impl WriteOptions {
    /// The options that are set and that only some formats take.
    pub(crate) fn given(&self) -> impl Iterator<Item = &'static str> {
        keys_set([
            ("delimiter", self.delimiter.is_some()),
            ("quote", self.quote.is_some()),
            ("header", self.header.is_some()),
            ("columns", self.columns.is_some()),
            ("sheet", self.sheet.is_some()),
            ("indent", self.indent.is_some()),
        ])
    }
}

fn keys_set<const N: usize>(keys: [(&'static str, bool); N]) -> impl Iterator<Item = &'static str> {
    keys.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
}

/// Where the column names of a CSV file or a sheet come from.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum HeaderOption {
    /// Whether the file has a line of names.
    Present(bool),
    /// The names for a file that has none.
    Names(Vec<String>),
}

// By hand, because an untagged enum's error would not say what is expected.
impl<'de> Deserialize<'de> for HeaderOption {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = HeaderOption;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("true, false or a list of column names")
            }

            fn visit_bool<E>(self, present: bool) -> Result<HeaderOption, E> {
                Ok(HeaderOption::Present(present))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, names: A) -> Result<HeaderOption, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(names)).map(HeaderOption::Names)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
