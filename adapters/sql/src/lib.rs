//! SQL sources and sinks.
//!
//! A URL's scheme picks the kind of database. Each kind is one module with a `Reader` and a
//! `Writer`. A URL may hold a password, so no message repeats one.

mod options;
mod sqlite;

use std::path::Path;

use headrace_engine::{Batch, Context, Encoder, Error, Feed, Result, Sink, Source};
pub use options::{SqlReadOptions, SqlWriteOptions, WriteMode};

/// Is given a way to run statements in a session that has just begun.
type OnConnect = Box<dyn Fn(&dyn Fn(&str) -> Result<()>) -> Result<()> + Send + Sync>;

/// The source of one kind of database.
trait Reader: Source {
    /// Says where relative paths in the URL start.
    fn set_folder(&mut self, folder: &Path);

    /// Says what to call between connecting and the query.
    fn set_on_connect(&mut self, call: OnConnect);
}

/// The sink of one kind of database.
trait Writer: Sink {
    /// Says where relative paths in the URL start.
    fn set_folder(&mut self, folder: &Path);
}

/// A URL's kind of database, with what follows the scheme.
enum Database<'a> {
    Sqlite(&'a str),
}

impl<'a> Database<'a> {
    fn of(url: &'a str) -> Result<Self> {
        let is_scheme = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
        let message = match url.trim().split_once(':') {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("sqlite") => {
                return Ok(Self::Sqlite(rest));
            }
            Some((scheme, _)) if is_scheme(scheme) => {
                format!("`{scheme}:` databases are not supported")
            }
            _ => "`url` does not start with the kind of database".to_owned(),
        };
        let help = "use SQLite, as in `sqlite:shop.db` or `sqlite:///data/shop.db`";
        Err(Error::config(message).with_help(help).about("url"))
    }
}

/// Reads a table, or the result of a query.
pub struct SqlSource(Box<dyn Reader>);

impl SqlSource {
    /// Checks the URL and the options. Nothing is opened before the run.
    pub fn new(url: &str, options: SqlReadOptions) -> Result<Self> {
        let (database, selection) = (Database::of(url)?, options.into_selection()?);
        Ok(Self(match database {
            Database::Sqlite(rest) => Box::new(sqlite::SqliteSource::new(rest, selection)?),
        }))
    }

    /// Makes a relative database path start at `folder` instead of the working directory.
    #[must_use]
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.0.set_folder(folder);
        self
    }

    /// Calls `prepare` once connected, with a way to run statements in the query's session.
    #[must_use]
    pub fn on_connect(
        mut self,
        prepare: impl Fn(&dyn Fn(&str) -> Result<()>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.0.set_on_connect(Box::new(prepare));
        self
    }
}

impl Source for SqlSource {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.0.open(context)
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.0.read(feed)
    }
}

/// Writes a table, in one transaction with the run's other sinks on that database.
pub struct SqlSink(Box<dyn Writer>);

impl SqlSink {
    /// Checks the URL and the options. Nothing is opened before the run.
    pub fn new(url: &str, options: SqlWriteOptions) -> Result<Self> {
        let database = Database::of(url)?;
        options.check()?;
        Ok(Self(match database {
            Database::Sqlite(rest) => Box::new(sqlite::SqliteSink::new(rest, options)?),
        }))
    }

    /// Makes a relative database path start at `folder` instead of the working directory.
    #[must_use]
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.0.set_folder(folder);
        self
    }
}

impl Sink for SqlSink {
    fn target(&self) -> Option<String> {
        self.0.target()
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        self.0.open(context)
    }

    fn encoder(&self) -> Option<Encoder> {
        self.0.encoder()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.0.write(batch)
    }

    fn prepare(&mut self) -> Result<()> {
        self.0.prepare()
    }

    fn commit(&mut self) -> Result<()> {
        self.0.commit()
    }
}
