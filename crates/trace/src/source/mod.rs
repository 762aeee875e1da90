//! Stored bytes to UTF-8 text: a stack of `Read` adapters, each chosen by content.

mod gzip;
mod meter;
mod utf16;
mod zstd;

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, BufReader, Read};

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

/// Undoes compression and text encoding.
pub(crate) fn decode<'a>(
    stored: impl Read + 'a,
    tally: &'a Tally,
    limits: &Limits,
) -> Result<Box<dyn Read + 'a>, Error> {
    let mut source: Box<dyn Read + 'a> = Box::new(stored);
    let mut head = take_head(&mut source)?;
    for _ in 0..MAX_COMPRESSION_LAYERS {
        let is_gzip = gzip::starts_member(&head);
        if !is_gzip && !zstd::starts_frame(&head) {
            break;
        }
        let packed = BufReader::with_capacity(COMPRESSED_BUFFER_BYTES, rejoin(head, source));
        let unpacked: Box<dyn Read> = if is_gzip {
            Box::new(gzip::Members::new(packed, tally))
        } else {
            Box::new(zstd::Frames::new(packed, tally))
        };
        source = Box::new(meter::Expansion::new(unpacked, tally, limits.max_expansion));
        head = take_head(&mut source)?;
    }

    let (mark_len, utf16) = match head[..] {
        [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] => return Err(Error::NotATrace(Foreign::Utf32)),
        [0xef, 0xbb, 0xbf, ..] => (3, None),
        [0xff, 0xfe, ..] => (2, Some(utf16::ByteOrder::Little)),
        [0xfe, 0xff, ..] => (2, Some(utf16::ByteOrder::Big)),
        [b'\t'..=b'{', 0, b'\t'..=b'}', 0] => (0, Some(utf16::ByteOrder::Little)),
        [0, b'\t'..=b'{', 0, b'\t'..=b'}'] => (0, Some(utf16::ByteOrder::Big)),
        _ => (0, None),
    };
    let text = rejoin(head.split_off(mark_len), source);
    if let Some(order) = utf16 {
        tally.note(Fault::Utf16);
        return Ok(Box::new(utf16::Transcoder::new(text, order, tally)));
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
