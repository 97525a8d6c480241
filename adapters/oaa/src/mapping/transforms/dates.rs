//! `date_convert` and `epoch_ms_to_iso`. Neither consults the clock or the local zone.

use std::borrow::Cow;
use std::sync::LazyLock;

use headrace_engine::columns::json::{ColumnBuilder, Value};
use headrace_engine::columns::to_text;
use headrace_hooks::parse::{Ambiguity, Evidence, Moment, TimeFormat, Unfit};
use regex::{Captures, Regex};

use super::Made;
use super::text::trim;
use crate::mapping::transform::{Convert, Verdict, Wary, put, put_text};
use crate::mapping::{Column, Options, Outcome, is_blank};

const MARKS: [char; 4] = ['/', '.', '-', ' '];
const HOW: &str = "say how it is written with the option `format`, such as \"%d/%m/%Y\"";

pub(super) fn date_convert(options: &mut Options) -> Made {
    let format = options.chief_text("format")?.map(|pattern| TimeFormat::new(&pattern));
    let format = format.transpose().map_err(|error| error.about("format"))?;
    let (zone, is_declared) = (options.zone, format.is_some());
    let convert = Convert::boxed(move |column| {
        let (format, texts) = match column.values.data_type().is_temporal() {
            true => {
                let local = zone.local_texts(column)?;
                let Column { field, values } = local.as_ref().unwrap_or(column);
                (None, to_text(field, values)?)
            }
            false => (format.as_ref(), column.printed()?),
        };
        let (mut reordered, mut iso) = (String::new(), String::new());
        Outcome::by_text(&Column::of(texts), |text, out| {
            let moment = match (trim(text), format) {
                ("", _) => return put_text(out, ""),
                (text, Some(format)) => format.parse(text).map_err(|unfit| unfit.to_string()),
                (text, None) => read(text, &mut reordered),
            };
            put_moment(out, moment.and_then(|moment| zone.apply(moment, text)), &mut iso)
        })
    })?;
    let order = Ambiguity::new(order, format!("is read month first; if not, {HOW}"));
    Ok(if is_declared { convert } else { Box::new(Wary(convert, order)) })
}

fn put_moment(
    out: &mut ColumnBuilder,
    moment: Result<Moment, String>,
    iso: &mut String,
) -> Verdict {
    iso.clear();
    match moment.and_then(|moment| moment.write_iso(iso).map_err(|unfit| unfit.to_string())) {
        Ok(()) => put_text(out, iso),
        Err(reason) => Verdict::Bad(reason),
    }
}

fn read(text: &str, reordered: &mut String) -> Result<Moment, String> {
    let is_month_first = put_year_first(text, reordered).is_some();
    let text = if is_month_first { reordered.as_str() } else { text };
    let explain = |unfit: Unfit| match unfit.to_string() {
        unfit if is_month_first && !unfit.contains("`format`") => {
            format!("read month first, {unfit}; {HOW}")
        }
        unfit if unfit.contains("`format`") => format!("it is not a whole date; {HOW}"),
        unfit => unfit,
    };
    Moment::parse(text).or_else(|_| Moment::parse(&respell(text))).map_err(explain)
}

/// What a date says of whether the month comes first.
fn order(text: &str) -> Evidence {
    let mut parts = text.splitn(3, MARKS).map_while(|part| part.parse::<u8>().ok());
    match parts.next().and_then(|month| Some((month, parts.next()?))) {
        Some((..=12, 13..)) => Evidence::Settling,
        Some((month @ ..=12, day)) if month != day => Evidence::Ambiguous,
        _ => Evidence::Neutral,
    }
}

