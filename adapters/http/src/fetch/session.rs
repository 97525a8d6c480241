//! Asks for one page: builds the request, keeps to the rate limit, signs in and tries again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use headrace_engine::{Context, Error, Place, Result};
use parking_lot::Mutex;
use serde_json::Value;

use super::Fetch;
use super::auth::TokenCache;
use super::config::{Params, Rate, Verb};
use super::page::Page;
use crate::client::{Client, Failure, Request, Response, Stop, Url, shown_url};

/// Which page is wanted.
#[derive(Clone)]
pub(super) enum Position {
    Start,
    /// An offset, a page number or a cursor.
    At(Value),
    Url(Url),
}

#[derive(Clone)]
pub(super) struct Ask {
    pub(super) position: Position,
    pub(super) limit: u64,
    /// Counted from 0.
    pub(super) number: u64,
    /// True if the rows may have ended before this page.
    pub(super) may_be_past_end: bool,
}

/// When a connection may send its next request.
#[derive(Default)]
struct Pace(Mutex<Option<Instant>>);

pub(super) struct Session<'a> {
    pub(super) fetch: &'a Fetch,
    client: Client,
    stop: Stop,
    tokens: Arc<TokenCache>,
    pace: Arc<Pace>,
    is_abandoned: Arc<AtomicBool>,
}

impl<'a> Session<'a> {
    pub(super) fn new(fetch: &'a Fetch, context: &Context) -> Result<Self> {
        let is_abandoned = Arc::new(AtomicBool::new(false));
        let (run, flag) = (context.clone(), is_abandoned.clone());
        let stop = Stop::new(move || match flag.load(Relaxed) {
            true => Err(Error::interrupted()),
            false => run.check_running(),
        });
        let identity = fetch.config.auth.as_ref().map(|auth| auth.identity()).unwrap_or_default();
        Ok(Self {
            client: Client::new(&fetch.client, stop.clone())?,
            tokens: context.shared(&format!("{} {identity}", fetch.connection)),
            pace: context.shared(&fetch.connection),
            fetch,
            stop,
            is_abandoned,
        })
    }

    /// Ends the requests in flight, whose pages are no longer wanted.
    pub(super) fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }

    pub(super) fn page(&self, ask: &Ask) -> Result<Page> {
        let (config, request) = (&self.fetch.config, self.request(ask)?);
        let at = match &ask.position {
            Position::At(Value::Number(at)) if config.pagination == super::Pagination::Offset => {
                format!("offset {at}")
            }
            _ => format!("page {}", ask.number + config.first_page.unwrap_or(1)),
        };
        let place = Place::counted(format!("{}, {at}", shown_url(&self.fetch.url)), "record");
        let attempt = || {
            let answer = match &config.auth {
                Some(auth) => {
                    auth.send(&request, (&self.client, &self.tokens), |signed| self.send(signed))
                }
                None => self.send(&request),
            }?;
            match answer.status.as_u16() {
                200..300 => Page::read(&answer, config, &place, ask.may_be_past_end),
                404 | 416 if ask.may_be_past_end => {
                    Ok(Page { is_past_end: true, ..Page::default() })
                }
                401 | 403 => {
                    Err(answer.error().with_help("check `auth`, and what it may read").into())
                }
                _ => Err(answer.error().into()),
            }
        };
        self.client.retrying(attempt).map_err(|error| error.at(at))
    }

    fn send(&self, request: &Request) -> Result<Response, Failure> {
        if let Some(Rate(pause)) = self.fetch.config.rate_limit {
            let (mut next, now) = (self.pace.0.lock(), Instant::now());
            let turn = next.map_or(now, |next| next.max(now));
            *next = Some(turn + pause);
            drop(next);
            self.stop.sleep(turn - now)?;
        }
        self.client.send_once(request)
    }

    fn request(&self, ask: &Ask) -> Result<Request> {
        let (config, mut url) = (&self.fetch.config, self.fetch.url.clone());
        let mut paging = Params::from([(config.limit_param().to_owned(), ask.limit.into())]);
        let (mut query, mut body) =
            (config.params.clone(), config.body.clone().unwrap_or_default());
        if ask.number == 0 {
            query.extend(config.count_params.clone());
        }
        match &ask.position {
            Position::Start => {}
            Position::At(at) => _ = paging.insert(config.position_param().to_owned(), at.clone()),
            Position::Url(next) if next.origin() == url.origin() => {
                url = next.clone();
                query.retain(|name, _| !next.query_pairs().any(|(known, _)| known == *name));
                paging.clear();
            }
            Position::Url(next) => {
                let elsewhere = format!("the next link leads to another site, {}", shown_url(next));
                return Err(Error::new(elsewhere)
                    .with_help("if that site is the right one, use its address"));
            }
        }
        if config.paging_in_body {
            body.extend(paging)
        } else {
            query.extend(paging)
        }
        for (name, value) in &query {
            for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                match value {
                    Value::Null => {}
                    Value::String(text) => _ = url.query_pairs_mut().append_pair(name, text),
                    other => _ = url.query_pairs_mut().append_pair(name, &other.to_string()),
                }
            }
        }
        let request = match config.has_body() || config.method == Some(Verb::Post) {
            true => Request::post(url).json(&body.into()).confidential(),
            false => Request::get(url),
        };
        let request = request.header("Accept", "application/json")?;
        config
            .headers
            .iter()
            .try_fold(request, |request, (name, value)| request.header(name, value))
    }
}
