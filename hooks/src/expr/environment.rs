//! The filters, methods and functions: minijinja's, brought in line with Jinja2 and Python.

use std::sync::Arc;

use headrace_engine::suggest;
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};
use minijinja_contrib::pycompat;

use super::Lookup;
use super::bounds::{self, FUEL, check_width};
use super::doubts::Doubts;
use super::operators::{self, as_decimal, invalid, plain_number};
use super::values::{is_null, print};

const COMMON_FILTERS: &str = "abs capitalize default first float format int join last length list \
    lower map max min reject replace reverse round select sort split string sum title tojson trim \
    truncate unique upper urlencode";

pub(super) fn new(lookup: Arc<Lookup>) -> Environment<'static> {
    let mut env = Environment::new();
    minijinja_contrib::add_to_environment(&mut env);
    let doubts = Arc::new(Doubts::new());
    operators::register(&mut env, &doubts);
    env.set_debug(false);
    env.set_fuel(Some(FUEL));
    env.set_formatter(|out, _, value| Ok(out.write_str(&print(value))?));
    env.set_unknown_method_callback(method);
    env.add_function("getenv", move |name: &str, default: Option<Value>, named: Kwargs| {
        let default = default.or(named.get("default")?);
        Ok::<_, Error>(lookup(name).map(Value::from).or(default).unwrap_or(().into()))
    });
    add_text_filters(&mut env);
    add_number_filters(&mut env, doubts);
    bounds::guard_filters(&mut env);
    env
}

/// These take any value as it prints, and leave null alone.
fn add_text_filters(env: &mut Environment<'static>) {
    let stock = [
        ("upper", Value::from_function(filters::upper)),
        ("lower", Value::from_function(filters::lower)),
        ("trim", Value::from_function(filters::trim)),
        ("title", Value::from_function(filters::title)),
        ("capitalize", Value::from_function(filters::capitalize)),
        ("replace", Value::from_function(replace)),
        ("truncate", Value::from_function(truncate)),
        ("string", Value::from_function(|text: Value| text)),
        ("center", Value::from_function(center)),
        ("forceescape", Value::from_function(filters::escape)),
        ("urlize", Value::from_function(urlize)),
    ];
    for (name, filter) in stock {
        env.add_filter(name, move |state: &mut State, value: &Value, args: Rest<ValueOrKwargs>| {
            if is_null(value) {
                return Ok(Value::from(()));
            }
            filter.call(state, &[&[Value::from(&*print(value))], &args.into_values()[..]].concat())
        });
    }
    env.add_filter("xmlattr", xmlattr);
}

fn add_number_filters(env: &mut Environment<'static>, doubts: Arc<Doubts>) {
    let stock_int = (Value::from_function(filters::int), doubts.clone());
    env.add_filter("int", move |state: &mut State, value: &Value, args: Rest<ValueOrKwargs>| {
        match as_decimal(value) {
            Some(exact) => Ok((exact.digits / 10i128.pow(exact.scale.into())).into()),
            None => converted(state, &stock_int, value, &args.into_values(), 0.into()),
        }
    });
    let stock_float = (Value::from_function(filters::float), doubts);
    env.add_filter("float", move |state: &mut State, value: &Value, args: Rest<ValueOrKwargs>| {
        converted(state, &stock_float, &plain_number(value), &args.into_values(), 0.0.into())
    });
    env.add_filter("abs", |value: Value| match as_decimal(&value) {
        Some(exact) if exact.digits < 0 => Ok(Value::from_object(exact.negated())),
        None if !is_null(&value) => filters::abs(value),
        _ => Ok(value),
    });
    env.add_filter("round", round);
    let stock_format = Value::from_function(filters::format);
    env.add_filter("format", move |state: &mut State, args: Rest<ValueOrKwargs>| {
        stock_format.call(state, &args.into_values().iter().map(plain_number).collect::<Vec<_>>())
    });
}

