//! MySQL and MariaDB.

mod encode;
mod existing;
mod read;
mod staging;
mod write;

use std::path::PathBuf;
use std::time::Duration;

use headrace_engine::{Error, Result};
use mysql::prelude::Queryable;
use mysql::{Conn, Opts, OptsBuilder, SslOpts};
pub(crate) use read::source;
pub(crate) use write::MysqlSink;

struct Server(Opts);

impl Server {
    /// `rest` follows the URL's scheme. `ssl-mode` and `ssl-ca` mean what they mean to MySQL's client.
    fn new(rest: &str) -> Result<Self> {
        let wrong = || {
            Error::config("`url` is not a valid MySQL URL")
                .with_help("write `mysql://USER:PASSWORD@HOST:PORT/DATABASE`, with marks in the password escaped")
                .about("url")
        };
        let mut url = url::Url::parse(&format!("mysql:{rest}")).map_err(|_| wrong())?;
        let (tls, others): (Vec<_>, Vec<_>) = url
            .query_pairs()
            .into_owned()
            .partition(|(key, _)| key == "ssl-mode" || key == "ssl-ca");
        url.set_query(None);
        if !others.is_empty() {
            url.query_pairs_mut().extend_pairs(others);
        }
        let setting =
            |name: &str| tls.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone());
        let (mode, authority) =
            (setting("ssl-mode").map(|mode| mode.to_uppercase()), setting("ssl-ca"));
        let secure = SslOpts::default().with_root_cert_path(authority.clone().map(PathBuf::from));
        let secure = match mode.as_deref() {
            None if authority.is_none() => None,
            Some("DISABLED") => None,
            Some("REQUIRED") if authority.is_none() => {
                Some(secure.with_danger_accept_invalid_certs(true))
            }
            Some("REQUIRED" | "VERIFY_CA") => Some(secure.with_danger_skip_domain_validation(true)),
            None | Some("VERIFY_IDENTITY") => Some(secure),
            Some(_) => {
                return Err(Error::config(
                    "`ssl-mode` is DISABLED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY",
                )
                .about("url"));
            }
        };
        let options = OptsBuilder::from_opts(Opts::from_url(url.as_str()).map_err(|_| wrong())?);
        Ok(Self(
            options
                .ssl_opts(secure)
                .prefer_socket(false)
                .tcp_connect_timeout(Some(Duration::from_secs(10)))
                .into(),
        ))
    }

    fn connect(&self) -> Result<Conn> {
        let mut session = Conn::new(self.0.clone())
            .map_err(|error| said(error).context("cannot connect to MySQL"))?;
        // A slow sink holds up the rows of a source, and the server must wait for that.
        session
            .query_drop("SET NAMES utf8mb4, time_zone = '+00:00', net_write_timeout = 86400")
            .map_err(said)?;
        Ok(session)
    }
}

fn said(error: mysql::Error) -> Error {
    match error {
        mysql::Error::MySqlError(refusal) => Error::new(refusal.message),
        mysql::Error::IoError(broken) => Error::from(broken).context("the connection failed"),
        other => Error::new(other),
    }
}

fn quoted(name: &str) -> String {
    crate::names::quoted(name, '`')
}

fn quoted_table(table: &str) -> String {
    crate::names::quoted_table(table, '`')
}
