//! Single values. Each keeps its text, and is typed by the rules of YAML 1.1 only when asked.

use crate::diagnostics::Secrets;

#[derive(Clone, Default)]
pub(crate) struct Scalar {
    pub(super) text: String,
    /// Written without quotes, so that it may be a null, a boolean or a number.
    pub(super) is_plain: bool,
    /// Tagged `!repeat`.
    pub(super) repeats: bool,
    /// The variables that `text` still names because they have no value.
    pub(super) unset: Vec<String>,
    /// The parts of `text` that a message must not show.
    pub(super) secrets: Secrets,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Typed {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text,
}

impl Scalar {
    pub(super) fn plain(text: &str) -> Self {
        Self { is_plain: true, ..Self::quoted(text) }
    }

    pub(super) fn quoted(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub(super) fn typed(&self) -> Typed {
        if self.is_plain { resolve(&self.text) } else { Typed::Text }
    }

    /// True for `01234` and `12:30`, which are 668 and 750.
    pub(super) fn is_in_other_base(&self) -> bool {
        let is_plain = self.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
        is_plain && matches!(self.typed(), Typed::Int(value) if self.text.parse() != Ok(value))
    }

    /// The value for a key that wants a boolean, which text may spell too.
    pub(super) fn to_bool(&self) -> Option<bool> {
        match resolve(&self.text.trim().to_lowercase()) {
            Typed::Bool(value) => Some(value),
            Typed::Int(digit @ (0 | 1)) => Some(digit == 1),
            _ => None,
        }
    }

    /// The value for a key that wants a number. Text is read as decimal: `"010"` is ten.
    pub(super) fn to_number(&self) -> Typed {
        if self.typed() != Typed::Text {
            return self.typed();
        }
        let text = self.text.trim();
        let fraction = || text.parse().ok().filter(|value: &f64| value.is_finite());
        (text.parse().ok().map(Typed::Int))
            .or_else(|| fraction().map(Typed::Float))
            .unwrap_or_else(|| resolve(text))
    }
}

/// Dates stay text, as does a whole number past 64 bits, which would lose digits as a float.
fn resolve(text: &str) -> Typed {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Typed::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Typed::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Typed::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Typed::Float(f64::NAN),
        _ => {
            let sign: i8 = if text.starts_with('-') { -1 } else { 1 };
            let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
            let int = whole_number(unsigned).map(|value| i128::from(sign) * i128::from(value));
            (int.filter(|value| *value >= i64::MIN.into()).map(Typed::Int))
                .or_else(|| fraction(unsigned).map(|value| Typed::Float(f64::from(sign) * value)))
                .unwrap_or(Typed::Text)
        }
    }
}

fn whole_number(text: &str) -> Option<u64> {
    if !text.starts_with(|first: char| first.is_ascii_digit()) || text.contains('+') {
        return None;
    }
    let digits = text.replace('_', "");
    match digits.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16).ok(),
        [b'0', b'b', ..] => u64::from_str_radix(&digits[2..], 2).ok(),
        [b'0', ..] => u64::from_str_radix(&digits, 8).ok(),
        _ => {
            // `1:30` is 90.
            let mut places = digits.split(':');
            let first = places.next()?.parse().ok()?;
            places.try_fold(first, |sum: u64, place| {
                let place = place.parse().ok().filter(|value| *value < 60 && place.len() <= 2)?;
                sum.checked_mul(60)?.checked_add(place)
            })
        }
    }
}

/// A fraction needs its point, and an exponent its sign: `1e3` is text.
fn fraction(text: &str) -> Option<f64> {
    if matches!(text, ".inf" | ".Inf" | ".INF") {
        return Some(f64::INFINITY);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "+"));
    let is_fraction = mantissa.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && mantissa.contains('.')
        && exponent.starts_with(['-', '+']);
    is_fraction.then(|| text.replace('_', "").parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_values_have_their_yaml_1_1_types() {
        let cases = [
            ("~", Typed::Null),
            ("Off", Typed::Bool(false)),
            ("010", Typed::Int(8)),
            ("-0x1F", Typed::Int(-31)),
            ("0b11", Typed::Int(3)),
            ("1_000", Typed::Int(1000)),
            ("1:30", Typed::Int(90)),
            ("-1.5e+3", Typed::Float(-1500.0)),
            (".5", Typed::Float(0.5)),
        ];
        for (text, expected) in cases {
            assert_eq!(resolve(text), expected, "{text}");
        }
        for text in ["y", "089", "1e3", "2024-01-02", "1.2.3", ".", "-", "18446744073709551616"] {
            assert_eq!(resolve(text), Typed::Text, "{text}");
        }
    }
}
