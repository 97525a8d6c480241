//! Parses JSON text into a column of a type that is known to hold it, in one pass at any depth.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, ListArray,
    NullBufferBuilder, StringArray, StructArray, UInt64Array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use foldhash::HashMap;

use crate::columns::json::{self, Fault, Scanner, Texts, Value};
use crate::{Error, Result};

const MISFIT: &str = "the value does not fit the column's type";

pub(super) fn parse_column(cells: &StringArray, target: &Field) -> Result<ArrayRef> {
    let mut column = Column::new(target);
    for cell in cells {
        match cell {
            None => column.pad_to(column.len() + 1),
            Some(cell) if cell.starts_with(['{', '[']) || target.data_type().is_nested() => {
                Scanner::read_all(cell, |json| column.read(json))?;
            }
            Some(cell) if column.push(&Value::parse(cell)?) => {}
            Some(_) => return Err(Error::new(MISFIT)),
        }
    }
    column.finish()
}

struct Column<'a> {
    cells: Cells<'a>,
    nulls: NullBufferBuilder,
}

enum Cells<'a> {
    Null(&'a DataType),
    Bool(Vec<bool>),
    Int(Vec<i64>),
    UInt(Vec<u64>),
    BigInt(Vec<i128>, u8),
    Float(Vec<f64>),
    Str(Texts),
    Json(Texts),
    List { item: &'a FieldRef, offsets: Vec<i32>, items: Box<Column<'a>> },
    Struct { fields: &'a Fields, by_name: HashMap<&'a str, usize>, members: Vec<Column<'a>> },
}

impl<'a> Column<'a> {
    fn new(field: &'a Field) -> Self {
        let cells = match field.data_type() {
            DataType::Utf8 if json::is_json(field) => Cells::Json(Texts::empty_cells(0)),
            DataType::Utf8 => Cells::Str(Texts::empty_cells(0)),
            DataType::Boolean => Cells::Bool(Vec::new()),
            DataType::Int64 => Cells::Int(Vec::new()),
            DataType::UInt64 => Cells::UInt(Vec::new()),
            DataType::Decimal128(precision, 0) => Cells::BigInt(Vec::new(), *precision),
            DataType::Float64 => Cells::Float(Vec::new()),
            DataType::List(item) => {
                Cells::List { item, offsets: vec![0], items: Box::new(Self::new(item)) }
            }
            DataType::Struct(fields) => Cells::Struct {
                fields,
                by_name: fields.iter().map(|field| field.name().as_str()).zip(0..).collect(),
                members: fields.iter().map(|field| Self::new(field)).collect(),
            },
            // Any other type came from native batches alone, so the text has no value for it.
            other => Cells::Null(other),
        };
        Self { cells, nulls: NullBufferBuilder::new(0) }
    }

    fn len(&self) -> usize {
        self.nulls.len()
    }

    fn read(&mut self, json: &mut Scanner) -> Result<(), Fault> {
        let row = self.len();
        match (&mut self.cells, json.peek()) {
            (Cells::Struct { fields, by_name, members }, Some(b'{')) => {
                let mut next = 0;
                json.object(|json, key| {
                    let index = match fields.get(next) {
                        Some(expected) if *expected.name() == key => Some(next),
                        _ => by_name.get(&*key).copied(),
                    };
                    let index = index.filter(|&index| members[index].len() <= row);
                    let index = index.ok_or_else(|| json.fault(MISFIT))?;
                    next = index + 1;
                    members[index].pad_to(row);
                    members[index].read(json)
                })?;
            }
            (Cells::List { offsets, items, .. }, Some(b'[')) => {
                json.array(|json| items.read(json))?;
                // Each item takes a byte of a column whose offsets fit.
                offsets.push(items.len() as i32);
            }
            (Cells::Json(cells), first) if first != Some(b'n') => cells.push(json.raw()?),
            _ => return if self.push(&json.value()?) { Ok(()) } else { Err(json.fault(MISFIT)) },
        }
        self.nulls.append_non_null();
        Ok(())
    }

    /// False if the value does not fit.
    #[inline]
    fn push(&mut self, value: &Value) -> bool {
        match (&mut self.cells, value) {
            (_, Value::Null) => {
                self.pad_to(self.len() + 1);
                return true;
            }
            (Cells::Str(cells), Value::Str(text)) => cells.push(text),
            (Cells::Bool(cells), &Value::Bool(flag)) => cells.push(flag),
            (Cells::Int(cells), &Value::Int(int)) => cells.push(int),
            (Cells::Float(cells), &Value::Float(float)) => cells.push(float),
            (Cells::Float(cells), &Value::Int(int)) => cells.push(int as f64),
            (Cells::UInt(cells), &Value::Int(int @ 0..)) => cells.push(int as u64),
            (Cells::UInt(cells), Value::Number(n)) if let Ok(int) = n.parse() => cells.push(int),
            (Cells::BigInt(cells, _), &Value::Int(int)) => cells.push(int.into()),
            (Cells::BigInt(cells, _), Value::Number(n)) if let Ok(int) = n.parse() => {
                cells.push(int)
            }
            _ => return false,
        }
        self.nulls.append_non_null();
        true
    }

    /// Appends nulls until there are `rows` cells. A struct's members catch up when next used.
    #[inline]
    fn pad_to(&mut self, rows: usize) {
        if rows == self.len() {
            return;
        }
        self.nulls.append_n_nulls(rows - self.len());
        match &mut self.cells {
            Cells::Null(_) | Cells::Struct { .. } => {}
            Cells::Bool(cells) => cells.resize(rows, false),
            Cells::Int(cells) => cells.resize(rows, 0),
            Cells::UInt(cells) => cells.resize(rows, 0),
            Cells::BigInt(cells, _) => cells.resize(rows, 0),
            Cells::Float(cells) => cells.resize(rows, 0.0),
            Cells::Str(cells) | Cells::Json(cells) => cells.pad_to(rows),
            Cells::List { offsets, items, .. } => offsets.resize(rows + 1, items.len() as i32),
        }
    }

    fn finish(mut self) -> Result<ArrayRef> {
        let rows = self.len();
        let nulls = self.nulls.finish();
        Ok(match self.cells {
            Cells::Null(data_type) => new_null_array(data_type, rows),
            Cells::Bool(cells) => Arc::new(BooleanArray::new(cells.into(), nulls)),
            Cells::Int(cells) => Arc::new(Int64Array::new(cells.into(), nulls)),
            Cells::UInt(cells) => Arc::new(UInt64Array::new(cells.into(), nulls)),
            Cells::BigInt(cells, precision) => Arc::new(
                Decimal128Array::new(cells.into(), nulls).with_precision_and_scale(precision, 0)?,
            ),
            Cells::Float(cells) => Arc::new(Float64Array::new(cells.into(), nulls)),
            Cells::Str(cells) | Cells::Json(cells) => cells.finish(nulls)?,
            Cells::List { item, offsets, items } => {
                let offsets = OffsetBuffer::new(offsets.into());
                Arc::new(ListArray::try_new(item.clone(), offsets, items.finish()?, nulls)?)
            }
            Cells::Struct { fields, members, .. } => {
                let members = members.into_iter().map(|mut member| {
                    member.pad_to(rows);
                    member.finish()
                });
                let members = members.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(fields.clone(), members, nulls, rows)?)
            }
        })
    }
}
