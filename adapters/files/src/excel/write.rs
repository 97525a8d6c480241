//! Writes one sheet. Text is always text, so a cell that starts with `=` is no formula.

use std::io::Seek;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int64Type, TimeUnit};
use foldhash::HashSet;
use headrace_engine::columns::json::{CellEncoder, Value};
use headrace_engine::{Batch, BatchBuffer, Context, Encoder, Error, Result, columns};
use rust_xlsxwriter::{Format, Workbook, Worksheet};

use crate::format::Writer;
use crate::output::Output;
use crate::{WriteOptions, listed};

const MOST_ROWS: usize = 1_048_576;
const MOST_COLUMNS: usize = 16_384;
/// The days from Excel's day zero to 1970. Its count is wrong before March 1900.
const EPOCH: f64 = 25_569.0;
const DAYS: std::ops::Range<f64> = 61.0..2_958_466.0;

pub(super) fn writer(options: &WriteOptions) -> Result<Box<dyn Writer>> {
    if options.compression.is_some() {
        return Err(Error::config("`compression` does not apply to workbooks").about("compression"));
    }
    if let Some(name) = &options.sheet {
        Worksheet::new().set_name(name).map_err(|error| Error::config(error).about("sheet"))?;
    }
    options.columns.as_deref().map_or(Ok(()), listed::check)?;
    let names = options.columns.clone().unwrap_or_default();
    Ok(Box::new(Xlsx {
        options: options.clone(),
        names,
        seen: HashSet::default(),
        rows: 0,
        kept: None,
    }))
}

/// Rows are kept until the last, which may yet bring a column for the header.
struct Xlsx {
    options: WriteOptions,
    names: Vec<String>,
    seen: HashSet<String>,
    rows: usize,
    kept: Option<(BatchBuffer, Context)>,
}

impl Writer for Xlsx {
    fn open(&mut self, context: &Context, _: &mut Output) -> Result<Option<Encoder>> {
        self.kept = Some((BatchBuffer::new(context), context.clone()));
        Ok(None)
    }

    fn write(&mut self, batch: Batch, _: &mut Output) -> Result<()> {
        let schema = batch.records().schema_ref();
        if self.options.columns.is_some() {
            let found = self.names.iter().filter(|name| columns::find(schema, name).is_some());
            self.seen.extend(found.cloned());
        } else {
            let names = schema.fields().iter().map(|field| field.name());
            self.names.extend(names.filter(|name| self.seen.insert((*name).clone())).cloned());
        }
        self.rows += batch.num_rows();
        if self.rows + usize::from(self.options.header != Some(false)) > MOST_ROWS
            || self.names.len() > MOST_COLUMNS
        {
            let full = format!(
                "a sheet holds at most {MOST_ROWS} rows with its header, and {MOST_COLUMNS} columns"
            );
            return Err(Error::new(full).with_help("write CSV or Parquet, or use `head`"));
        }
        self.kept.iter_mut().try_for_each(|(kept, _)| kept.push_to_disk(&batch).map(drop))
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        let Some((mut kept, context)) = self.kept.take() else { return Ok(()) };
        let absent = self.names.iter().filter(|name| self.rows > 0 && !self.seen.contains(*name));
        absent.for_each(|name| listed::warn_of_absent(name));
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet_with_constant_memory()?;
        sheet.set_name(self.options.sheet.as_deref().unwrap_or("Sheet1"))?;
        let mut next = 0;
        if self.options.header != Some(false) && !self.names.is_empty() {
            (0..)
                .zip(&self.names)
                .try_for_each(|(at, name)| sheet.write_string(0, at, name).map(drop))?;
            next = 1;
        }
        for index in 0..kept.len() {
            context.check_running()?;
            let batch = kept.remove(index)?;
            let (schema, mut cells) = (batch.records().schema_ref(), Vec::new());
            for (at, name) in (0..).zip(&self.names) {
                let own = if self.options.columns.is_some() {
                    columns::find(schema, name)
                } else {
                    schema.index_of(name).ok()
                };
                cells.extend(
                    own.map(|own| Cells::new(at, schema.field(own), batch.records().column(own)))
                        .transpose()?,
                );
            }
            for row in 0..batch.num_rows() {
                let written = cells.iter_mut().try_for_each(|cells| cells.write(row, sheet, next));
                written.map_err(|error| error.at(batch.location(row)))?;
                next += 1;
            }
        }
        let mut file = tempfile::tempfile()?;
        workbook.save_to_writer(&mut file)?;
        file.rewind()?;
        Ok(std::io::copy(&mut file, output).map(drop)?)
    }
}

struct Cells<'a> {
    column: u16,
    name: &'a str,
    encoder: CellEncoder<'a>,
    /// For dates and timestamps: microseconds since 1970, and how to show them.
    moments: Option<(ArrayRef, Format)>,
    json: Vec<u8>,
}

impl<'a> Cells<'a> {
    fn new(column: u16, field: &'a Field, array: &'a ArrayRef) -> Result<Self> {
        let (shown, zone) = match field.data_type() {
            DataType::Date32 | DataType::Date64 => (Some("yyyy-mm-dd"), None),
            DataType::Timestamp(_, zone) => (Some("yyyy-mm-dd hh:mm:ss"), zone.clone()),
            _ => (None, None),
        };
        let micros = || {
            cast(&cast(array, &DataType::Timestamp(TimeUnit::Microsecond, zone))?, &DataType::Int64)
        };
        let moments =
            shown.map(|shown| micros().map(|micros| (micros, Format::new().set_num_format(shown))));
        let encoder = CellEncoder::new(field, array)?;
        Ok(Self {
            column,
            name: field.name(),
            encoder,
            moments: moments.transpose()?,
            json: Vec::new(),
        })
    }

    fn write(&mut self, row: usize, sheet: &mut Worksheet, at: u32) -> Result<()> {
        if let Some((micros, shown)) =
            self.moments.as_ref().filter(|(micros, _)| micros.is_valid(row))
        {
            let micros = micros.as_primitive::<Int64Type>().value(row);
            let days = EPOCH + micros as f64 / 86_400e6;
            if DAYS.contains(&days) && micros % 1000 == 0 {
                return Ok(sheet
                    .write_number_with_format(at, self.column, days, shown)
                    .map(drop)?);
            }
        }
        self.json.clear();
        self.encoder.write_inferred(row, &mut self.json)?;
        if self.json.is_empty() {
            return Ok(());
        }
        let json = str::from_utf8(&self.json)?;
        // Excel keeps 15 digits of a number, so a longer exact one is text.
        let is_short = || {
            json.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count()
                <= 15
        };
        let written = match Value::parse(json)? {
            Value::Null => return Ok(()),
            Value::Bool(flag) => sheet.write_boolean(at, self.column, flag),
            Value::Float(float) if float.is_finite() => sheet.write_number(at, self.column, float),
            Value::Int(_) | Value::Number(_) if is_short() => {
                sheet.write_number(at, self.column, json.parse::<f64>()?)
            }
            Value::Str(text) => sheet.write_string(at, self.column, text),
            _ => sheet.write_string(at, self.column, json),
        };
        written
            .map(drop)
            .map_err(|error| Error::from(error).context(format_args!("column `{}`", self.name)))
    }
}
