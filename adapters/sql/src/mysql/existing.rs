//! What the server says about the table that a sink is to write, if it is there.

use headrace_engine::{Error, Result};
use mysql::Conn;
use mysql::prelude::Queryable;

use super::said;

const ENGINE: &str = "SELECT COALESCE(engine, '') FROM information_schema.tables \
    WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?";
const COLUMNS: &str = "SELECT column_name, data_type FROM information_schema.columns \
    WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?";
/// MariaDB's JSON is text with a check. MySQL's table of checks lacks a column that this needs.
const CHECKED_AS_JSON: &str = "SELECT constraint_name FROM information_schema.check_constraints \
    WHERE constraint_schema = COALESCE(?, DATABASE()) AND table_name = ? \
    AND check_clause LIKE 'json_valid(%'";
const REFERRERS: &str = "SELECT table_name FROM information_schema.referential_constraints \
    WHERE unique_constraint_schema = COALESCE(?, DATABASE()) AND referenced_table_name = ? \
    AND table_name != referenced_table_name";

pub(super) struct Existing {
    engine: String,
    integers: Vec<String>,
    json: Vec<String>,
    referrer: Option<String>,
}

impl Existing {
    pub(super) fn find(session: &mut Conn, table: (Option<&str>, &str)) -> Result<Option<Self>> {
        let Some(engine) = session.exec_first(ENGINE, table).map_err(said)? else {
            return Ok(None);
        };
        let columns: Vec<(String, String)> = session.exec(COLUMNS, table).map_err(said)?;
        let of_type = |ending: &'static str| {
            columns.iter().filter(move |(_, of)| of.ends_with(ending)).map(|(name, _)| name.clone())
        };
        let checked = session.exec(CHECKED_AS_JSON, table).unwrap_or_default();
        Ok(Some(Self {
            engine,
            integers: of_type("int").collect(),
            json: of_type("json").chain(checked).collect(),
            referrer: session.exec_first(REFERRERS, table).map_err(said)?,
        }))
    }

    /// The server would round into such a column unasked.
    pub(super) fn is_integer(&self, column: &str) -> bool {
        self.integers.iter().any(|own| own.eq_ignore_ascii_case(column))
    }

    pub(super) fn is_json(&self, column: &str) -> bool {
        self.json.iter().any(|own| own.eq_ignore_ascii_case(column))
    }

    pub(super) fn expect_transactions(&self) -> Result<()> {
        let engine = &self.engine;
        if !["MyISAM", "Aria", "MEMORY", "CSV"].contains(&engine.as_str()) {
            return Ok(());
        }
        Err(Error::new(format_args!(
            "a failed run could not be taken back from a table of the engine {engine}"
        )))
    }

    /// A foreign key would follow the old table as it is renamed away.
    pub(super) fn expect_replaceable(&self) -> Result<()> {
        self.referrer.as_ref().map_or(Ok(()), |other| {
            Err(Error::new(format_args!("a foreign key of `{other}` refers to this table"))
                .with_help("use `mode: upsert`, or drop that key"))
        })
    }
}
