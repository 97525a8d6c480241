//! Requests that can be sent again, answers read whole, and how errors show them.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use headrace_engine::{Error, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Url, form_urlencoded};

/// What to send. Clones share their body.
#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    pub(super) is_confidential: bool,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new(), is_confidential: false }
    }

    /// A `GET` request.
    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    /// A `POST` request.
    pub fn post(url: Url) -> Self {
        Self::new(Method::POST, url)
    }

    /// Sets a header, in place of any of that name. The error does not repeat the value.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self> {
        let key = HeaderName::try_from(name)
            .map_err(|_| Error::config(format_args!("{name:?} is not a valid header name")))?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
            Error::config(format_args!("the `{name}` header holds a control character"))
        })?;
        value.set_sensitive(true);
        self.headers.insert(key, value);
        Ok(self)
    }

    /// Sets the body and its media type.
    #[must_use]
    pub fn body(mut self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        self.headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        Self { body: body.into(), ..self }
    }

    /// Sets a JSON body.
    #[must_use]
    pub fn json(self, body: &Value) -> Self {
        self.body("application/json", body.to_string())
    }

    /// Has errors hide the texts in its JSON body.
    #[must_use]
    pub(crate) fn confidential(self) -> Self {
        Self { is_confidential: true, ..self }
    }

    /// Sets a form-encoded body.
    #[must_use]
    pub(crate) fn form<'a>(self, fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.body("application/x-www-form-urlencoded", body)
    }

    /// The method and the URL, without secrets.
    pub(crate) fn shown(&self) -> String {
        format!("{} {}", self.method, shown_url(&self.url))
    }

    /// `text` without the credentials of this request, which servers like to quote in errors.
    fn hide_credentials(&self, text: &str) -> String {
        const TOO_LONG_FOR_CHANCE: usize = 6;
        let headers = self.headers.iter().filter(|(_, value)| value.is_sensitive());
        let headers = headers.filter_map(|(name, value)| match value.to_str().ok()? {
            value if name == AUTHORIZATION => value.rsplit(' ').next().map(Into::into),
            value => Some(value.into()),
        });
        let is_form = self.headers.get(CONTENT_TYPE).is_some_and(|kind| kind != "application/json");
        let form = form_urlencoded::parse(if is_form { &self.body } else { &[] });
        let fields = self.url.query_pairs().chain(form).filter(|(name, _)| name != "grant_type");
        let json = self.is_confidential.then(|| serde_json::from_slice(&self.body).ok()).flatten();
        headers
            .chain(self.basic_password().map(Into::into))
            .chain(json.into_iter().flat_map(texts_in).map(Into::into))
            .chain(fields.map(|(_, value)| value))
            .filter(|secret| secret.len() >= TOO_LONG_FOR_CHANCE)
            .fold(text.to_owned(), |text, secret| text.replace(&*secret, "***"))
    }

    fn basic_password(&self) -> Option<String> {
        let encoded = self.headers.get(AUTHORIZATION)?.as_bytes().strip_prefix(b"Basic ")?;
        let login = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        Some(login.split_once(':')?.1.to_owned())
    }
}

fn texts_in(json: Value) -> Vec<String> {
    match json {
        Value::String(text) => vec![text],
        Value::Array(items) => items.into_iter().flat_map(texts_in).collect(),
        Value::Object(members) => members.into_values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

/// An answer, read to its end.
#[non_exhaustive]
pub struct Response {
    /// The status of the last answer, after redirects.
    pub status: StatusCode,
    /// Its headers.
    pub headers: HeaderMap,
    /// Where it came from, after redirects.
    pub url: Url,
    /// The body, decompressed.
    pub body: Vec<u8>,
    pub(super) request: Request,
}

impl Response {
    /// The first header of that name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// This answer if its status is 2xx, or else [`error`](Self::error).
    pub fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.error()) }
    }

    /// Names the request and the status, and quotes the start of the body.
    pub fn error(&self) -> Error {
        let (request, status, excerpt) = (self.request.shown(), self.status, self.excerpt());
        let colon = if excerpt.is_empty() { "" } else { ": " };
        Error::new(format_args!("{request} answered {status}{colon}{excerpt}"))
    }

    /// The start of the body on one line, without the request's credentials.
    pub(crate) fn excerpt(&self) -> String {
        self.quote(&self.body)
    }

    pub(crate) fn request_shown(&self) -> String {
        self.request.shown()
    }

    pub(crate) fn quote(&self, said: &[u8]) -> String {
        const MOST_READ: usize = 16_384;
        const MOST_SHOWN: usize = 300;
        let start = String::from_utf8_lossy(&said[..said.len().min(MOST_READ)]);
        let text = self.request.hide_credentials(&start);
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        match line.char_indices().nth(MOST_SHOWN) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line,
        }
    }

    /// The body as JSON. The error does not quote it, as it may hold a token.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let (request, line, column) = (self.request.shown(), error.line(), error.column());
            let kind = self.header("content-type").unwrap_or("no content type");
            Error::new(format_args!(
                "{request} did not answer with the JSON expected \
                 ({kind}; line {line}, column {column})"
            ))
        })
    }
}

/// `url` for a message: without its user, its password and the query values that may be keys.
pub(crate) fn shown_url(url: &Url) -> String {
    let is_position = |name: &str, value: &str| {
        let name = name.to_lowercase();
        value.parse::<u32>().is_ok()
            && ["offset", "limit", "page", "size", "start", "skip", "top", "count"]
                .iter()
                .any(|word| name.contains(word))
    };
    let pairs: Vec<_> = url
        .query_pairs()
        .map(|(name, value)| match &*value {
            "" => "***".to_owned(),
            value if is_position(&name, value) => format!("{name}={value}"),
            _ => format!("{name}=***"),
        })
        .collect();
    let mark = if pairs.is_empty() { "" } else { "?" };
    format!("{}{}{mark}{}", url.origin().ascii_serialization(), url.path(), pairs.join("&"))
}
