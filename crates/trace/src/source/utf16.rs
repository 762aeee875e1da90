//! UTF-16 to UTF-8, for traces that passed through PowerShell's `>` or a Windows editor.

use std::io::{self, Cursor, Read};

use super::Tally;
use crate::Fault;

const BATCH_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub(super) enum ByteOrder {
    Little,
    Big,
}

pub(super) struct Transcoder<'a, R> {
    source: R,
    order: ByteOrder,
    undecoded: Vec<u8>,
    decoded: Cursor<String>,
    tally: &'a Tally,
}

impl<'a, R: Read> Transcoder<'a, R> {
    pub fn new(source: R, order: ByteOrder, tally: &'a Tally) -> Self {
        Self { source, order, undecoded: Vec::new(), decoded: Cursor::default(), tally }
    }

    /// Returns whether the source had more to give.
    fn decode_batch(&mut self) -> io::Result<bool> {
        let count = (&mut self.source).take(BATCH_BYTES).read_to_end(&mut self.undecoded)?;
        let unit = match self.order {
            ByteOrder::Little => u16::from_le_bytes,
            ByteOrder::Big => u16::from_be_bytes,
        };
        let mut pairs = self.undecoded.as_chunks::<2>().0;
        // The other half of a surrogate pair comes with the next batch.
        if let [before @ .., last] = pairs
            && (0xd800..0xdc00).contains(&unit(*last))
        {
            pairs = before;
        }
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).map(|decoded| {
            decoded.unwrap_or_else(|_| {
                self.tally.note(Fault::InvalidUnicode);
                char::REPLACEMENT_CHARACTER
            })
        });
        self.decoded = Cursor::new(text.collect());
        self.undecoded.drain(..pairs.len() * 2);
        Ok(count > 0)
    }
}

impl<R: Read> Read for Transcoder<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.decoded.read(buffer)?;
            if count > 0 || buffer.is_empty() || !self.decode_batch()? {
                return Ok(count);
            }
        }
    }
}
