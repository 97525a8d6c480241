//! One request on the wire: its redirects, its answer, and what a failure means for a retry.

use std::error::Error as StdError;
use std::io::{self, Read};

use bytes::Bytes;
use headrace_engine::{Error, Result};
use reqwest::blocking::{Client, Response as Answer};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Method, StatusCode};

use super::{Failure, Request, Response, shown_url};

const MOST_REDIRECTS: usize = 10;

pub(super) fn run(http: &Client, request: Request, most_bytes: u64) -> Result<Response, Failure> {
    let mut hop = request.clone();
    for _ in 0..=MOST_REDIRECTS {
        let mut builder = http.request(hop.method.clone(), hop.url.clone());
        if hop.method != Method::GET || !hop.body.is_empty() {
            builder = builder.body(hop.body.clone());
        }
        let answer = builder.headers(hop.headers.clone()).send().map_err(|error| {
            let is_connect = error.is_connect();
            failure(&hop, &error.without_url(), is_connect)
        })?;
        match redirected(&hop, &answer)? {
            Some(next) => hop = next,
            None => return read(request, answer, most_bytes),
        }
    }
    let request = request.shown();
    Err(Error::new(format_args!("{request} redirects more than {MOST_REDIRECTS} times")).into())
}

/// The request to send next. Another origin gets a bare `GET` or nothing: any header or body may
/// hold a credential.
fn redirected(request: &Request, answer: &Answer) -> Result<Option<Request>> {
    let location = answer.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    let url = location.and_then(|location| request.url.join(location).ok());
    let (301..=303 | 307 | 308, Some(url)) = (answer.status().as_u16(), url) else {
        return Ok(None);
    };
    let mut next = Request { url, ..request.clone() };
    if answer.status() == StatusCode::SEE_OTHER {
        next.method = Method::GET;
        next.body = Bytes::new();
        next.headers.remove(CONTENT_TYPE);
    }
    if next.url.origin() == request.url.origin() {
        return Ok(Some(next));
    }
    let is_as_safe = next.url.scheme() == "https" || next.url.scheme() == request.url.scheme();
    if !is_as_safe || next.method != Method::GET || !next.body.is_empty() {
        let (request, target) = (request.shown(), shown_url(&next.url));
        return Err(Error::new(format_args!("{request} redirects to another site, {target}"))
            .with_help("if that site is the right one, use its address"));
    }
    next.headers.clear();
    next.headers.extend(request.headers.get(ACCEPT).map(|accept| (ACCEPT, accept.clone())));
    Ok(Some(next))
}

fn read(request: Request, mut answer: Answer, most_bytes: u64) -> Result<Response, Failure> {
    let announced = answer.content_length().unwrap_or(0);
    let mut body = Vec::new();
    if announced <= most_bytes {
        body.reserve(announced as usize);
        let read = answer.by_ref().take(most_bytes.saturating_add(1)).read_to_end(&mut body);
        read.map_err(|error| failure(&request, &error, false))?;
    }
    if announced.max(body.len() as u64) > most_bytes {
        let (request, most) = (request.shown(), most_bytes as f64 / 1e6);
        let message = format!("{request} answered with more than {most} MB");
        return Err(Error::new(message).with_help("ask for smaller pages").into());
    }
    let headers = std::mem::take(answer.headers_mut());
    Ok(Response { status: answer.status(), headers, url: answer.url().clone(), body, request })
}

/// Reports the innermost cause alone: the outer ones say little, and may quote the whole URL.
fn failure(request: &Request, error: &(dyn StdError + 'static), is_connect: bool) -> Failure {
    let mut cause = error;
    while let Some(inner) = inner_cause(cause) {
        cause = inner;
    }
    let error = Error::new(format_args!("{} failed: {cause}", request.shown()));
    match cause.downcast_ref() {
        Some(rustls::Error::InvalidCertificate(_)) => error
            .with_help("to trust a private authority, set REQUESTS_CA_BUNDLE to its PEM file")
            .into(),
        Some(rustls::Error::InvalidMessage(_)) if is_connect => {
            error.with_help("the server does not seem to speak HTTPS on this port").into()
        }
        Some(_) if is_connect => error.into(),
        _ if is_connect => Failure::unreachable(error),
        _ => Failure::transient(error),
    }
}

/// An I/O error's `source` skips the error that it wraps.
fn inner_cause<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
