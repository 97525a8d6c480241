//! Rows with keys of mixed types, and how those compare, written the obvious way.

use headrace_engine::columns::json::{RowsBuilder, Value};
use headrace_engine::{Batch, Origins, Place};
use proptest::prelude::*;

#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Absent,
    Null,
    Int(i64),
    Quarters(i64),
    Text(String),
}

/// A cell's place in the order. Numbers are counted in quarters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Null,
    Number(i128),
    Text(String),
}

impl Cell {
    pub(crate) fn rank(&self) -> Rank {
        match self {
            Self::Absent | Self::Null => Rank::Null,
            Self::Int(int) => Rank::Number(i128::from(*int) * 4),
            Self::Quarters(quarters) => Rank::Number((*quarters).into()),
            Self::Text(text) => Rank::Text(text.clone()),
        }
    }

    /// What a join compares.
    pub(crate) fn spelling(&self) -> Option<String> {
        match self {
            Self::Absent | Self::Null => None,
            Self::Int(int) => Some(int.to_string()),
            Self::Quarters(quarters) => Some((*quarters as f64 / 4.0).to_string()),
            Self::Text(text) => Some(text.clone()),
        }
    }

    fn json(&self) -> Option<serde_json::Value> {
        Some(match self {
            Self::Absent => return None,
            Self::Null => serde_json::Value::Null,
            Self::Int(int) => (*int).into(),
            Self::Quarters(quarters) => (*quarters as f64 / 4.0).into(),
            Self::Text(text) => text.as_str().into(),
        })
    }
}

pub(crate) fn cell() -> impl Strategy<Value = Cell> {
    let texts = &["", "1", "01", "-1", "0.5", "0.50", "10", "9", "Z", "a", "a\0", "\"", "é", "😀"];
    prop_oneof![
        1 => Just(Cell::Absent),
        1 => Just(Cell::Null),
        4 => (-2..3i64).prop_map(Cell::Int),
        1 => (any::<i64>(), 0..64).prop_map(|(int, shift)| Cell::Int(int >> shift)),
        2 => (-6..7i64).prop_map(Cell::Quarters),
        3 => prop::sample::select(texts).prop_map(|text| Cell::Text(text.to_owned())),
        1 => (8..40usize, 0..3).prop_map(|(n, end)| Cell::Text(format!("{}{end}", "p".repeat(n)))),
    ]
}

/// Named cells.
pub(crate) type Row = Vec<(&'static str, Cell)>;

/// Rows with the keys `a` and `b`, then `other`. The first row has them all.
pub(crate) fn table(most_rows: usize, other: &'static str) -> impl Strategy<Value = Vec<Row>> {
    prop::collection::vec([cell(), cell(), cell()], 0..most_rows).prop_map(move |mut rows| {
        let first = rows.iter_mut().take(1).flatten();
        first.filter(|cell| matches!(cell, Cell::Absent)).for_each(|cell| *cell = Cell::Null);
        rows.into_iter().map(|cells| ["a", "b", other].into_iter().zip(cells).collect()).collect()
    })
}

/// Adds a column of `bytes` bytes, so that few rows make many runs.
pub(crate) fn padded(mut rows: Vec<Row>, name: &'static str, bytes: usize) -> Vec<Row> {
    rows.iter_mut().for_each(|row| row.push((name, Cell::Text("x".repeat(bytes)))));
    rows
}

fn json(row: &Row) -> String {
    let members = row.iter().filter_map(|(name, cell)| Some((name.to_string(), cell.json()?)));
    serde_json::Value::Object(members.collect()).to_string()
}

/// The row at `index` as the harness shows it.
pub(crate) fn shown(index: usize, row: &Row) -> String {
    format!("rows.jsonl:{} {}", index + 1, json(row))
}

/// Batches as a JSON source makes them: each with its own columns and types.
pub(crate) fn batches(rows: &[Row], batch_rows: usize) -> Vec<Batch> {
    let batch = |(rows, first): (&[Row], u64)| {
        let mut builder = RowsBuilder::default();
        for row in rows {
            builder.push_row(&Value::parse_members(&json(row)).unwrap()).unwrap();
        }
        let origins = Origins::consecutive(Place::lines("rows.jsonl"), first, rows.len());
        builder.finish_with_origins(origins).unwrap()
    };
    rows.chunks(batch_rows).zip((1..).step_by(batch_rows)).map(batch).collect()
}
