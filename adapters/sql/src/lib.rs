//! SQL sources and sinks.
//!
//! A URL's scheme picks the kind of database. Each kind is one module with a `Reader` and a
//! `Writer`. A URL may hold a password, so no message repeats one.

#[cfg(any(feature = "mysql", feature = "postgres"))]
mod kind;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod load;
#[cfg(feature = "mysql")]
mod mysql;
mod names;
mod options;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod query;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod room;
mod sink;
mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use headrace_engine::{Batch, Context, Encoder, Error, Feed, Result, Sink, Source};
use options::Selection;
pub use options::{KeyRange, SqlReadOptions, SqlWriteOptions, WriteMode};

/// Is given a way to run statements in a session that has just begun.
type OnConnect = Arc<dyn Fn(&dyn Fn(&str) -> Result<()>) -> Result<()> + Send + Sync>;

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

/// One kind of database.
struct Driver {
    schemes: &'static [&'static str],
    /// What its names are quoted with.
    quote: char,
    /// Each gets what follows the URL's scheme.
    reader: fn(&str, Selection) -> Result<Box<dyn Reader>>,
    writer: fn(&str, SqlWriteOptions) -> Result<Box<dyn Writer>>,
}

const DRIVERS: &[Driver] = &[
    Driver {
        schemes: &["sqlite"],
        quote: '`',
        reader: |rest, selection| Ok(Box::new(sqlite::SqliteSource::new(rest, selection)?)),
        writer: |rest, options| Ok(Box::new(sqlite::SqliteSink::new(rest, options)?)),
    },
    #[cfg(feature = "postgres")]
    Driver {
        schemes: &["postgres", "postgresql"],
        quote: '"',
        reader: postgres::source,
        writer: |rest, options| Ok(Box::new(postgres::PostgresSink::new(rest, options)?)),
    },
    #[cfg(feature = "mysql")]
    Driver {
        schemes: &["mysql", "mariadb"],
        quote: '`',
        reader: mysql::source,
        writer: |rest, options| Ok(Box::new(mysql::MysqlSink::new(rest, options)?)),
    },
];

/// A URL's kind of database, and what follows its scheme.
fn driver(url: &str) -> Result<(&'static Driver, String)> {
    let is_scheme = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
    let message = match url.trim().split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) => {
            let scheme = scheme.to_lowercase();
            match DRIVERS.iter().find(|driver| driver.schemes.contains(&&*scheme)) {
                Some(driver) => return Ok((driver, rest.to_owned())),
                None if ["kafka", "mysql", "postgres"].contains(&&*scheme) => {
                    format!("this program is built without the feature `{scheme}`")
                }
                None => format!("`{scheme}:` databases are not supported"),
            }
        }
        _ => "`url` does not start with the kind of database".to_owned(),
    };
    let help =
        "write `sqlite:shop.db`, `postgres://USER@HOST/DATABASE` or `mysql://USER@HOST/DATABASE`";
    Err(Error::config(message).with_help(help).about("url"))
}

/// Reads a table, or the result of a query.
pub struct SqlSource {
    driver: &'static Driver,
    rest: String,
    selection: Selection,
    split_by: Option<KeyRange>,
    /// Which of how many.
    share: (usize, usize),
    folder: PathBuf,
    on_connect: Option<OnConnect>,
    reader: Box<dyn Reader>,
}

impl SqlSource {
    /// Checks the URL and the options. Nothing is opened before the run.
    pub fn new(url: &str, mut options: SqlReadOptions) -> Result<Self> {
        let ((driver, rest), split_by) = (driver(url)?, options.split_by.take());
        let selection = options.into_selection()?;
        let reader = (driver.reader)(&rest, selection.clone())?;
        Ok(Self {
            driver,
            rest,
            selection,
            split_by,
            share: (0, 1),
            folder: PathBuf::new(),
            on_connect: None,
            reader,
        })
    }

    /// Makes a relative database path start at `folder` instead of the working directory.
    #[must_use]
    pub fn relative_to(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Calls `prepare` once connected, with a way to run statements in the query's session.
    #[must_use]
    #[doc(hidden)]
    pub fn on_connect(
        self,
        prepare: impl Fn(&dyn Fn(&str) -> Result<()>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { on_connect: Some(Arc::new(prepare)), ..self }
    }
}

impl Source for SqlSource {
    fn open(&mut self, context: &Context) -> Result<()> {
        if let Some(range) = &self.split_by {
            self.reader = (self.driver.reader)(
                &self.rest,
                range.select(&self.selection, self.share, self.driver.quote),
            )?;
        }
        self.reader.set_folder(&self.folder);
        self.on_connect.iter().for_each(|call| self.reader.set_on_connect(call.clone()));
        self.reader.open(context)
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.reader.read(feed)
    }

    fn can_share(&self) -> bool {
        self.split_by.is_some()
    }

    fn keep_share(&mut self, index: usize, count: usize) {
        self.share = (index, count);
    }
}

/// Writes a table in one transaction, which a run's sinks on one SQLite file share.
pub struct SqlSink {
    driver: &'static Driver,
    rest: String,
    options: SqlWriteOptions,
    folder: PathBuf,
    writer: Box<dyn Writer>,
    context: Option<Context>,
    /// True after a flush, until there is more to write.
    is_idle: bool,
}

impl SqlSink {
    /// Checks the URL and the options. Nothing is opened before the run.
    pub fn new(url: &str, options: SqlWriteOptions) -> Result<Self> {
        let (driver, rest) = driver(url)?;
        options.check()?;
        let writer = (driver.writer)(&rest, options.clone())?;
        Ok(Self {
            driver,
            rest,
            options,
            folder: PathBuf::new(),
            writer,
            context: None,
            is_idle: false,
        })
    }

    /// Makes a relative database path start at `folder` instead of the working directory.
    #[must_use]
    pub fn relative_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self.writer.set_folder(&self.folder);
        self
    }
}

impl Sink for SqlSink {
    fn target(&self) -> Option<String> {
        self.writer.target()
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        self.writer.open(self.context.insert(context.clone()))
    }

    fn encoder(&self) -> Option<Encoder> {
        self.writer.encoder()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        if let Some(context) = self.context.as_ref().filter(|_| self.is_idle) {
            if batch.num_rows() == 0 {
                return Ok(());
            }
            self.is_idle = false;
            self.writer.open(&context.sharing_nothing())?;
        }
        self.writer.write(batch)
    }

    fn streams(&self) -> bool {
        self.options.mode == WriteMode::Append
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.prepare().and_then(|()| self.writer.commit())?;
        self.writer = (self.driver.writer)(&self.rest, self.options.clone())?;
        self.writer.set_folder(&self.folder);
        self.is_idle = true;
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        if self.is_idle { Ok(()) } else { self.writer.prepare() }
    }

    fn commit(&mut self) -> Result<()> {
        if self.is_idle { Ok(()) } else { self.writer.commit() }
    }
}
