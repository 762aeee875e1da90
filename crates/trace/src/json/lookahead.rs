//! Judges damaged text by what follows it: where a string really ends, and where reading can
//! start again.
//!
//! Each answer is final or [`Stop::Incomplete`], so none depends on where a block of text ends.

use super::{Stop, skip_space};

/// The keys of the Trace Event Format.
const EVENT_KEYS: [&[u8]; 16] = [
    b"ph", b"cat", b"name", b"pid", b"tid", b"ts", b"dur", b"args", b"id", b"bp", b"s", b"tts",
    b"tdur", b"cname", b"sf", b"id2",
];
/// The top-level keys worth finding again after unreadable text.
const DOCUMENT_KEYS: [&[u8]; 3] = [b"traceEvents", b"distributedInfo", b"deviceProperties"];

/// Zeros in a row are no part of a name: a crash left a hole there, and whole events may be in it.
const HOLE: &[u8] = &[0; 4];

/// Where a value stands, which decides what may follow it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    EventMember,
    Member,
    Element,
}

/// A position from which the document makes sense again.
#[derive(Clone, Copy)]
pub(crate) enum Restart {
    Event(usize),
    DocumentKey(usize),
}

/// The text that has arrived so far.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub bytes: &'a [u8],
    /// Whether the input ends where `bytes` does.
    pub is_last: bool,
}

impl<'a> Text<'a> {
    /// The next byte that is not white space, and its position.
    pub fn next(self, from: usize) -> Result<(u8, usize), Stop> {
        let at = skip_space(self.bytes, from);
        Ok((*self.bytes.get(at).ok_or(Stop::Incomplete)?, at))
    }

    /// The key that opens at `quote` and the position after its colon, if it has one.
    pub fn key(self, quote: usize) -> Result<Option<(&'a [u8], usize)>, Stop> {
        let close = self.unescaped_quote(quote + 1)?;
        let (byte, at) = self.next(close + 1)?;
        Ok((byte == b':').then(|| (&self.bytes[quote + 1..close], at + 1)))
    }

    /// The quote that closes the string opened at `open`.
    pub fn closing_quote(self, open: usize, place: Place) -> Result<usize, Stop> {
        let first = self.unescaped_quote(open + 1)?;
        if self.may_follow_value(first + 1, place)? {
            return Ok(first);
        }
        // The writer escaped nothing, so any quote may be the end, even one after a backslash.
        for offset in memchr::memchr3_iter(b'"', b'}', b'\n', &self.bytes[open + 1..]) {
            let at = open + 1 + offset;
            if self.bytes[at] == b'"' && self.surely_follows_value(at + 1, place)? {
                let has_hole = memchr::memmem::find(&self.bytes[open..at], HOLE).is_some();
                return if has_hole { Err(Stop::Malformed) } else { Ok(at) };
            }
            if self.restart_at(at)?.is_some() {
                return Err(Stop::Malformed);
            }
        }
        Err(Stop::Incomplete)
    }

    /// The first restart from `from` on, or else the position from which to search again when
    /// more text has arrived.
    pub fn find_restart(self, from: usize) -> Result<Restart, usize> {
        for offset in memchr::memchr3_iter(b'"', b'}', b'\n', &self.bytes[from..]) {
            match self.restart_at(from + offset) {
                Ok(Some(restart)) => return Ok(restart),
                Err(_) if !self.is_last => return Err(from + offset),
                _ => {}
            }
        }
        Err(self.bytes.len())
    }

    /// A document key at `at`, or an event after the `},` or the line break at `at`.
    fn restart_at(self, at: usize) -> Result<Option<Restart>, Stop> {
        let (byte, open) = match self.bytes[at] {
            b'"' => {
                let found = self.is_key_among(at, &DOCUMENT_KEYS)?;
                return Ok(found.then_some(Restart::DocumentKey(at)));
            }
            b'}' => match self.next(at + 1)? {
                (b',', comma) => self.next(comma + 1)?,
                _ => return Ok(None),
            },
            // Only the last of several blank lines looks ahead, which keeps the search linear.
            _ => {
                let mut line = self.bytes[at + 1..].iter().copied().zip(at + 1..);
                line.find(|(byte, _)| !matches!(byte, b' ' | b'\t')).ok_or(Stop::Incomplete)?
            }
        };
        let found = byte == b'{' && self.is_key_among(open + 1, &EVENT_KEYS)?;
        Ok(found.then_some(Restart::Event(open)))
    }

    /// Looks no further than the longest of `keys`, however far away the next quote is.
    fn is_key_among(self, from: usize, keys: &[&[u8]]) -> Result<bool, Stop> {
        let (b'"', quote) = self.next(from)? else {
            return Ok(false);
        };
        let rest = &self.bytes[quote + 1..];
        for key in keys {
            match rest.strip_prefix(*key) {
                Some([b'"', ..]) => return Ok(self.next(quote + key.len() + 2)?.0 == b':'),
                _ if key.starts_with(rest) => return Err(Stop::Incomplete),
                _ => {}
            }
        }
        Ok(false)
    }

    fn unescaped_quote(self, mut from: usize) -> Result<usize, Stop> {
        loop {
            let rest = self.bytes.get(from..).ok_or(Stop::Incomplete)?;
            let at = from + memchr::memchr3(b'"', b'\\', 0, rest).ok_or(Stop::Incomplete)?;
            from = match self.bytes[at] {
                b'"' => return Ok(at),
                b'\\' => at + 2,
                _ if self.bytes[at..].starts_with(HOLE) => return Err(Stop::Malformed),
                _ => at + 1,
            };
        }
    }

    /// True wherever valid JSON goes on, and past a comma too many or too few.
    fn may_follow_value(self, from: usize, place: Place) -> Result<bool, Stop> {
        let (mut byte, mut at) = self.next(from)?;
        if place == Place::Element {
            return Ok(matches!(byte, b',' | b']'));
        }
        while byte == b',' {
            (byte, at) = self.next(at + 1)?;
        }
        match byte {
            b'}' => Ok(true),
            b'"' if at == from => Ok(false),
            b'"' => Ok(self.key(at)?.is_some()),
            _ => Ok(false),
        }
    }

    /// Stricter, for a string that is known to hold quotes and may hold code or JSON.
    fn surely_follows_value(self, from: usize, place: Place) -> Result<bool, Stop> {
        match (self.next(from)?, place) {
            ((b',', comma), Place::EventMember) => self.is_key_among(comma + 1, &EVENT_KEYS),
            ((b',', comma), _) => match self.next(comma + 1)? {
                (b'"', quote) => Ok(place == Place::Element || self.key(quote)?.is_some()),
                _ => Ok(false),
            },
            ((b']', close), Place::Element)
            | ((b'}', close), Place::Member | Place::EventMember) => {
                self.surely_follows_close(close + 1, place)
            }
            _ => Ok(false),
        }
    }

    fn surely_follows_close(self, from: usize, place: Place) -> Result<bool, Stop> {
        match (self.next(from), place) {
            (Err(_), _) if self.is_last => Ok(true),
            (Ok((b',', comma)), Place::EventMember) => Ok(self.next(comma + 1)?.0 == b'{'),
            (Ok((b']', close)), Place::EventMember) => match self.next(close + 1) {
                Err(_) if self.is_last => Ok(true),
                next => Ok(matches!(next?.0, b',' | b'}')),
            },
            (next, Place::EventMember) => next.map(|_| false),
            (next, _) => Ok(matches!(next?.0, b',' | b']' | b'}')),
        }
    }
}
