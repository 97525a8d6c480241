//! Warns of a column that was read one way although all its values could mean something else.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::{Array, AsArray};
use arrow::datatypes::Field;
use headrace_engine::columns::json::is_json;

/// What one value says of how its column is written.
pub enum Evidence {
    /// It means the same either way.
    Neutral,
    /// It has two readings.
    Ambiguous,
    /// It fits only the reading that is used.
    Settling,
}

/// Follows a column of text through all its batches.
pub struct Ambiguity {
    judge: fn(&str) -> Evidence,
    /// Follows the example in the warning.
    advice: String,
    is_settled: AtomicBool,
    example: OnceLock<String>,
}

impl Ambiguity {
    /// `advice` says how an ambiguous value is read, and how to have it read otherwise.
    pub fn new(judge: fn(&str) -> Evidence, advice: String) -> Self {
        Self { judge, advice, is_settled: AtomicBool::new(false), example: OnceLock::new() }
    }

    /// For numbers such as `1.200`, which is 1200 in much of the world.
    pub fn of_points(remedy: &str) -> Self {
        Self::new(point, format!("is read with a decimal point; if it marks thousands, {remedy}"))
    }

    /// Looks at one batch's values, if they are text.
    pub fn observe(&self, field: &Field, values: &dyn Array) {
        let texts = values.as_string_opt::<i32>().filter(|_| !is_json(field));
        let Some(texts) = texts.filter(|_| !self.is_settled.load(Relaxed)) else { return };
        for text in texts.iter().flatten().map(str::trim_ascii) {
            match (self.judge)(text) {
                Evidence::Neutral => {}
                Evidence::Ambiguous => {
                    self.example.get_or_init(|| format!("column `{}`: {text:?}", field.name()));
                }
                Evidence::Settling => return self.is_settled.store(true, Relaxed),
            }
        }
    }

    /// After the last batch: warns, unless a value settled the matter or none raised it.
    pub fn warn(&self) {
        if let Some(example) = self.example.get().filter(|_| !self.is_settled.load(Relaxed)) {
            tracing::warn!("{example} {}", self.advice);
        }
    }
}

fn point(text: &str) -> Evidence {
    if text.len() < 3 {
        return Evidence::Neutral;
    }
    let number = text.trim_matches(|mark: char| !mark.is_ascii_digit() && mark != '.');
    let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match number.split_once('.') {
        // Some countries leave out the mark below 10,000.
        None if number.len() < 5 => Evidence::Neutral,
        Some((whole, group))
            if matches!(whole.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3)
                && group.len() == 3
                && are_digits(group) =>
        {
            Evidence::Ambiguous
        }
        Some((_, rest)) if rest.contains(['.', ',']) => Evidence::Neutral,
        _ => Evidence::Settling,
    }
}
