//! `oaa_time_zone`: the zone of the dates and times that name none.

use std::sync::LazyLock;

use arrow::array::timezone::Tz;
use headrace_hooks::parse::Moment;
use regex::Regex;
use serde::Deserialize;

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
