//! Adapters that watch bytes go by: the hash of what is stored, and the size of what it unpacks to.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

use super::Tally;
use crate::{Error, Limits};

/// Hashes and counts the stored bytes while they are still in the processor's cache.
pub(crate) struct Hashed<'a, R> {
    source: R,
    hasher: Sha256,
    tally: &'a Tally,
    hashes: bool,
    ended: bool,
}

impl<'a, R: Read> Hashed<'a, R> {
    pub fn new(source: R, tally: &'a Tally) -> Self {
        Self { source, hasher: Sha256::new(), tally, hashes: true, ended: false }
    }

    pub fn hashing(self, hashes: bool) -> Self {
        Self { hashes, ..self }
    }

    /// The hash of the whole input, including whatever no decoder asked for.
    pub fn finish(mut self) -> io::Result<[u8; 32]> {
        io::copy(&mut self, &mut io::sink())?;
        Ok(self.hasher.finalize().into())
    }
}

impl<R: Read> Read for Hashed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A file that is still being written must not be hashed further than it was scanned.
        if self.ended || buffer.is_empty() {
            return Ok(0);
        }
        let count = loop {
            match self.source.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Wrapped, so that the decoders above do not take it for damage of their own.
                result => break result.map_err(Error::Io)?,
            }
        };
        self.ended = count == 0;
        if self.hashes {
            self.hasher.update(&buffer[..count]);
        }
        let zeros = buffer[..count].iter().rev().take_while(|&&byte| byte == 0).count();
        self.tally
            .trailing_zeros
            .update(|before| zeros as u64 + if zeros == count { before } else { 0 });
        self.tally.stored_bytes.update(|total| total + count as u64);
        Ok(count)
    }
}

/// Stops a decompression bomb.
pub(super) struct Expansion<'a, R> {
    unpacked: R,
    unpacked_bytes: u64,
    tally: &'a Tally,
    limit: u64,
}

impl<'a, R> Expansion<'a, R> {
    pub fn new(unpacked: R, tally: &'a Tally, limit: u64) -> Self {
        Self { unpacked, unpacked_bytes: 0, tally, limit }
    }
}

impl<R: Read> Read for Expansion<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.unpacked.read(buffer)?;
        self.unpacked_bytes += count as u64;
        let allowed = self.tally.stored_bytes.get().saturating_mul(self.limit);
        if self.unpacked_bytes > allowed.max(Limits::EXPANSION_FREE_BYTES) {
            return Err(Error::TooMuchExpansion { limit: self.limit }.into());
        }
        Ok(count)
    }
}
