//! Reads one sheet of each workbook. Cells keep their types, and dates are dates.

use std::fs::File;
use std::io::BufReader;
use std::sync::Arc;

use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, TimeUnit};
use calamine::{CellErrorType, Data, Ods, Reader as _, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use headrace_engine::columns::json::{ColumnBuilder, Value};
use headrace_engine::{Batch, Context, Error, Feed, Header, Origins, Place, Result};

use crate::columnar::decoding;
use crate::csv::{header_among, name_columns};
use crate::fixed_schema::table_of;
use crate::format::Reader;
use crate::input::InputFile;
use crate::{HeaderOption, ReadOptions};

/// Enough to tell titles from the header.
const SAMPLE_ROWS: usize = 200;

/// Merged cells are listed after the rows, so finding them takes a second pass.
const MOST_ROWS_READ_TWICE: u64 = 50_000;
/// Stands for a formula that was saved without its result, as programs other than Excel do.
const NO_RESULT: CellErrorType = CellErrorType::GettingData;

pub(super) struct Workbooks(pub(super) ReadOptions);

/// Its number, counted from 1, and its cells up to the last that is not empty.
type Row = (u64, Vec<Data>);

fn open(
    input: &InputFile,
    format: Option<&str>,
    context: &Context,
) -> Result<Sheets<BufReader<File>>> {
    let file = BufReader::new(input.open_seekable(context)?);
    let format = format.filter(|format| !format.eq_ignore_ascii_case("excel"));
    let name = format.unwrap_or(&input.name()).to_lowercase();
    decoding(input, "a workbook", || {
        Ok(match name.rsplit('.').next() {
            Some("xls") => Sheets::Xls(Xls::new(file)?),
            Some("xlsb") => Sheets::Xlsb(Xlsb::new(file)?),
            Some("ods") => Sheets::Ods(Ods::new(file)?),
            _ => Sheets::Xlsx(Xlsx::new(file)?),
        })
    })
}

pub(crate) fn sheet_names(input: &InputFile, context: &Context) -> Result<Vec<String>> {
    Ok(open(input, None, context)?.sheet_names())
}

impl Workbooks {
    fn sheet(&self, sheets: &[calamine::Sheet], input: &InputFile) -> Result<String> {
        let names: Vec<_> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
        let Some(wanted) = &self.0.sheet else {
            let shown = sheets.iter().find(|sheet| sheet.visible == SheetVisible::Visible);
            let first = shown.or(sheets.first());
            let name = &first.ok_or_else(|| Error::new("it has no sheet").at(input.name()))?.name;
            if sheets.len() > 1 {
                tracing::info!(
                    "{}: reading `{name}`, one of {} sheets",
                    input.name(),
                    sheets.len()
                );
            }
            return Ok(name.clone());
        };
        let alike = || names.iter().find(|name| name.trim().eq_ignore_ascii_case(wanted.trim()));
        let named = names.iter().find(|name| *name == wanted).or_else(alike);
        let found = named.or_else(|| names.get(wanted.parse::<usize>().ok()?)).cloned();
        found.ok_or_else(|| {
            Error::new(format_args!("no sheet `{wanted}`"))
                .at(input.name())
                .with_suggestion(wanted, names)
        })
    }
}

impl Reader for Workbooks {
    fn read(&mut self, files: &[InputFile], feed: &mut Feed) -> Result<()> {
        for input in files {
            let mut workbook = open(input, self.0.format.as_deref(), feed.context())?;
            let name = self.sheet(workbook.sheets_metadata(), input)?;
            let mut sheet = Sheet {
                place: Place::counted(format!("{}, sheet {name}", input.name()), "row"),
                header: if files.len() == 1 { Header::Fixed } else { Header::Varies },
                options: &self.0,
                feed,
                names: None,
                rows: Vec::new(),
                sent: None,
            };
            match &mut workbook {
                Sheets::Xlsx(workbook) => {
                    let mut cells = decoding(input, "a workbook", || {
                        Ok(workbook.worksheet_cells_reader(&name)?)
                    })?;
                    let mut next = || Ok(cells.next_cell_with_formula_metadata()?);
                    while let Some(cell) = decoding(input, "a workbook", &mut next)? {
                        let value = match (cell.value.into(), cell.formula) {
                            (Data::Empty, Some(_)) => Data::Error(NO_RESULT),
                            (value, _) => value,
                        };
                        sheet.add(cell.pos, value)?;
                    }
                }
                whole => {
                    let range =
                        decoding(input, "a workbook", || Ok(whole.worksheet_range(&name)?))?;
                    let (top, left) = range.start().unwrap_or_default();
                    for (row, column, cell) in range.used_cells() {
                        sheet.add((top + row as u32, left + column as u32), cell.clone())?;
                    }
                }
            }
            sheet.send()?;
            if let (Sheets::Xlsx(workbook), Some((first, ..=MOST_ROWS_READ_TWICE))) =
                (&mut workbook, sheet.sent)
            {
                let merged = workbook.merge_cells_by_sheet_name(&name).unwrap_or_default();
                let tall = merged.iter().filter(|area| area.end.0 > area.start.0);
                if let Some(row) =
                    tall.map(|area| u64::from(area.start.0) + 1).filter(|row| *row >= first).min()
                {
                    let place = sheet.place.at(row);
                    tracing::warn!(
                        "{place}: merged cells give their value to their first row only"
                    );
                }
            }
        }
        Ok(())
    }
}

struct Sheet<'a> {
    options: &'a ReadOptions,
    feed: &'a mut Feed,
    place: Place,
    header: Header,
    /// The first column of the table, and the names from there on.
    names: Option<(usize, Vec<String>)>,
    rows: Vec<Row>,
    /// The numbers of the first and the last row of data so far.
    sent: Option<(u64, u64)>,
}

