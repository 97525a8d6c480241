use arrow::array::*;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::Batch;
use crate::columns::json::tests::{any_rows, decode, encode, seeded};

fn union_of(parts: &[RecordBatch]) -> SchemaRef {
    let mut whole = SchemaUnion::default();
    for part in parts {
        let mut own = SchemaUnion::default();
        own.observe(part).unwrap();
        whole.merge(&own);
    }
    whole.schema()
}

/// The one schema, and every row in it as JSON.
fn widen(parts: &[RecordBatch]) -> (SchemaRef, Vec<String>) {
    let schema = union_of(parts);
    let rows = parts.iter().flat_map(|part| encode(&Batch::new(conform(part, &schema).unwrap())));
    (schema.clone(), rows.collect())
}

fn batches(rows: &[impl ToString], size: usize) -> Vec<RecordBatch> {
    rows.chunks(size).map(|rows| decode(rows).records().clone()).collect()
}

fn column(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("x", make_array(array.to_data()))]).unwrap()
}

/// The type of a column of these values, or `None` for JSON text.
fn type_of(values: &[impl std::fmt::Display]) -> Option<DataType> {
    let rows: Vec<_> = values.iter().map(|value| format!(r#"{{"x":{value}}}"#)).collect();
    let (schema, written) = widen(&batches(&rows, 1));
    assert_eq!((schema.clone(), written), widen(&batches(&rows, rows.len())));
    (!json::is_json(schema.field(0))).then(|| schema.field(0).data_type().clone())
}

/// Equal but for what a fixed schema must change: absent keys are null, and 1 may be 1.0.
fn is_kept(before: &Json, after: &Json) -> bool {
    match (before, after) {
        (Json::Object(a), Json::Object(b)) => {
            a.keys().all(|key| b.contains_key(key)) && b.iter().all(|(k, v)| is_kept(&before[k], v))
        }
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_kept(a, b))
        }
        (Json::Number(a), Json::Number(b)) if !a.is_f64() && b.is_f64() => {
            a.as_i128() == b.as_f64().map(|float| float as i128)
        }
        _ => before == after,
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn widening_loses_nothing_and_ignores_batching(rows in any_rows(), size in 1..4_usize) {
        let parts = batches(&rows, size);
        let (schema, written) = widen(&parts);
        for (before, after) in rows.iter().zip(&written) {
            prop_assert!(is_kept(before, &serde_json::from_str(after).unwrap()), "{before} became {after}");
        }
        let aligned = align(&parts.iter().collect::<Vec<_>>()).unwrap();
        let expected = (schema, written);
        prop_assert_eq!(&widen(&aligned), &expected);
        prop_assert_eq!(&widen(&batches(&rows, rows.len())), &expected);
    }
}

#[test]
fn numbers_take_the_narrowest_exact_type() {
    assert_eq!(type_of(&["1", "null", "2.5"]), Some(DataType::Float64));
    assert_eq!(type_of(&["9007199254740993", "2.5"]), None);
    assert_eq!(type_of(&["1", "18446744073709551615"]), Some(DataType::UInt64));
    assert_eq!(type_of(&["-1", "18446744073709551615"]), Some(DataType::Decimal128(38, 0)));
    assert_eq!(type_of(&["9".repeat(39)]), None);
    assert_eq!(type_of(&["0.5", "0.12345678901234567890"]), None);
    assert_eq!(type_of(&["null", "null"]), Some(DataType::Null));
}

#[test]
fn objects_that_no_struct_can_hold_stay_json() {
    let keyed_by_id =
        |ids: usize| (0..ids).map(|id| json!({id.to_string(): 1})).collect::<Vec<_>>();
    assert!(matches!(type_of(&keyed_by_id(256)), Some(DataType::Struct(_))));
    assert_eq!(type_of(&keyed_by_id(257)), None);
    assert_eq!(type_of(&["{}"]), None);
    assert_eq!(type_of(&[r#"{"a":1}"#, r#"{"a":1,"a":2}"#]), None);
    let deep = type_of(&["[".repeat(100) + &"]".repeat(100)]).unwrap();
    assert_eq!(deep.to_string().matches("List").count(), 24);
}

#[test]
fn an_unchanging_schema_passes_through() {
    let field = Field::new("x", DataType::UInt8, false).with_metadata([("unit", "kg")]);
    let schema = Arc::new(Schema::new(vec![field]).with_metadata([("owner", "me")]));
    let part = RecordBatch::try_new(schema.clone(), vec![Arc::new(UInt8Array::from(vec![1]))]);
    let part = part.unwrap();
    assert!(Arc::ptr_eq(&union_of(&[part.clone(), part.slice(0, 0)]), &schema));
    assert!(Arc::ptr_eq(conform(&part, &schema).unwrap().column(0), part.column(0)));
}

#[test]
fn native_types_of_one_kind_widen_to_a_native_type() {
    let decimals = |precision, scale| {
        column(Decimal128Array::from(vec![15]).with_precision_and_scale(precision, scale).unwrap())
    };
    let (schema, rows) = widen(&[decimals(5, 1), decimals(4, 2)]);
    assert_eq!(schema.field(0).data_type(), &DataType::Decimal128(6, 2));
    assert_eq!(rows, [r#"{"x":1.50}"#, r#"{"x":0.15}"#]);

    let floats = column(Float32Array::from(vec![0.1, f32::INFINITY]));
    let schema = union_of(&[floats.clone(), column(Int8Array::from(vec![1]))]);
    assert_eq!(
        conform(&floats, &schema).unwrap()["x"].as_ref(),
        &Float64Array::from(vec![0.1, f64::INFINITY])
    );

    let codes = cast(
        &StringArray::from(vec!["a"]),
        &DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into()),
    );
    let (_, rows) = widen(&[column(codes.unwrap()), column(Date32Array::from(vec![0]))]);
    assert_eq!(rows, [r#"{"x":"a"}"#, r#"{"x":"1970-01-01"}"#]);
}

#[test]
fn a_struct_that_gains_a_key_keeps_its_other_types() {
    let day = Arc::new(Date32Array::from(vec![0])) as ArrayRef;
    let dated = column(StructArray::try_from(vec![("day", day)]).unwrap());
    let (schema, rows) =
        widen(&[dated, decode(&[r#"{"x":{"n":1,"day":null}}"#]).records().clone()]);
    assert_eq!(schema.field(0).data_type().to_string(), r#"Struct("day": Date32, "n": Int64)"#);
    assert_eq!(rows, [r#"{"x":{"day":"1970-01-01","n":null}}"#, r#"{"x":{"day":null,"n":1}}"#]);
}

#[test]
fn declared_json_is_never_looked_into() {
    let schema = Arc::new(Schema::new(vec![json::declared_field("x")]));
    let declared =
        RecordBatch::try_new(schema.clone(), vec![Arc::new(StringArray::from(vec!["1"]))]);
    let widened = widen(&[column(Int64Array::from(vec![2])), declared.unwrap()]);
    assert_eq!(widened, (schema, vec![r#"{"x":2}"#.to_owned(), r#"{"x":1}"#.to_owned()]));
}
