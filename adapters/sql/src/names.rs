//! Names as they stand in a statement. `mark` is the database's quote.

pub(crate) fn quoted(name: &str, mark: char) -> String {
    format!("{mark}{}{mark}", name.replace(mark, &format!("{mark}{mark}")))
}

/// A dot parts the schema from the table.
pub(crate) fn quoted_table(table: &str, mark: char) -> String {
    table.splitn(2, '.').map(|name| quoted(name, mark)).collect::<Vec<_>>().join(".")
}
