//! A strict JSON reader that hands values to its caller as it meets them and builds no tree.

use std::borrow::Cow;
use std::ops::Range;

use super::Value;
use super::number::Literal;
use super::text::{plain_len, write_string};
use crate::Error;

/// How many arrays and objects may be open at once in one value.
const MAX_DEPTH: usize = 128;
const TOO_DEEP: &str = "more than 128 levels of nesting";

/// What is wrong with some JSON text, and at which byte.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(super) offset: usize,
    pub(super) problem: &'static str,
}

impl From<Fault> for Error {
    fn from(Fault { offset, problem }: Fault) -> Self {
        Self::new(format_args!("invalid JSON at byte {}: {problem}", offset + 1))
    }
}

type Scan<T> = Result<T, Fault>;

/// How far the JSON value at the start of some text reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// It is valid, and takes this many bytes.
    Complete(usize),
    /// The text ends before the value does.
    Incomplete,
    /// No further text could make it valid.
    Invalid,
}

/// Finds the end of the array or object that starts `text`.
pub fn extent(text: &str) -> Extent {
    // A fault is reported where its token starts, and an escaped surrogate pair is the longest.
    const LONGEST_TOKEN: usize = r"\ud83d\ude00".len();
    let mut scanner = Scanner::new(text);
    match scanner.walk(&mut (), 0) {
        Ok(()) => Extent::Complete(scanner.at),
        Err(fault) if fault.offset + LONGEST_TOKEN > text.len() => Extent::Incomplete,
        Err(_) => Extent::Invalid,
    }
}

