//! Streams a query's rows. They go as text to the compute threads, which parse them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use headrace_engine::columns::json::{declared_field, inferred_field};
use headrace_engine::{Batch, Error, Feed, Origins, Result, Source};
use mysql::consts::{ColumnFlags, ColumnType};
use mysql::prelude::Queryable;
use mysql::{Column, Value};

use super::{Server, said};
use crate::Reader;
use crate::names::distinct;
use crate::options::Selection;
use crate::query::ServerSource;

const CHUNK_BYTES: usize = 2 << 20;
const BINARY_CHARSET: u16 = 63;

pub(crate) fn source(rest: &str, selection: Selection) -> Result<Box<dyn Reader>> {
    Ok(Box::new(ServerSource::new(Server::new(rest)?, selection, '`')))
}

fn field((column, name): (&Column, String)) -> Result<Field> {
    use ColumnType::*;
    let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    let data_type = match column.column_type() {
        MYSQL_TYPE_NULL => DataType::Null,
        MYSQL_TYPE_TINY if column.column_length() == 1 => DataType::Boolean,
        MYSQL_TYPE_LONGLONG if is_unsigned => DataType::UInt64,
        MYSQL_TYPE_LONG if is_unsigned => DataType::Int64,
        MYSQL_TYPE_LONGLONG => DataType::Int64,
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
        | MYSQL_TYPE_YEAR => DataType::Int32,
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => DataType::Float64,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            // The length counts the sign and the point.
            let marks = u32::from(!is_unsigned) + u32::from(column.decimals() > 0);
            match column.column_length().saturating_sub(marks) {
                digits @ 1..=38 if u32::from(column.decimals()) <= digits => {
                    DataType::Decimal128(digits as u8, column.decimals() as i8)
                }
                _ => return Ok(inferred_field(&name)),
            }
        }
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => DataType::Date32,
        MYSQL_TYPE_DATETIME => DataType::Timestamp(TimeUnit::Microsecond, None),
        MYSQL_TYPE_TIMESTAMP => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        // It is a time of day or a span, and the column does not say which.
        MYSQL_TYPE_TIME => DataType::Utf8,
        MYSQL_TYPE_JSON => return Ok(declared_field(&name)),
        other @ (MYSQL_TYPE_BIT | MYSQL_TYPE_GEOMETRY | MYSQL_TYPE_VECTOR) => {
            return Err(Error::new(format_args!(
                "column `{name}` is of the type {other:?}, which cannot be read"
            ))
            .with_help("convert it in the query"));
        }
        _ if column.character_set() == BINARY_CHARSET => DataType::Binary,
        _ => DataType::Utf8,
    };
    Ok(Field::new(name, data_type, true))
}

fn text(cell: Value, column: &Column) -> Option<Vec<u8>> {
    let fraction = |micros: u32| match usize::from(column.decimals()) {
        0 => String::new(),
        digits => format!(".{:.digits$}", format!("{micros:06}")),
    };
    let text = match cell {
        Value::NULL => return None,
        Value::Bytes(bytes) => return Some(bytes),
        Value::Int(int) => int.to_string(),
        Value::UInt(int) => int.to_string(),
        Value::Float(float) => format!("{float:?}"),
        Value::Double(float) => format!("{float:?}"),
        Value::Date(year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        Value::Date(year, month, day, hour, minute, second, micros) => {
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{micros:06}")
        }
        Value::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, days * 24 + u32::from(hours));
            format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{}", fraction(micros))
        }
    };
    Some(text.into_bytes())
}

fn decode(schema: SchemaRef, texts: Vec<ArrayRef>, origins: Origins) -> Result<Batch> {
    let columns = schema.fields().iter().zip(texts).map(|(field, bytes)| {
        let cells = match field.data_type() {
            DataType::Null => {
                return Ok(arrow::array::new_null_array(&DataType::Null, bytes.len()));
            }
            DataType::Binary => bytes.clone(),
            other => cast(&cast(&bytes, &DataType::Utf8)?, other)?,
        };
        let Some(row) = (0..cells.len()).find(|row| cells.is_null(*row) && bytes.is_valid(*row))
        else {
            return Ok(cells);
        };
        let (name, cell) =
            (field.name(), String::from_utf8_lossy(bytes.as_binary::<i32>().value(row)));
        Err(Error::new(format_args!("column `{name}`: {cell:?} is no {}", field.data_type()))
            .at(origins.location(row))
            .with_help(format_args!("select it as `CAST({name} AS CHAR)`")))
    });
    let columns = columns.collect::<Result<_>>()?;
    Batch::with_origins(RecordBatch::try_new(schema, columns)?, origins)
}

impl Source for ServerSource<Server> {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let session = std::cell::RefCell::new(self.server.connect()?);
        if let Some(call) = &self.on_connect {
            call(&|sql| session.borrow_mut().query_drop(sql).map_err(said))?;
        }
        let mut session = session.into_inner();
        // Preparing refuses a second statement, and its results have every digit of a `FLOAT`.
        let statement = session.prep(&self.query).map_err(said)?;
        session.query_drop("START TRANSACTION READ ONLY").map_err(said)?;
        let mut rows = session.exec_iter(statement, ()).map_err(said)?;
        let given = rows.columns().as_ref().to_vec();
        let names = distinct(given.iter().map(Column::name_str));
        let fields = given.iter().zip(names).map(field).collect::<Result<Vec<_>>>()?;
        let (schema, mut first, mut has_ended) = (Arc::new(Schema::new(fields)), 1, false);
        while !has_ended {
            let mut columns: Vec<_> =
                schema.fields().iter().map(|_| BinaryBuilder::new()).collect();
            let (mut count, mut bytes) = (0, 0);
            while count < feed.context().batch_rows() && bytes < CHUNK_BYTES {
                let Some(row) = rows.next() else {
                    has_ended = true;
                    break;
                };
                let cells = row.map_err(said)?.unwrap().into_iter().zip(&given);
                for (column, (cell, given)) in columns.iter_mut().zip(cells) {
                    let cell = text(cell, given);
                    bytes += cell.as_ref().map_or(0, Vec::len);
                    column.append_option(cell);
                }
                count += 1;
            }
            let texts =
                columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect();
            let (schema, origins) =
                (schema.clone(), Origins::consecutive(self.place.clone(), first, count));
            feed.send_chunk(bytes, move || decode(schema, texts, origins))?;
            first += count as u64;
        }
        Ok(())
    }
}
