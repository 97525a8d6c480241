//! `concurrent_fetch`: all the rows of a paged JSON API, in order, or a failure.

mod auth;
mod config;
mod numbered;
mod page;
mod session;
mod tally;

use std::path::Path;

pub use config::FetchConfig;
use config::Pagination;
use foldhash::HashSet;
use headrace_engine::{Error, Feed, Result, Source};
use session::{Ask, Position, Session};
use tally::Tally;

use crate::client::{ClientOptions, Url};

/// What a fetch takes from the pipeline around it.
pub struct Setting<'a> {
    /// The source's name.
    pub source: &'a str,
    /// Its connection, whose sources share a token and a rate limit.
    pub connection: Option<&'a str>,
    /// The connection's address.
    pub uri: Option<&'a str>,
    /// Where relative paths start.
    pub folder: &'a Path,
    /// The value for a `{name}` in the path.
    pub param: &'a dyn Fn(&str) -> Option<String>,
    /// The run's environment.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// A source of the rows of a paged JSON API.
pub struct Fetch {
    config: FetchConfig,
    url: Url,
    client: ClientOptions,
    connection: String,
}

impl Fetch {
    /// Checks the options, and sends nothing yet.
    pub fn new(config: FetchConfig, setting: &Setting) -> Result<Self> {
        config.check()?;
        let mut client = ClientOptions::new(setting.variable);
        client.client_cert = config.client_cert.as_ref().map(|path| setting.folder.join(path));
        client.client_key = config.client_key.as_ref().map(|path| setting.folder.join(path));
        client.retry.retries = config.retries.unwrap_or(client.retry.retries);
        if let Some([connect, read]) = config.timeouts()? {
            (client.connect_timeout, client.timeout) = (connect, read);
        }
        let connection = match setting.connection {
            Some(name) => format!("connection {name}"),
            None => format!("source {}", setting.source),
        };
        Ok(Self { url: config.url(setting)?, config, client, connection })
    }

    /// Follows cursors or links, each of which comes with the page before.
    fn follow(&self, session: &Session, tally: &mut Tally) -> Result<()> {
        let limit = self.config.page_size;
        let mut ask = Ask { position: Position::Start, limit, number: 0, may_be_past_end: false };
        let mut seen = HashSet::default();
        loop {
            let mut page = session.page(&ask)?;
            if ask.number == 0 {
                tally.expect(page.total, None);
            }
            let next = match self.config.pagination {
                Pagination::Cursor => {
                    page.cursor.take().map(|to| (to.to_string(), Position::At(to)))
                }
                _ => page.next_url.take().map(|to| (to.to_string(), Position::Url(to))),
            };
            let is_lone_and_full = ask.number == 0 && page.rows == limit && page.total.is_none();
            let promise = page.promise.take().filter(|_| ask.number == 0);
            tally.take(page)?;
            let Some((mark, position)) = next else {
                if let Some(path) = promise {
                    tracing::warn!(
                        "the first page names no next one, yet it has `{path}`; check \
                         `cursor_path` or `next_path`"
                    );
                } else if is_lone_and_full {
                    tracing::warn!(
                        "the first page is full and names no next one; check `pagination`"
                    );
                }
                return Ok(());
            };
            if !seen.insert(mark) {
                let (number, kind) = (ask.number + 1, self.config.pagination == Pagination::Cursor);
                let kind = if kind { "cursor" } else { "next link" };
                return Err(Error::new(format_args!("page {number} repeats an earlier {kind}")));
            }
            ask = Ask { position, number: ask.number + 1, ..ask };
        }
    }
}

impl Source for Fetch {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let session = Session::new(self, feed.context())?;
        let mut tally = Tally::new(&self.config, feed);
        match self.config.pagination {
            Pagination::Offset | Pagination::Page => numbered::fetch(&session, &mut tally),
            Pagination::Cursor | Pagination::Link => self.follow(&session, &mut tally),
        }?;
        tally.finish()
    }

    fn reads_ahead(&self) -> bool {
        true
    }
}
