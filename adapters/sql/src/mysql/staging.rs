//! Names the table in which a load waits. Its session holds a lock of the same name, so a table
//! whose lock is free was left by a killed run.

use headrace_engine::Result;
use mysql::Conn;
use mysql::prelude::Queryable;

use super::{quoted, said};
use crate::load::{STAGING_PREFIX, staging_name};

const LEFTOVERS: &str = "SELECT table_name FROM information_schema.tables \
    WHERE table_schema = COALESCE(?, DATABASE()) AND table_name REGEXP ? \
    AND IS_FREE_LOCK(TRIM(TRAILING '_old' FROM table_name))";

/// A new name in `database`, as SQL. It also drops what killed runs left there, if it may.
pub(super) fn claim(session: &mut Conn, database: Option<&str>) -> Result<String> {
    let within = database.map(|database| quoted(database) + ".").unwrap_or_default();
    let pattern = format!("^{STAGING_PREFIX}[0-9a-f]+_[0-9a-f]+(_old)?$");
    for table in session.exec::<String, _, _>(LEFTOVERS, (database, pattern)).unwrap_or_default() {
        session.query_drop(format!("DROP TABLE {within}{}", quoted(&table))).ok();
    }
    let name = staging_name();
    session.exec_drop("DO GET_LOCK(?, 0)", (&name,)).map_err(said)?;
    Ok(within + &name)
}
