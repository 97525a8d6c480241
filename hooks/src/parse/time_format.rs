//! Dates and times in a spelling given as a `strftime` pattern.

use std::fmt::Write;

use chrono::format::{self, Fixed, Item, Numeric, ParseError, ParseErrorKind, Parsed};
use chrono::format::{Pad, StrftimeItems};
use chrono::{DateTime, NaiveTime};
use headrace_engine::{Error, Result};

use super::moment::{self, NO_SUCH_DATE, TOO_FINE};
use super::{Moment, Unfit, spelled};

const MISMATCH: Unfit = Unfit("it does not match `format`");
const SHORT_YEAR: Unfit = Unfit("`%Y` in `format` takes four digits; `%y` takes two");

/// A `strftime` pattern that names at least a year and a month.
#[derive(Clone, Debug)]
pub struct TimeFormat(Vec<Item<'static>>);

impl TimeFormat {
    /// Fails for an unknown directive, and for a pattern that cannot read what it writes.
    pub fn new(pattern: &str) -> Result<Self> {
        let invalid = |why: &str| {
            Error::config(format_args!("the format `{pattern}` {why}")).with_help(
                "write it like \"%d/%m/%Y %H:%M:%S\"; `%m` is the month, `%M` the minute, and \
                 `%I` needs `%p`",
            )
        };
        let items = StrftimeItems::new(pattern).parse_to_owned();
        let format = Self(items.map_err(|_| invalid("has an unknown `%` directive"))?);
        let sample = DateTime::from_timestamp_nanos(1_700_000_000_123_000_000);
        let mut written = String::new();
        match write!(written, "{}", sample.format_with_items(format.0.iter())) {
            Ok(()) if format.parse(written.trim()).is_ok() => Ok(format),
            _ => Err(invalid("does not describe a date, or a date and a time")),
        }
    }

    /// Reads `text`. Without a day it is the first of the month, and without a time midnight.
    pub fn parse(&self, text: &str) -> Result<Moment, Unfit> {
        let mut parsed = Parsed::new();
        let rest = self.0.iter().try_fold(text, |rest, item| read(item, rest, &mut parsed))?;
        if !rest.is_empty() {
            return Err(MISMATCH);
        }
        let offset = parsed.offset().unwrap_or(0);
        if parsed.timestamp().is_some() {
            let local = parsed.to_naive_datetime_with_offset(offset).map_err(unfit)?;
            return Moment::new(local.date(), local.time(), offset);
        }
        if parsed.month().is_some() && parsed.day().is_none() {
            parsed.set_day(1).map_err(unfit)?;
        }
        let time = match (parsed.hour_mod_12(), parsed.minute()) {
            (None, None) => Ok(NaiveTime::MIN),
            (_, None) => parsed.set_minute(0).and_then(|()| parsed.to_naive_time()),
            _ => parsed.to_naive_time(),
        };
        let date = parsed.to_naive_date().map_err(|_| NO_SUCH_DATE)?;
        Moment::new(date, time.map_err(unfit)?, offset)
    }
}

/// Reads one item and returns the rest. Left to chrono, `%f` would count nanoseconds, `%Z` would
/// skip any zone, `%z` would refuse `Z`, and `%Y` would take `24` for the first century.
fn read<'a>(item: &Item<'_>, text: &'a str, parsed: &mut Parsed) -> Result<&'a str, Unfit> {
    match item {
        Item::Numeric(Numeric::Nanosecond, Pad::Zero) => {
            if !text.starts_with(|first: char| first.is_ascii_digit()) {
                return Err(MISMATCH);
            }
            let (micros, rest) = moment::fraction(text.as_bytes()).ok_or(TOO_FINE)?;
            parsed.set_nanosecond(i64::from(micros) * 1000).map_err(unfit)?;
            Ok(&text[text.len() - rest.len()..])
        }
        Item::Fixed(Fixed::TimezoneName | Fixed::TimezoneOffset | Fixed::TimezoneOffsetColon) => {
            let is_zone = |next: char| next.is_alphanumeric() || "+-−:/_".contains(next);
            let (zone, rest) = text.split_at(text.find(|c| !is_zone(c)).unwrap_or(text.len()));
            if zone.is_empty() {
                return Err(MISMATCH);
            }
            parsed.set_offset(spelled::zone(zone)?.into()).map_err(unfit)?;
            Ok(rest)
        }
        _ => {
            let rest = format::parse_and_remainder(parsed, text, [item].into_iter());
            let rest = rest.map_err(unfit)?;
            let is_year = matches!(item, Item::Numeric(Numeric::Year, _));
            if is_year && text.trim_start().len() - rest.len() < 4 {
                return Err(SHORT_YEAR);
            }
            Ok(rest)
        }
    }
}

fn unfit(error: ParseError) -> Unfit {
    match error.kind() {
        ParseErrorKind::OutOfRange | ParseErrorKind::Impossible => {
            Unfit("read with `format`, there is no such date or time")
        }
        _ => MISMATCH,
    }
}
