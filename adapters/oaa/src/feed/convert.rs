//! Turns a column into the values that Veza accepts for an attribute or a property.

use std::borrow::Cow;
use std::ops::Range;

use arrow::array::Array;
use chrono::DateTime;
use headrace_engine::Result;
use headrace_engine::columns::json::{Value, write_string};
use headrace_hooks::parse::{self, Moment};

use crate::Zone;
use crate::entity::Form;
use crate::mapping::{Column, as_list, is_blank};

/// One text for each row, or a list of them. An empty text is a blank.
#[derive(Default)]
pub(crate) struct Converted {
    text: String,
    ends: Vec<usize>,
    /// For a list, where each row's items end among `ends`.
    rows: Vec<usize>,
}

impl Converted {
    #[inline]
    pub(crate) fn get(&self, index: usize) -> &str {
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    #[inline]
    pub(crate) fn items(&self, row: usize) -> impl Iterator<Item = &str> {
        let first = row.checked_sub(1).map_or(0, |before| self.rows[before]);
        (first..self.rows[row]).map(|index| self.get(index))
    }

    /// The texts of the first `rows` rows end to end, and where each ends. Not for a list.
    pub(crate) fn first(&self, rows: usize) -> (&str, &[usize]) {
        let ends = &self.ends[..rows];
        (&self.text[..ends.last().map_or(0, |end| *end)], ends)
    }

    /// Reads ahead through these rows, which another core wrote. Loads that do not depend on each
    /// other wait for memory side by side.
    pub(crate) fn warm(&self, rows: Range<usize>) {
        const LINE: usize = 64;
        let Some(ends @ [start, .., end]) = self.ends.get(rows) else { return };
        let bytes =
            self.text.as_bytes()[*start..*end].iter().step_by(LINE).map(|b| usize::from(*b));
        std::hint::black_box(
            bytes.chain(ends.iter().step_by(LINE / 8).copied()).fold(0, |a, b| a ^ b),
        );
    }

    pub(crate) fn of(texts: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut all = Self::default();
        for text in texts {
            all.text.push_str(text.as_ref());
            all.ends.push(all.text.len());
        }
        all
    }

    /// Converts every cell. `default` stands in for a blank, and `fail` hears of what does not fit.
    pub(crate) fn column(
        column: &Column,
        form: Form,
        default: Option<&str>,
        zone: Zone,
        mut fail: impl FnMut(usize, String),
    ) -> Result<Self> {
        let local = if form == Form::Time { zone.local_texts(column)? } else { None };
        let column = local.as_ref().unwrap_or(column);
        let (cells, rows) = (column.cells()?, column.values.len());
        let room = column.as_text().map_or(0, |text| text.values().len().min(64 * rows) + 2 * rows);
        let mut out =
            Writer { bytes: Vec::with_capacity(room), ends: Vec::with_capacity(rows), zone };
        let mut row_ends = Vec::new();
        for row in 0..rows {
            let mut value = cells.get(row)?;
            if let Some(default) = default.filter(|_| is_blank(&value)) {
                value = Value::Str(default.into());
            }
            let outcome = match form {
                Form::List(_) => out.items(&value),
                _ => out.cell(&value, form),
            };
            if matches!(form, Form::List(_)) {
                row_ends.push(out.ends.len());
            } else {
                out.ends.push(out.bytes.len());
            }
            if let Err(why) = outcome {
                fail(row, format!("{} {why}", column.quote(row)?));
            }
        }
        Ok(Self { text: String::from_utf8(out.bytes)?, ends: out.ends, rows: row_ends })
    }
}

struct Writer {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    zone: Zone,
}

type Fit = Result<(), String>;

impl Writer {
    #[inline]
    fn cell(&mut self, value: &Value, form: Form) -> Fit {
        let out = &mut self.bytes;
        match (form, value) {
            _ if is_blank(value) => {}
            (Form::Text, Value::Str(text)) => write_string(text, out),
            (Form::Text, other) => write_string(&as_text(other)?, out),
            (Form::Key, other) => out.extend_from_slice(as_text(other)?.as_bytes()),
            (Form::Short(most), other) => {
                let text = as_text(other)?;
                if text.len() > most && text.chars().count() > most {
                    return Err(format!("is longer than Veza's {most} characters; use `truncate`"));
                }
                write_string(&text, out);
            }
            (Form::Bool, other) => {
                out.extend_from_slice(if as_bool(other)? { b"true" } else { b"false" });
            }
            (Form::Number, other) => out.extend_from_slice(as_number(other)?.as_bytes()),
            (Form::Time, other) => write_string(&as_time(&as_text(other)?, self.zone)?, out),
            (Form::Texts | Form::List(_), other) => {
                let texts = each_item(other, |item| as_text(item).map(|text| text.into_owned()))?;
                out.extend_from_slice(serde_json::Value::from(texts).to_string().as_bytes());
            }
            (Form::Any, Value::Str(text)) => write_string(text, out),
            (Form::Any, Value::Bool(_)) => return self.cell(value, Form::Bool),
            (Form::Any, Value::Nested(json)) => out.extend_from_slice(json.as_bytes()),
            (Form::Any, number) => out.extend_from_slice(as_text(number)?.as_bytes()),
        }
        Ok(())
    }