/// A position in JSON text.
pub(crate) struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Runs `read`, which must use up `text`.
    #[inline]
    pub(crate) fn read_all<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Scan<T>) -> Scan<T> {
        let mut scanner = Self::new(text);
        let value = read(&mut scanner)?;
        match scanner.peek() {
            None => Ok(value),
            Some(_) => Err(scanner.fault("unexpected text after the value")),
        }
    }

    #[cold]
    pub(crate) fn fault(&self, problem: &'static str) -> Fault {
        Fault { offset: self.at, problem }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is not white space.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn take(&mut self, byte: u8, edits: &mut impl Edits) -> bool {
        let found = self.peek_compacting(edits) == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, byte: u8, problem: &'static str, edits: &mut impl Edits) -> Scan<()> {
        if self.take(byte, edits) { Ok(()) } else { Err(self.fault(problem)) }
    }

    /// Steps over what follows a member or an item, and says whether another one comes.
    #[inline]
    fn has_more(&mut self, close: u8, edits: &mut impl Edits) -> Scan<bool> {
        if self.take(b',', edits) {
            return Ok(true);
        }
        let problem = if close == b'}' { "expected `,` or `}`" } else { "expected `,` or `]`" };
        self.expect(close, problem, edits).map(|()| false)
    }

    /// Reads an object. `member` gets each key and must read its value.
    #[inline]
    pub(crate) fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Scan<()>,
    ) -> Scan<()> {
        self.expect(b'{', "expected an object", &mut ())?;
        let mut more = !self.take(b'}', &mut ());
        while more {
            self.expect(b'"', "expected a key in double quotes", &mut ())?;
            let key = self.string()?;
            self.expect(b':', "expected `:`", &mut ())?;
            member(self, key)?;
            more = self.has_more(b'}', &mut ())?;
        }
        Ok(())
    }

    /// Reads an array. `item` must read each value.
    #[inline]
    pub(crate) fn array(&mut self, mut item: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        self.expect(b'[', "expected an array", &mut ())?;
        let mut more = !self.take(b']', &mut ());
        while more {
            item(self)?;
            more = self.has_more(b']', &mut ())?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn members_into(
        &mut self,
        members: &mut Vec<(Cow<'a, str>, Value<'a>)>,
    ) -> Scan<()> {
        self.object(|scanner, key| scanner.value().map(|value| members.push((key, value))))
    }

    #[inline]
    pub(crate) fn value(&mut self) -> Scan<Value<'a>> {
        match self.peek() {
            Some(b'"') => {
                self.at += 1;
                self.string().map(Value::Str)
            }
            Some(b'-' | b'0'..=b'9') => Ok(self.number()?.value()),
            Some(b'{' | b'[') => self.compact().map(Value::Nested),
            _ => Ok(self.word()?.map_or(Value::Null, Value::Bool)),
        }
    }

    /// Steps over one value and returns it as written.
    pub(crate) fn raw(&mut self) -> Scan<&'a str> {
        self.peek();
        let start = self.at;
        self.walk(&mut (), 0)?;
        Ok(&self.text[start..self.at])
    }

    /// `true`, `false` or `null`.
    #[inline]
    fn word(&mut self) -> Scan<Option<bool>> {
        let (length, value) = match self.rest() {
            [b't', b'r', b'u', b'e', ..] => (4, Some(true)),
            [b'f', b'a', b'l', b's', b'e', ..] => (5, Some(false)),
            [b'n', b'u', b'l', b'l', ..] => (4, None),
            [b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..] => {
                return Err(self.fault("JSON has no NaN or Infinity; write null or a string"));
            }
            _ => return Err(self.fault("expected a value")),
        };
        self.at += length;
        Ok(value)
    }

    #[inline]
    fn number(&mut self) -> Scan<Literal<'a>> {
        let literal = Literal::scan(&self.text[self.at..]);
        self.at += literal.as_ref().map_or_else(|&offset| offset, |literal| literal.text.len());
        literal.map_err(|_| self.fault("expected a digit"))
    }

    /// The rest of a string whose opening quote has been read.
    #[inline]
    fn string(&mut self) -> Scan<Cow<'a, str>> {
        let plain = self.plain_text();
        if self.rest().first() != Some(&b'"') {
            return self.escaped_string(plain).map(Cow::Owned);
        }
        self.at += 1;
        Ok(Cow::Borrowed(plain))
    }

    #[inline]
    fn plain_text(&mut self) -> &'a str {
        let start = self.at;
        self.at += plain_len(self.rest());
        &self.text[start..self.at]
    }

    fn escaped_string(&mut self, start: &str) -> Scan<String> {
        let mut text = String::with_capacity(start.len() + 64);
        text.push_str(start);
        loop {
            match self.rest().first() {
                Some(b'"') => break,
                Some(b'\\') => text.push(self.escape()?),
                Some(_) => return Err(self.fault("a line break or control character in a string")),
                None => return Err(self.fault("a string is not closed")),
            }
            text.push_str(self.plain_text());
        }
        self.at += 1;
        Ok(text)
    }

    fn escape(&mut self) -> Scan<char> {
        let character = match self.rest().get(1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.fault("an unknown escape; write a backslash as `\\\\`")),
        };
        self.at += 2;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Scan<char> {
        const WIDTH: usize = r"\u0000".len();
        let unit = |escape: &[u8]| {
            let mut digits = escape.strip_prefix(br"\u")?.get(..4)?.iter();
            digits.try_fold(0, |unit, &b| Some(unit << 4 | char::from(b).to_digit(16)? as u16))
        };
        match char::decode_utf16(self.rest().chunks(WIDTH).map_while(unit)).next() {
            Some(Ok(character)) => {
                self.at += WIDTH * character.len_utf16();
                Ok(character)
            }
            Some(Err(_)) => Err(self.fault("half of a surrogate pair, which is not a character")),
            None => Err(self.fault("expected four hex digits after `\\u`")),
        }
    }

    /// One value without white space or needless escapes, so that equal values have equal text.
    fn compact(&mut self) -> Scan<Cow<'a, str>> {
        let start = self.at;
        let mut copy = EditedCopy { text: self.text, copied_to: start, out: String::new() };
        self.walk(&mut copy, 0)?;
        if copy.copied_to == start {
            return Ok(Cow::Borrowed(&self.text[start..self.at]));
        }
        copy.remove(self.at..self.at);
        Ok(Cow::Owned(copy.out))
    }

    #[inline]
    fn peek_compacting(&mut self, edits: &mut impl Edits) -> Option<u8> {
        let start = self.at;
        let byte = self.peek();
        if self.at > start {
            edits.remove(start..self.at);
        }
        byte
    }

    /// Checks one value, and tells `edits` what would make it compact.
    fn walk(&mut self, edits: &mut impl Edits, depth: usize) -> Scan<()> {
        let close = match self.peek_compacting(edits) {
            Some(b'{' | b'[') if depth == MAX_DEPTH => return Err(self.fault(TOO_DEEP)),
            Some(b'{') => b'}',
            Some(b'[') => b']',
            Some(b'"') => return self.walk_string(edits),
            Some(b'-' | b'0'..=b'9') => return self.number().map(drop),
            _ => return self.word().map(drop),
        };
        self.at += 1;
        let mut more = !self.take(close, edits);
        while more {
            if close == b'}' {
                self.walk_string(edits)?;
                self.expect(b':', "expected `:`", edits)?;
            }
            self.walk(edits, depth + 1)?;
            more = self.has_more(close, edits)?;
        }
        Ok(())
    }

    #[inline]
    fn walk_string(&mut self, edits: &mut impl Edits) -> Scan<()> {
        self.expect(b'"', "expected a key in double quotes", edits)?;
        let start = self.at - 1;
        if let Cow::Owned(unescaped) = self.string()? {
            edits.respell(start..self.at, &unescaped);
        }
        Ok(())
    }
}

/// Takes the changes that make a value compact, in order. `()` ignores them.
trait Edits {
    fn remove(&mut self, _range: Range<usize>) {}
    fn respell(&mut self, _string: Range<usize>, _unescaped: &str) {}
}

impl Edits for () {}

struct EditedCopy<'a> {
    text: &'a str,
    copied_to: usize,
    out: String,
}

impl Edits for EditedCopy<'_> {
    #[inline]
    fn remove(&mut self, range: Range<usize>) {
        self.out.reserve(128);
        self.out.push_str(&self.text[self.copied_to..range.start]);
        self.copied_to = range.end;
    }

    fn respell(&mut self, string: Range<usize>, unescaped: &str) {
        let mut json = Vec::with_capacity(string.len());
        write_string(unescaped, &mut json);
        self.remove(string);
        self.out.push_str(&String::from_utf8_lossy(&json));
    }
}
