//! Bytes that can be read from anywhere, any number of times.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use crate::Error;

pub type Bytes = Box<dyn Read + Send>;

pub trait Stored: Send + Sync {
    fn size_bytes(&self) -> u64;

    fn open_at(&self, offset: u64) -> io::Result<Bytes>;
}

impl Stored for Arc<[u8]> {
    fn size_bytes(&self) -> u64 {
        self.len() as u64
    }

    fn open_at(&self, offset: u64) -> io::Result<Bytes> {
        let mut bytes = io::Cursor::new(self.clone());
        bytes.set_position(offset);
        Ok(Box::new(bytes))
    }
}

pub(crate) struct Part {
    pub of: Arc<dyn Stored>,
    pub start: u64,
    pub size_bytes: u64,
}

impl Stored for Part {
    fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    fn open_at(&self, offset: u64) -> io::Result<Bytes> {
        let bytes = self.of.open_at(self.start.saturating_add(offset))?;
        Ok(Box::new(Exactly(bytes.take(self.size_bytes.saturating_sub(offset)))))
    }
}

/// Fails if its source ends early.
struct Exactly(io::Take<Bytes>);

impl Read for Exactly {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(cut().into()),
            count => Ok(count),
        }
    }
}

pub(crate) fn cut() -> Error {
    Error::Damaged("it ends early")
}

/// For the libraries, which seek.
pub(crate) struct Seeker {
    stored: Arc<dyn Stored>,
    pub position: u64,
    bytes: Option<Bytes>,
}

impl Seeker {
    pub fn new(stored: Arc<dyn Stored>) -> Self {
        Self { stored, position: 0, bytes: None }
    }
}

impl Read for Seeker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.bytes.take().map_or_else(|| self.stored.open_at(self.position), Ok)?;
        let count = self.bytes.insert(bytes).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Seeker {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.stored.size_bytes().checked_add_signed(offset),
        };
        let position = position.ok_or_else(cut)?;
        self.bytes.take_if(|_| position != self.position);
        self.position = position;
        Ok(position)
    }
}