    #[inline]
    fn items(&mut self, value: &Value) -> Fit {
        let mut push = |text: &str| {
            if !text.is_empty() {
                self.bytes.extend_from_slice(text.as_bytes());
                self.ends.push(self.bytes.len());
            }
        };
        match value {
            Value::Str(text) => push(text),
            other => each_item(other, reference)?.iter().for_each(|text| push(text)),
        }
        Ok(())
    }
}

/// A value that is no list counts as a list of one.
fn each_item(
    value: &Value,
    text: impl Fn(&Value) -> Result<String, String>,
) -> Result<Vec<String>, String> {
    let items = match as_list(value) {
        Some(list) => Value::parse_items(list).map_err(|error| error.to_string())?,
        None => vec![value.clone()],
    };
    items.iter().filter(|item| **item != Value::Null).map(text).collect()
}

/// `listify` can wrap each item in an object with one key.
fn reference(item: &Value) -> Result<String, String> {
    if let Value::Nested(json) = item
        && let Ok([(_, inner)]) = Value::parse_members(json).as_deref()
    {
        return as_text(inner).map(Into::into);
    }
    as_text(item).map(Into::into)
}

fn as_text<'a>(value: &'a Value) -> Result<Cow<'a, str>, String> {
    Ok(match value {
        Value::Null => "".into(),
        Value::Str(text) => text.as_ref().into(),
        Value::Number(digits) => (*digits).into(),
        Value::Int(int) => int.to_string().into(),
        Value::Float(float) => format!("{float:?}").into(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Value::Nested(_) => {
            return Err("is a list or an object, where one value is wanted".to_owned());
        }
    })
}

fn as_bool(value: &Value) -> Result<bool, String> {
    match value {
        Value::Bool(flag) => Ok(*flag),
        other => parse::boolean(as_text(other)?.trim())
            .map_err(|_| "is not true or false; use `validate_boolean` or `lookup`".to_owned()),
    }
}

fn as_number(value: &Value) -> Result<String, String> {
    let text = as_text(value)?;
    let text = text.trim();
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        let first = digits.find(|digit| digit != '0').unwrap_or(digits.len() - 1);
        return Ok(format!("{sign}{}", &digits[first..]));
    }
    match (value, text.parse::<f64>()) {
        (Value::Number(exact), _) => Ok((*exact).to_owned()),
        (_, Ok(float)) if float.is_finite() => Ok(format!("{float:?}")),
        _ => Err("is not a number; use `make_number`".to_owned()),
    }
}

pub(crate) fn is_rfc_3339(text: &str) -> bool {
    text.as_bytes().get(10) == Some(&b'T')
        && !text.ends_with('z')
        && DateTime::parse_from_rfc3339(text).is_ok()
}

fn as_time(text: &str, zone: Zone) -> Result<Cow<'_, str>, String> {
    if is_rfc_3339(text) {
        return Ok(text.into());
    }
    let mut iso = String::new();
    (Moment::parse(text.trim()).map_err(|unfit| unfit.to_string()))
        .and_then(|moment| zone.apply(moment, text))
        .and_then(|moment| moment.write_iso(&mut iso).map_err(|unfit| unfit.to_string()))
        .map_err(|_| "is not a timestamp; use `date_convert`")?;
    Ok(iso.into())
}
