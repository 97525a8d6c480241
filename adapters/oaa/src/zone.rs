//! `oaa_time_zone`: the zone of the dates and times that name none.

use std::sync::LazyLock;

use arrow::array::StringArray;
use arrow::array::timezone::Tz;
use arrow::datatypes::DataType;
use headrace_engine::columns::to_text;
use headrace_hooks::parse::Moment;
use regex::Regex;
use serde::Deserialize;

use crate::mapping::Column;

/// An offset such as `+02:00` or a name such as `Europe/Oslo`. The default is UTC.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(Option<Tz>);

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "Z" | "z" | "UTC" | "utc" => Ok(Self(None)),
            other => (other.parse().map(|zone| Self(Some(zone)))).map_err(
                |_| "expected `Z`, an offset such as \"+02:00\" or a name such as `Europe/Oslo`",
            ),
        }
    }
}

impl Zone {
    /// A column of times with no zone, as a workbook has, as text that names none either. `None`
    /// for any other column, and if that makes no difference.
    pub(crate) fn local_texts(self, column: &Column) -> headrace_engine::Result<Option<Column>> {
        if self.0.is_none() || !matches!(column.values.data_type(), DataType::Timestamp(_, None)) {
            return Ok(None);
        }
        let texts = to_text(&column.field, &column.values)?;
        let texts = texts.iter().map(|text| text.map(|text| text.trim_end_matches('Z')));
        Ok(Some(Column::of(StringArray::from_iter(texts)).renamed(column.field.name())))
    }

    /// Moves `moment` into this zone, unless `text`, which it was read from, names its own.
    pub(crate) fn apply(self, moment: Moment, text: &str) -> Result<Moment, String> {
        static NAMES_ZONE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?i)(:\d\d|T\d{4}).*?(z|\b(ut|utc|gmt|[ecmp][sd]t)|[+-]\d\d?(:?\d\d)?)\s*$",
            )
            .expect("the pattern is a constant")
        });
        match self.0.filter(|_| !NAMES_ZONE.is_match(text)) {
            Some(zone) => moment.in_zone(&zone).map_err(|unfit| unfit.to_string()),
            None => Ok(moment),
        }
    }
}
