//! Results that are Jinja's, but seldom what was meant. Each kind gets one warning a run.

use std::sync::Once;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::operators::as_decimal;
use crate::parse;

pub(super) struct Doubts {
    unequal: Once,
    zero: Once,
}

impl Doubts {
    pub(super) fn new() -> Self {
        Self { unequal: Once::new(), zero: Once::new() }
    }

    /// For two values of different kinds that were compared.
    pub(super) fn unequal(&self, left: &Value, right: &Value) {
        let spells =
            |text: &Value, other: &Value| match (text.as_str().map(str::trim), other.kind()) {
                (Some(text), ValueKind::Bool) => parse::boolean(text).is_ok(),
                (Some(text), _) if other.is_number() || as_decimal(other).is_some() => {
                    text.parse::<f64>().is_ok()
                }
                _ => false,
            };
        if !self.unequal.is_completed() && (spells(left, right) || spells(right, left)) {
            self.unequal.call_once(|| {
                tracing::warn!(
                    "an expression compares text with a number or a boolean, which it never \
                     equals; give the column a type with `schema`, or put the value in quotes"
                );
            });
        }
    }

    /// For a value that `int` or `float` could not read.
    pub(super) fn zero(&self, value: &Value) {
        if value.as_str().is_some_and(|text| text.contains(|next: char| next.is_ascii_digit())) {
            self.zero.call_once(|| {
                tracing::warn!(
                    "`int` or `float` gave 0 for a number that it cannot read, such as `1,50`; \
                     give the column a type with `schema`, and set `decimal` or `thousands`"
                );
            });
        }
    }
}
