//! A text file as UTF-8 bytes: decompressed, decoded, and without its byte order mark.
//!
//! The bytes are not checked here, because that is work for the compute threads: a reader passes
//! each chunk to [`TextCheck::check`]. Input that another encoding cannot decode becomes a byte
//! that is never UTF-8, so the same check finds it and knows its line.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use headrace_engine::{Context, Error, Feed, Place, Result};

use super::InputFile;
use crate::ReadOptions;
use crate::codec::Codec;

const NEVER_UTF8: u8 = 0xFF;
const LONGEST_BOM: usize = 3;

/// The encoding that the `encoding` option names, or else UTF-8.
pub(crate) fn parse_encoding(options: &ReadOptions) -> Result<&'static Encoding> {
    let Some(label) = &options.encoding else { return Ok(UTF_8) };
    // Python's spellings, such as `latin-1` and `utf_8_sig`, differ from the web's.
    let plain = label.to_ascii_lowercase().replace('_', "-").replace("-sig", "");
    [label.clone(), plain.replace('-', ""), plain.replace("-le", "le").replace("-be", "be")]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .ok_or_else(|| {
            let common = ["utf-8", "utf-16le", "utf-16be", "windows-1252", "latin1", "shift_jis"];
            Error::config(format_args!("unknown encoding `{label}`"))
                .with_suggestion(label, common)
                .about("encoding")
        })
}

/// An open text file.
pub(crate) struct TextInput {
    file: InputFile,
    context: Context,
    bytes: Box<dyn Read + Send>,
    position: Option<File>,
    bytes_read: u64,
    encoding: &'static Encoding,
    /// `None` for UTF-8, which is passed on as it is.
    decoder: Option<Decoder>,
    ended: bool,
}

impl TextInput {
    /// Opens `file`. A byte order mark overrules `encoding`.
    pub(crate) fn open(
        file: &InputFile,
        encoding: &'static Encoding,
        context: &Context,
    ) -> Result<Self> {
        let (bytes, position) = file.open_stream(context)?;
        let mut input = Self {
            file: file.clone(),
            context: context.clone(),
            bytes: file.codec.decompress(bytes)?,
            position,
            bytes_read: 0,
            encoding,
            decoder: None,
            ended: false,
        };
        let mut start = Vec::new();
        input.read_undecoded(&mut start, LONGEST_BOM)?;
        let (encoding, bom_bytes) = Encoding::for_bom(&start).unwrap_or((encoding, 0));
        start.drain(..bom_bytes);
        input.bytes = Box::new(Cursor::new(start).chain(input.bytes));
        input.encoding = encoding;
        input.decoder = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
        Ok(input)
    }

    /// Appends about `wanted` bytes to `text` and returns how many, which is 0 only at the end of
    /// the file. They may stop in the middle of a character.
    pub(crate) fn fill(&mut self, text: &mut Vec<u8>, wanted: usize) -> Result<usize> {
        let before = text.len();
        while text.len() == before && !self.ended {
            self.context.check_running()?;
            if self.decoder.is_none() {
                self.ended = self.read_undecoded(text, wanted.max(1))? == 0;
                continue;
            }
            let mut undecoded = Vec::new();
            self.ended = self.read_undecoded(&mut undecoded, wanted.max(1))? == 0;
            self.decoder.iter_mut().for_each(|decoder| decode(decoder, &undecoded, text));
        }
        Ok(text.len() - before)
    }

    fn read_undecoded(&mut self, out: &mut Vec<u8>, wanted: usize) -> Result<usize> {
        out.reserve(wanted);
        let read = self.bytes.by_ref().take(wanted as u64).read_to_end(out);
        let read = read.map_err(|error| self.failure(error))?;
        self.bytes_read += read as u64;
        Ok(read)
    }

    fn failure(&self, error: io::Error) -> Error {
        if let Err(stopping) = self.context.check_running() {
            return stopping;
        }
        let is_damage = self.file.codec != Codec::None && error.raw_os_error().is_none();
        let error = self.file.unreadable(error);
        if is_damage {
            return error.with_help("the file is cut short, damaged, or not compressed as named");
        }
        error
    }

    /// Tells the progress bar how far reading has come.
    pub(crate) fn report_progress(&self, feed: &mut Feed) {
        let position = self.position.as_ref().and_then(|mut file| file.stream_position().ok());
        self.file.report_progress(feed, position.unwrap_or(self.bytes_read));
    }

    /// What a compute thread needs to check this file's chunks.
    pub(crate) fn checker(&self) -> TextCheck {
        TextCheck { place: Place::lines(self.file.name()), encoding: self.encoding }
    }
}

/// Decodes `bytes`, which are empty at the end of the file, onto `text`.
fn decode(decoder: &mut Decoder, mut bytes: &[u8], text: &mut Vec<u8>) {
    let is_last = bytes.is_empty();
    let mut decoded = [0; 8192];
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(bytes, &mut decoded, is_last);
        text.extend_from_slice(&decoded[..written]);
        bytes = &bytes[read..];
        match result {
            DecoderResult::InputEmpty => return,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => text.push(NEVER_UTF8),
        }
    }
}

/// Checks the bytes that a [`TextInput`] gave.
#[derive(Clone)]
pub(crate) struct TextCheck {
    place: Place,
    encoding: &'static Encoding,
}

impl TextCheck {
    /// The file, counted in lines.
    pub(crate) fn place(&self) -> &Place {
        &self.place
    }

    /// The text of `bytes`, which start on `first_line` and end on a whole character.
    pub(crate) fn check<'a>(&self, bytes: &'a [u8], first_line: u64) -> Result<&'a str> {
        simdutf8::compat::from_utf8(bytes).map_err(|error| {
            let line = first_line + count_line_ends(&bytes[..error.valid_up_to()]);
            Error::new(format_args!("the text is not valid {}", self.encoding.name()))
                .at(self.place.at(line))
                .with_help("set `encoding` to the file's own, such as `encoding: windows-1252`")
        })
    }
}

/// How many lines end in `text`, with LF, CRLF or CR.
pub(crate) fn count_line_ends(text: &[u8]) -> u64 {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text);
    ends.filter(|&at| !text[at..].starts_with(b"\r\n")).count() as u64
}
