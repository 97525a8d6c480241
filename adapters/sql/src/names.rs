//! Names as they stand in a statement or its result. `mark` is the database's quote.

pub(crate) fn quoted(name: &str, mark: char) -> String {
    format!("{mark}{}{mark}", name.replace(mark, &format!("{mark}{mark}")))
}

/// A dot parts the schema from the table.
pub(crate) fn quoted_table(table: &str, mark: char) -> String {
    table.splitn(2, '.').map(|name| quoted(name, mark)).collect::<Vec<_>>().join(".")
}

/// The names of a query's columns, each of its own.
pub(crate) fn distinct(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    let mut names: Vec<_> = names.into_iter().map(Into::into).collect();
    for (old, new) in headrace_engine::columns::number_repeats(&mut names) {
        tracing::warn!("column `{old}` is repeated, so it is read as `{new}`");
    }
    names
}
