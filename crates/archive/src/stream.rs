//! What can be read only from its start, such as compressed data, made to open anywhere.
//!
//! A reader that is dropped is kept where it stopped, so reading parts in order takes one pass.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::stored::{Bytes, Stored, cut};
use crate::{Budget, too_large};

/// For all archives together, since each reader holds a file and a decoder.
const MAX_IDLE_READERS: usize = 8;

static IDLE: Mutex<Vec<(Place, Bytes)>> = Mutex::new(Vec::new());
static STREAMS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
struct Place {
    stream: u64,
    position: u64,
    max_bytes: u64,
    limit: u64,
}

struct Stream<F> {
    open: F,
    start: Place,
}

pub(crate) fn new(
    open: impl Fn() -> io::Result<Bytes> + Send + Sync + 'static,
    budget: &Budget,
) -> Arc<dyn Stored> {
    let stream = STREAMS.fetch_add(1, Ordering::Relaxed);
    let start = Place { stream, position: 0, max_bytes: budget.bytes_left, limit: budget.limit };
    Arc::new(Stream { open, start })
}

impl<F: Fn() -> io::Result<Bytes> + Send + Sync> Stored for Stream<F> {
    /// All that is known beforehand.
    fn size_bytes(&self) -> u64 {
        self.start.max_bytes
    }

    fn open_at(&self, offset: u64) -> io::Result<Bytes> {
        if offset > self.start.max_bytes {
            return Err(too_large(self.start.limit).into());
        }
        let nearest = {
            let mut idle = idle();
            let fits = |place: Place| place.stream == self.start.stream && place.position <= offset;
            let before = (0..idle.len()).filter(|&at| fits(idle[at].0));
            before.max_by_key(|&at| idle[at].0.position).map(|at| idle.remove(at))
        };
        let (place, bytes) =
            nearest.map_or_else(|| (self.open)().map(|it| (self.start, it)), Ok)?;
        let mut lent = Lent { place, bytes: Some(bytes) };
        io::copy(&mut (&mut lent).take(offset - place.position), &mut io::sink())?;
        Ok(Box::new(lent))
    }
}

struct Lent {
    place: Place,
    /// Gone after an error, which must not pass for the end.
    bytes: Option<Bytes>,
}

impl Read for Lent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.take().ok_or_else(cut)?;
        let count = bytes.read(buffer)?;
        self.place.position += count as u64;
        if self.place.position > self.place.max_bytes {
            return Err(too_large(self.place.limit).into());
        }
        self.bytes = Some(bytes);
        Ok(count)
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        let mut idle = idle();
        idle.extend(self.bytes.take().map(|bytes| (self.place, bytes)));
        let oldest = (idle.len() > MAX_IDLE_READERS).then(|| idle.remove(0));
        // It may read from another stream, and give that reader back in turn.
        drop((idle, oldest));
    }
}

fn idle() -> MutexGuard<'static, Vec<(Place, Bytes)>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}
