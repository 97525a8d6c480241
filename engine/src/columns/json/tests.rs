use std::sync::Arc;

use arrow::array::*;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int32Type, TimeUnit, i256};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value as Json;

use super::*;
use crate::{Batch, Place};

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn any_json() -> impl Strategy<Value = Json> {
    let scalar = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        (-3..3).prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<u64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        (-99_999..99_999).prop_map(|cents| Json::from(f64::from(cents) / 100.0)),
        "[a\"\\\\/\n\u{1}é🌊{}, ]{0,12}".prop_map(Json::from),
    ];
    scalar.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from), object(inner)]
    })
}

fn object(value: impl Strategy<Value = Json>) -> impl Strategy<Value = Json> {
    prop::collection::vec(("[abc\"]", value), 0..4).prop_map(Json::from_iter)
}

/// Rows whose few keys hold values of any type.
pub(crate) fn any_rows() -> impl Strategy<Value = Vec<Json>> {
    prop::collection::vec(object(any_json()), 1..8)
}

pub(crate) fn decode(rows: &[impl ToString]) -> Batch {
    let texts: Vec<_> = rows.iter().map(ToString::to_string).collect();
    decode_objects(&Place::lines("in"), (1..).zip(texts.iter().map(String::as_str))).unwrap()
}

pub(crate) fn encode(batch: &Batch) -> Vec<String> {
    let encoder = RowEncoder::new(batch).unwrap();
    (0..batch.num_rows()).map(|row| written(|out| encoder.write(row, out))).collect()
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> crate::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// Each cell as JSON and as flat text.
fn cells(field: &Field, array: &dyn Array) -> Vec<[String; 2]> {
    let encoder = CellEncoder::new(field, array).unwrap();
    let both = |row| {
        [written(|out| encoder.write_json(row, out)), written(|out| encoder.write_text(row, out))]
    };
    (0..array.len()).map(both).collect()
}

#[track_caller]
fn assert_json(array: &dyn Array, expected: &str) {
    let field = Field::new("x", array.data_type().clone(), true);
    let json: Vec<_> = cells(&field, array).into_iter().map(|[json, _]| json).collect();
    assert_eq!(json.join(" "), expected, "{}", array.data_type());
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn rows_come_back_as_they_were_at_any_batch_size(rows in any_rows(), size in 1..8_usize) {
        let expected: Vec<_> = rows.iter().map(Json::to_string).collect();
        let pretty: Vec<_> = rows.iter().map(|row| format!("{row:#}")).collect();
        let batches: Vec<_> = pretty.chunks(size).map(decode).collect();
        prop_assert_eq!(&batches.iter().flat_map(encode).collect::<Vec<_>>(), &expected);
        let joined = Batch::concat(&batches.iter().collect::<Vec<_>>()).unwrap();
        prop_assert_eq!(encode(&joined), expected);
    }

    #[test]
    fn damaged_text_is_valid_exactly_when_serde_json_says_so(
        value in any_json(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), r#"[-+.0 :,"\\u{}\[\]\t]?|\\u(d83d|de00|00e9)"#), 1..3),
    ) {
        let mut pieces: Vec<String> = value.to_string().chars().map(String::from).collect();
        for (index, piece) in edits {
            *index.get_mut(&mut pieces) = piece;
        }
        let text = pieces.concat();
        match (Value::parse(&text), serde_json::from_str::<Json>(&text)) {
            (Ok(Value::Int(0)), Ok(theirs)) => prop_assert_eq!(theirs.as_f64(), Some(0.0)),
            (Ok(ours), Ok(theirs)) => {
                let mut json = Vec::new();
                ours.write(&mut json);
                prop_assert_eq!(serde_json::from_slice::<Json>(&json).unwrap(), theirs);
            }
            (Ok(_), Err(error)) => prop_assert!(error.to_string().contains("out of range"), "{text}"),
            (Err(error), theirs) => prop_assert!(theirs.is_err(), "{text}: {error}"),
        }
    }

    #[test]
    fn no_start_of_a_valid_object_is_invalid(value in object(any_json())) {
        let text = format!("{value:#}").replace('🌊', r"\ud83c\udf0a");
        for (end, _) in text.char_indices() {
            prop_assert_eq!(extent(&text[..end]), Extent::Incomplete);
        }
        prop_assert_eq!(extent(&format!("{text} x")), Extent::Complete(text.len()));
    }

    #[test]
    fn short_decimals_parse_as_the_standard_library_does(text in r"-?(0|[1-9][0-9]{0,6})\.[0-9]{1,8}") {
        prop_assert_eq!(Value::parse(&text).unwrap(), Value::Float(text.parse().unwrap()));
    }

    #[test]
    fn timestamps_are_written_as_chrono_writes_them(micros in -(1_i64 << 55)..1 << 57) {
        let moment = chrono::DateTime::from_timestamp_micros(micros).unwrap();
        let expected = moment.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true);
        assert_json(&TimestampMicrosecondArray::from(vec![micros]), &format!("\"{expected}\""));
    }
}

#[test]
fn a_number_that_no_native_type_holds_keeps_its_text() {
    for text in ["9223372036854775808", "0.12345678901234567890", "1e400", "1e-400", "4.9e-324"] {
        assert_eq!(Value::parse(text).unwrap(), Value::Number(text));
    }
    for text in ["0.30000000000000004", "1.500000000000000000", "0e999", "5e-324", "1E2"] {
        assert_eq!(Value::parse(text).unwrap(), Value::Float(text.parse().unwrap()));
    }
    assert_eq!(Value::parse("-9223372036854775808").unwrap(), Value::Int(i64::MIN));
}

