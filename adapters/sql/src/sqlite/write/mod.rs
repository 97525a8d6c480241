//! Writes a table. The database changes only in `commit`, and then for all its sinks at once.
//!
//! Rows for a new database go straight into a file beside it. Rows for an existing one wait on
//! disk until every source and sink of that file has ended, so the file is locked only briefly,
//! and the pipeline can read the very table that it writes.

mod bulk;
mod cells;
mod fit;
mod incoming;
mod key;
mod new_file;
mod row_by_row;
mod table;
mod transaction;

use std::path::Path;
use std::sync::Arc;

use cells::Cells;
use headrace_engine::{Batch, BatchBuffer, Context, Encoder, Error, Result, Sink};
use incoming::Incoming;
use rusqlite::Connection;
use table::Table;
use transaction::Transaction;

use super::url::{Access, SqliteUrl};
use super::wait::{self, Streaming};
use crate::{SqlWriteOptions, Writer};

pub(crate) struct SqliteSink {
    url: SqliteUrl,
    options: SqlWriteOptions,
    load: Option<Load>,
}

impl SqliteSink {
    pub(crate) fn new(url: &str, options: SqlWriteOptions) -> Result<Self> {
        let url = SqliteUrl::parse(url)?;
        let message = match url.access {
            Access::ReadOnly => "a sink cannot write to a URL with `mode=ro`",
            Access::Memory => "rows written to a database in memory would be lost; name a file",
            Access::ReadWrite | Access::Create => return Ok(Self { url, options, load: None }),
        };
        Err(Error::config(message).about("url"))
    }

    fn step(&mut self, step: impl FnOnce(&mut Load) -> Result<()>) -> Result<()> {
        let load = crate::sink::opened(&mut self.load)?;
        step(load).map_err(|error| self.url.cannot("write", error))
    }
}

impl Writer for SqliteSink {
    fn set_folder(&mut self, folder: &Path) {
        folder.clone_into(&mut self.url.folder);
    }
}

impl Sink for SqliteSink {
    fn target(&self) -> Option<String> {
        Some(format!("table {} of {}", self.options.table.to_ascii_lowercase(), self.url.key()))
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        let load = Load::open(&self.url, &self.options, context);
        self.load = Some(load.map_err(|error| self.url.cannot("write", error))?);
        Ok(())
    }

    fn encoder(&self) -> Option<Encoder> {
        Some(Arc::new(|batch| Cells::of(batch).map(|cells| batch.attach(cells))))
    }

    fn write(&mut self, mut batch: Batch) -> Result<()> {
        let cells = match batch.detach::<Vec<Cells>>() {
            Some(cells) => cells,
            None => Arc::new(Cells::of(&batch)?),
        };
        self.step(|load| load.write(&batch, &cells))
    }

    fn prepare(&mut self) -> Result<()> {
        self.step(Load::prepare)
    }

    fn commit(&mut self) -> Result<()> {
        self.step(|load| load.transaction.commit(&load.context))
    }
}

/// An open sink. Dropping it abandons whatever has not been committed.
struct Load {
    context: Context,
    transaction: Arc<Transaction>,
    table: Table,
    incoming: Incoming,
    /// For an existing database, the rows that wait for their turn.
    waiting: Option<(BatchBuffer, Streaming)>,
}

impl Load {
    fn open(url: &SqliteUrl, options: &SqlWriteOptions, context: &Context) -> Result<Self> {
        let mut load = Self {
            context: context.clone(),
            transaction: context.shared(&url.key()),
            table: Table::new(options.clone()),
            incoming: Incoming::default(),
            waiting: None,
        };
        if !load.transaction.open(url)?.is_new {
            load.transaction
                .rehearse(context, |connection| load.table.check(connection).map(drop))?;
            load.waiting = Some((BatchBuffer::new(context), Streaming::begin(context, &url.key())));
        }
        Ok(load)
    }

    fn write(&mut self, batch: &Batch, cells: &[Cells]) -> Result<()> {
        self.incoming.observe(batch, cells);
        match &mut self.waiting {
            Some(_) if batch.num_rows() == 0 => Ok(()),
            Some((batches, _)) => batches.push_to_disk(batch).map(drop),
            None => self.transaction.write(&self.context, |connection| {
                self.table.write(connection, &self.incoming, batch, cells)
            }),
        }
    }

    fn prepare(&mut self) -> Result<()> {
        let Self { context, transaction, table, incoming, waiting } = self;
        let batches = match waiting.take() {
            Some((batches, streaming)) => {
                streaming.end_together(context).map(|()| Some(batches))?
            }
            None => None,
        };
        let mut complete = |connection: &Connection| {
            if let Some(batches) = &batches {
                table.take_over(connection, incoming)?;
                for index in 0..batches.len() {
                    context.check_running()?;
                    let batch = batches.get(index)?;
                    table.write(connection, incoming, &batch, &Cells::of(&batch)?)?;
                }
            }
            table.finish(connection, incoming)
        };
        transaction.write(context, |connection| {
            wait::interruptibly(connection, context, || complete(connection))
        })?;
        transaction.flush()
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.transaction.abandon();
    }
}