impl Sheet<'_> {
    fn add(&mut self, (row, column): (u32, u32), cell: Data) -> Result<()> {
        const MOST_COLUMNS: u32 = 16_384;
        let number = u64::from(row) + 1;
        let is_empty =
            matches!(&cell, Data::Empty) || matches!(&cell, Data::String(text) if text.is_empty());
        if is_empty || number <= self.options.skip_rows.unwrap_or(0) {
            return Ok(());
        }
        if column >= MOST_COLUMNS {
            return Err(Error::new("a cell lies outside the sheet").at(self.place.at(number)));
        }
        if self.rows.last().is_none_or(|(last, _)| *last != number) {
            if self.rows.len() >= self.feed.context().batch_rows().clamp(SAMPLE_ROWS, 4096) {
                self.send()?;
            }
            self.rows.push((number, Vec::new()));
        }
        if let Some((_, cells)) = self.rows.last_mut() {
            cells.resize(cells.len().max(column as usize + 1), Data::Empty);
            cells[column as usize] = cell;
        }
        Ok(())
    }

    /// The columns that the first rows use.
    fn extent(&self) -> (usize, usize) {
        let sample = || self.rows.iter().take(SAMPLE_ROWS).map(|(_, cells)| cells);
        let starts =
            sample().filter_map(|cells| cells.iter().position(|cell| *cell != Data::Empty));
        (starts.min().unwrap_or(0), sample().map(Vec::len).max().unwrap_or(0))
    }

    fn skip_titles(&mut self) {
        let (left, _) = self.extent();
        let sample = self.rows.iter().take(SAMPLE_ROWS).map(|row| (row.0, texts(row, left)));
        let (titles, doubt) = header_among(&sample.collect::<Vec<_>>());
        if let Some(doubt) = doubt {
            tracing::warn!("{}: {doubt}", self.place.at(self.rows[titles].0));
        }
        if titles > 0 {
            let header = self.place.at(self.rows[titles].0);
            tracing::info!("{header}: this is the header; the rows above are titles");
            self.rows.drain(..titles);
        }
    }

    /// Takes the header, and any titles above it, out of the first rows.
    fn take_names(&mut self) -> (usize, Vec<String>) {
        let has_header = matches!(self.options.header, None | Some(HeaderOption::Present(true)));
        if has_header && self.options.skip_rows.is_none() {
            self.skip_titles();
        }
        let (left, width) = self.extent();
        let mut names = match &self.options.header {
            // Columns that are empty so far may still have been given names.
            Some(HeaderOption::Names(names)) => {
                return (left.min(width.saturating_sub(names.len())), names.clone());
            }
            _ if has_header && !self.rows.is_empty() => texts(&self.rows.remove(0), left),
            _ => Vec::new(),
        };
        let used =
            self.rows.iter().take(SAMPLE_ROWS).map(|(_, cells)| cells.len()).max().unwrap_or(0);
        names.resize(names.len().max(used.min(width).saturating_sub(left)), String::new());
        name_columns(&mut names);
        (left, names)
    }

    fn send(&mut self) -> Result<()> {
        let (left, names) = match self.names.clone() {
            Some(known) => known,
            None => self.take_names(),
        };
        let rows = std::mem::take(&mut self.rows);
        if let Some(((first, _), (last, _))) = rows.first().zip(rows.last()) {
            self.sent = Some((self.sent.map_or(*first, |sent| sent.0), *last));
        }
        let columns = names.iter().zip(left..).map(|(name, at)| {
            let cells = rows.iter().map(|(_, cells)| cells.get(at).unwrap_or(&Data::Empty));
            column(name, cells, self.options.like_zoopipe)
        });
        let records = table_of(columns.collect::<Result<Vec<_>>>()?, rows.len())?;
        let origins =
            Origins::new(self.place.clone(), rows.iter().map(|(number, _)| *number).collect());
        let mut batch = Batch::with_origins(records, origins)?;
        batch.set_header(self.header);
        let faults = rows.iter().enumerate().filter_map(|(row, (_, cells))| {
            cells.iter().enumerate().find_map(|(at, cell)| {
                match (at.checked_sub(left).and_then(|at| names.get(at)), cell) {
                    (_, Data::Empty) => None,
                    (None, cell) => Some((
                        row,
                        None,
                        format!("{:?} stands in a column with no name", text_of(cell).0),
                    )),
                    (Some(name), Data::Error(NO_RESULT)) => {
                        let reason =
                            "the formula has no saved result; open the file in Excel and save it";
                        Some((row, Some(&**name), reason.to_owned()))
                    }
                    (Some(name), Data::Error(error)) => {
                        Some((row, Some(&**name), format!("the cell shows {error}")))
                    }
                    _ => None,
                }
            })
        });
        batch.reject(faults.collect::<Vec<_>>())?;
        self.names = Some((left, names));
        self.feed.send(batch)
    }
}

