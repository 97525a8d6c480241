//! Ids that are more likely a spreadsheet's doing than what was meant. They are sent as written.

pub(super) const ODDITIES: [&str; 3] = [
    "ids have spaces around them, which the transform `strip` removes",
    "ids look like what a spreadsheet has rewritten or left; save that column as text",
    "a totals row seems to have become an entity; leave it out with `select`",
];

/// Which of the [`ODDITIES`] `id` shows, if any.
#[inline]
pub(super) fn of(id: &str) -> Option<usize> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_rewritten = || match id.split_once(['.', ',']) {
        Some((whole, "0" | "00")) => is_digits(whole),
        Some((whole, rest)) => is_digits(whole) && rest.contains("E+"),
        None => false,
    };
    let is_total = || {
        let word = id.trim_end_matches(':');
        ["total", "totals", "grand total", "sum"].iter().any(|own| own.eq_ignore_ascii_case(word))
    };
    if id.trim().len() < id.len() {
        Some(0)
    } else if id.starts_with(|first: char| first.is_ascii_digit()) {
        is_rewritten().then_some(1)
    } else if id.starts_with("=\"")
        || id.strip_prefix('\'').is_some_and(is_digits)
        || matches!(id, "#N/A" | "#REF!" | "#VALUE!" | "NULL")
    {
        Some(1)
    } else {
        is_total().then_some(2)
    }
}
