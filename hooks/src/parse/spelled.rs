//! The general path for dates and times: every spelling that has one reading.

use std::sync::LazyLock;

use chrono::{Datelike, Month, NaiveDate, NaiveTime, Weekday};
use regex::{Captures, Regex};

use super::moment::{self, NO_SUCH_DATE, NO_SUCH_TIME, TOO_FINE};
use super::{Moment, Unfit};

const UNKNOWN: Unfit = Unfit(
    "it is not in a known spelling; say how it is written with `format`, or list it in \
      `null_values` if it means \"no value\"",
);
const NEEDS_FORMAT: Unfit = Unfit(
    "its digits can be read in more than one order; say which with `format`, such as \
      \"%d/%m/%Y\" (day first) or \"%m/%d/%Y\" (month first)",
);
const SHORT_YEAR: Unfit =
    Unfit("its year has no century; say how it is written with `format`, such as \"%d-%b-%y\"");
const UNKNOWN_ZONE: Unfit = Unfit("its zone is not Z, UTC, GMT or an offset such as +01:00");
const WRONG_WEEKDAY: Unfit = Unfit("that date falls on another day of the week");

/// What may precede and follow a date. Patterns see text in lower case, with single spaces.
const WEEKDAY: &str = r"(?:(?<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?";
const TIME: &str = r"(?:(?:t|,? (?:at )?)(?<time>\d.*)|(?<zone>z|[+-]\d\d:\d\d))?";

static DATES: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        r"(?<year>\d{4})(?:[-/.] ?| )(?<month>\d\d?|[a-z]+)(?:[-/.] ?| )(?<day>\d\d?)",
        r"(?<year>\d{4})(?<month>0\d|1[0-2])(?<day>\d\d)",
        r"(?<day>\d\d?)(?:st|nd|rd|th|\.)?(?: of)?[-/ ]?(?<month>[a-z]+)\.?,?[-/ ]?(?<year>\d{4}|\d\d)",
        r"(?<month>[a-z]+)\.?[-/ ](?<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?<year>\d{4}|\d\d)",
        r"(?<year>\d{4})-?w(?<week>\d\d)-?(?<day>[1-7])",
        r"(?<year>\d{4})-(?<ordinal>\d{3})",
        r"\d\d?(?:[-/.] ?| )\d\d?(?:[-/.] ?| )(?:\d{4}|\d\d)|\d{8}",
    ]
    .map(|date| whole(&format!("{WEEKDAY}(?:{date}){TIME}")))
});

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    whole(concat!(
        r"(?<hour>\d\d?)(?::?(?<minute>\d\d)(?::?(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?)?",
        r"(?: ?(?<half>[ap])\.?m\.?)? ?(?<zone>[a-z+−-].*)?",
    ))
});

static ZONE: LazyLock<Regex> = LazyLock::new(|| {
    whole(r"(?i)(?:z|utc|gmt)?(?:(?<sign>[+−-])(?<hours>\d\d?)(?::?(?<minutes>\d\d))?)?(?: utc)?")
});

fn whole(pattern: &str) -> Regex {
    let ascii = pattern.replace(r"\d", "[0-9]");
    Regex::new(&format!("^(?:{ascii})$")).expect("the pattern is a constant")
}

#[cold]
pub(super) fn parse(text: &str) -> Result<Moment, Unfit> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let parts = DATES.iter().find_map(|spelling| spelling.captures(&text)).ok_or(UNKNOWN)?;
    let date = date(&parts)?;
    if part(&parts, "weekday").is_some_and(|name| name.parse().ok() != Some(date.weekday())) {
        return Err(WRONG_WEEKDAY);
    }
    let Some(time) = part(&parts, "time") else {
        return Moment::new(date, NaiveTime::MIN, part(&parts, "zone").map_or(Ok(0), zone)?);
    };
    let clock = CLOCK.captures(time).ok_or(UNKNOWN)?;
    let offset = part(&clock, "zone").map_or(Ok(0), zone)?;
    let micros = match part(&clock, "fraction") {
        Some(digits) => moment::fraction(digits.as_bytes()).ok_or(TOO_FINE)?.0,
        None => 0,
    };
    match (hour(&clock)?, number(&clock, "minute"), number(&clock, "second"), micros) {
        (24, 0, 0, 0) => Moment::new(date.succ_opt().ok_or(NO_SUCH_DATE)?, NaiveTime::MIN, offset),
        (hour, minute, second, micros) => {
            let time = NaiveTime::from_hms_micro_opt(hour, minute, second, micros);
            Moment::new(date, time.ok_or(NO_SUCH_TIME)?, offset)
        }
    }
}

fn date(parts: &Captures<'_>) -> Result<NaiveDate, Unfit> {
    let month = part(parts, "month").map(month).transpose()?;
    let year = match part(parts, "year").ok_or(NEEDS_FORMAT)?.len() {
        4 => number(parts, "year") as i32,
        _ => return Err(SHORT_YEAR),
    };
    let day = number(parts, "day");
    let date = match month {
        Some(month) => NaiveDate::from_ymd_opt(year, month, day),
        None if part(parts, "week").is_some() => Weekday::try_from(day as u8 - 1)
            .ok()
            .and_then(|day| NaiveDate::from_isoywd_opt(year, number(parts, "week"), day)),
        None => NaiveDate::from_yo_opt(year, number(parts, "ordinal")),
    };
    date.ok_or(NO_SUCH_DATE)
}

fn month(text: &str) -> Result<u32, Unfit> {
    let name = if text == "sept" { "sep" } else { text };
    let by_name = |_| name.parse().map(|month: Month| month.number_from_month());
    text.parse().or_else(by_name).map_err(|_| UNKNOWN)
}

fn hour(clock: &Captures<'_>) -> Result<u32, Unfit> {
    match (number(clock, "hour"), part(clock, "half")) {
        (hour, None) => Ok(hour),
        (hour @ 1..=12, Some(half)) => Ok(hour % 12 + if half == "p" { 12 } else { 0 }),
        _ => Err(NO_SUCH_TIME),
    }
}

/// The seconds by which a zone is ahead of UTC. Names such as `CST` mean different zones in
/// different countries, so only those of UTC are known.
pub(super) fn zone(text: &str) -> Result<i32, Unfit> {
    let parts = ZONE.captures(text).filter(|_| !text.is_empty()).ok_or(UNKNOWN_ZONE)?;
    let behind = part(&parts, "sign").is_some_and(|sign| sign != "+");
    moment::offset(behind, number(&parts, "hours"), number(&parts, "minutes")).ok_or(UNKNOWN_ZONE)
}

fn part<'a>(parts: &Captures<'a>, name: &str) -> Option<&'a str> {
    parts.name(name).map(|found| found.as_str())
}

/// The group's digits, or zero if it is absent.
fn number(parts: &Captures<'_>, name: &str) -> u32 {
    part(parts, name).and_then(|digits| digits.parse().ok()).unwrap_or(0)
}
