//! Numbers to and from JSON text, with no digit changed.

use super::Value;

/// Every decimal of up to this many digits survives a trip through float64.
const SAFE_DIGITS: usize = f64::DIGITS as usize;
const POWERS_OF_TEN: [f64; SAFE_DIGITS] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];

/// A number as JSON's grammar has it.
pub(super) struct Literal<'a> {
    pub(super) text: &'a str,
    /// The digits before any exponent, without the point. Meaningless past 19 of them.
    mantissa: u64,
    digits: usize,
    fraction_digits: usize,
    has_exponent: bool,
}

impl<'a> Literal<'a> {
    /// The number that starts `text`, or the offset at which a digit is missing.
    #[inline]
    pub(super) fn scan(text: &'a str) -> Result<Self, usize> {
        let bytes = text.as_bytes();
        let read_digits = |at: &mut usize, value: &mut u64| {
            let start = *at;
            while let Some(digit @ b'0'..=b'9') = bytes.get(*at) {
                *value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
                *at += 1;
            }
            if *at == start { Err(start) } else { Ok(*at - start) }
        };
        let mut at = usize::from(bytes.first() == Some(&b'-'));
        let (mut mantissa, mut digits, mut fraction_digits) = (0, 1, 0);
        if bytes.get(at) == Some(&b'0') {
            at += 1;
        } else {
            digits = read_digits(&mut at, &mut mantissa)?;
        }
        if bytes.get(at) == Some(&b'.') {
            at += 1;
            fraction_digits = read_digits(&mut at, &mut mantissa)?;
            digits += fraction_digits;
        }
        let has_exponent = matches!(bytes.get(at), Some(b'e' | b'E'));
        if has_exponent {
            at += 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-')));
            read_digits(&mut at, &mut 0)?;
        }
        Ok(Self { text: &text[..at], mantissa, digits, fraction_digits, has_exponent })
    }

    #[inline]
    pub(super) fn value(&self) -> Value<'a> {
        if self.has_exponent || self.digits > SAFE_DIGITS {
            return self.long_value();
        }
        let negative = self.text.starts_with('-');
        let mantissa = self.mantissa as i64;
        if self.fraction_digits == 0 {
            return Value::Int(if negative { -mantissa } else { mantissa });
        }
        // Both operands are exact, so the quotient is correctly rounded.
        let float = mantissa as f64 / POWERS_OF_TEN[self.fraction_digits];
        Value::Float(if negative { -float } else { float })
    }

    fn long_value(&self) -> Value<'a> {
        let value = if self.fraction_digits == 0 && !self.has_exponent {
            self.text.parse().ok().map(Value::Int)
        } else {
            self.text.parse().ok().filter(|&float| self.survives_as(float)).map(Value::Float)
        };
        value.unwrap_or(Value::Number(self.text))
    }

    fn survives_as(&self, float: f64) -> bool {
        if self.digits <= SAFE_DIGITS && float.is_normal() {
            return true;
        }
        let mut buffer = zmij::Buffer::new();
        float.is_finite() && {
            let shortest = buffer.format_finite(float);
            shortest == self.text || significant_digits(shortest).eq(significant_digits(self.text))
        }
    }
}

fn significant_digits(number: &str) -> impl Iterator<Item = u8> {
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}

/// The float that `text` names, if it is one that JSON cannot hold.
#[inline]
pub(super) fn non_finite(text: &str) -> Option<f64> {
    match text {
        "NaN" => Some(f64::NAN),
        "Infinity" => Some(f64::INFINITY),
        "-Infinity" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

#[inline]
pub(super) fn write_int(int: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes());
}

/// Appends the shortest digits that give `float` back, or its name if it is not finite.
pub(super) fn write_float<F: zmij::Float + Into<f64> + Copy>(float: F, out: &mut Vec<u8>) {
    let mut buffer = zmij::Buffer::new();
    let text = match float.into() {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        wide if wide.is_nan() => "NaN",
        _ => buffer.format_finite(float),
    };
    out.extend_from_slice(text.as_bytes());
}

/// Appends the integer `unscaled` times ten to the power of minus `scale`.
pub(super) fn write_decimal(unscaled: &str, scale: i8, out: &mut Vec<u8>) {
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        out.extend_from_slice(unscaled.as_bytes());
        return out.resize(out.len() + if unscaled == "0" { 0 } else { places }, b'0');
    }
    let (sign, digits) = unscaled.as_bytes().split_at(usize::from(unscaled.starts_with('-')));
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(sign);
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + places - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}
