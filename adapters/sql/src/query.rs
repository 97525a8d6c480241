//! What the source of any database server holds.

use std::path::Path;

use headrace_engine::{Place, Source};

use crate::names::quoted_table;
use crate::options::Selection;
use crate::{OnConnect, Reader};

/// A query, and the server `S` to put it to.
pub(crate) struct ServerSource<S> {
    pub(crate) server: S,
    pub(crate) query: String,
    pub(crate) place: Place,
    pub(crate) on_connect: Option<OnConnect>,
}

impl<S> ServerSource<S> {
    /// `quote` is what the server's names are quoted with.
    pub(crate) fn new(server: S, selection: Selection, quote: char) -> Self {
        let (query, place) = match selection {
            Selection::Table(table) => {
                (format!("SELECT * FROM {}", quoted_table(&table, quote)), format!("table {table}"))
            }
            Selection::Query(query) => {
                (query.trim_end().trim_end_matches(';').to_owned(), "the query".to_owned())
            }
        };
        Self { server, query, place: Place::counted(place, "row"), on_connect: None }
    }
}

impl<S> Reader for ServerSource<S>
where
    Self: Source,
{
    fn set_folder(&mut self, _: &Path) {}

    fn set_on_connect(&mut self, call: OnConnect) {
        self.on_connect = Some(call);
    }
}
