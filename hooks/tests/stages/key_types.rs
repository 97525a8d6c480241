//! Keys of every Arrow type, one batch for each, compare by value.

use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::{Field, Int8Type, Int32Type, Schema, i256};
use headrace_engine::columns::json;
use headrace_engine::{Batch, Origins, Place};
use headrace_hooks::{Distinct, Join, Sort};
use serde_json::json;

use crate::harness::{ROOMY, TIGHT, config, run};

/// A column `k` with one cell.
type Key = (Field, ArrayRef);

fn typed(array: impl Array + 'static) -> Key {
    (Field::new("k", array.data_type().clone(), true), Arc::new(array))
}

fn int(value: i64) -> Key {
    typed(Int64Array::from(vec![value]))
}

fn float(value: f64) -> Key {
    typed(Float64Array::from(vec![value]))
}

fn decimal(value: i128, scale: i8) -> Key {
    typed(Decimal128Array::from(vec![value]).with_precision_and_scale(38, scale).unwrap())
}

fn text(value: &str) -> Key {
    typed(StringArray::from(vec![value]))
}

fn json_text(value: &str) -> Key {
    (json::inferred_field("k"), text(value).1)
}

fn batches(keys: impl IntoIterator<Item = Key>) -> Vec<Batch> {
    let batch = |((field, array), line)| {
        let records =
            RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![array]).unwrap();
        Batch::with_origins(records, Origins::consecutive(Place::lines("keys"), line, 1)).unwrap()
    };
    keys.into_iter().zip(1..).map(batch).collect()
}

/// Groups of equal keys, in ascending order.
fn ladder() -> Vec<Vec<Key>> {
    let wide = Decimal256Array::from(vec![i256::from(700)]).with_precision_and_scale(50, 2);
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(9)])]);
    vec![
        vec![typed(NullArray::new(1)), typed(Int32Array::from(vec![None])), json_text("null")],
        vec![float(f64::NEG_INFINITY), json_text("-Infinity")],
        vec![json_text("-1e400")],
        vec![decimal(-(10i128.pow(30)), 0), json_text("-1000000000000000000000000000000")],
        vec![int(i64::MIN), float(i64::MIN as f64)],
        vec![float(-1.5), decimal(-150, 2)],
        vec![int(-1)],
        vec![float(-1e-9), decimal(-1, 9)],
        vec![int(0), float(-0.0), decimal(0, 3), json_text("-0")],
        vec![typed(BooleanArray::from(vec![false])), json_text("false")],
        vec![float(0.1), decimal(10, 2), typed(Float32Array::from(vec![0.1])), json_text("1e-1")],
        vec![decimal(100_000_000_000_000_000_001, 21)],
        vec![typed(BooleanArray::from(vec![true]))],
        vec![int(7), typed(UInt8Array::from(vec![7])), float(7.0), typed(wide.unwrap())],
        vec![int(1 << 53), float((1u64 << 53) as f64)],
        vec![int((1 << 53) + 1)],
        vec![typed(UInt64Array::from(vec![u64::MAX])), decimal(u64::MAX.into(), 0)],
        vec![float(u64::MAX as f64), decimal(1 << 64, 0)],
        vec![json_text("1e400"), json_text("10E+399")],
        vec![float(f64::INFINITY)],
        vec![float(f64::NAN), json_text("NaN")],
        vec![typed(TimestampMillisecondArray::from(vec![-1]))],
        vec![typed(Date32Array::from(vec![1])), typed(TimestampSecondArray::from(vec![86_400]))],
        vec![typed(TimestampMicrosecondArray::from(vec![86_400_000_001]).with_timezone("+02:00"))],
        vec![text("10")],
        vec![text("9"), json_text(r#""\u0039""#), typed(LargeStringArray::from(vec!["9"]))],
        vec![text("Z"), typed(DictionaryArray::<Int8Type>::from_iter(["Z"]))],
        vec![text("a"), typed(StringViewArray::from(vec!["a"]))],
        vec![text("\u{ffff}")],
        vec![text("😀")],
        vec![typed(BinaryArray::from(vec![&[0u8][..]]))],
        vec![typed(BinaryArray::from(vec![&[0u8, 0][..]]))],
        vec![json_text("[9]"), typed(list)],
        vec![json_text("[10]")],
        vec![json_text(r#"{"a":1,"b":2}"#), json_text(r#"{"b":2.0,"a":1}"#)],
    ]
}

#[test]
fn keys_sort_by_value_whatever_their_type() {
    let downwards = || batches(ladder().into_iter().rev().flatten());
    let mut lines = 1..;
    let groups = ladder().into_iter().rev().map(|keys| lines.by_ref().take(keys.len()).collect());
    let groups: Vec<Vec<u64>> = groups.collect();
    let upwards: Vec<_> = groups.iter().rev().cloned().collect();
    for tuning in [ROOMY, TIGHT] {
        let sort = |key| run(Sort::new(config(json!(key))).unwrap(), downwards(), vec![], tuning);
        assert_eq!(sort("k").lines(), upwards.concat());
        assert_eq!(sort("-k").lines(), groups.concat());
        let distinct = run(Distinct::new(config(json!("k"))).unwrap(), downwards(), vec![], tuning);
        assert_eq!(distinct.lines(), upwards.iter().map(|lines| lines[0]).collect::<Vec<_>>());
    }
}

#[test]
fn a_typed_key_matches_only_the_text_that_spells_it() {
    let texts = ["7", "07", "7.0", " 7", "1.5", "1.50", "0", "-0", "true", "1970-01-02", "1"];
    let right = || {
        let (flag, day) = (BooleanArray::from(vec![true]), Date32Array::from(vec![1]));
        batches([int(7), decimal(150, 2), float(-0.0), typed(flag), typed(day)])
    };
    for tuning in [ROOMY, TIGHT] {
        let join = Join::new(config(json!({"source": "right", "on": "k"}))).unwrap();
        assert_eq!(run(join, batches(texts.map(text)), right(), tuning).lines(), [1, 5, 7, 9, 10]);
    }
}
