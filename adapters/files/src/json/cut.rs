//! Cuts a file into the texts of its records, holding one record at a time.
//!
//! Damage to a record is left for the decoder to reject. Damage that hides where the records
//! are, such as an array that is cut off, fails the run.

use headrace_engine::columns::json::Value;
use headrace_engine::{Error, Result};

use super::boundary::{self, Brackets, Start, Stop};
use super::window::Window;

/// Takes each record: the first `length` bytes of the window.
pub(super) trait Records {
    fn take(&mut self, window: &Window, length: usize) -> Result<()>;
}

pub(super) struct Cutter<'a, R> {
    pub(super) window: Window,
    pub(super) records: &'a mut R,
}

impl<R: Records> Cutter<'_, R> {
    /// Cuts a file of arrays, or of objects that follow each other.
    pub(super) fn cut_file(&mut self) -> Result<()> {
        let mut is_lines = false;
        while let Some(first) = self.window.peek()? {
            is_lines |= first == b'{';
            if first == b'[' && !is_lines {
                self.each_item(Self::cut_value)?;
            } else if let Some(length) = boundary::ordinary_line(self.window.rest()) {
                self.records.take(&self.window, length)?;
                self.window.advance_in_line(length);
            } else {
                let length = self.measure_record()?.unwrap_or(self.window.rest().len());
                self.emit(self.window.rest()[..length].trim_ascii_end().len().max(1))?;
            }
        }
        Ok(())
    }

    /// The length of a record outside any array; `None` if it takes the rest of the file.
    fn measure_record(&mut self) -> Result<Option<usize>> {
        match self.window.search(boundary::first_line)? {
            None => Ok(None),
            Some(Start::Ends(length)) => Ok(Some(length)),
            Some(Start::Continues(line)) => match self.window.search(boundary::spread_object)? {
                Some(Some(length)) => Ok(Some(length)),
                _ => self.window.search(|bytes| boundary::damaged_object(bytes, line)),
            },
        }
    }

    fn emit(&mut self, length: usize) -> Result<()> {
        self.records.take(&self.window, length)?;
        self.window.advance(length);
        Ok(())
    }

    fn cut_value(&mut self) -> Result<()> {
        let length = self.measure_value()?;
        self.emit(length)
    }

    fn measure_value(&mut self) -> Result<usize> {
        match self.window.search(|bytes| Brackets::default().scan(bytes))? {
            Some(Stop::Closed(0)) => Err(self.unexpected("a value")),
            Some(Stop::Closed(length)) => Ok(length),
            Some(Stop::LineEnd(length)) => Err(self.unclosed_string(length)),
            None => Err(self.cut_off("the value that starts here")),
        }
    }

    /// Passes a value of any size.
    fn skip_value(&mut self) -> Result<()> {
        let (mut brackets, line) = (Brackets::default(), self.window.line());
        loop {
            match brackets.scan(self.window.rest()) {
                Some(Stop::Closed(length)) => break self.window.advance(length),
                Some(Stop::LineEnd(length)) => return Err(self.unclosed_string(length)),
                None => self.window.advance(self.window.rest().len()),
            }
            if !self.window.extend()? {
                return Err(self.cut_off(format_args!("the value that starts on line {line}")));
            }
        }
        Ok(())
    }

    /// Calls `element` at the start of each item of the array, or member of the object, that opens
    /// here. A comma after the last one hides nothing, so it is let through.
    fn each_item(&mut self, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let (close, container) =
            if self.window.rest()[0] == b'[' { (b']', "array") } else { (b'}', "object") };
        let line = self.window.line();
        self.window.advance_in_line(1);
        let mut needs_comma = false;
        loop {
            match self.window.peek()? {
                Some(byte) if byte == close => break,
                Some(b',') if needs_comma => self.window.advance_in_line(1),
                Some(_) if needs_comma => {
                    return Err(self.unexpected(format_args!("`,` or `{}`", char::from(close))));
                }
                Some(_) => element(self)?,
                None => {
                    let what = format_args!("the {container} that starts on line {line}");
                    return Err(self.cut_off(what));
                }
            }
            needs_comma = !needs_comma;
        }
        self.window.advance_in_line(1);
        Ok(())
    }

    /// Cuts the records at `path` in each of the file's documents.
    pub(super) fn cut_at(&mut self, path: &str) -> Result<()> {
        while self.window.peek()?.is_some() {
            self.descend(path)?;
        }
        Ok(())
    }

    /// Follows `path` from the object that opens here, or from each object of an array.
    fn descend(&mut self, path: &str) -> Result<()> {
        if self.window.peek()? == Some(b'[') {
            return self.each_item(|cutter| cutter.descend_object(path));
        }
        self.descend_object(path)
    }

    fn descend_object(&mut self, path: &str) -> Result<()> {
        const KEYS_TO_SUGGEST_FROM: usize = 200;
        if self.window.peek()? != Some(b'{') {
            return Err(self
                .unexpected(format_args!("an object with `{path}`"))
                .about("records_path"));
        }
        let step = path.split('.').next().unwrap_or(path);
        let missing = self.window.error(format_args!("`records_path`: no key `{step}` here"));
        let (mut found, mut other_keys) = (false, Vec::new());
        self.each_item(|cutter| {
            let key = cutter.read_key()?;
            // Matching whole keys against the path lets a key have dots of its own.
            match path.strip_prefix(&key).map(|rest| (rest, rest.strip_prefix('.'))) {
                Some(("", _)) => cutter.cut_target(&key)?,
                Some((_, Some(rest))) => cutter.descend(rest)?,
                _ => {
                    other_keys.extend((other_keys.len() < KEYS_TO_SUGGEST_FROM).then_some(key));
                    return cutter.skip_value();
                }
            }
            found = true;
            Ok(())
        })?;
        if found {
            Ok(())
        } else {
            Err(missing.with_suggestion(step, other_keys).about("records_path"))
        }
    }

    /// Passes a key and its colon, and the white space after them.
    fn read_key(&mut self) -> Result<String> {
        if self.window.peek()? != Some(b'"') {
            return Err(self.unexpected("a key in double quotes"));
        }
        let length = self.measure_value()?;
        let text = String::from_utf8_lossy(&self.window.rest()[..length]);
        let Ok(Value::Str(key)) = Value::parse(&text) else {
            return Err(self.unexpected("a valid key"));
        };
        let key = key.into_owned();
        self.window.advance_in_line(length);
        if self.window.peek()? != Some(b':') {
            return Err(self.unexpected("`:`"));
        }
        self.window.advance_in_line(1);
        self.window.peek()?;
        Ok(key)
    }

    fn cut_target(&mut self, key: &str) -> Result<()> {
        match self.window.peek()? {
            Some(b'[') => return self.each_item(Self::cut_value),
            Some(b'{') => return self.cut_value(),
            _ => {}
        }
        let length = self.measure_value()?;
        if self.window.rest()[..length].trim_ascii_end() != b"null" {
            let wanted = format_args!("a list of records at `{key}`");
            return Err(self.unexpected(wanted).about("records_path"));
        }
        self.window.advance_in_line(length);
        Ok(())
    }

    fn unexpected(&self, wanted: impl std::fmt::Display) -> Error {
        let rest = self.window.rest();
        let found = match String::from_utf8_lossy(&rest[..rest.len().min(4)]).chars().next() {
            Some('"') => "a string".to_owned(),
            Some(character) => format!("`{}`", character.escape_debug()),
            None => "the end of the file".to_owned(),
        };
        self.window.error(format_args!("expected {wanted}, found {found}"))
    }

    fn unclosed_string(&mut self, length: usize) -> Error {
        self.window.advance(length);
        self.window
            .error("invalid JSON: a string is not closed on this line")
            .with_help("add the missing quote, or write a line break as `\\n`")
    }

    fn cut_off(&self, what: impl std::fmt::Display) -> Error {
        self.window
            .error(format_args!("the file ends inside {what}"))
            .with_help("the file is cut short, or a quote or a closing bracket is missing")
    }
}
