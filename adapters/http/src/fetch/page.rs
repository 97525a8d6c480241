//! Reads one answer: its rows, the count, and the way to the next page.

use std::hash::BuildHasher;

use headrace_engine::columns::json::decode_dense;
use headrace_engine::{Batch, Error, Place, Result};
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

use super::FetchConfig;
use super::config::Pagination;
use crate::client::{Failure, Response, Url};

type Members<'a> = IndexMap<String, &'a RawValue>;

#[derive(Default)]
pub(super) struct Page {
    pub(super) batches: Vec<Batch>,
    /// Bad ones too.
    pub(super) rows: u64,
    pub(super) total: Option<u64>,
    pub(super) next_url: Option<Url>,
    /// Whether it has a `Link` header, so that the lack of a next URL means the end.
    pub(super) has_links: bool,
    pub(super) cursor: Option<Value>,
    /// The path of a value that seems to promise more pages, where no cursor or link does.
    pub(super) promise: Option<String>,
    /// True for an answer with no list of rows, which can only come after the last row.
    pub(super) is_past_end: bool,
    /// The same for two pages with the same rows.
    pub(super) fingerprint: u64,
}

pub(super) fn refuse_html(answer: &Response) -> Result<()> {
    if answer.body.trim_ascii_start().first() != Some(&b'<') {
        return Ok(());
    }
    let error = Error::new(format_args!("{} answered with HTML, not JSON", answer.request_shown()));
    Err(error.with_help(
        match String::from_utf8_lossy(&answer.body).contains("instance-hibernating") {
            true => "the ServiceNow instance is hibernating; wake it and run again",
            false => "check the address; this may be a sign-in page or a proxy's",
        },
    ))
}

fn members(json: &RawValue) -> Option<Members<'_>> {
    json.get().starts_with('{').then(|| serde_json::from_str(json.get()).ok())?
}

/// A key may itself hold dots, as `@odata.nextLink` does.
fn at_path<'a>(within: &Members<'a>, path: &str) -> Option<&'a RawValue> {
    within.get(path).copied().or_else(|| {
        let mut splits = path.match_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..]));
        splits.find_map(|(key, rest)| at_path(&members(within.get(key)?)?, rest))
    })
}

fn value_at(within: &Members, path: Option<&str>) -> Option<Value> {
    let value: Value = serde_json::from_str(at_path(within, path?)?.get()).ok()?;
    Some(value).filter(|value| !value.is_null() && *value != "" && *value != false)
}

fn promise(within: &Members, depth: usize) -> Option<String> {
    within.iter().find_map(|(key, value)| {
        if ["next", "more"].iter().any(|word| key.to_lowercase().contains(word)) {
            return value_at(within, Some(key)).map(|_| key.clone());
        }
        let depth = depth.checked_sub(1)?;
        Some(format!("{key}.{}", promise(&members(value)?, depth)?))
    })
}

impl Page {
    /// `place` names the page in a row's location. A page that `may_be_bare` needs no list of rows.
    pub(super) fn read(
        answer: &Response,
        config: &FetchConfig,
        place: &Place,
        may_be_bare: bool,
    ) -> Result<Self, Failure> {
        refuse_html(answer)?;
        let request = answer.request_shown();
        let body: &RawValue = match answer.status.as_u16() {
            204 => serde_json::from_str("{}"),
            _ => serde_json::from_slice(&answer.body),
        }
        .map_err(|error| {
            Failure::transient(Error::new(format_args!("{request} answered broken JSON: {error}")))
        })?;
        let top = members(body).unwrap_or_default();
        // GraphQL lists its errors.
        let listed = || value_at(&top, Some("errors"))?.get(0).cloned();
        let error = value_at(&top, Some("error"))
            .filter(|error| *error != 0 && *error != serde_json::json!({}))
            .or_else(|| listed().filter(|_| config.results_path.as_deref() != Some("errors")));
        if let Some(error) = error {
            let said = error.get("message").unwrap_or(&error).to_string();
            let said = answer.quote(said.as_bytes());
            let failed = format_args!("{request} answered {} with an error: {said}", answer.status);
            return Err(Failure::transient(Error::new(failed)));
        }
        let count = answer.header(&config.count_header).and_then(|count| count.trim().parse().ok());
        let total = count.or_else(|| {
            let count = value_at(&top, config.count_path.as_deref())?;
            count.as_u64().or_else(|| count.as_str()?.parse().ok())
        });
        let list = config.results_path.as_deref().map_or(Some(body), |path| at_path(&top, path));
        let rows: Vec<&RawValue> = match list.map(RawValue::get) {
            Some(list) if list.starts_with('[') => {
                serde_json::from_str(list).map_err(Error::from)?
            }
            Some("null" | "{}") => Vec::new(),
            None if may_be_bare || total == Some(0) || body.get() == "{}" => Vec::new(),
            _ => {
                let path = config.results_path.as_deref();
                let at = path.map(|path| format!(" at `{path}`")).unwrap_or_default();
                let lost = Error::new(format_args!(
                    "{request} answered with no list{at}; set `results_path`"
                ));
                return Err(lost.with_suggestion(path.unwrap_or_default(), top.keys()).into());
            }
        };
        let mut records = (1..).zip(rows.iter().map(|row| row.get())).peekable();
        let mut batches = Vec::new();
        while records.peek().is_some() {
            batches.push(decode_dense(place, &mut records)?);
        }
        let next_url = match value_at(&top, config.next_path.as_deref()) {
            Some(Value::String(url)) => Some(url),
            Some(_) => {
                let other = format_args!("{request} answered with no URL at `next_path`");
                return Err(Error::new(other).with_help("name the text within it").into());
            }
            None => link(answer, "next"),
        };
        let cursor_path = config.cursor_path.as_deref().unwrap_or("next_cursor");
        let cursor =
            value_at(&top, Some(cursor_path).filter(|_| config.pagination == Pagination::Cursor));
        let leads_nowhere = match config.pagination {
            Pagination::Cursor => cursor.is_none(),
            Pagination::Link => next_url.is_none(),
            Pagination::Offset | Pagination::Page => false,
        };
        let next_url = next_url.map(|url| answer.url.join(&url)).transpose();
        Ok(Self {
            batches,
            rows: rows.len() as u64,
            total,
            next_url: next_url
                .map_err(|_| Error::new(format_args!("{request} gave a broken next link")))?,
            has_links: link(answer, "first").is_some(),
            cursor,
            promise: leads_nowhere.then(|| promise(&top, 1)).flatten(),
            is_past_end: list.is_none() && answer.status != 204,
            fingerprint: foldhash::quality::FixedState::default().hash_one(list.map(RawValue::get)),
        })
    }
}

/// A URL may hold commas, so the header is split at its angle brackets.
fn link(answer: &Response, relation: &str) -> Option<String> {
    let headers = answer.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
    let mut links =
        headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    let is_wanted = |params: &str| {
        let mut relations = params.split(';').filter_map(|param| param.trim().strip_prefix("rel="));
        relations.any(|words| {
            words.split(['"', ' ', ',']).any(|word| word.eq_ignore_ascii_case(relation))
        })
    };
    links.find(|(_, params)| is_wanted(params)).map(|(url, _)| url.to_owned())
}
