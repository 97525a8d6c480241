//! Passes pages on, and judges whether they were all of the table, each row once.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use headrace_engine::columns::{self, to_text};
use headrace_engine::{Batch, Error, Feed, Result};

use super::FetchConfig;
use super::config::Pagination;
use super::page::Page;

/// A server that promises more for this long, and gives nothing, is not going to.
const MOST_EMPTY_IN_A_ROW: u64 = 10_000;

pub(super) struct Tally<'a> {
    config: &'a FetchConfig,
    feed: &'a mut Feed,
    total: Option<u64>,
    expected_pages: Option<u64>,
    rows: u64,
    pages: u64,
    empty_in_a_row: u64,
    /// The fingerprint of the last page that had rows.
    last: Option<u64>,
    ids: HashSet<(u64, u64)>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(config: &'a FetchConfig, feed: &'a mut Feed) -> Self {
        Self {
            config,
            feed,
            total: None,
            expected_pages: None,
            rows: 0,
            pages: 0,
            empty_in_a_row: 0,
            last: None,
            ids: HashSet::default(),
        }
    }

    pub(super) fn expect(&mut self, total: Option<u64>, pages: Option<u64>) {
        (self.total, self.expected_pages) = (total, pages);
    }

    /// Some servers answer a page number past the end with the last page. Anywhere else, the same
    /// rows again mean that the server does not know the parameter.
    pub(super) fn is_last_page_again(&self, page: &Page, has_next: bool) -> Result<bool> {
        if self.last != Some(page.fingerprint) {
            return Ok(false);
        }
        let is_past_end = match self.total {
            Some(total) => self.rows >= total,
            None => self.rows > page.rows && self.config.pagination == Pagination::Page,
        };
        if is_past_end && !has_next {
            return Ok(true);
        }
        let name = self.config.position_param();
        Err(Error::new(format_args!("the server gave the same page twice, whatever `{name}` says"))
            .with_help("check `pagination` and the names of its parameters; one page is `pagination: link`"))
    }

    pub(super) fn take(&mut self, page: Page) -> Result<()> {
        self.rows += page.rows;
        self.pages += 1;
        self.empty_in_a_row = if page.rows == 0 { self.empty_in_a_row + 1 } else { 0 };
        if self.empty_in_a_row > MOST_EMPTY_IN_A_ROW {
            return Err(Error::new(format_args!(
                "{MOST_EMPTY_IN_A_ROW} pages in a row were empty"
            )));
        }
        if page.rows > 0 {
            self.last = Some(page.fingerprint);
        }
        for batch in page.batches {
            self.check_ids(&batch)?;
            self.feed.send(batch)?;
        }
        self.feed.context().set_progress(self.pages, self.expected_pages, "pages");
        Ok(())
    }

    fn check_ids(&mut self, batch: &Batch) -> Result<()> {
        let Some(name) = self.config.id_field.as_ref().filter(|_| batch.num_rows() > 0) else {
            return Ok(());
        };
        let (records, schema) = (batch.records(), batch.records().schema_ref());
        let column = columns::require(schema, name).map_err(|error| error.context("`id_field`"))?;
        for (row, id) in to_text(schema.field(column), records.column(column))?.iter().enumerate() {
            let Some(id) = id else { continue };
            // The two hashes stand for the id in 16 bytes, and no two ids will share them.
            if !self.ids.insert([1, 2].map(|seed| FixedState::with_seed(seed).hash_one(id)).into())
            {
                return Err(Error::new(format_args!(
                    "`{name}` {id:?} came twice: pages overlap, and rows may be missing"
                ))
                .at(batch.location(row))
                .with_help(
                    "have the server sort by a unique field, such as with `ORDERBYsys_id`",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn doubt_end(&self) {
        if !self.config.require_total {
            tracing::warn!(
                "the server gives no count, so pages were read in turn until they were empty"
            );
        }
    }

    pub(super) fn finish(self) -> Result<()> {
        let problem = match self.total {
            Some(total) if total == self.rows => return Ok(()),
            Some(total) => {
                format!("{} rows were received, but the server counts {total}", self.rows)
            }
            None if self.config.require_total => "the server gives no count".to_owned(),
            None => return Ok(()),
        };
        if self.config.require_total {
            return Err(Error::new(format_args!("{problem}, and `require_total` is set")));
        }
        tracing::warn!("{problem}; some may be hidden from this account, or the table has changed");
        Ok(())
    }
}
