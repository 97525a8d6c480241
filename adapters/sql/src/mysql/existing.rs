//! What the server says about the table that a sink is to write, if it is there.

use headrace_engine::{Error, Result};
use mysql::Conn;
use mysql::prelude::Queryable;

use super::said;
use crate::room::Room;

const ENGINE: &str = "SELECT COALESCE(engine, ''), COALESCE(transactions, 'YES') = 'YES' \
    FROM information_schema.tables LEFT JOIN information_schema.engines USING (engine) \
    WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?";
const COLUMNS: &str = "SELECT column_name, data_type, COALESCE(datetime_precision, numeric_scale), \
    COALESCE(column_default, 'NULL') != 'NULL' FROM information_schema.columns \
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
    has_transactions: bool,
    columns: Vec<Column>,
    referrer: Option<String>,
}

pub(super) struct Column {
    name: String,
    pub(super) type_name: String,
    pub(super) room: Room,
    pub(super) is_json: bool,
    pub(super) has_default: bool,
}

impl Existing {
    pub(super) fn find(session: &mut Conn, table: (Option<&str>, &str)) -> Result<Option<Self>> {
        let Some((engine, has_transactions)) = session.exec_first(ENGINE, table).map_err(said)?
        else {
            return Ok(None);
        };
        let checked: Vec<String> = session.exec(CHECKED_AS_JSON, table).unwrap_or_default();
        let column =
            |(name, type_name, decimals, has_default): (String, String, Option<i64>, _)| Column {
                room: match (&*type_name, decimals) {
                    ("datetime" | "timestamp" | "time", Some(decimals)) => {
                        Room::Time { decimals, drops_offset: false }
                    }
                    (_, Some(decimals)) => Room::Decimals(decimals),
                    ("float", None) => Room::Single,
                    ("double", None) => Room::Double,
                    _ => Room::Checked,
                },
                is_json: type_name == "json" || checked.contains(&name),
                name,
                type_name,
                has_default,
            };
        Ok(Some(Self {
            engine,
            has_transactions,
            columns: session.exec_map(COLUMNS, table, column).map_err(said)?,
            referrer: session.exec_first(REFERRERS, table).map_err(said)?,
        }))
    }

    pub(super) fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn expect_transactions(&self) -> Result<()> {
        if self.has_transactions {
            return Ok(());
        }
        let engine = &self.engine;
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
