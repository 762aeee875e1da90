//! Stored bytes to UTF-8 text: a stack of `Read` adapters, each chosen by content.

mod gzip;
mod meter;
mod zstd;

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
pub(crate) use meter::Hashed;

use crate::{Damage, Error, Fault, Foreign, Limits};

/// Browsers and object stores sometimes compress a compressed file again.
const MAX_COMPRESSION_LAYERS: usize = 3;
const COMPRESSED_BUFFER_BYTES: usize = 64 << 10;

/// What the layers of one input tell each other and their owner.
#[derive(Default)]
pub(crate) struct Tally {
    pub stored_bytes: Cell<u64>,
    /// How many of the stored bytes so far, counted back from the last, are zero.
    pub trailing_zeros: Cell<u64>,
    pub damage: RefCell<Damage>,
}

impl Tally {
    fn note(&self, fault: Fault) {
        self.damage.borrow_mut().note(fault);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// By the first bytes of a file.
    pub fn detect(head: &[u8]) -> Option<Self> {
        let head = head.get(..4).unwrap_or(head);
        let zstd = zstd::starts_frame(head).then_some(Self::Zstd);
        gzip::starts_member(head).then_some(Self::Gzip).or(zstd)
    }

    pub fn name(self) -> &'static str {
        ["gzip", "zstd"][self as usize]
    }

    /// What one layer of this compression holds. `note` is told if that is cut or followed by other data.
    pub fn unpack(self, packed: impl Read, note: impl Fn(Fault)) -> impl Read {
        let packed = BufReader::with_capacity(COMPRESSED_BUFFER_BYTES, packed);
        match self {
            Self::Gzip => Unpacked::Gzip(gzip::Members::new(packed, note)),
            Self::Zstd => Unpacked::Zstd(Box::new(zstd::Frames::new(packed, note))),
        }
    }
}

/// Unlike a `dyn Read`, it can go to another thread if its parts can.
enum Unpacked<G, Z> {
    Gzip(G),
    Zstd(Z),
}

impl<G: Read, Z: Read> Read for Unpacked<G, Z> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(members) => members.read(buffer),
            Self::Zstd(frames) => frames.read(buffer),
        }
    }
}

/// Undoes compression and text encoding.
pub(crate) fn decode<'a>(
    stored: impl Read + 'a,
    tally: &'a Tally,
    limits: &Limits,
) -> Result<Box<dyn Read + 'a>, Error> {
    let mut source: Box<dyn Read + 'a> = Box::new(stored);
    let mut head = take_head(&mut source)?;
    for _ in 0..MAX_COMPRESSION_LAYERS {
        let Some(compression) = Compression::detect(&head) else { break };
        let unpacked = compression.unpack(rejoin(head, source), |fault| tally.note(fault));
        source = Box::new(meter::Expansion::new(unpacked, tally, limits.max_expansion));
        head = take_head(&mut source)?;
    }

    let (mark_len, utf16) = match head[..] {
        [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] => return Err(Error::NotATrace(Foreign::Utf32)),
        [0xef, 0xbb, 0xbf, ..] => (3, None),
        [0xff, 0xfe, ..] => (2, Some(UTF_16LE)),
        [0xfe, 0xff, ..] => (2, Some(UTF_16BE)),
        [b'\t'..=b'{', 0, b'\t'..=b'}', 0] => (0, Some(UTF_16LE)),
        [0, b'\t'..=b'{', 0, b'\t'..=b'}'] => (0, Some(UTF_16BE)),
        _ => (0, None),
    };
    let text = rejoin(head.split_off(mark_len), source);
    if utf16.is_some() {
        tally.note(Fault::Utf16);
        return Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(utf16).build(text)));
    }
    if mark_len > 0 {
        tally.note(Fault::ByteOrderMark);
    }
    Ok(Box::new(text))
}

/// Enough bytes to tell every encoding apart, or fewer at the end of the input.
fn take_head(source: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(4).read_to_end(&mut head)?;
    Ok(head)
}

fn rejoin<R: Read>(head: Vec<u8>, rest: R) -> io::Chain<io::Cursor<Vec<u8>>, R> {
    io::Cursor::new(head).chain(rest)
}

/// Passes over the zeros that block devices pad files with, and gives the next byte.
fn peek_past_padding(source: &mut impl BufRead) -> io::Result<Option<u8>> {
    loop {
        let buffer = source.fill_buf()?;
        let zeros = buffer.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(buffer.first().copied());
        }
        source.consume(zeros);
    }
}
