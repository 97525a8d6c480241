//! Key bytes for numbers, exact across integers, decimals and floats.
//!
//! A number is the length of its whole part, that part, then its fraction two digits to a byte,
//! all inverted if it is negative. A float's fraction is the digits it prints as, so the float 0.1
//! equals the decimal 0.10 and keeps its key when its column becomes JSON text.

use headrace_engine::{Error, Result};

use super::{invert, tag};

/// Plus the number of bytes in a whole part that fits `u64`.
const SMALL: u8 = 0x80;
const LARGE: u8 = SMALL + 9;
const INFINITE: u8 = LARGE + 1;
const NOT_A_NUMBER: u8 = INFINITE + 1;
/// Closes a boolean, which sorts as 0 or 1 without being equal to it.
const BOOLEAN_END: u8 = tag::END + 1;
const FIRST_DIGIT_PAIR: u8 = BOOLEAN_END + 1;
/// A key has every digit, so a short exponent must not stand for a huge one.
const LARGEST_EXPONENT: usize = 1000;

pub(super) fn write_signed(value: i64, out: &mut Vec<u8>) {
    write_integer(value < 0, value.unsigned_abs(), out);
}

pub(super) fn write_integer(negative: bool, magnitude: u64, out: &mut Vec<u8>) {
    let start = out.len();
    write_small(magnitude, out);
    out.push(tag::END);
    if negative {
        invert(&mut out[start..]);
    }
}

pub(super) fn write_boolean(value: bool, out: &mut Vec<u8>) {
    write_small(value.into(), out);
    out.push(BOOLEAN_END);
}

fn write_small(magnitude: u64, out: &mut Vec<u8>) {
    let unused = magnitude.leading_zeros() as usize / 8;
    out.push(SMALL + 8 - unused as u8);
    out.extend_from_slice(&magnitude.wrapping_shl(8 * unused as u32).to_be_bytes());
    out.truncate(out.len() - unused);
}

/// Writes `value / 10^scale`, for a scale of at most 38.
pub(super) fn write_scaled(value: i128, scale: usize, out: &mut Vec<u8>) {
    let mut padded = [b'0'; 40];
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(value.unsigned_abs()),
    };
    let (first, point) = (padded.len() - digits.len(), padded.len() - scale);
    padded[first..].copy_from_slice(digits.as_bytes());
    write_digits(value < 0, &padded[first.min(point)..point], &padded[point..], out);
}

pub(super) fn write_float<F>(float: F, out: &mut Vec<u8>)
where
    F: zmij::Float + Into<f64> + ToString + Copy,
{
    let value: f64 = float.into();
    if value.is_nan() {
        out.push(NOT_A_NUMBER);
    } else if value.is_infinite() {
        out.push(if value < 0.0 { !INFINITE } else { INFINITE });
    } else if value.abs() >= u64::MAX as f64 {
        write_plain(&format!("{value:.0}"), out);
    } else if value.abs() as u64 as f64 == value.abs() {
        write_integer(value < 0.0, value.abs() as u64, out);
    } else {
        match zmij::Buffer::new().format_finite(float) {
            scientific if scientific.contains('e') => write_plain(&float.to_string(), out),
            plain => write_plain(plain, out),
        }
    }
}

/// Writes a JSON number, which may have an exponent.
pub(super) fn write_json(text: &str, out: &mut Vec<u8>) -> Result<()> {
    let (plain, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse().ok().filter(|e: &isize| e.unsigned_abs() <= LARGEST_EXPONENT);
    let exponent = exponent.ok_or_else(|| {
        Error::new(format_args!("the key {text} has an exponent beyond {LARGEST_EXPONENT}"))
    })?;
    let (negative, whole, fraction) = split(plain);
    let zeros = vec![b'0'; exponent.unsigned_abs()];
    let digits = [&zeros, whole, fraction.unwrap_or_default(), &zeros].concat();
    let point = (zeros.len() + whole.len()).saturating_add_signed(exponent);
    write_digits(negative, &digits[..point], &digits[point..], out);
    Ok(())
}

/// Writes digits with an optional minus sign and point.
pub(super) fn write_plain(text: &str, out: &mut Vec<u8>) {
    let (negative, whole, fraction) = split(text);
    write_digits(negative, whole, fraction.unwrap_or_default(), out);
}

/// True for the one shortest way to write a number without an exponent: `7` and `-1.5`, but not
/// `007`, `+7`, `1.50` or `-0`.
pub(crate) fn is_canonical(text: &str) -> bool {
    if !matches!(text.as_bytes(), [b'0'..=b'9' | b'-', ..]) {
        return false;
    }
    let (_, whole, fraction) = split(text);
    let are_digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    are_digits(whole)
        && !matches!(whole, [b'0', _, ..])
        && fraction.is_none_or(|fraction| are_digits(fraction) && !fraction.ends_with(b"0"))
        && text != "-0"
}

/// The sign, and what stands before and after the point.
fn split(text: &str) -> (bool, &[u8], Option<&[u8]>) {
    let negative = text.starts_with('-');
    let digits = &text.as_bytes()[usize::from(negative)..];
    match digits.iter().position(|&byte| byte == b'.') {
        Some(point) => (negative, &digits[..point], Some(&digits[point + 1..])),
        None => (negative, digits, None),
    }
}

fn write_digits(negative: bool, whole: &[u8], mut fraction: &[u8], out: &mut Vec<u8>) {
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }
    let start = out.len();
    let append = |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add((digit & 0xF).into());
    let small = whole.iter().try_fold(0, append);
    match small {
        Some(magnitude) => write_small(magnitude, out),
        None => {
            let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
            out.push(LARGE);
            out.extend_from_slice(&(whole.len() as u32).to_be_bytes());
            out.extend_from_slice(whole);
        }
    }
    out.extend(fraction.chunks(2).map(|pair| {
        FIRST_DIGIT_PAIR + (pair[0] & 0xF) * 10 + pair.get(1).map_or(0, |digit| digit & 0xF)
    }));
    out.push(tag::END);
    let is_zero = small == Some(0) && fraction.is_empty();
    if negative && !is_zero {
        invert(&mut out[start..]);
    }
}