/// Jinja2 trims the text, and gives zero for what is no number.
fn converted(
    state: &mut State,
    (convert, doubts): &(Value, Arc<Doubts>),
    value: &Value,
    args: &[Value],
    zero: Value,
) -> Result<Value, Error> {
    let value = value.as_str().map_or_else(|| value.clone(), |text| text.trim().into());
    convert.call(state, &[std::slice::from_ref(&value), args].concat()).or_else(|error| {
        doubts.zero(&value);
        (error.kind() == ErrorKind::InvalidOperation).then_some(zero).ok_or(error)
    })
}

fn round(
    value: Value,
    places: Option<i32>,
    method: Option<&str>,
    named: Kwargs,
) -> Result<Value, Error> {
    match as_decimal(&value) {
        Some(exact) => {
            let places = places.or(named.get("precision")?).unwrap_or(0);
            let rounded = exact.round(places, method.or(named.get("method")?).unwrap_or("common"));
            rounded.map(Value::from_object).ok_or_else(|| invalid("the precision is out of range"))
        }
        None if is_null(&value) => Ok(value),
        None => filters::round(value, places, method, named),
    }
}

fn replace(text: &str, old: &Value, new: &Value, count: Option<usize>) -> Result<String, Error> {
    let (old, new, count) = (print(old), print(new), count.unwrap_or(usize::MAX));
    let growth = text.matches(&*old).take(count).count().saturating_mul(new.len());
    operators::check_length(text.len().saturating_add(growth))?;
    Ok(text.replacen(&*old, &new, count))
}

fn truncate(text: &str, args: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let args = args.into_values();
    let (length, kill_words, end, leeway, named) =
        from_args::<(Option<usize>, Option<bool>, Option<&str>, Option<usize>, Kwargs)>(&args)?;
    let length = length.or(named.get("length")?).unwrap_or(255);
    let kill_words = kill_words.or(named.get("killwords")?).unwrap_or(false);
    let end = end.or(named.get("end")?).unwrap_or("...");
    let leeway = leeway.or(named.get("leeway")?).unwrap_or(5);
    named.assert_all_used()?;
    if text.chars().count() <= length.saturating_add(leeway) {
        return Ok(text.to_owned());
    }
    let kept: String = text.chars().take(length.saturating_sub(end.chars().count())).collect();
    let words = kept.rsplit_once(' ').filter(|_| !kill_words).map_or(&*kept, |(words, _)| words);
    Ok(format!("{words}{end}"))
}

fn center(text: &str, width: Option<usize>) -> Result<String, Error> {
    padded(text, "center", width.unwrap_or(80), ' ')
}

fn padded(text: &str, method: &str, width: usize, fill: char) -> Result<String, Error> {
    check_width(width)?;
    let gap = width.saturating_sub(text.chars().count());
    let before = match method {
        "ljust" => 0,
        "center" => gap / 2 + (gap & width & 1),
        _ => gap,
    };
    let sign = usize::from(method == "zfill" && text.starts_with(['+', '-']));
    let [before, after] = [before, gap - before].map(|count| fill.to_string().repeat(count));
    Ok([&text[..sign], &before, &text[sign..], &after].concat())
}

fn escaped(state: &mut State, text: &str) -> Result<String, Error> {
    Ok(filters::escape(state, &text.into())?.to_string().replace("&#x2f;", "/"))
}

fn urlize(state: &mut State, text: &str) -> Result<String, Error> {
    let mut linked = String::new();
    for piece in escaped(state, text)?.split_inclusive(char::is_whitespace) {
        let (word, rest) = piece.split_at(piece.trim_end().trim_end_matches(['.', ',', ')']).len());
        let is_url = word.starts_with("http://") || word.starts_with("https://");
        linked += &match word.split_once('@') {
            _ if is_url => format!("<a href=\"{word}\" rel=\"noopener\">{word}</a>"),
            _ if word.starts_with("www.") => {
                format!("<a href=\"https://{word}\" rel=\"noopener\">{word}</a>")
            }
            Some((_, domain)) if domain.contains('.') => {
                format!("<a href=\"mailto:{word}\">{word}</a>")
            }
            _ => word.to_owned(),
        };
        linked += rest;
    }
    Ok(linked)
}

