use headrace_hooks::Join;
use proptest::prelude::*;
use serde_json::json;

use crate::harness::{ROOMY, Tuning, config, run, seeded, tuning};
use crate::model::{Cell, Row, batches, padded, shown, table};

/// The joined rows as they show, and how many left rows have no match.
fn joined(left: &[Row], right: &[Row], keys: usize, how: &str) -> (Vec<String>, usize) {
    let key =
        |row: &Row| row[..keys].iter().map(|cell| cell.1.spelling()).collect::<Option<Vec<_>>>();
    let others = |row: &Row| -> Row {
        let rename = |(name, cell)| (if name == "b" { "b_right" } else { name }, cell);
        row[keys..].iter().cloned().map(rename).collect()
    };
    let right_keys: Vec<_> = right.iter().map(key).collect();
    let (mut rows, mut unmatched) = (Vec::new(), 0);
    for (index, row) in left.iter().enumerate() {
        let own = key(row);
        let matches =
            right.iter().zip(&right_keys).filter(|(_, key)| own.is_some() && **key == own);
        let mut matches: Vec<Row> = matches.map(|(other, _)| others(other)).collect();
        unmatched += usize::from(matches.is_empty());
        if matches.is_empty() && how == "left" {
            let columns = right.first().map(others).unwrap_or_default();
            matches.push(columns.into_iter().map(|(name, _)| (name, Cell::Null)).collect());
        }
        rows.extend(matches.into_iter().map(|other| shown(index, &[row.clone(), other].concat())));
    }
    (rows, unmatched)
}

fn join(keys: usize, how: &str) -> Join {
    Join::new(config(json!({"source": "right", "on": &["a", "b"][..keys], "how": how}))).unwrap()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn join_equals_nested_loops(
        left in table(80, "c"),
        right in table(80, "d"),
        pad in prop::sample::select(&[0, 2000]),
        keys in 1..3usize,
        how in prop::sample::select(&["inner", "left"]),
        tuning in tuning(),
    ) {
        let right = padded(right, "pad", pad);
        let sides = (batches(&left, tuning.batch_rows), batches(&right, tuning.batch_rows));
        let outcome = run(join(keys, how), sides.0, sides.1, tuning);
        let (expected, unmatched) = joined(&left, &right, keys, how);
        let dropped = if how == "inner" { unmatched } else { 0 };
        prop_assert_eq!(outcome.report.dropped as usize, dropped);
        prop_assert_eq!(outcome.report.added as usize, expected.len() + dropped - left.len());
        prop_assert_eq!(outcome.rows(), expected);
    }
}

#[test]
fn a_key_with_many_matches_gives_small_batches() {
    let left: Vec<Row> = [1, 2, 1].map(|key| vec![("a", Cell::Int(key))]).into();
    let right: Vec<Row> =
        (0..3000).map(|n| vec![("a", Cell::Int(1)), ("n", Cell::Int(n))]).collect();
    for memory in [1, ROOMY.memory] {
        let tuning = Tuning { batch_rows: 100, memory, ..ROOMY };
        let outcome = run(join(1, "left"), batches(&left, 100), batches(&right, 100), tuning);
        assert!(outcome.batches.iter().all(|batch| batch.num_rows() <= 200));
        assert!(outcome.rows() == joined(&left, &right, 1, "left").0);
    }
}

#[test]
fn many_left_rows_share_a_key_past_the_budget() {
    let left: Vec<Row> = (0..6000).map(|n| vec![("a", Cell::Int(n % 4))]).collect();
    let right =
        (1..6).map(|n| vec![("a", Cell::Int(n / 2)), ("n", Cell::Int(n))]).collect::<Vec<_>>();
    let outcome = run(
        join(1, "inner"),
        batches(&left, 500),
        batches(&right, 2),
        Tuning { memory: 1, ..ROOMY },
    );
    assert!(outcome.rows() == joined(&left, &right, 1, "inner").0);
}
