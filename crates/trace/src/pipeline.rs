//! Shares the work of reading among threads.
//!
//! The caller's thread reads, hashes and inflates. With a second thread, that one scans. With
//! more, scouts scan blocks side by side and the scanner only stitches their results together.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, Scope};

use crate::scan::{ScannedRun, Scanner, Scout};
use crate::source::{self, Hashed, Tally};
use crate::{Error, Fault, Foreign, Format, Limits, OnDisk, Reading, Trace};
use crate::{clocks, impossible, producers, rocprof, xplane};

const SNIFFED_BYTES: u64 = 16 << 10;
/// No compressed stream has this many zeros in a row, so they fill the place of lost data.
const ZERO_FILL_BYTES: u64 = 64;

/// Blocks on their way to the scanner, which bounds the memory that text takes.
const BLOCKS_IN_FLIGHT: usize = 16;
/// Hashing or inflating cannot feed more scouts than this.
const MAX_SCOUTS: usize = 4;

/// A trace, and the identity of the bytes that it came from.
#[derive(Clone, Debug)]
pub struct StoredTrace {
    pub trace: Trace,
    pub size_bytes: u64,
    pub sha256: [u8; 32],
}

/// Turns the bytes of a format that takes a file system into a trace.
pub type DiskReader<'a> = &'a dyn Fn(OnDisk, &mut dyn Read, &Reading) -> Result<Trace, Error>;

impl std::ops::Deref for StoredTrace {
    type Target = Trace;

    fn deref(&self) -> &Trace {
        &self.trace
    }
}

/// Reads a plain, gzip or zstd trace to its end.
pub fn read(input: impl Read, reading: &Reading) -> Result<StoredTrace, Error> {
    read_with_disk(input, reading, None)
}

/// The same, but what takes a file system is handed to `disk`.
pub fn read_with_disk(
    input: impl Read,
    reading: &Reading,
    disk: Option<DiskReader>,
) -> Result<StoredTrace, Error> {
    let mut reading = *reading;
    reading.limits.max_depth = reading.limits.max_depth.min(Limits::DEPTH_CEILING);
    let tally = Tally::default();
    let mut stored = Hashed::new(input, &tally).hashing(reading.hashes);
    let mut trace =
        read_content(source::decode(&mut stored, &tally, &reading.limits)?, &reading, disk)?;
    let sha256 = stored.finish()?;
    trace.damage.add(&tally.damage.borrow());
    trace.damage.add(&trace.metadata.earlier_damage);
    refuse_zero_fill(&tally)?;
    trace.finish();
    trace.note_unknown_events();
    impossible::drop_impossible(&mut trace);
    clocks::drop_other_clock(&mut trace);
    impossible::drop_strays(&mut trace);
    Ok(StoredTrace { trace, size_bytes: tally.stored_bytes.get(), sha256 })
}

/// The decoder takes zeros for copies of earlier text, and so makes events up.
fn refuse_zero_fill(tally: &Tally) -> Result<(), Error> {
    let is_cut = tally.damage.borrow().count(Fault::CutStream) > 0;
    if is_cut && tally.trailing_zeros.get() >= ZERO_FILL_BYTES {
        return Err(Error::ZeroFilled);
    }
    Ok(())
}

/// What was made of a document's text, and the identity of the bytes that it came from.
pub struct StoredText<T> {
    pub text: T,
    pub size_bytes: u64,
    pub sha256: [u8; 32],
    /// False if its compressed stream breaks off, or has other data after it.
    pub is_whole: bool,
}

impl<T> StoredText<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> StoredText<U> {
        let Self { text, size_bytes, sha256, is_whole } = self;
        StoredText { text: convert(text), size_bytes, sha256, is_whole }
    }
}

/// Streams any document to `take` as UTF-8. That reads to the end, or gives up with `None`.
pub fn read_stored_text<T>(
    input: impl Read,
    limits: &Limits,
    take: impl FnOnce(&mut dyn Read) -> io::Result<Option<T>>,
) -> Result<Option<StoredText<T>>, Error> {
    let tally = Tally::default();
    let mut stored = Hashed::new(input, &tally);
    let Some(text) = take(&mut source::decode(&mut stored, &tally, limits)?)? else {
        return Ok(None);
    };
    let sha256 = stored.finish()?;
    refuse_zero_fill(&tally)?;
    let is_whole = tally.damage.borrow().iter().all(|(fault, _)| !fault.loses_data());
    Ok(Some(StoredText { text, size_bytes: tally.stored_bytes.get(), sha256, is_whole }))
}

/// The first `max_bytes` of any document as UTF-8, whatever compression and encoding it is in.
pub fn read_text(input: impl Read, max_bytes: u64) -> Result<Vec<u8>, Error> {
    let (tally, mut text) = (Tally::default(), Vec::new());
    source::decode(Hashed::new(input, &tally), &tally, &Limits::default())?
        .take(max_bytes)
        .read_to_end(&mut text)?;
    Ok(text)
}

