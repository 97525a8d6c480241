//! Integers, floats and decimals, as programs and spreadsheets write them.

use super::Unfit;

const NOT_A_NUMBER: Unfit =
    Unfit("it is not a number; if it means \"no value\", list it in `null_values`");
const BAD_GROUPS: Unfit = Unfit("its digits are not in groups of three");
const FRACTION: Unfit = Unfit("it has a fraction");
const TOO_MANY_DECIMALS: Unfit = Unfit("it has too many decimals");
const OUT_OF_RANGE: Unfit = Unfit("it is out of range");
const INEXACT: Unfit = Unfit("it would lose digits; use `int64`, `decimal(p,s)` or `string`");
const COMMA_EITHER_WAY: Unfit =
    Unfit("say what the comma means, with `thousands: \",\"` or `decimal: \",\"`");

/// Other ways to write numbers, and the advice for text that only such a way can read.
const OTHER_FORMATS: [(char, Option<char>, Unfit); 7] = [
    ('.', None, Unfit("it has a decimal point; set `decimal: \".\"` or `thousands: \".\"`")),
    (',', None, Unfit("for a decimal comma, set `decimal: \",\"`")),
    ('.', Some(','), Unfit("for commas between groups of digits, set `thousands: \",\"`")),
    (',', Some('.'), Unfit("for this spelling, set `decimal: \",\"` and `thousands: \".\"`")),
    ('.', Some(' '), Unfit("for spaces between groups of digits, set `thousands: \" \"`")),
    (',', Some(' '), Unfit("for this spelling, set `decimal: \",\"` and `thousands: \" \"`")),
    ('.', Some('\''), Unfit("for apostrophes between groups of digits, set `thousands: \"'\"`")),
];

/// Any 15 digits fit a float exactly, and any 18 an `i64`.
const FLOAT_DIGITS: usize = 15;
const INTEGER_DIGITS: usize = 18;

const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// How numbers are written. The default has a decimal point and no groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberFormat {
    decimal: char,
    thousands: Option<char>,
}

impl Default for NumberFormat {
    fn default() -> Self {
        Self { decimal: '.', thousands: None }
    }
}

impl NumberFormat {
    /// Numbers with these two marks, which must differ. `decimal` is `.` or `,`.
    pub(crate) fn new(decimal: char, thousands: Option<char>) -> Self {
        Self { decimal, thousands }
    }

    /// Reads a whole number, which may be spelt `3.0` or `1E+3`.
    #[inline]
    pub fn integer(&self, text: &str) -> Result<i64, Unfit> {
        match self.short(text, INTEGER_DIGITS) {
            Some(Short { negative, digits, decimals: 0 }) => {
                Ok(if negative { -digits } else { digits })
            }
            _ => self.any_integer(text),
        }
    }

    #[cold]
    fn any_integer(&self, text: &str) -> Result<i64, Unfit> {
        self.read(text)?.scaled(0, FRACTION)?.try_into().map_err(|_| OUT_OF_RANGE)
    }

    /// Reads the nearest float. A whole number that would come out as another is refused.
    #[inline]
    pub fn float(&self, text: &str) -> Result<f64, Unfit> {
        let Some(Short { negative, digits, decimals }) = self.short(text, FLOAT_DIGITS) else {
            return self.any_float(text);
        };
        // Both operands are exact, so the quotient is correctly rounded.
        let size = digits as f64 / POWERS_OF_TEN[decimals] as i64 as f64;
        Ok(if negative { -size } else { size })
    }

    fn any_float(&self, text: &str) -> Result<f64, Unfit> {
        // Floats printed in full have 17 digits, and are too common for the general path.
        if self.decimal == '.'
            && text.contains('.')
            && let Ok(value) = text.parse::<f64>()
            && value.is_normal()
        {
            return Ok(value);
        }
        self.read(text)?.float(!text.contains([self.decimal, 'e', 'E']))
    }

    /// Reads a number of at most `precision` digits, `scale` of them decimals, in units of its
    /// last decimal.
    #[inline]
    pub fn decimal(&self, text: &str, precision: u8, scale: u8) -> Result<i128, Unfit> {
        let units = match self.short(text, INTEGER_DIGITS) {
            Some(Short { negative, digits, decimals })
                if let Some(shift @ ..=INTEGER_DIGITS) =
                    usize::from(scale).checked_sub(decimals) =>
            {
                i128::from(if negative { -digits } else { digits }) * POWERS_OF_TEN[shift]
            }
            _ => self.read(text)?.scaled(scale, TOO_MANY_DECIMALS)?,
        };
        let limit = POWERS_OF_TEN.get(usize::from(precision)).ok_or(OUT_OF_RANGE)?;
        if units.abs() < *limit { Ok(units) } else { Err(OUT_OF_RANGE) }
    }

