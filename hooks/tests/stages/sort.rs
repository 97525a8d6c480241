use std::cmp::Ordering;

use headrace_hooks::{Distinct, Sort};
use proptest::prelude::*;
use serde_json::json;

use crate::harness::{TIGHT, Tuning, config, run, seeded, tuning};
use crate::model::{Cell, Row, batches, padded, shown, table};

/// The rows as they show once sorted by their first columns.
fn sorted(rows: &[Row], descending: &[bool], distinct: bool) -> Vec<String> {
    let compare = |x: &usize, y: &usize| {
        descending.iter().enumerate().fold(Ordering::Equal, |so_far, (column, &descending)| {
            let order = rows[*x][column].1.rank().cmp(&rows[*y][column].1.rank());
            so_far.then(if descending { order.reverse() } else { order })
        })
    };
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.sort_by(compare);
    order.dedup_by(|x, y| distinct && compare(x, y).is_eq());
    order.into_iter().map(|index| shown(index, &rows[index])).collect()
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    (table(200, "c"), prop::sample::select(&[0, 2000]))
        .prop_map(|(rows, bytes)| padded(rows, "pad", bytes))
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn sort_is_stable(rows in rows(), descending: [bool; 2], tuning in tuning()) {
        let sort = Sort::new(config(json!({"by": ["a", "b"], "descending": descending}))).unwrap();
        let outcome = run(sort, batches(&rows, tuning.batch_rows), vec![], tuning);
        prop_assert_eq!(outcome.rows(), sorted(&rows, &descending, false));
    }

    #[test]
    fn distinct_keeps_the_first_row(rows in rows(), columns in 1..4usize, tuning in tuning()) {
        let key = if columns == 3 { json!(true) } else { json!(&["a", "b"][..columns]) };
        let distinct = Distinct::new(config(key)).unwrap();
        let outcome = run(distinct, batches(&rows, tuning.batch_rows), vec![], tuning);
        let expected = sorted(&rows, &vec![false; columns], true);
        prop_assert_eq!(outcome.report.dropped as usize, rows.len() - expected.len());
        prop_assert_eq!(outcome.rows(), expected);
    }
}

#[test]
fn a_row_larger_than_a_run_is_merged_in_many_passes() {
    let rows = (0..40).map(|n| vec![("a", Cell::Int(n * 7 % 13))]).collect();
    let rows = padded(rows, "pad", 70_000);
    for tuning in [TIGHT, Tuning { threads: 3, ..TIGHT }] {
        let outcome =
            run(Sort::new(config(json!("a"))).unwrap(), batches(&rows, 1), vec![], tuning);
        assert!(outcome.rows() == sorted(&rows, &[false], false));
        let distinct = Distinct::new(config(json!("a"))).unwrap();
        assert!(
            run(distinct, batches(&rows, 1), vec![], tuning).rows()
                == sorted(&rows, &[false], true)
        );
    }
}

#[test]
fn a_whole_row_keeps_its_key_when_columns_come_later() {
    let one = ("a", Cell::Int(1));
    let rows = [
        vec![one.clone()],
        vec![("b", Cell::Int(1))],
        vec![("b", Cell::Null), one.clone()],
        vec![one.clone(), ("b", Cell::Int(1))],
        vec![("b", Cell::Int(1)), one],
    ];
    for batch_rows in 1..=rows.len() {
        let distinct = Distinct::new(config(json!(null))).unwrap();
        assert_eq!(run(distinct, batches(&rows, batch_rows), vec![], TIGHT).lines(), [2, 1, 4]);
    }
}
