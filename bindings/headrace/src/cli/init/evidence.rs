//! Which type holds every value of a text column without changing one.
//!
//! The test is far stricter than `schema`, which reads `007` as 7: a value counts only if it is
//! spelt as its type would write it.

use headrace_hooks::parse::{Moment, TimeFormat};

const MOST_DIGITS: usize = 38;
/// Room for larger values than today's, at the same cost in Parquet.
const USUAL_DIGITS: usize = 18;
/// A float gives back any number with this many digits.
const FLOAT_DIGITS: usize = 15;
/// More decimals than this, in varying number, are a measurement and not an amount.
const MOST_AMOUNT_DECIMALS: usize = 4;
const DATE_FORMATS: [&str; 5] = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"];

/// A set of the readings below, and above them one for each of `DATE_FORMATS`.
type Readings = u16;
const BOOL: Readings = 1;
const INT64: Readings = 1 << 1;
const POINT_NUMBER: Readings = 1 << 2;
const COMMA_NUMBER: Readings = 1 << 3;
const DATE: Readings = 1 << 4;
const TIMESTAMP: Readings = 1 << 5;
const FIRST_DATE_FORMAT: Readings = 1 << 6;

#[derive(Default)]
pub(super) struct Evidence {
    has_values: bool,
    ruled_out: Readings,
    whole_digits: usize,
    /// Bit `n` is set if a value has `n` decimals.
    decimals: u64,
    /// Whether a value ends as `1.10` does, which may be a version that differs from `1.1`.
    has_padded_decimals: bool,
}

/// A type, and an option that it needs.
pub(super) struct Proposal {
    pub(super) name: String,
    pub(super) option: Option<(&'static str, &'static str)>,
}

impl Evidence {
    pub(super) fn of<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let formats = DATE_FORMATS.map(|format| TimeFormat::new(format).ok());
        let mut evidence = Self::default();
        for value in values.filter(|value| !value.is_empty()) {
            evidence.has_values = true;
            evidence.ruled_out |= !evidence.readings(value, &formats);
            if evidence.ruled_out == Readings::MAX {
                break;
            }
        }
        evidence
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.has_values |= other.has_values;
        self.ruled_out |= other.ruled_out;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.decimals |= other.decimals;
        self.has_padded_decimals |= other.has_padded_decimals;
    }

    /// `None` if the column has to stay text.
    pub(super) fn proposal(&self) -> Option<Proposal> {
        let plain = |name: &str| Proposal { name: name.to_owned(), option: None };
        let fits = |reading| self.has_values && self.ruled_out & reading == 0;
        let simple = [(BOOL, "bool"), (INT64, "int64"), (DATE, "date"), (TIMESTAMP, "timestamp")];
        if let Some((_, name)) = simple.into_iter().find(|(reading, _)| fits(*reading)) {
            return Some(plain(name));
        }
        if fits(POINT_NUMBER) {
            return self.fraction_type().map(|name| plain(&name));
        }
        // With three digits after every comma, those may be thousands.
        if fits(COMMA_NUMBER) && self.decimals & !1 != 1 << 3 {
            return Some(Proposal { name: self.fraction_type()?, option: Some(("decimal", ",")) });
        }
        let mut formats = (0..).zip(DATE_FORMATS).filter(|(at, _)| fits(FIRST_DATE_FORMAT << at));
        let (_, format) = formats.next().filter(|_| formats.next().is_none())?;
        Some(Proposal { option: Some(("format", format)), ..plain("date") })
    }

    /// Whole numbers too long for `int64` are identifiers, and stay text.
    fn fraction_type(&self) -> Option<String> {
        let lengths = self.decimals & !1;
        let scale = lengths.checked_ilog2()? as usize;
        let (digits, varies) = (self.whole_digits + scale, lengths.count_ones() > 1);
        if varies && self.has_padded_decimals {
            return None;
        }
        if varies && scale > MOST_AMOUNT_DECIMALS && digits <= FLOAT_DIGITS {
            return Some("float64".to_owned());
        }
        let precision = [USUAL_DIGITS, MOST_DIGITS].into_iter().find(|most| digits <= *most)?;
        Some(format!("decimal({precision},{scale})"))
    }

    /// The readings of `value`, among those that are still open.
    fn readings(&mut self, value: &str, formats: &[Option<TimeFormat>]) -> Readings {
        let open = !self.ruled_out;
        if value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false") {
            return BOOL;
        }
        if open & (POINT_NUMBER | COMMA_NUMBER) != 0
            && let Some(readings) = self.number(value)
        {
            return readings;
        }
        if value.as_bytes().get(4) == Some(&b'-') {
            return iso_moment(value);
        }
        let has_full_year =
            value.rsplit(['/', '.', '-']).next().is_some_and(|year| year.len() == 4);
        let candidates = (0..).zip(formats).map(|(at, format)| (FIRST_DATE_FORMAT << at, format));
        let fitting = candidates.filter(|(reading, format): &(Readings, _)| {
            let fits = |format: &TimeFormat| format.parse(value).is_ok();
            has_full_year && open & reading != 0 && format.as_ref().is_some_and(fits)
        });
        fitting.map(|(reading, _)| reading).sum()
    }

    fn number(&mut self, value: &str) -> Option<Readings> {
        let unsigned = value.strip_prefix('-').unwrap_or(value);
        let (whole, rest) =
            unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
        let (readings, fraction) = match rest.split_at_checked(1) {
            None if rest.is_empty() => {
                (POINT_NUMBER | COMMA_NUMBER | value.parse::<i64>().map_or(0, |_| INT64), "")
            }
            Some((".", fraction)) if !fraction.is_empty() => (POINT_NUMBER, fraction),
            Some((",", fraction)) if !fraction.is_empty() => (COMMA_NUMBER, fraction),
            _ => return None,
        };
        let is_negative_zero =
            value.starts_with('-') && unsigned.chars().all(|c| "0.,".contains(c));
        let is_plain = (whole == "0" || whole.starts_with(|first| first != '0'))
            && fraction.bytes().all(|byte| byte.is_ascii_digit())
            && fraction.len() <= MOST_DIGITS;
        if !is_plain || is_negative_zero {
            return None;
        }
        self.whole_digits = self.whole_digits.max(whole.len());
        self.decimals |= 1 << fraction.len();
        self.has_padded_decimals |= fraction.len() > 1 && fraction.ends_with('0');
        Some(readings)
    }
}

/// A timestamp is kept in UTC, so one with another offset would lose it.
fn iso_moment(value: &str) -> Readings {
    let Some((_, time)) = value.split_at_checked("2024-03-05".len()) else { return 0 };
    let clock = time.strip_prefix(['T', ' ']).unwrap_or("?");
    let clock = clock.strip_suffix('Z').or(clock.strip_suffix("+00:00")).unwrap_or(clock);
    let is_clock =
        clock.contains(':') && clock.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
    match value.as_bytes()[7] == b'-' && Moment::parse(value).is_ok() {
        true if time.is_empty() => DATE,
        true if is_clock => TIMESTAMP,
        _ => 0,
    }
}
