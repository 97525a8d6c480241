//! A date with a time of day and an offset, and the fast path for its ISO 8601 spelling.

use arrow::array::timezone::Tz;
use chrono::{
    Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Offset, SecondsFormat, TimeDelta,
    TimeZone, Timelike,
};

use super::{Unfit, spelled};

pub(super) const NO_SUCH_DATE: Unfit = Unfit("there is no such date");
pub(super) const NO_SUCH_TIME: Unfit = Unfit("there is no such time");
pub(super) const TOO_FINE: Unfit = Unfit("it is finer than a microsecond");
const HAS_TIME: Unfit = Unfit("it has a time of day; use `timestamp` to keep it");

const MICROS_PER_SECOND: i64 = 1_000_000;
const SECONDS_PER_DAY: i64 = 86_400;

/// A date and time as written. Without a time it is midnight, and without an offset it is UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    days: i32,
    micros_of_day: i64,
    offset_seconds: i32,
}

impl Moment {
    /// Reads ISO 8601, or another spelling that has only one reading, such as `5 Mar 2024`.
    #[inline]
    pub fn parse(text: &str) -> Result<Self, Unfit> {
        Self::iso(text.as_bytes()).map_or_else(|| spelled::parse(text), Ok)
    }

    pub(super) fn new(
        date: NaiveDate,
        time: NaiveTime,
        offset_seconds: i32,
    ) -> Result<Self, Unfit> {
        let micros = i64::from(time.nanosecond() / 1000);
        if micros >= MICROS_PER_SECOND {
            return Err(Unfit("a timestamp cannot hold a leap second"));
        }
        if !time.nanosecond().is_multiple_of(1000) {
            return Err(TOO_FINE);
        }
        let micros_of_day =
            i64::from(time.num_seconds_from_midnight()) * MICROS_PER_SECOND + micros;
        Ok(Self { days: date.to_epoch_days(), micros_of_day, offset_seconds })
    }

    /// Days since 1970-01-01, provided that the time is midnight.
    #[inline]
    pub fn date(self) -> Result<i32, Unfit> {
        if self.micros_of_day == 0 { Ok(self.days) } else { Err(HAS_TIME) }
    }

    /// Microseconds since 1970-01-01 in UTC.
    #[inline]
    pub fn timestamp(self) -> i64 {
        let seconds = i64::from(self.days) * SECONDS_PER_DAY - i64::from(self.offset_seconds);
        seconds * MICROS_PER_SECOND + self.micros_of_day
    }

    /// The moment that many microseconds after 1970-01-01 in UTC.
    pub fn from_timestamp(micros: i64) -> Self {
        let day = SECONDS_PER_DAY * MICROS_PER_SECOND;
        let days = micros.div_euclid(day) as i32;
        Self { days, micros_of_day: micros.rem_euclid(day), offset_seconds: 0 }
    }

    /// The same date and time of day, as read in `zone`.
    pub fn in_zone(self, zone: &Tz) -> Result<Self, Unfit> {
        let offset = zone.offset_from_local_datetime(&self.local()?).earliest();
        let offset = offset.ok_or(Unfit("the clocks skip that time in the zone"))?;
        Ok(Self { offset_seconds: offset.fix().local_minus_utc(), ..self })
    }

    /// Appends RFC 3339 with the offset as written, and six decimals unless they are zero.
    pub fn write_iso(self, out: &mut String) -> Result<(), Unfit> {
        let offset = FixedOffset::east_opt(self.offset_seconds).ok_or(NO_SUCH_TIME)?;
        let time = self.local()?.and_local_timezone(offset).single().ok_or(NO_SUCH_TIME)?;
        let is_whole = self.micros_of_day % MICROS_PER_SECOND == 0;
        let digits = if is_whole { SecondsFormat::Secs } else { SecondsFormat::Micros };
        out.push_str(&time.to_rfc3339_opts(digits, true));
        Ok(())
    }

    fn local(self) -> Result<NaiveDateTime, Unfit> {
        let date = NaiveDate::from_epoch_days(self.days).filter(|d| (1..=9999).contains(&d.year()));
        let midnight =
            date.ok_or(Unfit("its year is not from 1 to 9999"))?.and_time(NaiveTime::MIN);
        Ok(midnight + TimeDelta::microseconds(self.micros_of_day))
    }

    /// The fast path: `2024-03-05`, then perhaps `T14:30:00`, a fraction, and `Z` or `+01:00`.
    #[inline(always)]
    pub(super) fn iso(bytes: &[u8]) -> Option<Self> {
        let (date, rest) = bytes.split_first_chunk::<10>()?;
        let century = pair(date[0], date[1])?;
        let [year, month, day] = three_pairs(date.last_chunk()?, b'-')?;
        let date = NaiveDate::from_ymd_opt((century * 100 + year) as i32, month, day)?;
        let days = date.to_epoch_days();
        let (time, rest) = match rest {
            [] => return Some(Self { days, micros_of_day: 0, offset_seconds: 0 }),
            [b'T' | b' ', rest @ ..] => rest.split_first_chunk()?,
            _ => return None,
        };
        let [hour @ ..24, minute @ ..60, second @ ..60] = three_pairs(time, b':')? else {
            return None;
        };
        let (micros, zone) = match rest {
            [b'.', rest @ ..] => fraction(rest)?,
            zone => (0, zone),
        };
        let offset_seconds = match *zone {
            [] | [b'Z'] => 0,
            [sign @ (b'+' | b'-'), h0, h1, b':', m0, m1] => {
                offset(sign == b'-', pair(h0, h1)?, pair(m0, m1)?)?
            }
            _ => return None,
        };
        let seconds = i64::from(hour * 3600 + minute * 60 + second);
        let micros_of_day = seconds * MICROS_PER_SECOND + i64::from(micros);
        Some(Self { days, micros_of_day, offset_seconds })
    }
}

/// The seconds by which a zone is ahead of UTC.
pub(super) fn offset(behind: bool, hours: u32, minutes: u32) -> Option<i32> {
    let seconds = (hours < 24 && minutes < 60).then(|| (hours * 3600 + minutes * 60) as i32)?;
    Some(if behind { -seconds } else { seconds })
}

/// The microseconds that the leading digits of `bytes` stand for, and what follows them. `None`
/// if there is no digit, or one that a microsecond cannot hold.
pub(super) fn fraction(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let length = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = bytes.split_at(length);
    let (kept, finer) = digits.split_at(length.min(6));
    let value = kept.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
    let is_exact = length > 0 && finer.iter().all(|digit| *digit == b'0');
    is_exact.then(|| (value * 10u32.pow(6 - kept.len() as u32), rest))
}

#[inline(always)]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens) * 10 + u32::from(ones))
}

/// Reads `12-34-56`, with `mark` in place of the hyphens, as one machine word.
#[inline(always)]
fn three_pairs(bytes: &[u8; 8], mark: u8) -> Option<[u32; 3]> {
    let zeros = u64::from_le_bytes([b'0', b'0', mark, b'0', b'0', mark, b'0', b'0']);
    let digits = u64::from_le_bytes(*bytes) ^ zeros;
    // This lifts a digit above 9, or a mark above 0, into its byte's top bit.
    let lifted = digits.wrapping_add(0x7676_7f76_767f_7676);
    if (digits | lifted) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)).to_le_bytes();
    Some([pairs[0], pairs[3], pairs[6]].map(u32::from))
}