fn read_content(
    mut content: impl Read,
    reading: &Reading,
    disk: Option<DiskReader>,
) -> Result<Trace, Error> {
    let mut head = Vec::new();
    (&mut content).take(SNIFFED_BYTES).read_to_end(&mut head)?;
    let (mut whole, limits) = (head.chain(content), &reading.limits);
    let mut trace = match Format::detect(&head) {
        Some(Format::OnDisk(format)) => {
            return disk.ok_or(Error::NotATrace(format.into()))?(format, &mut whole, reading);
        }
        Some(Format::RocprofJson) => return rocprof::json::read(whole, limits),
        Some(Format::RocprofCsv { delimiter }) => {
            return rocprof::csv::read(whole, delimiter, limits);
        }
        Some(Format::XPlane) => xplane::read(whole, limits)?,
        None if Foreign::is_perfetto(&head) => return Err(Error::NotATrace(Foreign::Perfetto)),
        None => scan(Blocks { text: whole, block_bytes: reading.block_bytes.max(1) }, reading)?,
    };
    producers::finish(&mut trace);
    Ok(trace)
}

struct Blocks<R> {
    text: R,
    block_bytes: usize,
}

impl<R: Read> Blocks<R> {
    /// Replaces `block` with the next one, and returns whether more may follow.
    fn refill(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        block.resize(self.block_bytes, 0);
        let mut filled = 0;
        while filled < block.len() {
            match self.text.read(&mut block[filled..])? {
                0 => block.truncate(filled),
                count => filled += count,
            }
        }
        Ok(filled == self.block_bytes)
    }
}

fn scan(mut blocks: Blocks<impl Read>, reading: &Reading) -> Result<Trace, Error> {
    let mut scanner = Scanner::new(reading);
    let mut block = Vec::new();
    loop {
        let has_more = blocks.refill(&mut block)?;
        scanner.feed(&block)?;
        if !has_more {
            return scanner.finish();
        }
        // Only now, so that small files and files that are no traces start no thread.
        if reading.threads > 1 {
            return thread::scope(|scope| scan_on_threads(scope, blocks, scanner, *reading));
        }
    }
}

type Scouted = (Vec<u8>, Option<ScannedRun>);

fn scan_on_threads<'scope>(
    scope: &'scope Scope<'scope, '_>,
    mut blocks: Blocks<impl Read>,
    mut scanner: Scanner,
    reading: Reading,
) -> Result<Trace, Error> {
    // Blocks go down the lanes in turn and are collected in turn, which keeps their order.
    let lanes = if reading.threads == 2 {
        vec![sync_channel(BLOCKS_IN_FLIGHT)]
    } else {
        let scouts = (reading.threads - 1).min(MAX_SCOUTS);
        let lanes = (0..scouts).map(|_| lane_with_scout(scope, reading, BLOCKS_IN_FLIGHT / scouts));
        lanes.collect::<io::Result<_>>()?
    };
    let (entrances, exits): (Vec<_>, Vec<_>) = lanes.into_iter().unzip();
    let (recycle, recycled) = channel();

    let scanning = thread::Builder::new().spawn_scoped(scope, move || {
        for (block, run) in exits.iter().cycle().map_while(|exit| exit.recv().ok()) {
            match run {
                Some(run) => scanner.feed_scouted(&block, run)?,
                None => scanner.feed(&block)?,
            }
            // The reader may be done already.
            let _ = recycle.send(block);
        }
        Ok::<_, Error>(scanner)
    })?;

    let mut has_more = Ok(true);
    for entrance in entrances.iter().cycle() {
        let mut block = recycled.try_recv().unwrap_or_default();
        has_more = blocks.refill(&mut block);
        let is_delivered = has_more.is_ok() && entrance.send((block, None)).is_ok();
        if !is_delivered || matches!(has_more, Ok(false)) {
            break;
        }
    }
    drop(entrances);

    // The scanner's error lies earlier in the input, so one thread would meet it first too.
    let scanner = scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    has_more?;
    scanner.finish()
}

fn lane_with_scout<'scope>(
    scope: &'scope Scope<'scope, '_>,
    reading: Reading,
    capacity: usize,
) -> io::Result<(SyncSender<Scouted>, Receiver<Scouted>)> {
    let (entrance, unread) = sync_channel::<Scouted>(capacity);
    let (scouted, exit) = sync_channel(1);
    thread::Builder::new().spawn_scoped(scope, move || {
        let mut scout = Scout::new(&reading);
        for (block, _) in unread {
            let run = scout.scan(&block);
            if scouted.send((block, run)).is_err() {
                break;
            }
        }
    })?;
    Ok((entrance, exit))
}
