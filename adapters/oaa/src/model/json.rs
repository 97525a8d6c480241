//! The text of a payload, whose long lists are written on the compute threads.

use std::io::Write;
use std::ops::{Deref, DerefMut, Range};
use std::sync::mpsc::sync_channel;

use headrace_engine::columns::json::write_string;
use headrace_engine::{Context, Result};
use rayon::prelude::*;

use super::texts::Texts;

const ITEMS_IN_A_PIECE: usize = 1024;

/// JSON in which every member and item is followed by a comma until its bracket is closed.
#[derive(Default)]
pub(super) struct Json(Vec<u8>);

impl Json {
    #[inline]
    pub(super) fn raw(&mut self, json: &str) {
        self.0.extend_from_slice(json.as_bytes());
    }

    #[inline]
    pub(super) fn text(&mut self, text: &str) {
        write_string(text, &mut self.0);
    }

    /// One of the `texts`, which is JSON.
    #[inline(always)]
    pub(super) fn stored(&mut self, (texts, number): (&Texts, u32)) {
        texts.append(number, &mut self.0);
    }

    #[inline]
    pub(super) fn key(&mut self, key: &str) {
        self.raw("\"");
        self.raw(key);
        self.raw("\":");
    }

    #[inline]
    pub(super) fn close(&mut self, bracket: &str) {
        self.0.pop_if(|last| *last == b',');
        self.raw(bracket);
    }

    /// Writes an object but for its closing brace, so that more members can follow.
    pub(super) fn open(&mut self, members: &serde_json::Value) {
        self.raw(&members.to_string());
        self.0.pop();
        self.raw(",");
    }

    /// With all but ASCII escaped.
    fn into_ascii(self) -> Result<Vec<u8>> {
        if self.0.is_ascii() {
            return Ok(self.0);
        }
        let (mut escaped, mut rest) = (Vec::with_capacity(self.0.len() * 9 / 8), &self.0[..]);
        loop {
            let words = rest.as_chunks::<16>().0.iter().take_while(|word| word.is_ascii()).count();
            let plain = rest[16 * words..].iter().take_while(|byte| byte.is_ascii()).count();
            let (plain, other) = rest.split_at(16 * words + plain);
            escaped.extend_from_slice(plain);
            let letters;
            (letters, rest) = other.split_at(other.iter().take_while(|b| !b.is_ascii()).count());
            for unit in str::from_utf8(letters)?.encode_utf16() {
                let digit = |shift: u16| b"0123456789abcdef"[usize::from(unit >> shift & 15)];
                escaped.extend([b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
            }
            if rest.is_empty() {
                return Ok(escaped);
            }
        }
    }
}

/// A payload on its way out.
pub(super) struct Writer<'a> {
    json: Json,
    out: &'a mut dyn Write,
    context: &'a Context,
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut dyn Write, context: &'a Context) -> Self {
        Self { json: Json::default(), out, context }
    }

    /// Adds what `write` makes of each range of `0..count`, in order.
    pub(super) fn items(
        &mut self,
        count: usize,
        write: impl Fn(Range<usize>, &mut Json) + Sync,
    ) -> Result<()> {
        let piece = |&start: &usize| {
            let mut json = Json(Vec::with_capacity(256 * ITEMS_IN_A_PIECE.min(count)));
            write(start..count.min(start + ITEMS_IN_A_PIECE), &mut json);
            json.into_ascii()
        };
        let (context, starts) =
            (self.context, Vec::from_iter((0..count).step_by(ITEMS_IN_A_PIECE)));
        std::thread::scope(|scope| {
            let (made, rounds) = sync_channel::<Result<Vec<_>>>(0);
            // The next pieces are made while these are written.
            scope.spawn(move || {
                starts.chunks(2 * context.threads()).try_for_each(|round| {
                    made.send(context.compute(|| round.par_iter().map(&piece).collect())).ok()
                })
            });
            for round in rounds {
                round?.iter().try_for_each(|piece| self.add(piece))?;
            }
            Ok(())
        })
    }

    /// The last comma is held back, for `close` may want it gone.
    fn add(&mut self, piece: &[u8]) -> Result<()> {
        let Some(items) = piece.strip_suffix(b",") else { return Ok(()) };
        self.flush()?;
        self.out.write_all(items)?;
        self.raw(",");
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        Ok(self.out.write_all(&std::mem::take(&mut self.json).into_ascii()?)?)
    }
}

impl Deref for Writer<'_> {
    type Target = Json;

    fn deref(&self) -> &Json {
        &self.json
    }
}

impl DerefMut for Writer<'_> {
    fn deref_mut(&mut self) -> &mut Json {
        &mut self.json
    }
}
