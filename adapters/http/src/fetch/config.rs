//! The options of `concurrent_fetch`.

use std::path::PathBuf;
use std::time::Duration;

use headrace_engine::{Error, Result};
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Setting;
use super::auth::Auth;
use crate::client::{Url, parse_url};

pub(super) type Params = IndexMap<String, Value>;

/// Fetches the pages of a JSON API, several at a time.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FetchConfig {
    /// Where the API is. The default is the connection's `uri`.
    base_url: Option<String>,
    /// Appended to `base_url`. Each `{name}` is filled from the source's `params`, escaped.
    path: Option<String>,
    /// Another name for `path`.
    endpoint: Option<String>,
    /// How the API is paged. The default is `offset`.
    pub(super) pagination: Pagination,
    /// The rows to ask for in one request. The default is 1000.
    pub(super) page_size: u64,
    /// The requests in flight at once, from 1 to 256. The default is 1.
    pub(super) max_workers: usize,
    /// The parameter for the page size. The default is `limit`, or `per_page` for `page`.
    limit_param: Option<String>,
    /// For `offset`: the parameter for the first row. The default is `offset`.
    offset_param: Option<String>,
    /// For `page`: the parameter for the page's number. The default is `page`.
    page_param: Option<String>,
    /// For `page`: the number of the first page. The default is 1.
    pub(super) first_page: Option<u64>,
    /// For `cursor`: the parameter for the cursor. The default is `cursor`.
    cursor_param: Option<String>,
    /// For `cursor`: the dotted path of the next cursor. The default is `next_cursor`.
    pub(super) cursor_path: Option<String>,
    /// For `link`: the dotted path of the next URL. The default is the `Link` header.
    pub(super) next_path: Option<String>,
    /// The dotted path of the list of rows. By default the answer is that list.
    pub(super) results_path: Option<String>,
    /// The header with the number of rows in all. The default is `X-Total-Count`.
    pub(super) count_header: String,
    /// The dotted path of that number, for an answer with no such header.
    pub(super) count_path: Option<String>,
    /// Fails the run unless the rows received are exactly that many.
    pub(super) require_total: bool,
    /// A field that is different in every row. If a value repeats, the run fails.
    pub(super) id_field: Option<String>,
    /// Query parameters for every request.
    pub(super) params: Params,
    /// Query parameters for the first request only.
    pub(super) count_params: Params,
    /// Headers for every request.
    pub(super) headers: IndexMap<String, String>,
    /// The default is `POST` with a `body`, else `GET`.
    pub(super) method: Option<Verb>,
    /// A JSON object to send with every request.
    pub(super) body: Option<Map<String, Value>>,
    /// Puts the paging parameters in `body` rather than in the query.
    pub(super) paging_in_body: bool,
    /// How to sign in.
    pub(super) auth: Option<Auth>,
    /// A PEM file with the certificate to present.
    pub(super) client_cert: Option<PathBuf>,
    /// A PEM file with its key, unless `client_cert` holds that too.
    pub(super) client_key: Option<PathBuf>,
    /// The most requests of one connection: a number a second, or `100/minute`.
    #[schemars(with = "Option<String>")]
    pub(super) rate_limit: Option<Rate>,
    /// Seconds to wait for the server, or `[connect, read]`. The default is `[10, 60]`.
    pub(super) timeout: Option<Value>,
    /// How often a failed request is repeated. The default is 5.
    pub(super) retries: Option<u32>,
}

