//! Dates, times and durations as ISO 8601 text, over the whole range of their Arrow types.

use std::io::Write;

use arrow::datatypes::TimeUnit;
use chrono::{Datelike, NaiveDate};

use super::number::write_int;

const SECONDS_PER_DAY: i64 = 86_400;
const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// Whole seconds, rounded down, and the nanoseconds past them.
#[inline]
fn split_seconds(ticks: i64, unit: TimeUnit) -> (i64, i64) {
    let split = |per_second: i64| {
        let nanos = ticks.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second);
        (ticks.div_euclid(per_second), nanos)
    };
    match unit {
        TimeUnit::Second => (ticks, 0),
        TimeUnit::Millisecond => split(1_000),
        TimeUnit::Microsecond => split(1_000_000),
        TimeUnit::Nanosecond => split(NANOS_PER_SECOND),
    }
}

fn two_digits(number: i64) -> [u8; 2] {
    let number = number as u8;
    [b'0' + number / 10, b'0' + number % 10]
}

/// `2024-03-05`. A year that four digits cannot hold has a sign.
pub(super) fn write_date(days_since_1970: i64, out: &mut Vec<u8>) {
    // The calendar repeats every 400 years, so chrono's smaller range is enough.
    const DAYS_PER_CYCLE: i64 = 146_097;
    let day_in_cycle = days_since_1970.rem_euclid(DAYS_PER_CYCLE) as i32;
    let date = NaiveDate::from_epoch_days(day_in_cycle).unwrap_or_default();
    let year = i64::from(date.year()) + days_since_1970.div_euclid(DAYS_PER_CYCLE) * 400;
    if (0..=9999).contains(&year) {
        out.extend_from_slice([two_digits(year / 100), two_digits(year % 100)].as_flattened());
    } else {
        write!(out, "{year:+05}").expect("a vector takes any write");
    }
    let ([m0, m1], [d0, d1]) = (two_digits(date.month().into()), two_digits(date.day().into()));
    out.extend_from_slice(&[b'-', m0, m1, b'-', d0, d1]);
}

/// `2024-03-05T09:30:00Z`.
pub(super) fn write_timestamp(ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let (seconds, nanos) = split_seconds(ticks, unit);
    write_date(seconds.div_euclid(SECONDS_PER_DAY), out);
    out.push(b'T');
    write_clock(seconds.rem_euclid(SECONDS_PER_DAY), nanos, out);
    out.push(b'Z');
}

/// `09:30:00`. Returns false, writing nothing, for a time outside the day.
pub(super) fn write_time(ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) -> bool {
    let (seconds, nanos) = split_seconds(ticks, unit);
    let within_day = (0..=SECONDS_PER_DAY).contains(&seconds);
    if within_day {
        write_clock(seconds, nanos, out);
    }
    within_day
}

fn write_clock(seconds: i64, nanos: i64, out: &mut Vec<u8>) {
    let [[h0, h1], [m0, m1], [s0, s1]] =
        [seconds / 3600, seconds / 60 % 60, seconds % 60].map(two_digits);
    out.extend_from_slice(&[h0, h1, b':', m0, m1, b':', s0, s1]);
    write_fraction(nanos, out);
}

/// As many of 0, 3, 6 or 9 digits as the value needs, whatever its unit.
fn write_fraction(nanos: i64, out: &mut Vec<u8>) {
    if nanos == 0 {
        return;
    }
    let point = out.len();
    // A leading 1 keeps the zeros after the point, and is then overwritten by it.
    write_int(NANOS_PER_SECOND + nanos, out);
    out[point] = b'.';
    while out.ends_with(b"000") {
        out.truncate(out.len() - 3);
    }
}

/// `PT90.500S`, or `P1M2DT0S` with months and days.
pub(super) fn write_period(months: i32, days: i32, ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    out.push(b'P');
    for (count, letter) in [(months, b'M'), (days, b'D')] {
        if count != 0 {
            write_int(count, out);
            out.push(letter);
        }
    }
    out.extend_from_slice(if ticks < 0 { b"T-" } else { b"T" });
    let (seconds, nanos) = match split_seconds(ticks, unit) {
        (seconds @ ..0, nanos @ 1..) => (seconds + 1, NANOS_PER_SECOND - nanos),
        exact => exact,
    };
    write_int(seconds.unsigned_abs(), out);
    write_fraction(nanos, out);
    out.push(b'S');
}
