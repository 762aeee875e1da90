//! Feeds the document with blocks of text, and joins the values that straddle two of them.

use super::ScannedRun;
use super::document::Document;
use crate::json::lookahead::Text;
use crate::{Error, Reading, Trace};

/// Most straddling events end within this many bytes of the next block.
const FIRST_JOIN_BYTES: usize = 2048;

pub(crate) struct Scanner {
    document: Document,
    /// The start of a value whose end has not arrived.
    carry: Vec<u8>,
    /// The carry is parsed again once it is this long. Doubling keeps a huge value linear.
    retry_len: usize,
    max_value_bytes: usize,
}

impl Scanner {
    pub fn new(reading: &Reading) -> Self {
        Self {
            document: Document::new(reading),
            carry: Vec::new(),
            retry_len: 0,
            max_value_bytes: reading.limits.max_value_bytes,
        }
    }

    pub fn feed(&mut self, mut block: &[u8]) -> Result<(), Error> {
        while !self.carry.is_empty() && !block.is_empty() {
            let joined = block.len().min(self.carry.len().max(FIRST_JOIN_BYTES));
            self.carry.extend_from_slice(&block[..joined]);
            if self.carry.len() >= self.retry_len {
                let done = self.document.advance(Text { bytes: &self.carry, is_last: false })?;
                let left = self.carry.len() - done;
                if left <= joined {
                    self.carry.clear();
                    block = &block[joined - left..];
                    break;
                }
                self.carry.drain(..done);
                self.retry_len = left.saturating_mul(2).min(self.max_value_bytes.saturating_add(1));
            }
            block = &block[joined..];
        }
        if self.carry.is_empty() {
            let done = self.document.advance(Text { bytes: block, is_last: false })?;
            self.carry.extend_from_slice(&block[done..]);
            self.retry_len = 0;
        }
        Ok(())
    }

    /// Feeds a block in which a scout has read `run`. The scout's work is used only if the text
    /// before it leads exactly there, so a wrong guess costs time and nothing else.
    pub fn feed_scouted(&mut self, block: &[u8], run: ScannedRun) -> Result<(), Error> {
        self.feed(&block[..run.bytes.start])?;
        if !self.carry.is_empty() || !self.document.expects_event() {
            return self.feed(&block[run.bytes.start..]);
        }
        self.document.accept_events(run.events, run.bytes.len(), run.then)?;
        self.feed(&block[run.bytes.end..])
    }

    pub fn finish(mut self) -> Result<Trace, Error> {
        self.document.advance(Text { bytes: &self.carry, is_last: true })?;
        self.document.finish()
    }
}
