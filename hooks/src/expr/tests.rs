//! Kernels give what minijinja gives, whenever they give anything.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int32Array, Int64Array,
    RecordBatch, StringArray, TimestampMicrosecondArray,
};
use arrow::datatypes::Field;
use headrace_engine::Batch;
use headrace_engine::columns::json::CellEncoder;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed};

use super::{Expression, Frame, Globals, Template};

const ROWS: usize = 5;

fn cells<T: Clone + std::fmt::Debug + 'static>(
    values: &'static [T],
) -> impl Strategy<Value = Vec<Option<T>>> {
    let with_nulls = prop::collection::vec(prop::option::of(select(values)), ROWS);
    prop_oneof![with_nulls, prop::collection::vec(select(values).prop_map(Some), ROWS)]
}

fn batch() -> impl Strategy<Value = Batch> {
    const TEXTS: &[&str] = &["", " a ", "ab", "AB", "ßΣ", "0", "false", "2024-01-02", "\u{a0}é"];
    let ints = cells(&[0, 1, -7, 3, i64::MAX, i64::MIN]);
    let floats = cells(&[0.0, -0.0, 2.5, 1e16, 1e-5, f64::NAN]);
    let small = || cells(&[0i32, 19_724, -250]);
    let columns = (cells(TEXTS), cells(TEXTS), ints, floats, cells(&[true, false]));
    (columns, small(), small(), 0..2usize).prop_map(|((s, t, i, f, b), n, d, offset)| {
        let cents: Decimal128Array = d.iter().map(|cell| cell.map(i128::from)).collect();
        let times = d.iter().map(|cell| cell.map(|days| i64::from(days) * 86_400_000_001));
        let columns: [(_, ArrayRef); 9] = [
            ("s", Arc::new(StringArray::from(s))),
            ("t", Arc::new(StringArray::from(t))),
            ("i", Arc::new(Int64Array::from(i))),
            ("f", Arc::new(Float64Array::from(f))),
            ("b", Arc::new(BooleanArray::from(b))),
            ("n", Arc::new(Int32Array::from(n.clone()))),
            ("m", Arc::new(cents.with_precision_and_scale(9, 2).unwrap())),
            ("d", Arc::new(Date32Array::from(n))),
            ("at", Arc::new(times.collect::<TimestampMicrosecondArray>().with_timezone("UTC"))),
        ];
        Batch::new(RecordBatch::try_from_iter(columns).unwrap()).slice(offset, ROWS)
    })
}

fn expression() -> impl Strategy<Value = String> {
    let words = |words: &'static str| select(words.split(';').collect::<Vec<_>>());
    let column = words("s;t;i;f;b;n;m;d;at").prop_map(|name| format!("row.{name}"));
    let constant = words("0;2;-3;0.8;'ab';'';'2024-01-02';none;true").prop_map(str::to_owned);
    prop_oneof![2 => column, 1 => constant].prop_recursive(3, 8, 3, move |inner| {
        let binary = words("==;!=;<;<=;>;>=;and;or;+;-;*;/;//;%;~;in;not in");
        let suffix = words(
            " | upper; | lower; | trim; | string; | replace('a', ''); is none;.upper();.strip();\
             .startswith('a');.endswith('b');.replace('b', 'c'); in ['ab', '0']; in [1, none, 2.5]",
        );
        prop_oneof![
            4 => (inner.clone(), binary, inner.clone()).prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            2 => (inner.clone(), suffix).prop_map(|(a, suffix)| format!("(({a}){suffix})")),
            1 => inner.clone().prop_map(|a| format!("(not {a})")),
            1 => (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("({a} if {b})")),
            1 => [inner.clone(), inner.clone(), inner].prop_map(|[a, b, c]| format!("({a} if {b} else {c})")),
        ]
    })
}

fn as_json(field: &Field, array: &ArrayRef) -> Vec<String> {
    let encoder = CellEncoder::new(field, array).unwrap();
    let cell = |row| {
        let mut json = Vec::new();
        encoder.write_json(row, &mut json).unwrap();
        String::from_utf8(json).unwrap()
    };
    (0..array.len()).map(cell).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 4000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn kernels_equal_minijinja(text in expression(), batch in batch()) {
        let globals = Globals::default();
        let expression = Expression::new(&text, &[], &globals).unwrap();
        let fast = expression.evaluate(&batch, &[], "x").unwrap();
        let slow = expression.evaluate_by_row(&batch, &[], "x").unwrap();
        prop_assert_eq!(fast.errors, slow.errors);
        prop_assert_eq!(as_json(&fast.field, &fast.values), as_json(&slow.field, &slow.values));
        prop_assert_eq!(
            expression.test(&batch, &[]).unwrap(),
            expression.test_by_row(&batch, &[]).unwrap()
        );

        let text = format!("<{{{{ {text} }}}}{{% if {text} %}}yes{{% else %}} no{{% endif %}}\n");
        let template = Template::new(&text, &[], &globals).unwrap();
        let fast = template.render(&batch, &[]).unwrap();
        let slow = template.render_by_row(&batch, &[]).unwrap();
        prop_assert_eq!((fast.text, fast.errors), (slow.text, slow.errors));
    }
}

#[test]
fn everyday_expressions_need_no_minijinja() {
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let batch = batch().new_tree(&mut runner).unwrap().current();
    for text in [
        "row.s != 'cancelled' and row.n > 1",
        "row.s | trim | upper",
        "row.s ~ '-' ~ row.n",
        "row.n * row.f",
        "0.8 * row.m",
        "'bulk' if row.n >= 10 else 'retail'",
        "row.d >= '2024-01-01'",
        "row.s not in ['a', 'b']",
        "row.s or 'none'",
    ] {
        let expression = Expression::new(text, &[], &Globals::default()).unwrap();
        let kernel = expression.0.kernel_for(&batch).unwrap().expect(text);
        assert!(Frame { batch: &batch, bound: &[] }.column(kernel).is_some(), "{text}");
    }
}
