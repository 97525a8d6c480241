//! Tells title rows from the header.
//!
//! The first row is the header unless there is evidence against it, because a wrong guess here
//! would lose rows. Without the evidence, rows are rejected with a hint to set `skip_rows`.

use super::sample::Row;

const MOST_TITLES: usize = 50;
const POWERSHELL_TITLE: &str = "#TYPE ";

/// The index of the header among the first rows of a file.
pub(super) fn find_header(rows: &[Row]) -> usize {
    if let [first, _, ..] = rows
        && first.values.first().is_some_and(|cell| cell.starts_with(POWERSHELL_TITLE))
    {
        return 1;
    }
    let mut candidates = 1..rows.len().min(MOST_TITLES + 1);
    let found =
        candidates.find(|&index| is_header(&rows[..index], &rows[index], &rows[index + 1..]));
    found.unwrap_or(0)
}

/// The index of a row that heads a table wider than the first row, if one does.
pub(super) fn find_wider_table(rows: &[Row]) -> Option<usize> {
    (1..rows.len().min(MOST_TITLES + 1)).find(|&index| {
        let (row, below) = (&rows[index], &rows[index + 1..]);
        row.used > rows[0].cells && !below.is_empty() && most_fit(row, below)
    })
}

/// Why the first row of `table` may not be its header. `top` is the number of line 0.
pub(super) fn doubt(table: &[Row], top: u64) -> Option<String> {
    let [header, second, below @ ..] = table else { return None };
    let is_full = |row: &Row| row.used > 1 && row.filled().count() == row.values.len();
    let is_words = |row: &&Row| is_full(row) && row.filled().all(|cell| !is_coded(cell));
    // Labelled facts, such as `Account,1234`, are as wide as a table of two columns.
    let mut set_apart = table[1..].iter().filter(|row| row.follows_blank);
    let under_facts = set_apart.next().filter(|row| {
        let is_last = table.last().is_some_and(|last| last.line == row.line);
        header.used == 2 && !is_last && set_apart.next().is_none()
    });
    let under_groups = Some(second).filter(|row| heads_values(row, below));
    if let Some(other) = under_groups.filter(is_words).or(under_facts.filter(is_words)) {
        let line = top + other.line;
        let fix = format!("if it is, set `skip_rows: {}`", line - 1);
        return Some(format!(
            "this is taken for the header, but line {line} looks like one too; {fix}"
        ));
    }
    let is_data = !could_be_names(header) && header.filled().any(is_value);
    is_data.then(|| {
        "this is taken for the header, but looks like data; if it is, set `header: false`".into()
    })
}

fn is_coded(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit() || c == '@')
}

fn is_header(above: &[Row], row: &Row, below: &[Row]) -> bool {
    if row.used < 2 || row.is_misquoted || !could_be_names(row) || !most_fit(row, below) {
        return false;
    }
    let (is_set_apart, heads_values) = (row.follows_blank, heads_values(row, below));
    let is_narrower = |title: &Row| title.used < row.used;
    if above.iter().all(Row::is_phrase) && !row.is_phrase() && is_set_apart && heads_values {
        // Even a title with as many commas as the header.
        return above.iter().all(is_narrower) || above.len() == 1;
    }
    if !above.iter().all(is_narrower) || is_table(above, row) {
        return false;
    }
    let first = &above[0];
    let is_padded = first.cells >= row.used;
    if above.iter().all(Row::is_phrase) {
        // Otherwise this may be a single column whose values hold the delimiter.
        let has_words = first.values.iter().flat_map(|value| value.split_whitespace()).count() > 1;
        let is_like_title = has_words && !row.is_phrase() && (first.used == 1 || !has_names(first));
        return is_set_apart || heads_values || is_padded || is_like_title;
    }
    // Otherwise the first row may be a header that lacks a name or two.
    is_set_apart || !has_names(first) || (heads_values && first.used + 1 < row.used)
}

fn most_fit(header: &Row, below: &[Row]) -> bool {
    2 * below.iter().filter(|row| row.fits(header)).count() >= below.len()
}

/// True if `rows` are a header and its data rather than labelled facts, such as `Account,1234`.
fn is_table(rows: &[Row], next_header: &Row) -> bool {
    let [first, rest @ ..] = rows else { return false };
    let is_data = |row: &Row| {
        let starts_with_value = row.values.first().is_some_and(|value| is_value(value.trim()));
        row.fits(first) && (starts_with_value || first.used > 2)
    };
    let shares_names = first.filled().all(|name| next_header.filled().any(|other| other == name));
    match first.used {
        0 | 1 => rest.len() > 4 && !next_header.follows_blank && first.cells == 1,
        _ => has_names(first) && !rest.is_empty() && (shares_names || rest.iter().any(is_data)),
    }
}

/// True if nothing in the row speaks against its being a header.
fn has_names(row: &Row) -> bool {
    row.filled().all(|cell| !is_value(cell) && !cell.ends_with(':') && !cell.contains(": "))
}

/// Like [`has_names`], but a table that is set apart may have years or dates for columns.
fn could_be_names(row: &Row) -> bool {
    let is_period = |cell: &str| {
        let year = cell.get(..4).and_then(|year| year.parse::<u16>().ok());
        year.is_some_and(|year| (1900..2100).contains(&year))
            && !cell[4..].starts_with(char::is_numeric)
    };
    let periods = row.filled().skip(1).filter(|cell| is_period(cell)).count();
    let values = row.filled().filter(|cell| is_value(cell)).count();
    let is_mostly_filled = 2 * row.filled().count() > row.used.min(row.values.len());
    is_mostly_filled && (values == 0 || (values == periods && (periods > 1 || row.follows_blank)))
}

/// True if some column has a word in `row` and numbers, dates, codes or addresses all the way down.
fn heads_values(row: &Row, below: &[Row]) -> bool {
    row.values.iter().enumerate().any(|(column, name)| {
        let cells = below.iter().filter(|other| other.fits(row));
        let cells = cells.filter_map(|other| other.values.get(column));
        let mut cells = cells.filter(|cell| !cell.trim().is_empty()).peekable();
        !is_coded(name) && cells.peek().is_some() && cells.all(|cell| is_coded(cell))
    })
}

/// True for a number, an amount, a date, a time or an email address.
fn is_value(cell: &str) -> bool {
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    let letters = cell.chars().filter(|c| c.is_alphabetic()).count();
    let is_address =
        cell.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    is_address || (digits > 2 * letters && !cell.starts_with(char::is_alphabetic))
}