    /// The fast path: a minus, at most `most_digits` digits and a decimal mark among them.
    #[inline(always)]
    fn short(&self, text: &str, most_digits: usize) -> Option<Short> {
        let (negative, bytes) = match text.as_bytes() {
            [b'-', rest @ ..] => (true, rest),
            bytes => (false, bytes),
        };
        if bytes.is_empty() || bytes.len() > most_digits {
            return None;
        }
        let (mut digits, mut decimals) = (0, 0);
        for (index, &byte) in bytes.iter().enumerate() {
            if byte.is_ascii_digit() {
                digits = digits * 10 + i64::from(byte - b'0');
            } else if char::from(byte) == self.decimal && decimals == 0 && index + 1 < bytes.len() {
                decimals = bytes.len() - index - 1;
            } else {
                return None;
            }
        }
        Some(Short { negative, digits, decimals })
    }

    #[cold]
    fn read(&self, text: &str) -> Result<Digits, Unfit> {
        self.digits(text).map_err(|unfit| {
            let reads = |decimal, thousands| Self { decimal, thousands }.digits(text).is_ok();
            if *self == Self::default() && reads(',', None) && reads('.', Some(',')) {
                return COMMA_EITHER_WAY;
            }
            let other = OTHER_FORMATS.iter().find(|other| reads(other.0, other.1));
            other.map_or(unfit, |other| other.2)
        })
    }

    fn digits(&self, text: &str) -> Result<Digits, Unfit> {
        let (negative, text) = split_sign(text);
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse().map_err(|_| NOT_A_NUMBER)?),
            None => (text, 0i32),
        };
        let (whole, fraction) = mantissa.split_once(self.decimal).unwrap_or((mantissa, ""));
        let groups = || whole.split(|mark| self.separates_groups(mark));
        let parts = || groups().chain([fraction]);
        let digits: String = parts().collect();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(NOT_A_NUMBER);
        }
        let mut sizes = groups().map(str::len);
        let first = sizes.next().unwrap_or_default();
        let true_groups =
            (1..=3).contains(&first) && !whole.starts_with('0') && sizes.all(|size| size == 3);
        if first < whole.len() && !true_groups {
            return Err(BAD_GROUPS);
        }
        Ok(Digits { negative, digits, exponent: i64::from(exponent) - fraction.len() as i64 })
    }

    fn separates_groups(&self, mark: char) -> bool {
        match mark {
            // Inside a number, a non-breaking or thin space has no other use.
            '\u{a0}' | '\u{202f}' | '\u{2009}' => true,
            '\'' | '’' => matches!(self.thousands, Some('\'' | '’')),
            ' ' => self.thousands.is_some_and(char::is_whitespace),
            _ => self.thousands == Some(mark),
        }
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    let in_brackets = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(['-', '−']).or_else(in_brackets) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// `digits`, of which the last `decimals` follow the decimal mark.
struct Short {
    negative: bool,
    digits: i64,
    decimals: usize,
}

/// `digits` times ten to the power of `exponent`.
struct Digits {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Digits {
    /// The value in units of its `scale`th decimal, or `too_fine` if it has later ones.
    fn scaled(&self, scale: u8, too_fine: Unfit) -> Result<i128, Unfit> {
        let significant = self.digits.trim_end_matches('0');
        if significant.is_empty() {
            return Ok(0);
        }
        let zeros = (self.digits.len() - significant.len()) as i64;
        let shift = usize::try_from(self.exponent + zeros + i64::from(scale));
        let power = POWERS_OF_TEN.get(shift.map_err(|_| too_fine)?);
        let size = power.and_then(|power| significant.parse::<i128>().ok()?.checked_mul(*power));
        size.map(|size| if self.negative { -size } else { size }).ok_or(OUT_OF_RANGE)
    }

    fn float(&self, is_integer: bool) -> Result<f64, Unfit> {
        let digits = self.digits.trim_start_matches('0');
        let size: f64 = format!("0{digits}e{}", self.exponent).parse().map_err(|_| NOT_A_NUMBER)?;
        if size.is_infinite() || (size == 0.0 && !digits.is_empty()) {
            return Err(OUT_OF_RANGE);
        }
        // A long whole number must be the float itself, in its exact or its shortest spelling.
        let is_long_integer = is_integer && digits.len() > FLOAT_DIGITS;
        if is_long_integer && digits != format!("{size:.0}") && digits != size.to_string() {
            return Err(INEXACT);
        }
        Ok(if self.negative { -size } else { size })
    }
}
