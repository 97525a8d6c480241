//! Keeps the affinity of an existing column from changing a value.
//!
//! `42` as text may become the integer 42, which reads the same. `00501` may not become 501.

use headrace_engine::columns::json;
use headrace_engine::{Error, Result};
use rusqlite::types::{Value, ValueRef};

use crate::sqlite::declared::{Affinity, Declared};

/// What to store in place of `value`, if SQLite would otherwise convert it by itself. `own` is
/// the type of the column that it comes from.
pub(super) fn fit(
    value: ValueRef<'_>,
    own: Option<Declared>,
    affinity: Affinity,
) -> Result<Option<Value>> {
    match (affinity, value) {
        (Affinity::Text, ValueRef::Real(real)) => Ok(Some(Value::Text(match own {
            Some(Declared::Decimal { scale, .. }) => format!("{real:.*}", usize::from(scale)),
            _ => zmij::Buffer::new().format(real).to_owned(),
        }))),
        (Affinity::Text | Affinity::None, _) => Ok(None),
        (Affinity::Real, ValueRef::Integer(integer)) if !fits_float(integer) => {
            Err(would_change(&integer.to_string()))
        }
        (_, ValueRef::Text(bytes)) => {
            let text = str::from_utf8(bytes)?;
            if !looks_numeric(text) {
                return Ok(None);
            }
            plain_number(text, affinity).map(Some).ok_or_else(|| would_change(text))
        }
        _ => Ok(None),
    }
}

fn would_change(text: &str) -> Error {
    Error::new(format_args!("its type in the table would change `{text}`")).with_help(
        "make that column TEXT, use `mode: replace`, or give it a number type in `schema`",
    )
}

fn fits_float(integer: i64) -> bool {
    integer as f64 as i128 == i128::from(integer)
}

/// True for text that SQLite would convert to a number.
fn looks_numeric(text: &str) -> bool {
    let text = text
        .split('\0')
        .next()
        .unwrap_or(text)
        .trim_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    text.bytes().all(|byte| b"0123456789.+-eE".contains(&byte)) && text.parse::<f64>().is_ok()
}

/// The number that `text` spells, if it keeps its digits and nothing marks it as a code. JSON's
/// grammar is that test: no plus and no leading zero. An exponent, as in `12E3`, is taken for one
/// only where the column holds floats.
fn plain_number(text: &str, affinity: Affinity) -> Option<Value> {
    let is_real = affinity == Affinity::Real;
    match json::Value::parse(text).ok().filter(|_| text.trim() == text)? {
        json::Value::Int(integer) if !is_real || fits_float(integer) => Some(integer.into()),
        json::Value::Float(real) if is_real || !text.contains(['e', 'E']) => Some(real.into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rusqlite::Connection;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 1000,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn text_that_is_passed_on_is_stored_unchanged(text in "[0-9 .+eEx\t\x00-]{0,5}") {
            prop_assume!(matches!(fit(text.as_str().into(), None, Affinity::Numeric), Ok(None)));
            let connection = Connection::open_in_memory().unwrap();
            connection.execute_batch("CREATE TABLE t (a NUMERIC)").unwrap();
            let insert = "INSERT INTO t VALUES (?) RETURNING a";
            let stored: Value = connection.query_one(insert, [&text], |row| row.get(0)).unwrap();
            prop_assert_eq!(stored, Value::Text(text));
        }
    }
}
