//! The characters that give a CSV file its structure.

use headrace_engine::{Error, Result};

/// The delimiters that are recognised without being named. The earlier wins a tie.
pub(super) const USUAL_DELIMITERS: [char; 4] = ['\t', ';', ',', '|'];

/// No two of its characters are equal, and none ends a line. The quote and the escape are ASCII.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    delimiter: String,
    pub(super) quote: Option<u8>,
    pub(super) escape: Option<u8>,
    pub(super) comment: Option<String>,
    /// As in `id, name`: spaces around a cell are not part of it.
    pub(super) is_spaced: bool,
}

impl Dialect {
    /// Checks the values of the options with these names.
    pub(super) fn new(
        delimiter: char,
        quote: Option<&str>,
        escape: Option<&str>,
        comment: Option<&str>,
    ) -> Result<Self> {
        let quote = quote.map_or(Ok(Some(b'"')), |text| parse_ascii("quote", text))?;
        let escape = escape.map_or(Ok(None), |text| parse_ascii("escape", text))?;
        if comment.is_some_and(|comment| comment.contains(['\r', '\n'])) {
            return Err(Error::config("`comment` cannot hold a line break").about("comment"));
        }
        let dialect = Self {
            delimiter: String::new(),
            quote,
            // A doubled quote is understood in any case.
            escape: escape.filter(|_| escape != quote),
            comment: comment.filter(|comment| !comment.is_empty()).map(str::to_owned),
            is_spaced: false,
        };
        dialect.with_delimiter(delimiter).ok_or_else(|| {
            let key = if quote.map(char::from) == Some(delimiter) { "quote" } else { "escape" };
            Error::config(format_args!("`{key}` cannot be the same as the delimiter")).about(key)
        })
    }

    /// `None` if that character has another job.
    pub(super) fn with_delimiter(&self, delimiter: char) -> Option<Self> {
        let taken = [self.quote, self.escape, Some(b'\r'), Some(b'\n')];
        let is_free = taken.into_iter().flatten().all(|byte| char::from(byte) != delimiter);
        is_free.then(|| Self { delimiter: delimiter.to_string(), ..self.clone() })
    }

    #[must_use]
    pub(super) fn spaced(mut self) -> Self {
        self.is_spaced = true;
        self
    }

    /// Where the value starts, of a cell that starts at `start`.
    #[inline(always)]
    pub(super) fn past_padding(&self, text: &[u8], start: usize) -> usize {
        start + text[start..].iter().take_while(|&&byte| self.is_spaced && byte == b' ').count()
    }

    /// `text` without the padding at its end.
    #[inline(always)]
    pub(super) fn before_padding<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let padding = text.iter().rev().take_while(|&&byte| self.is_spaced && byte == b' ').count();
        &text[..text.len() - padding]
    }

    /// The bytes of one character.
    #[inline]
    pub(super) fn delimiter(&self) -> &[u8] {
        self.delimiter.as_bytes()
    }

    /// How many bytes an escape makes plain at the start of `rest`. Before an ordinary character
    /// that is 0: the escape is then text itself, as in `C:\temp` or `\N`.
    pub(super) fn escaped_len(&self, rest: &[u8]) -> usize {
        match rest {
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            [byte, ..] if [self.quote, self.escape].contains(&Some(*byte)) => 1,
            _ if rest.starts_with(self.delimiter()) => self.delimiter.len(),
            _ => 0,
        }
    }

    /// True for an empty row of a program that quotes every cell. One such cell alone is a value.
    #[inline]
    pub(super) fn is_quoted_blank(&self, record: &[u8]) -> bool {
        let Some(empty) = self.quote.map(|quote| [quote; 2]) else { return false };
        let Some(rest) = record.strip_prefix(&empty).filter(|rest| !rest.is_empty()) else {
            return false;
        };
        let mut cells = rest.chunks(self.delimiter().len() + empty.len());
        cells.all(|cell| cell.strip_prefix(self.delimiter()) == Some(&empty))
    }

    /// True for a record of nothing but delimiters and spaces: a spreadsheet's empty row.
    #[inline]
    pub(super) fn is_blank(&self, mut record: &[u8]) -> bool {
        /// DOS programs end a file with this.
        const END_OF_FILE: u8 = 0x1A;
        let delimiter = self.delimiter();
        loop {
            record = match record {
                [] => return true,
                [b' ' | b'\t' | END_OF_FILE, rest @ ..] => rest,
                [first, ..] if *first == delimiter[0] && record.starts_with(delimiter) => {
                    &record[delimiter.len()..]
                }
                _ => return false,
            }
        }
    }
}

/// The character that a `delimiter` option names.
pub(super) fn parse_delimiter(text: &str) -> Result<char> {
    if text.eq_ignore_ascii_case("tab") || text == "\\t" {
        return Ok('\t');
    }
    text.parse().ok().filter(|delimiter| !matches!(delimiter, '\r' | '\n')).ok_or_else(|| {
        Error::config(format_args!("`delimiter` must be one character, not {text:?}"))
            .with_help("write it in quotes, such as \";\", or write `tab`")
            .about("delimiter")
    })
}

fn parse_ascii(key: &str, text: &str) -> Result<Option<u8>> {
    match text.as_bytes() {
        [] => Ok(None),
        [byte] if byte.is_ascii_graphic() => Ok(Some(*byte)),
        _ => Err(Error::config(format_args!("`{key}` must be one ASCII character, not {text:?}"))
            .about(key)),
    }
}