fn texts((_, cells): &Row, left: usize) -> Vec<String> {
    cells.iter().skip(left).map(|cell| text_of(cell).0).collect()
}

/// A cell as text, and the type that a column of such cells has if that is a date or a time.
fn text_of(cell: &Data) -> (String, Option<DataType>) {
    let timestamp = DataType::Timestamp(TimeUnit::Microsecond, None);
    let fraction = |millis: u64| if millis > 0 { format!(".{millis:03}") } else { String::new() };
    match cell {
        Data::DateTime(span) if span.is_duration() || span.as_f64() < 1.0 => {
            let millis = (span.as_f64().abs() * 86_400_000.0).round() as u64;
            let (seconds, fraction) = (millis / 1000, fraction(millis % 1000));
            let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
            let sign = if span.as_f64() < 0.0 { "-" } else { "" };
            (format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{fraction}"), None)
        }
        Data::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => {
                (format!("{year:04}-{month:02}-{day:02}"), Some(DataType::Date32))
            }
            (year, month, day, hour, minute, second, milli) => {
                let fraction = fraction(milli.into());
                let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}Z");
                (format!("{year:04}-{month:02}-{day:02}T{time}"), Some(timestamp))
            }
        },
        Data::DateTimeIso(iso) if iso.contains('T') => (iso.clone(), Some(timestamp)),
        Data::DateTimeIso(iso) => (iso.clone(), Some(DataType::Date32)),
        other => (other.to_string(), None),
    }
}

fn column<'a>(
    name: &str,
    cells: impl Iterator<Item = &'a Data>,
    floats_only: bool,
) -> Result<(Arc<Field>, arrow::array::ArrayRef)> {
    const EXACT: f64 = (1u64 << 53) as f64;
    let (mut column, mut kinds) = (ColumnBuilder::default(), Vec::new());
    for cell in cells {
        let (value, kind) = match *cell {
            Data::Empty => {
                column.push_null();
                continue;
            }
            Data::Bool(flag) => (Value::Bool(flag), None),
            Data::Int(int) if floats_only => (Value::Float(int as f64), None),
            Data::Int(int) => (Value::Int(int), None),
            Data::Float(float) if !floats_only && float.fract() == 0.0 && float.abs() < EXACT => {
                (Value::Int(float as i64), None)
            }
            Data::Float(float) => (Value::Float(float), None),
            Data::String(ref text) => (Value::Str(text.into()), None),
            _ => {
                let (text, kind) = text_of(cell);
                (Value::Str(text.into()), kind)
            }
        };
        column.push(&value);
        kinds.extend(Some(kind).filter(|kind| !kinds.contains(kind)));
    }
    let (field, texts) = column.finish(name)?;
    // Dates beside times are midnights.
    let kind = kinds.iter().flatten().max_by_key(|kind| **kind != DataType::Date32);
    let kind = kind.filter(|_| !kinds.contains(&None));
    let typed = kind
        .and_then(|kind| cast(&texts, kind).ok())
        .filter(|typed| typed.null_count() == texts.null_count());
    Ok(match typed {
        Some(typed) => (Arc::new(Field::new(name, typed.data_type().clone(), true)), typed),
        None => (Arc::new(field), texts),
    })
}