impl Default for FetchConfig {
    fn default() -> Self {
        Self {
            base_url: None,
            path: None,
            endpoint: None,
            pagination: Pagination::Offset,
            page_size: 1000,
            max_workers: 1,
            limit_param: None,
            offset_param: None,
            page_param: None,
            first_page: None,
            cursor_param: None,
            cursor_path: None,
            next_path: None,
            results_path: None,
            count_header: "X-Total-Count".to_owned(),
            count_path: None,
            require_total: false,
            id_field: None,
            params: Params::new(),
            count_params: Params::new(),
            headers: IndexMap::new(),
            method: None,
            body: None,
            paging_in_body: false,
            auth: None,
            client_cert: None,
            client_key: None,
            rate_limit: None,
            timeout: None,
            retries: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Pagination {
    /// By the number of the first row.
    Offset,
    /// By the number of the page.
    Page,
    /// By a token that each answer gives for the next.
    Cursor,
    /// By a URL that each answer gives for the next.
    Link,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Verb {
    Get,
    Post,
}

/// The pause between two requests.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Rate(pub(super) Duration);

impl TryFrom<String> for Rate {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (count, unit) = text.split_once('/').unwrap_or((&text, "s"));
        let seconds = match &*unit.trim().to_lowercase() {
            "s" | "sec" | "second" => Some(1.0),
            "m" | "min" | "minute" => Some(60.0),
            "h" | "hour" => Some(3600.0),
            _ => None,
        };
        let pause =
            seconds.zip(count.trim().parse::<f64>().ok()).map(|(seconds, count)| seconds / count);
        (pause
            .filter(|pause| (0.0..=86_400.0).contains(pause))
            .map(Duration::from_secs_f64)
            .map(Self))
        .ok_or("expected requests a second, such as `5`, or `100/minute` or `1000/hour`")
    }
}

impl FetchConfig {
    pub(super) fn check(&self) -> Result<()> {
        let wrong =
            |key: &str, why: &str| Err(Error::config(format_args!("`{key}` {why}")).about(key));
        let owners = [
            ("offset_param", self.offset_param.is_some(), Pagination::Offset, "offset"),
            ("page_param", self.page_param.is_some(), Pagination::Page, "page"),
            ("first_page", self.first_page.is_some(), Pagination::Page, "page"),
            ("cursor_param", self.cursor_param.is_some(), Pagination::Cursor, "cursor"),
            ("cursor_path", self.cursor_path.is_some(), Pagination::Cursor, "cursor"),
            ("next_path", self.next_path.is_some(), Pagination::Link, "link"),
        ];
        if let Some((key, .., name)) = owners.iter().find(|own| own.1 && own.2 != self.pagination) {
            return wrong(key, &format!("needs `pagination: {name}`"));
        }
        match self {
            Self { page_size: 0 | 1_000_000_001.., .. } => {
                wrong("page_size", "must be from 1 to 1000000000")
            }
            Self { first_page: Some(1_000_000_001..), .. } => wrong("first_page", "is too large"),
            Self { max_workers: 0 | 257.., .. } => wrong("max_workers", "must be from 1 to 256"),
            Self { path: Some(_), endpoint: Some(_), .. } => wrong("endpoint", "repeats `path`"),
            Self { client_key: Some(_), client_cert: None, .. } => {
                wrong("client_key", "needs `client_cert`")
            }
            Self { method: Some(Verb::Get), .. } if self.has_body() => {
                wrong("method", "must be POST for a body")
            }
            _ => self.timeouts().and(self.auth.as_ref().map_or(Ok(()), Auth::check)),
        }
    }

    pub(super) fn has_body(&self) -> bool {
        self.body.is_some() || self.paging_in_body
    }

    /// For connecting and for reading.
    pub(super) fn timeouts(&self) -> Result<Option<[Duration; 2]>> {
        let seconds = |value: &Value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            Duration::try_from_secs_f64(number.filter(|seconds| *seconds > 0.0)?).ok()
        };
        let both = match &self.timeout {
            None => return Ok(None),
            Some(Value::Array(pair)) if pair.len() == 2 => seconds(&pair[0]).zip(seconds(&pair[1])),
            Some(one) => seconds(one).zip(seconds(one)),
        };
        let wrong =
            || Error::config("`timeout` takes seconds, or `[connect, read]`").about("timeout");
        both.map(|both| Some(both.into())).ok_or_else(wrong)
    }

    pub(super) fn limit_param(&self) -> &str {
        let default = if self.pagination == Pagination::Page { "per_page" } else { "limit" };
        self.limit_param.as_deref().unwrap_or(default)
    }

    /// The parameter that says which page is wanted.
    pub(super) fn position_param(&self) -> &str {
        match self.pagination {
            Pagination::Page => self.page_param.as_deref().unwrap_or("page"),
            Pagination::Cursor => self.cursor_param.as_deref().unwrap_or("cursor"),
            Pagination::Offset | Pagination::Link => {
                self.offset_param.as_deref().unwrap_or("offset")
            }
        }
    }

    pub(super) fn url(&self, setting: &Setting) -> Result<Url> {
        const ESCAPED: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
        let missing = || {
            Error::config("`base_url` is missing").with_help("set it, or the connection's `uri`")
        };
        let base = self.base_url.as_deref().or(setting.uri).ok_or_else(missing)?;
        parse_url(base).map_err(|error| error.about("base_url"))?;
        let mut rest = self.path.as_deref().or(self.endpoint.as_deref()).unwrap_or_default();
        let mut url = if rest.is_empty() { base.trim() } else { base.trim().trim_end_matches('/') }
            .to_owned();
        // Without the slash, a path could go on the host's name.
        url.extend((!rest.is_empty() && !rest.starts_with(['/', '?'])).then_some('/'));
        while let Some((before, (name, after))) =
            rest.split_once('{').and_then(|(before, after)| Some((before, after.split_once('}')?)))
        {
            let value = (setting.param)(name).filter(|value| !matches!(&**value, "" | "." | ".."));
            let value = value.ok_or_else(|| {
                Error::config(format_args!(
                    "source `{}` has no value for `{{{name}}}`",
                    setting.source
                ))
                .with_help(format_args!("give it `params: {{{name}: ...}}`"))
                .about("path")
            })?;
            url += before;
            url.extend(utf8_percent_encode(&value, ESCAPED));
            rest = after;
        }
        parse_url(&(url + rest))
    }
}
