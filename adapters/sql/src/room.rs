//! The values that a server would round or cut to fit a column, without a word.

use headrace_engine::{Batch, Error, Result};
use headrace_hooks::parse::Moment;

/// What a column of a table can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Room {
    /// The server itself refuses what does not fit.
    Checked,
    Decimals(i64),
    Single,
    Double,
    Date,
    Time {
        decimals: i64,
        drops_offset: bool,
    },
}

impl Room {
    /// Fails at the first of the batch's `cells` for which `would_change` is true.
    pub(crate) fn expect<T: AsRef<str>>(
        (name, type_name): (&str, &str),
        batch: &Batch,
        cells: impl Iterator<Item = Option<T>>,
        would_change: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut cells = cells.enumerate().filter_map(|(row, cell)| Some((row, cell?)));
        cells.find(|(_, cell)| would_change(cell.as_ref())).map_or(Ok(()), |(row, cell)| {
            let cell = cell.as_ref();
            let lost = format_args!("column `{name}`: {type_name} cannot hold {cell:?} exactly");
            Err(Error::new(lost).at(batch.location(row)))
        })
    }

    pub(crate) fn would_change(self, cell: &str) -> bool {
        let cell = cell.trim();
        match self {
            Self::Checked => false,
            Self::Decimals(most) => decimals(cell) > most,
            // `0.1` is no single float either, but it comes back as it went in.
            Self::Single => cell.parse::<f64>().is_ok_and(|wide| {
                let narrow = wide as f32;
                wide.is_finite()
                    && f64::from(narrow) != wide
                    && narrow.to_string().parse() != Ok(wide)
            }),
            Self::Double => {
                let digits = cell
                    .split_once('.')
                    .filter(|_| decimals(cell) <= 0 && !cell.contains(['e', 'E']));
                let digits = digits.map_or(cell, |(whole, _)| whole);
                let is_kept =
                    |whole| whole as f64 as i128 == whole || (whole as f64).to_string() == digits;
                digits.parse::<i128>().is_ok_and(|whole| !is_kept(whole))
            }
            Self::Date => {
                cell.contains(':') && Moment::parse(cell).is_ok_and(|at| at.date().is_err())
            }
            Self::Time { decimals: most, drops_offset } => {
                let clock = cell.split_once(':').map_or("", |(_, clock)| clock);
                let (clock, offset) = clock.split_once(['+', '-']).unwrap_or((clock, ""));
                let zone = clock.trim_start_matches(|next: char| !next.is_alphabetic());
                let is_named = !["", "z", "utc", "gmt", "am", "pm"]
                    .iter()
                    .any(|plain| plain.eq_ignore_ascii_case(zone.trim()));
                decimals(clock) > most
                    || (drops_offset
                        && (is_named || offset.contains(|digit| matches!(digit, '1'..='9'))))
            }
        }
    }
}

/// The place of the last digit that is not zero: 2 for `1.25`, and -2 for `1500`.
fn decimals(number: &str) -> i64 {
    let (digits, power) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, rest) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = rest.split(|next: char| !next.is_ascii_digit()).next().unwrap_or_default();
    let significant = whole.trim_end_matches('0');
    let place = match fraction.trim_end_matches('0').len() {
        0 if !significant.ends_with(|last: char| last.is_ascii_digit()) => return i64::MIN,
        0 => significant.len() as i64 - whole.len() as i64,
        places => places as i64,
    };
    place.saturating_sub(power.parse().unwrap_or(0))
}