#[test]
fn a_rejected_row_leaves_no_column_and_changes_no_type() {
    let batch =
        decode(&[r#"{"a":1}"#, r#"{"a":"x","b":1,"b":2}"#, r#"{"a":"x","c":"#, r#"{"a":2}"#]);
    assert_eq!(batch.records().schema_ref().fields().len(), 1);
    assert_eq!(batch.column("a").unwrap().as_ref(), &Int64Array::from(vec![1, 2]));
    assert_eq!((batch.ledger.rejects.len(), batch.location(1).position()), (2, 4));
}

#[test]
fn a_value_is_written_alike_from_a_native_and_a_mixed_column() {
    let values = [
        Value::Null,
        Value::Bool(true),
        Value::Int(1),
        Value::Float(1.0),
        Value::Float(f64::NAN),
        Value::Float(f64::NEG_INFINITY),
        Value::Str("NaN".into()),
        Value::Str("a\"\n".into()),
    ];
    let column = |values: &[Value]| {
        let mut builder = ColumnBuilder::default();
        values.iter().for_each(|value| builder.push(value));
        builder.finish("x").unwrap()
    };
    let (field, mixed) = column(&values);
    assert!(narrow(&field, &mixed).unwrap().is_none());
    for row in 0..values.len() {
        let native = column(&values[row..=row]);
        assert_eq!(cells(&field, &mixed)[row], cells(&native.0, &native.1)[0]);
        assert_eq!(narrow(&field, &mixed.slice(row, 1)).unwrap(), Some(native));
    }
    assert_eq!(cells(&field, &mixed)[5], ["null", "-Infinity"]);
}

#[test]
fn declared_json_is_checked_and_kept_on_one_line() {
    let (field, texts) = (declared_field("x"), ["{\"a\": 1}", "[1,\n 2]", "\"s\"", "{oops"]);
    let array = StringArray::from_iter_values(texts);
    let expected = ["{\"a\": 1}", "[1,2]", "\"s\""].map(|json| [json, json]);
    assert_eq!(cells(&field, &array.slice(0, 3)), expected);
    let error = CellEncoder::new(&field, &array).unwrap().write_json(3, &mut Vec::new());
    assert!(error.unwrap_err().message().starts_with("column `x`: invalid JSON"));
}

#[test]
fn numbers_keep_their_digits() {
    assert_json(&Float32Array::from(vec![0.1, 3.0, f32::NAN]), "0.1 3.0 null");
    assert_json(&UInt64Array::from(vec![0, u64::MAX]).slice(1, 1), "18446744073709551615");
    let decimals =
        |scale| Decimal128Array::from(vec![0, -5, 1250]).with_precision_and_scale(9, scale);
    assert_json(&decimals(2).unwrap(), "0.00 -0.05 12.50");
    assert_json(&decimals(-2).unwrap(), "0 -500 125000");
    let wide = Decimal256Array::from(vec![i256::from_parts(0, 1)]).with_precision_and_scale(50, 1);
    assert_json(&wide.unwrap(), "34028236692093846346337460743176821145.6");
}

#[test]
fn dates_times_and_durations_are_iso_8601() {
    let dates = Date32Array::from(vec![-1, 19_782, i32::MAX, -800_000]);
    assert_json(&dates, r#""1969-12-31" "2024-02-29" "+5881580-07-11" "-0221-09-04""#);
    let zoned = TimestampNanosecondArray::from(vec![0, -1]).with_timezone("Asia/Tokyo");
    assert_json(&zoned, r#""1970-01-01T00:00:00Z" "1969-12-31T23:59:59.999999999Z""#);
    assert_json(&Time32MillisecondArray::from(vec![3_723_500]), r#""01:02:03.500""#);
    let durations =
        cast(&Int64Array::from(vec![90_000, -500]), &DataType::Duration(TimeUnit::Millisecond));
    assert_json(&durations.unwrap(), r#""PT90S" "PT-0.500S""#);
}

#[test]
fn an_encoding_does_not_show() {
    let words = StringArray::from(vec![Some("skipped"), Some("a\tb"), None, Some("é")]);
    let field = |name, data_type| Arc::new(Field::new(name, data_type, name == "values"));
    for data_type in [
        DataType::Utf8,
        DataType::LargeUtf8,
        DataType::Utf8View,
        DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into()),
        DataType::RunEndEncoded(
            field("run_ends", DataType::Int32),
            field("values", DataType::Utf8),
        ),
    ] {
        assert_json(&cast(&words, &data_type).unwrap().slice(1, 3), r#""a\tb" null "é""#);
    }
    assert_json(&BinaryArray::from_vec(vec![b"", b"\xff\x00"]), r#""" "/wA=""#);
}

#[test]
fn nested_types_become_arrays_and_objects() {
    let rows = [Some(vec![Some(0), Some(0)]), Some(vec![Some(1), None]), None];
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>(rows);
    let item = Arc::new(Field::new_list_field(DataType::Int32, true));
    for data_type in [
        DataType::LargeList(item.clone()),
        DataType::ListView(item.clone()),
        DataType::FixedSizeList(item, 2),
    ] {
        assert_json(&cast(&lists, &data_type).unwrap().slice(1, 2), "[1,null] null");
    }
    let structs = StructArray::try_from(vec![("l", Arc::new(lists) as ArrayRef)]).unwrap();
    assert_json(&structs.slice(1, 2), r#"{"l":[1,null]} {"l":null}"#);
    let values = Int32Array::from(vec![1, 2]);
    let maps = MapArray::new_from_strings(["a", "\""].into_iter(), &values, &[0, 0, 2]).unwrap();
    assert_json(&maps, r#"{} {"a":1,"\"":2}"#);
}
