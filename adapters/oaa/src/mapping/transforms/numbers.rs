//! `make_number` and `validate_boolean`.

use headrace_engine::columns::json::Value;
use headrace_hooks::parse::{self, Ambiguity};

use super::Made;
use super::text::trim;
use crate::mapping::transform::{Convert, Verdict, Wary, put};
use crate::mapping::{Options, Outcome};

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', ' '];
const SIGNS: [char; 2] = ['-', '−'];

pub(super) fn make_number(_: &mut Options) -> Made {
    let convert = Convert::doubting(
        "kept only the digits of what may have decimals, a sign or a multiple",
        |column| {
            let mut json = String::new();
            Outcome::by_cell(column, |value, out| {
                let (Value::Str(text) | Value::Nested(text)) = value else {
                    return put(
                        out,
                        if matches!(value, Value::Bool(_)) { &Value::Null } else { value },
                    );
                };
                let written_out = scientific(trim(text)).map(|number| number.to_string());
                let amount = Amount::read(written_out.as_deref().unwrap_or(trim(text)));
                let digits = Amount { is_negative: false, whole: text, fraction: "" };
                amount.unwrap_or(digits).write(&mut json);
                out.push(&Value::parse(&json).unwrap_or(Value::Null));
                if amount.is_none() && (ends_in_cents(text) || is_marked(trim(text))) {
                    Verdict::Doubtful
                } else {
                    Verdict::Fine
                }
            })
        },
    )?;
    Ok(Box::new(Wary(convert, points())))
}

/// Follows a column that becomes numbers.
pub(crate) fn points() -> Ambiguity {
    Ambiguity::of_points("give the column a type in `schema`, with `thousands: \".\"`")
}

/// As a spreadsheet writes a long number: `1.2345E+03`. Without the sign, `12E45` may be a code.
fn scientific(text: &str) -> Option<f64> {
    let is_spelt_so = ["E+", "E-", "e+", "e-"].iter().any(|mark| text.contains(mark));
    text.parse().ok().filter(|number: &f64| is_spelt_so && number.is_finite())
}

/// A number whose `whole` part is the digits in that text.
#[derive(Clone, Copy)]
struct Amount<'a> {
    is_negative: bool,
    whole: &'a str,
    fraction: &'a str,
}

impl<'a> Amount<'a> {
    /// Reads `-5`, `1.50` or `$1,200.50`.
    fn read(text: &'a str) -> Option<Self> {
        let text = text.trim_matches(CURRENCIES);
        let unsigned = text.strip_prefix(SIGNS).or_else(|| text.strip_prefix('+')).unwrap_or(text);
        let unsigned = unsigned.trim_start_matches(CURRENCIES);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_group = |(index, group): (usize, &str)| index == 0 || group.len() == 3;
        let is_plain = whole.split(',').chain([fraction]).all(are_digits)
            && whole.split(',').enumerate().all(is_group);
        is_plain.then_some(Self { is_negative: text.starts_with(SIGNS), whole, fraction })
    }

    /// Writes it as JSON, which holds an integer of any size. With no digit it is null.
    fn write(self, json: &mut String) {
        let digits = || self.whole.chars().filter(char::is_ascii_digit);
        let fraction = self.fraction.trim_end_matches('0');
        json.clear();
        if digits().next().is_none() && self.fraction.is_empty() {
            return json.push_str("null");
        }
        let is_small = digits().all(|digit| digit == '0');
        json.extend((self.is_negative && !(is_small && fraction.is_empty())).then_some('-'));
        json.extend(digits().skip_while(|digit| *digit == '0').chain(is_small.then_some('0')));
        if !fraction.is_empty() {
            json.push('.');
            json.push_str(fraction);
        }
    }
}

/// True for `(500)`, `500-` and `50k`.
fn is_marked(text: &str) -> bool {
    let in_brackets = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    in_brackets.or(text.strip_suffix(['-', '−', 'k', 'K', 'M'])).and_then(Amount::read).is_some()
}

/// Whether the last digits are one or two after a point or a comma, as in `12,5 kg`.
fn ends_in_cents(text: &str) -> bool {
    let text = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let before = text.trim_end_matches(|c: char| c.is_ascii_digit());
    text.len() - before.len() <= 2 && before.ends_with(['.', ','])
}

pub(super) fn validate_boolean(_: &mut Options) -> Made {
    Convert::doubting("took a word that it does not know for false", |column| {
        Outcome::by_cell(column, |value, out| {
            let truth = truth(value);
            out.push_bool(truth == Some(true));
            if truth.is_some() { Verdict::Fine } else { Verdict::Doubtful }
        })
    })
}

#[inline]
fn truth(value: &Value) -> Option<bool> {
    match *value {
        Value::Str(ref text) => parse::boolean(text).ok().or_else(|| status(trim(text))),
        Value::Bool(truth) => Some(truth),
        Value::Null | Value::Int(0) | Value::Float(0.0) => Some(false),
        Value::Int(1) | Value::Float(1.0) => Some(true),
        _ => None,
    }
}

fn status(text: &str) -> Option<bool> {
    let among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_on = among(&["active", "enabled", "on"]);
    if is_on || among(&["", "inactive", "disabled", "off"]) {
        return Some(is_on);
    }
    parse::boolean(text).ok()
}