/// Writes `3/4/2024 ...` as `2024-03-04 ...`, if that is how the text starts.
fn put_year_first(text: &str, out: &mut String) -> Option<()> {
    fn digits(text: &str) -> (&str, &str) {
        text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
    }
    let after_mark = |text| str::strip_prefix(text, MARKS);
    let (month, rest) = Some(digits(text)).filter(|(month, _)| matches!(month.len(), 1 | 2))?;
    let (day, rest) =
        Some(digits(after_mark(rest)?)).filter(|(day, _)| matches!(day.len(), 1 | 2))?;
    let (year, rest) = Some(digits(after_mark(rest)?)).filter(|(y, _)| matches!(y.len(), 2 | 4))?;
    out.clear();
    out.extend([century(year), year, &"-0"[..3 - month.len()], month]);
    out.extend([&"-0"[..3 - day.len()], day, rest]);
    Some(())
}

/// What a year of two digits lacks, by the rule of POSIX.
fn century(year: &str) -> &'static str {
    match year.len() {
        2 if year < "69" => "20",
        2 => "19",
        _ => "",
    }
}

/// Rewrites the spellings that a typed column refuses, but that oaa-runner's configs rely on.
#[cold]
fn respell(text: &str) -> String {
    const CLOCK: &str = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?";
    static RULES: LazyLock<[(Regex, &str); 6]> = LazyLock::new(|| {
        let rules = [
            (r"(:\d\d[.,]\d{6})\d+".to_owned(), "$1"),
            (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+".to_owned(), ""),
            (format!(r"^([a-z]+\s+\d\d?)\s+({CLOCK}(?:\s+\S+)?)\s+(\d{{4}})$"), "$1 $3 $2"),
            (format!(r"^({CLOCK}),?\s+(?:on\s+)?(.+)$"), "$2 $1"),
            (r"^(\d{8})(\d{4}(?:\d\d(?:\.\d+)?)?(?:z|[+-]\d{4})?)$".to_owned(), "${1}T$2"),
            (r"\s*\([a-z ]+\)$".to_owned(), ""),
        ];
        rules.map(|(pattern, rewritten)| (ascii(&pattern), rewritten))
    });
    static SHORT_YEAR: LazyLock<Regex> = LazyLock::new(|| {
        ascii(r"^(\d\d?[-/ ]?[a-z]+\.?,?[-/ ]?|[a-z]+\.?[-/ ]\d\d?(?:, ?|[-/ ]))(\d\d)($|[\s,t])")
    });
    let mut text = text.to_owned();
    for (pattern, rewritten) in &*RULES {
        if let Cow::Owned(changed) = pattern.replace(&text, *rewritten) {
            text = changed;
        }
    }
    let with_century = |date: &Captures| [&date[1], century(&date[2]), &date[2], &date[3]].concat();
    let text = SHORT_YEAR.replace(&text, with_century);
    let mut reordered = String::new();
    put_year_first(&text, &mut reordered).map_or_else(|| text.into_owned(), |()| reordered)
}

fn ascii(pattern: &str) -> Regex {
    let pattern = format!("(?i){}", pattern.replace(r"\d", "[0-9]"));
    Regex::new(&pattern).expect("the pattern is a constant")
}

pub(super) fn epoch_ms_to_iso(_: &mut Options) -> Made {
    /// As milliseconds, these are all before March 1970.
    const LIKELY_SECONDS: std::ops::Range<i64> = 100_000_000..5_000_000_000;
    Convert::doubting("took what look like seconds for milliseconds", |column| {
        let mut iso = String::new();
        Outcome::by_cell(column, |value, out| {
            let millis = match value {
                blank if is_blank(blank) => return put(out, blank),
                Value::Str(text) if trim(text).is_empty() => return put_text(out, ""),
                Value::Str(text) => trim(text).parse().ok(),
                Value::Int(millis) => Some(*millis),
                Value::Float(millis) if millis.is_finite() => Some(*millis as i64),
                _ => None,
            };
            let moment = millis.map(|millis| Moment::from_timestamp(millis.saturating_mul(1000)));
            let moment =
                moment.ok_or_else(|| "it is not a whole number of milliseconds".to_owned());
            match put_moment(out, moment, &mut iso) {
                Verdict::Fine if millis.is_some_and(|millis| LIKELY_SECONDS.contains(&millis)) => {
                    Verdict::Doubtful
                }
                verdict => verdict,
            }
        })
    })
}
