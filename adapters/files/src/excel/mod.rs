//! Workbooks: xlsx, xls, xlsb and ods are read, and xlsx is written.

mod read;
mod write;

use headrace_engine::Error;
pub(crate) use read::sheet_names;

use crate::format::{Family, Format};

pub(crate) const XLSX: Format = Format {
    names: &["xlsx", "xlsm", "excel"],
    family: Family::Workbook,
    read_options: &["sheet", "header", "skip_rows"],
    write_options: &["sheet", "header", "columns"],
    reader: |options| Ok(Box::new(read::Workbooks(options.clone()))),
    writer: write::writer,
};

pub(crate) const OTHER_WORKBOOKS: Format = Format {
    names: &["ods", "xls", "xlsb"],
    writer: |_| {
        Err(Error::config("this kind of workbook cannot be written")
            .with_help("use `.xlsx`")
            .about("path"))
    },
    ..XLSX
};
