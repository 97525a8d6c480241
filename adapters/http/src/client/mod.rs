//! The HTTP client of every source, credential store and push.
//!
//! TLS is always verified, a request's headers and body go to the origin it names and no other,
//! and every wait ends promptly when the run stops.

mod exchange;
mod message;
mod retry;
mod stop;
#[cfg(test)]
mod tests;
mod tls;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use headrace_engine::{Error, Result};
use parking_lot::Mutex;
pub use reqwest::Method;
pub use url::Url;

pub(crate) use message::shown_url;
pub use message::{Request, Response};
pub(crate) use retry::Failure;
pub use retry::Retry;
pub use stop::Stop;

/// How a [`Client`] connects, waits and tries again.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientOptions {
    /// The wait for a connection.
    pub connect_timeout: Duration,
    /// The wait for an answer to begin, and then for each piece of it.
    pub timeout: Duration,
    /// The largest answer accepted, after decompression.
    pub most_bytes: u64,
    /// A PEM file, or a folder of them, to trust in place of the system's authorities.
    pub ca_bundle: Option<PathBuf>,
    /// A PEM file with the certificate to present.
    pub client_cert: Option<PathBuf>,
    /// A PEM file with that certificate's key, unless `client_cert` holds it too.
    pub client_key: Option<PathBuf>,
    /// When to try again.
    pub retry: Retry,
}

impl ClientOptions {
    /// The defaults, trusting what the run's `REQUESTS_CA_BUNDLE` or `SSL_CERT_FILE` names.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let mut bundles = ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"].into_iter().filter_map(variable);
        Self {
            connect_timeout: Duration::from_secs(10),
            timeout: Duration::from_secs(60),
            most_bytes: 512_000_000,
            ca_bundle: bundles.find(|path| !path.is_empty()).map(PathBuf::from),
            client_cert: None,
            client_key: None,
            retry: Retry::default(),
        }
    }
}

/// Sends requests from any number of threads. Clones share their connections and their pauses.
#[derive(Clone)]
pub struct Client {
    http: reqwest::blocking::Client,
    most_bytes: u64,
    retry: Retry,
    stop: Stop,
    /// The end of the latest `Retry-After`, which holds back every thread.
    resume_at: Arc<Mutex<Instant>>,
}

impl Client {
    /// Reads the certificates; connects to nothing yet. `stop` is a `&Context` or a `&Control`.
    pub fn new(options: &ClientOptions, stop: impl Into<Stop>) -> Result<Self> {
        const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
        let http = reqwest::blocking::Client::builder()
            .tls_backend_preconfigured(tls::config(options)?)
            .user_agent(concat!("headrace/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(options.connect_timeout.min(LONGEST_TIMEOUT))
            .timeout(options.timeout.min(LONGEST_TIMEOUT))
            .build()?;
        Ok(Self {
            http,
            most_bytes: options.most_bytes,
            retry: options.retry,
            stop: stop.into(),
            resume_at: Arc::new(Mutex::new(Instant::now())),
        })
    }

    /// Sends `request` until it gets a lasting answer, of any status: see [`Response::success`].
    pub fn send(&self, request: &Request) -> Result<Response> {
        self.retrying(|| self.send_once(request))
    }

    /// One try, for use inside [`retrying`](Self::retrying). A broken connection, a timeout and
    /// the statuses 408, 429 and 5xx are transient failures.
    pub(crate) fn send_once(&self, request: &Request) -> Result<Response, Failure> {
        let resume_at = *self.resume_at.lock();
        self.stop.sleep(resume_at.saturating_duration_since(Instant::now()))?;
        let (http, request, most_bytes) = (self.http.clone(), request.clone(), self.most_bytes);
        let response = self.stop.wait_for(move || exchange::run(&http, request, most_bytes))??;
        match response.status.as_u16() {
            408 | 429 | 500..=599 => {
                Err(Failure::transient(response.error())
                    .after(retry::asked_wait(&response.headers)))
            }
            _ => Ok(response),
        }
    }

    /// Repeats `attempt` while it fails transiently and the [`Retry`] policy allows.
    pub(crate) fn retrying<T>(&self, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        let mut tries = self.retry.begin();
        loop {
            let failure = match attempt() {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            let holds_everyone = failure.asks_to_wait();
            let pause = tries.pause_after(failure)?;
            if holds_everyone {
                let mut resume_at = self.resume_at.lock();
                *resume_at = (Instant::now() + pause).max(*resume_at);
            }
            self.stop.sleep(pause)?;
        }
    }
}

/// Reads an `http://` or `https://` address. The error does not repeat it, as it may hold a secret.
pub fn parse_url(text: &str) -> Result<Url> {
    let help = "write it as `https://host/path`";
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) => Err(Error::config("the URL is neither http nor https").with_help(help)),
        Err(error) => Err(Error::config(format_args!("invalid URL: {error}")).with_help(help)),
    }
}
