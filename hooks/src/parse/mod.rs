//! Reads booleans, numbers, dates, times and JSON from trimmed text, exactly or not at all.
//!
//! Text with more than one reading is refused, and so is a value that would have to be rounded or
//! cut. The common spellings are read straight from their bytes; the rest take a general path.

mod ambiguity;
mod moment;
mod number;
mod spelled;
mod time_format;

use std::fmt::{self, Display};

pub use ambiguity::{Ambiguity, Evidence};
use headrace_engine::columns::json::Value;
pub use moment::Moment;
pub use number::NumberFormat;
pub use time_format::TimeFormat;

/// Why text is not a value of the wanted type. It is shown as a clause, with the remedy if an
/// option would help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unfit(&'static str);

impl Unfit {
    pub(crate) const fn new(reason: &'static str) -> Self {
        Self(reason)
    }
}

impl Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// Reads true/false, yes/no, y/n, t/f or 1/0, in any case.
#[inline]
pub fn boolean(text: &str) -> Result<bool, Unfit> {
    // Comparing without a branch per word matters, since the next value is unpredictable.
    let bytes = text.as_bytes();
    if let (Some(head), Some(tail)) = (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        let is_true = (bytes.len() == 4) & (head == b"true");
        let is_false = (bytes.len() == 5) & (head == b"fals") & (tail == b"alse");
        if is_true | is_false {
            return Ok(is_true);
        }
    }
    let among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["1", "t", "y", "yes", "true"]) {
        Ok(true)
    } else if among(["0", "f", "n", "no", "false"]) {
        Ok(false)
    } else {
        Err(Unfit("expected true/false, yes/no, y/n, t/f or 1/0"))
    }
}

/// Checks JSON and removes the space between its tokens. Numbers keep their digits.
pub fn json(text: &str) -> Result<String, Unfit> {
    const NOT_JSON: Unfit = Unfit("it is not valid JSON");
    match Value::parse(text).map_err(|_| NOT_JSON)? {
        Value::Nested(compact) => Ok(compact.into_owned()),
        Value::Float(float) if !float.is_finite() => Err(NOT_JSON),
        _ => Ok(text.trim().to_owned()),
    }
}

#[cfg(test)]
mod tests;
