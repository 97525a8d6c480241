//! Pages that are asked for by offset or by number, and so can be fetched side by side.
//!
//! A short page has two readings: the server caps the page size, or it hides some rows after
//! cutting the page. Stepping by the rows received repeats rows in the second case, and stepping by
//! the size asked for loses rows in the first. But no cap is below the most rows ever received, so
//! pages of that size are right in both.

use std::collections::VecDeque;

use crossbeam::channel::{Sender, bounded, unbounded};
use headrace_engine::{Error, Result};

use super::config::Pagination;
use super::page::Page;
use super::session::{Ask, Position, Session};
use super::tally::Tally;

/// With neither a count nor links, this many empty pages in a row are the end.
const EMPTY_AT_END: u64 = 3;
/// How many short pages are sampled for the longest.
const SAMPLES: usize = 3;

struct Walk<'a> {
    session: &'a Session<'a>,
    by_offset: bool,
    /// The rows to ask for.
    size: u64,
    total: Option<u64>,
}

pub(super) fn fetch(session: &Session, tally: &mut Tally) -> Result<()> {
    let config = &session.fetch.config;
    let by_offset = config.pagination == Pagination::Offset;
    let mut walk = Walk { session, by_offset, size: config.page_size, total: None };
    let mut pages = vec![session.page(&walk.ask(0))?];
    let first = &pages[0];
    // Some servers count only the rows of the page.
    walk.total = first.total.filter(|total| *total >= first.rows);
    if walk.total == Some(walk.size) && first.rows == walk.size && !first.has_links {
        let fingerprint = first.fingerprint;
        let second = session.page(&Ask { may_be_past_end: true, ..walk.ask(1) })?;
        if second.rows > 0 && second.fingerprint != fingerprint {
            walk.total = None;
            pages.push(second);
        }
    }
    let step = walk.survey(&mut pages)?;
    if by_offset && step != walk.size {
        if walk.linked_offset(&pages[0]) != Some(step) && pages[0].rows <= walk.size {
            pages.clear();
        }
        pages.truncate(1);
        tracing::info!("the server gave at most {step} rows a page, so pages are now that size");
        walk.size = step;
    }
    tally.expect(walk.total, walk.total.map(|total| total.div_ceil(step)));
    let mut next = pages.len() as u64;
    let mut ending = Ending::default();
    pages.into_iter().try_for_each(|page| ending.take(page, tally))?;
    if let Some(end) = walk.total.map(|total| total.div_ceil(step)).filter(|end| *end > next) {
        walk.side_by_side(next..end, |page| ending.take(page, tally))?;
        next = end;
    }
    while ending.goes_on(walk.total.is_some()) {
        let ask = Ask { may_be_past_end: !ending.has_next, ..walk.ask(next) };
        walk.window(ask)?.into_iter().try_for_each(|page| ending.take(page, tally))?;
        next += 1;
    }
    if walk.total.is_none() && !ending.is_linked {
        tally.doubt_end();
    }
    Ok(())
}

/// What the latest pages say of whether more follow.
#[derive(Default)]
struct Ending {
    has_next: bool,
    is_linked: bool,
    empty_in_a_row: u64,
    has_passed_end: bool,
}

impl Ending {
    fn take(&mut self, page: Page, tally: &mut Tally) -> Result<()> {
        self.has_next = page.next_url.is_some();
        self.is_linked |= self.has_next || page.has_links;
        let is_empty = page.rows == 0 || tally.is_last_page_again(&page, self.has_next)?;
        if self.has_passed_end && !is_empty {
            return Err(Error::new("a page was not found or had no list, yet rows follow it"));
        }
        self.has_passed_end |= page.is_past_end;
        self.empty_in_a_row = if is_empty { self.empty_in_a_row + 1 } else { 0 };
        tally.take(if is_empty { Page::default() } else { page })
    }

    fn goes_on(&self, is_counted: bool) -> bool {
        match is_counted {
            // The table may have grown since it was counted.
            true => self.has_next && self.empty_in_a_row < EMPTY_AT_END,
            false => self.has_next || (!self.is_linked && self.empty_in_a_row < EMPTY_AT_END),
        }
    }
}

