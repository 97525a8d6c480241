//! Sends the decoded rows of a source's files, each with its file and row number.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::{FieldRef, Fields};
use headrace_engine::columns::number_repeats;
use headrace_engine::{Batch, Context, Error, Feed, Header, Origins, Place, Result};

use crate::fixed_schema::table_of;
use crate::input::InputFile;

/// Reads `files` in order. `read` returns the columns of its file.
pub(crate) fn read_each(
    files: &[InputFile],
    feed: &mut Feed,
    mut read: impl FnMut(&mut RowSender) -> Result<Fields>,
) -> Result<()> {
    let header = if files.len() > 1 { Header::Varies } else { Header::Fixed };
    for file in files {
        let mut sender = RowSender { file, feed, header, has_sent: false };
        let fields = read(&mut sender)?;
        if !sender.has_sent {
            let columns = fields.iter().map(|field| new_empty_array(field.data_type())).collect();
            sender.send(&fields, columns, 0..0)?;
        }
    }
    Ok(())
}

/// Takes the rows of one file.
pub(crate) struct RowSender<'a> {
    pub(crate) file: &'a InputFile,
    feed: &'a mut Feed,
    header: Header,
    has_sent: bool,
}

impl RowSender<'_> {
    pub(crate) fn context(&self) -> &Context {
        self.feed.context()
    }

    /// Sends `rows` of the file, counted from 0.
    pub(crate) fn send(
        &mut self,
        fields: &Fields,
        columns: Vec<ArrayRef>,
        rows: std::ops::Range<u64>,
    ) -> Result<()> {
        let count = (rows.end - rows.start) as usize;
        let records = table_of(self.distinct(fields).into_iter().zip(columns), count)
            .map_err(|error| error.at(self.file.name()))?;
        let place = Place::counted(self.file.name(), "row");
        let mut batch =
            Batch::with_origins(records, Origins::consecutive(place, rows.start + 1, count))?;
        batch.set_header(self.header);
        self.has_sent = true;
        self.feed.send(batch)
    }

    pub(crate) fn report_progress(&mut self, bytes: u64) {
        self.file.report_progress(self.feed, bytes);
    }

    /// Columns are matched by name from here on, so a repeated name gets `_2`, as in a CSV file.
    fn distinct(&self, fields: &Fields) -> Vec<FieldRef> {
        let mut names = Vec::from_iter(fields.iter().map(|field| field.name().clone()));
        for (old, new) in number_repeats(&mut names).iter().filter(|_| !self.has_sent) {
            tracing::warn!("{}: a repeated column `{old}` is read as `{new}`", self.file.name());
        }
        let named =
            |(field, name): (&FieldRef, _)| Arc::new(field.as_ref().clone().with_name(name));
        fields.iter().zip(names).map(named).collect()
    }
}

/// Runs a library's decoder on part of `file`, which should be in `format`. Some damage makes
/// those decoders panic, which is the file's fault like any other failure.
pub(crate) fn decoding<T>(
    file: &InputFile,
    format: &str,
    decode: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let decoded = catch_unwind(AssertUnwindSafe(decode));
    decoded.unwrap_or_else(|_| Err(Error::new("its contents are damaged"))).map_err(|error| {
        let error = error.context(format_args!("cannot read {} as {format}", file.name()));
        match error.help() {
            Some(_) => error,
            None => error.with_help("check that the file is complete and in that format"),
        }
    })
}