fn xmlattr(state: &mut State, map: &Value, spaced: Option<bool>) -> Result<String, Error> {
    let mut text = String::new();
    for key in map.try_iter()? {
        let value = map.get_item(&key)?;
        if !is_null(&value) {
            let (key, value) = (escaped(state, &print(&key))?, escaped(state, &print(&value))?);
            text += &format!(" {key}=\"{value}\"");
        }
    }
    Ok(if spaced == Some(false) { text.trim_start().to_owned() } else { text })
}

fn method(state: &mut State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    if is_null(value) {
        return Err(invalid(format!("null has no `{name}()`; write `(... or '').{name}()`")));
    }
    if let Some(text) = value.as_str()
        && let Some(result) = text_method(text, name, args)?
    {
        return Ok(result);
    }
    if value.kind() == ValueKind::Seq && name == "index" {
        let (item,): (&Value,) = from_args(args)?;
        let position = value.try_iter()?.position(|each| each == *item);
        return position.map(Value::from).ok_or_else(|| invalid("the item is not in the list"));
    }
    value.as_str().map_or(Ok(()), |text| bounds::check_method(text, name, args))?;
    pycompat::unknown_method_callback(state, value, name, args)
}

/// Python's methods that minijinja lacks.
fn text_method(text: &str, name: &str, args: &[Value]) -> Result<Option<Value>, Error> {
    let part = || from_args::<(&str,)>(args).map(|(part,)| part);
    Ok(Some(match name {
        "zfill" | "ljust" | "rjust" | "center" => {
            let (width, fill): (usize, Option<char>) = from_args(args)?;
            padded(text, name, width, fill.unwrap_or(if name == "zfill" { '0' } else { ' ' }))?
                .into()
        }
        "removeprefix" => text.strip_prefix(part()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(part()?).unwrap_or(text).into(),
        "casefold" => text.to_lowercase().replace('ß', "ss").into(),
        "isdecimal" => (!text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())).into(),
        "swapcase" => {
            let swap = |c: char| match c.is_lowercase() {
                true => c.to_uppercase().to_string(),
                false => c.to_lowercase().to_string(),
            };
            text.chars().map(swap).collect::<String>().into()
        }
        "partition" | "rpartition" => {
            let mark = part()?;
            let pieces = match name {
                "partition" => text.split_once(mark).map_or([text, "", ""], |(a, b)| [a, mark, b]),
                _ => text.rsplit_once(mark).map_or(["", "", text], |(a, b)| [a, mark, b]),
            };
            pieces.into_iter().map(Value::from).collect()
        }
        "rsplit" => {
            let (mark, most): (Option<&str>, Option<i64>) = from_args(args)?;
            let most = most.and_then(|most| usize::try_from(most).ok()).unwrap_or(text.len());
            let pieces: Vec<_> = match mark {
                Some(mark) => text.rsplitn(most + 1, mark).collect(),
                None => text.trim().rsplitn(most + 1, char::is_whitespace).map(str::trim).collect(),
            };
            let pieces =
                pieces.into_iter().rev().filter(|piece| mark.is_some() || !piece.is_empty());
            pieces.map(Value::from).collect()
        }
        "index" | "rindex" => {
            let found = if name == "index" { text.find(part()?) } else { text.rfind(part()?) };
            text[..found.ok_or_else(|| invalid("the text is not found"))?].chars().count().into()
        }
        _ => return Ok(None),
    }))
}

pub(super) fn check_filter(env: &Environment, name: &str) -> headrace_engine::Result<()> {
    match env.empty_state().apply_filter(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownFilter => {
            let unknown = headrace_engine::Error::config(format_args!("unknown filter `{name}`"));
            let name = if name == "strip" { "trim" } else { name };
            Err(unknown.with_help(suggest(name, COMMON_FILTERS.split(' ')).unwrap_or_default()))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_test(env: &Environment, name: &str) -> headrace_engine::Result<()> {
    match env.empty_state().perform_test(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownTest => {
            Err(headrace_engine::Error::config(format_args!("unknown test `{name}`"))
                .with_help("write `is none`, `is defined`, `is string` or `is number`"))
        }
        _ => Ok(()),
    }
}
