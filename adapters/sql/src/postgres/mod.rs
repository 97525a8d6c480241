//! PostgreSQL, through `COPY` in both directions.

mod decode;
mod encode;
mod read;
mod tls;
mod write;

use std::error::Error as _;
use std::time::Duration;

use headrace_engine::{Error, Result};
use postgres::config::SslMode;
use postgres::{Client, Config};
pub(crate) use read::source;
pub(crate) use write::PostgresSink;

/// Microseconds and days from 1970 to PostgreSQL's zero, the year 2000.
const EPOCH_MICROS: i64 = 946_684_800_000_000;
const EPOCH_DAYS: i32 = 10_957;

struct Server {
    config: Config,
    verifies: bool,
    authorities: Option<String>,
}

impl Server {
    /// `rest` follows the URL's scheme. The TLS settings mean what they mean to libpq.
    fn new(rest: &str) -> Result<Self> {
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let setting = |name: &str| {
            let value =
                query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
            Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned())
        };
        let others = query
            .split('&')
            .filter(|pair| !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert="));
        let url = format!("postgres:{address}?{}", others.collect::<Vec<_>>().join("&"));
        let wrong = || {
            Error::config("`url` is not a valid PostgreSQL URL")
                .with_help("write `postgres://USER:PASSWORD@HOST:PORT/DATABASE`, with marks in the password escaped")
                .about("url")
        };
        let mut config: Config = url.trim_end_matches('?').parse().map_err(|_| wrong())?;
        let (mode, authorities) = (setting("sslmode"), setting("sslrootcert"));
        config.ssl_mode(match mode.as_deref() {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") => SslMode::Prefer,
            Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => {
                return Err(Error::config("`sslmode` is none that PostgreSQL knows").about("url"));
            }
        });
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(10));
        }
        let verifies = authorities.is_some() || mode.is_some_and(|mode| mode.starts_with("verify"));
        Ok(Self { config, verifies, authorities })
    }

    fn connect(&self) -> Result<Client> {
        let connected =
            self.config.connect(tls::connector(self.verifies, self.authorities.as_deref())?);
        let mut client =
            connected.map_err(|error| said(error).context("cannot connect to PostgreSQL"))?;
        client
            .batch_execute("SET TIME ZONE 'UTC'; SET client_min_messages = error")
            .map_err(said)?;
        Ok(client)
    }

    /// Where it is, without the password.
    fn place(&self) -> String {
        let (config, database) = (&self.config, self.config.get_dbname().unwrap_or_default());
        format!("{:?}{:?}/{database}", config.get_hosts(), config.get_ports())
    }
}

/// The server's own words, which the client's error only points to.
fn said(error: postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        return Error::new(format_args!("{error}{cause}"));
    };
    let detail = refusal.detail().map(|detail| format!(". {detail}")).unwrap_or_default();
    refusal
        .hint()
        .into_iter()
        .fold(Error::new(format_args!("{}{detail}", refusal.message())), Error::with_help)
}

/// `COPY` reports through the errors of `Read` and `Write`.
fn said_in_copy(error: std::io::Error) -> Error {
    error.downcast().map_or_else(Error::from, said)
}

fn quoted(name: &str) -> String {
    crate::names::quoted(name, '"')
}

fn quoted_table(table: &str) -> String {
    crate::names::quoted_table(table, '"')
}