impl Walk<'_> {
    fn ask(&self, number: u64) -> Ask {
        let first = self.session.fetch.config.first_page.unwrap_or(1);
        let at = if self.by_offset { number.saturating_mul(self.size) } else { first + number };
        let is_counted = self.total.is_some_and(|total| number.saturating_mul(self.size) < total);
        let may_be_past_end = number > 0 && !is_counted;
        Ask { position: Position::At(at.into()), limit: self.size, number, may_be_past_end }
    }

    /// Where the server's own link says that the next page starts.
    fn linked_offset(&self, page: &Page) -> Option<u64> {
        let name = self.session.fetch.config.position_param();
        let mut query = page.next_url.as_ref().filter(|_| self.by_offset)?.query_pairs();
        query.find(|(key, _)| key == name)?.1.parse().ok()
    }

    /// How many rows a page is sure to cover. It adds to `pages` until that is known.
    fn survey(&self, pages: &mut Vec<Page>) -> Result<u64> {
        let first = &pages[0];
        if let Some(step) = self.linked_offset(first).filter(|step| *step > 0) {
            return Ok(step);
        }
        if self.total == Some(first.rows) || (first.has_links && first.next_url.is_none()) {
            return Ok(self.size.max(first.rows));
        }
        loop {
            let (longest, seen) =
                (pages.iter().map(|page| page.rows).max().unwrap_or(0), pages.len());
            let is_all = match self.total {
                Some(total) => seen as u64 >= total.div_ceil(self.size),
                None => seen as u64 >= EMPTY_AT_END || (longest > 0 && pages[seen - 1].rows == 0),
            };
            if longest >= self.size || is_all || (longest > 0 && seen >= SAMPLES) {
                return Ok(if longest == 0 { self.size } else { longest });
            }
            pages.push(self.session.page(&self.ask(seen as u64))?);
        }
    }

    /// One page, and what a cap has left out of it if a link shows that.
    fn window(&self, mut ask: Ask) -> Result<Vec<Page>> {
        let mut start = ask.number.saturating_mul(self.size);
        let (end, mut pages) = (start.saturating_add(self.size), Vec::new());
        loop {
            let page = self.session.page(&ask)?;
            let rest = self.linked_offset(&page).filter(|rest| (start + 1..end).contains(rest));
            pages.push(page);
            let Some(rest) = rest else { return Ok(pages) };
            start = rest;
            ask = Ask { position: Position::At(rest.into()), limit: end - rest, ..ask };
        }
    }

    /// Gives `take` the pages in order, while later ones are being fetched.
    fn side_by_side(
        &self,
        mut numbers: std::ops::Range<u64>,
        mut take: impl FnMut(Page) -> Result<()>,
    ) -> Result<()> {
        let workers =
            (self.session.fetch.config.max_workers as u64).min(numbers.end - numbers.start);
        let (jobs, queue) = unbounded::<(u64, Sender<Result<Vec<Page>>>)>();
        let (logs, span) =
            (tracing::dispatcher::get_default(Clone::clone), tracing::Span::current());
        let work = || {
            let _logs = (tracing::dispatcher::set_default(&logs), span.enter());
            queue.iter().for_each(|(number, done)| drop(done.send(self.window(self.ask(number)))));
        };
        std::thread::scope(|scope| {
            let (jobs, mut pending) = (jobs, VecDeque::new());
            let mut deliver = || loop {
                for number in numbers.by_ref().take(2 * workers as usize - pending.len()) {
                    let (done, pages) = bounded(1);
                    jobs.send((number, done)).map_err(|_| Error::interrupted())?;
                    pending.push_back(pages);
                }
                let Some(pages) = pending.pop_front() else { return Ok(()) };
                pages.recv()??.into_iter().try_for_each(&mut take)?;
            };
            let named = || std::thread::Builder::new().name("headrace-fetch".to_owned());
            let started =
                (0..workers).try_for_each(|_| named().spawn_scoped(scope, work).map(drop));
            started
                .map_err(Error::from)
                .and_then(|()| deliver())
                .inspect_err(|_| self.session.abandon())
        })
    }
}
