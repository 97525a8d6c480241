//! Arrow IPC, in its file form (Feather version 2) and its stream form.

mod read;
mod write;

use write::Form;

use crate::format::{Family, Format};

pub(crate) const ARROW: Format = Format {
    names: &["arrow", "feather", "ipc"],
    family: Family::Arrow,
    read_options: &[],
    write_options: &[],
    reader: read::reader,
    writer: |options| write::writer(Form::File, options),
};

pub(crate) const ARROW_STREAM: Format =
    Format { names: &["arrows"], writer: |options| write::writer(Form::Stream, options), ..ARROW };
