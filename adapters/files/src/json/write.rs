//! Writes rows as a JSON array or as JSON Lines. The compute threads encode and compress them.

use std::io::Write;
use std::sync::Arc;

use headrace_engine::columns::json::RowEncoder;
use headrace_engine::{Batch, Context, Encoder, Error, Result};

use super::boundary::{Brackets, Stop};
use crate::WriteOptions;
use crate::codec::Codec;
use crate::format::Writer;
use crate::output::Output;

const MAX_INDENT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Array,
    Lines,
}

pub(super) struct JsonWriter {
    style: Style,
    has_rows: bool,
}

#[derive(Clone, Copy)]
struct Style {
    layout: Layout,
    indent: Option<usize>,
}

/// A batch's rows as they go into the file.
struct Encoded(Vec<u8>);

impl JsonWriter {
    pub(super) fn new(layout: Layout, options: &WriteOptions) -> Result<Self> {
        if options.indent.is_some_and(|indent| indent > MAX_INDENT) {
            let message = format!("`indent` can be at most {MAX_INDENT}");
            return Err(Error::config(message).about("indent"));
        }
        Ok(Self { style: Style { layout, indent: options.indent }, has_rows: false })
    }
}

impl Writer for JsonWriter {
    fn open(&mut self, _context: &Context, output: &mut Output) -> Result<Option<Encoder>> {
        let (style, codec) = (self.style, output.codec());
        Ok(Some(Arc::new(move |batch: &mut Batch| {
            style.encode(batch, codec).map(|encoded| batch.attach(encoded))
        })))
    }

    fn write(&mut self, mut batch: Batch, output: &mut Output) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let encoded = match batch.detach::<Encoded>() {
            Some(encoded) => encoded,
            None => Arc::new(self.style.encode(&batch, output.codec())?),
        };
        if self.style.layout == Layout::Array {
            output.write_text(if self.has_rows { b",\n" } else { b"[\n" })?;
        }
        self.has_rows = true;
        Ok(output.write_all(&encoded.0)?)
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        if self.style.layout == Layout::Array {
            output.write_text(if self.has_rows { b"\n]\n" } else { b"[]\n" })?;
        }
        Ok(())
    }
}

impl Style {
    fn encode(self, batch: &Batch, codec: Codec) -> Result<Encoded> {
        const ROWS_TO_ESTIMATE_FROM: usize = 64;
        let (rows, encoder) = (batch.num_rows(), RowEncoder::new(batch)?);
        let (mut text, mut compact) = (Vec::new(), Vec::new());
        for row in 0..rows {
            if row == ROWS_TO_ESTIMATE_FROM {
                text.reserve((text.len() / row * rows * 9 / 8).min(16 << 20));
            }
            match self.indent {
                None => encoder.write(row, &mut text)?,
                Some(indent) => {
                    compact.clear();
                    encoder.write(row, &mut compact)?;
                    spread(&compact, indent, usize::from(self.layout == Layout::Array), &mut text);
                }
            }
            match self.layout {
                Layout::Lines => text.push(b'\n'),
                Layout::Array if row + 1 < rows => text.extend_from_slice(b",\n"),
                Layout::Array => {}
            }
        }
        Ok(Encoded(codec.compress(text)?))
    }
}

/// Appends valid JSON with each member and item on a line of its own, starting `depth` levels in.
fn spread(mut json: &[u8], indent: usize, mut depth: usize, out: &mut Vec<u8>) {
    let new_line = |depth: usize, out: &mut Vec<u8>| {
        out.push(b'\n');
        out.resize(out.len() + depth * indent, b' ');
    };
    out.resize(out.len() + depth * indent, b' ');
    while let Some(&byte) = json.first() {
        let mut length = 1;
        match byte {
            b'"' if let Some(Stop::Closed(end)) = Brackets::default().scan(json) => {
                length = end;
                out.extend_from_slice(&json[..end]);
            }
            b'{' | b'['
                if let [close @ (b'}' | b']'), after @ ..] = json[1..].trim_ascii_start() =>
            {
                length = json.len() - after.len();
                out.extend([byte, *close]);
            }
            b'{' | b'[' | b',' => {
                depth += usize::from(byte != b',');
                out.push(byte);
                new_line(depth, out);
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                new_line(depth, out);
                out.push(byte);
            }
            b':' => out.extend_from_slice(b": "),
            b' ' | b'\t' => {}
            _ => out.push(byte),
        }
        json = &json[length..];
    }
}
