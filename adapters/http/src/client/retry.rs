//! The one policy for trying again: how often, how long between tries and how long in all.

use std::time::Duration;

use chrono::{DateTime, Utc};
use headrace_engine::{Error, Result};
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// A host that cannot be reached at all is more often mistyped than busy.
const MOST_RETRIES_UNREACHABLE: u32 = 2;

/// Pauses double from `first_pause` to `longest_pause`, unless the server names its own.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Retry {
    /// Tries after the first.
    pub retries: u32,
    /// The pause before the second try.
    pub first_pause: Duration,
    /// Where doubling ends.
    pub longest_pause: Duration,
    /// The most that one request's pauses may add up to, `Retry-After` included.
    pub total_wait: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            retries: 5,
            first_pause: Duration::from_millis(500),
            longest_pause: Duration::from_secs(30),
            total_wait: Duration::from_secs(300),
        }
    }
}

impl Retry {
    pub(super) fn begin(self) -> Tries {
        Tries { policy: self, failed: 0, waited: Duration::ZERO }
    }
}

/// A failed try. An [`Error`] converts with `?` to one that is not repeated.
#[derive(Debug)]
pub(crate) struct Failure {
    error: Error,
    most_retries: u32,
    asked_wait: Option<Duration>,
}

impl Failure {
    /// A failure that another try may not meet.
    pub(crate) fn transient(error: Error) -> Self {
        Self { error, most_retries: u32::MAX, asked_wait: None }
    }

    pub(super) fn unreachable(error: Error) -> Self {
        Self { error, most_retries: MOST_RETRIES_UNREACHABLE, asked_wait: None }
    }

    pub(super) fn after(self, asked_wait: Option<Duration>) -> Self {
        Self { asked_wait, ..self }
    }

    pub(super) fn asks_to_wait(&self) -> bool {
        self.asked_wait.is_some()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, most_retries: 0, asked_wait: None }
    }
}

/// One request's account of tries and pauses.
pub(super) struct Tries {
    policy: Retry,
    failed: u32,
    waited: Duration,
}

impl Tries {
    /// The pause before the next try, or the error to give up with.
    pub(super) fn pause_after(&mut self, failure: Failure) -> Result<Duration> {
        let Failure { error, most_retries, asked_wait } = failure;
        let Retry { retries, first_pause, longest_pause, total_wait } = self.policy;
        if most_retries == 0 || retries == 0 {
            return Err(error);
        }
        let backoff = first_pause.saturating_mul(2u32.saturating_pow(self.failed));
        self.failed += 1;
        if self.failed > retries.min(most_retries) {
            return Err(error.context(format_args!("gave up after {} tries", self.failed)));
        }
        let pause = asked_wait.unwrap_or(backoff.min(longest_pause));
        self.waited = self.waited.saturating_add(pause);
        if self.waited > total_wait {
            let (pause, most) = (pause.as_secs(), total_wait.as_secs());
            return Err(error.context(format_args!(
                "gave up, as waiting {pause} s more would pass the limit of {most} s"
            )));
        }
        tracing::warn!("{}; trying again in {:.1} s", error.message(), pause.as_secs_f64());
        Ok(pause)
    }
}

/// `Retry-After`, which is a number of seconds or a date.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    (DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()).to_std().ok()
}
