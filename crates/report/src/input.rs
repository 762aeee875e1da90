//! Reads one input of any kind, from a source that cannot be rewound.

use std::io::{self, Read};

use kerntime_analysis::{Trace, internal};
use kerntime_runs::{Log, Runs, Text};
use kerntime_trace::{DatabaseReader, Error, Foreign, Reading};

/// Enough to see that a trace is one.
const GLANCE_BYTES: u64 = 16 << 10;
/// JSON says what it is in its first keys.
const JSON_HEAD_BYTES: u64 = 256 << 10;
/// A log may open with much else. A file that shows no result by then is not read further.
const LOG_HEAD_BYTES: u64 = 8 << 20;
/// A log is held whole in memory, unlike a trace.
const MAX_LOG_BYTES: u64 = 500_000_000;

/// What an input holds.
pub enum Content {
    Trace(Box<Trace>),
    Runs(Runs),
}

/// Why an input holds nothing.
#[derive(Debug, thiserror::Error)]
pub enum Unread {
    /// It is not a log, and gave no trace. If it is no trace either, what it seems to be.
    #[error("{0}")]
    Trace(kerntime_analysis::Error, Option<Foreign>),
    /// It is a log or a table that cannot be used.
    #[error("{0}")]
    Log(String),
}

/// Reads a trace, a log or a table, plain or compressed. `file` is what the report calls it, and
/// `database` reads SQLite where that is possible.
pub fn read_input(
    file: &str,
    source: &mut dyn Read,
    reading: &Reading,
    options: &kerntime_runs::Options,
    database: Option<DatabaseReader>,
) -> Result<Content, Unread> {
    let mut source = Rewindable { source, kept: Vec::new(), position: 0 };
    let head = source.head_of_log().map_err(|error| unread(Error::Io(error)))?;
    let mut whole = io::Cursor::new(source.kept).chain(source.source);
    let whole: &mut dyn Read = &mut whole;
    if head.is_some_and(|head| kerntime_runs::recognises(&head, options)) {
        let log = read_log(file, whole, reading)?;
        return kerntime_runs::read(&log, options).map(Content::Runs).map_err(Unread::Log);
    }
    let database = database.unwrap_or(&|_, _| Err(Error::NotATrace(Foreign::Database)));
    let stored = kerntime_trace::read_with_database(whole, reading, database).map_err(unread)?;
    Ok(Content::Trace(Box::new(internal::adopt_trace(stored))))
}

fn read_log(file: &str, source: &mut dyn Read, reading: &Reading) -> Result<Log, Unread> {
    let stored = kerntime_trace::read_stored_text(source, &reading.limits, MAX_LOG_BYTES);
    let too_long = "it is a log of more than 500 MB; drop its noise first, \
                    for example with `grep -v 'NCCL INFO'`";
    let stored = stored.map_err(unread)?.ok_or_else(|| Unread::Log(too_long.to_owned()))?;
    Ok(Log {
        file: file.to_owned(),
        size_bytes: stored.size_bytes,
        sha256: stored.sha256.iter().map(|byte| format!("{byte:02x}")).collect(),
        text: Text::clean(&stored.text),
    })
}

fn unread(error: Error) -> Unread {
    let foreign = if let Error::NotATrace(foreign) = error { Some(foreign) } else { None };
    Unread::Trace(internal::adopt_error(error), foreign)
}

/// Keeps what it reads, so that the start can be read again.
struct Rewindable<'a> {
    source: &'a mut dyn Read,
    kept: Vec<u8>,
    position: usize,
}

impl Rewindable<'_> {
    /// `None` for a trace or binary data.
    fn head_of_log(&mut self) -> io::Result<Option<Text>> {
        let Some(glance) = self.text(GLANCE_BYTES)? else { return Ok(None) };
        let mut marks = glance.iter().filter(|byte| !byte.is_ascii_whitespace());
        let is_json =
            matches!((marks.next(), marks.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{')));
        let head = self.text(if is_json { JSON_HEAD_BYTES } else { LOG_HEAD_BYTES })?;
        Ok(head.map(|head| Text::clean(&head)))
    }

    /// What cannot be decoded is left to the trace reader, which says why.
    fn text(&mut self, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
        self.position = 0;
        let text = match kerntime_trace::read_text(self as &mut dyn Read, max_bytes) {
            Err(Error::Io(error)) => return Err(error),
            Err(_) => return Ok(None),
            Ok(text) => text,
        };
        let start = &text[..text.len().min(JSON_HEAD_BYTES as usize)];
        let is_trace = String::from_utf8_lossy(start).contains("\"traceEvents\"");
        let is_binary = start.iter().take(512).any(|byte| (1..7).contains(byte));
        Ok((!is_trace && !is_binary).then_some(text))
    }
}

impl Read for Rewindable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.position < self.kept.len() {
            (&self.kept[self.position..]).read(buffer)?
        } else {
            let count = self.source.read(buffer)?;
            self.kept.extend_from_slice(&buffer[..count]);
            count
        };
        self.position += count;
        Ok(count)
    }
}
