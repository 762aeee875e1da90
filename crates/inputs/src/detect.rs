//! The start of a file, which says how to read the rest.

use std::io::{self, Read};

use kerntime_report::Report;
use kerntime_trace::{Error, Foreign, Format};
use memchr::memmem;
use serde::de::IgnoredAny;

/// Enough to see that most traces are one.
const GLANCE_BYTES: u64 = 16 << 10;
/// JSON says what it is in its first keys.
const HEAD_BYTES: u64 = 256 << 10;
/// Pictures, documents, programs, Parquet, NumPy, HDF5, GGUF and pickles.
const OTHER_BINARIES: [&[u8]; 14] = [
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"%PDF",
    b"\x7fELF",
    b"\xcf\xfa\xed\xfe",
    PARQUET,
    b"\x93NUMPY",
    b"\x89HDF",
    b"GGUF",
    b"\x80\x02",
    b"\x80\x03",
    b"\x80\x04",
    b"\x80\x05",
];
const PARQUET: &[u8] = b"PAR1";

/// Decompressed, and as UTF-8. Empty if it cannot be decoded; the trace reader then says why.
pub(crate) struct Head(pub Vec<u8>);

impl Head {
    /// Also returns the source as it was before, though that cannot be rewound.
    pub fn read<R: Read>(source: R) -> io::Result<(Self, impl Read)> {
        let mut source = Rewindable { source, kept: Vec::new(), position: 0 };
        let mut head = source.head(GLANCE_BYTES)?;
        if head.0.len() as u64 == GLANCE_BYTES && !head.has(b"\"traceEvents\"") {
            head = source.head(HEAD_BYTES)?;
        }
        Ok((head, io::Cursor::new(source.kept).chain(source.source)))
    }

    pub fn has(&self, mark: &[u8]) -> bool {
        memmem::find(&self.0, mark).is_some()
    }

    /// Whether it is a trace, or what is left of one.
    pub fn has_events(&self) -> bool {
        let is_a_list = self.0.trim_ascii_start().starts_with(b"[");
        self.has(b"\"traceEvents\"") || (self.has(b"\"ph\"") && (is_a_list || self.has(b"\"ts\"")))
    }

    /// Whether it is in one of the other formats that give a trace.
    pub fn is_profile(&self) -> bool {
        Format::detect(&self.0).is_some()
    }

    pub fn starts_as_stored(&self) -> bool {
        self.0.trim_ascii_start().starts_with(b"{") && Report::may_start(&self.0)
    }

    /// Whether it is what is left of a report.
    pub fn has_results_of_traces(&self) -> bool {
        self.has(b"\"window_source\"") && self.has(b"\"sha256\"")
    }

    pub fn is_empty_list(&self) -> bool {
        self.0.iter().filter(|byte| !byte.is_ascii_whitespace()).eq(b"[]")
    }

    /// Zeros and bytes of another encoding do not count, since logs have both.
    pub fn is_binary(&self) -> bool {
        self.0.iter().take(512).any(|byte| (1..7).contains(byte))
            || self.is_of_other_binary()
            || matches!(Foreign::from_head(&self.0), Foreign::Archive(_))
            || matches!(Format::detect(&self.0), Some(Format::OnDisk(_) | Format::XPlane))
    }

    pub fn is_of_other_binary(&self) -> bool {
        let start = &self.0[..self.0.len().min(512)];
        // `torch.save` writes a zip archive that starts with this entry.
        let is_a_checkpoint = self.is_zip() && memmem::find(start, b"/data.pkl").is_some();
        is_a_checkpoint || OTHER_BINARIES.iter().any(|signature| start.starts_with(signature))
    }

    pub fn is_zip(&self) -> bool {
        self.0.starts_with(b"PK")
    }

    pub fn is_parquet(&self) -> bool {
        self.0.starts_with(PARQUET)
    }

    /// Whether it starts JSON that goes on beyond it. A log may open with its configuration, which
    /// ends, and so does the first of many JSON Lines.
    pub fn starts_a_long_document(&self) -> bool {
        let mut marks = self.0.iter().filter(|byte| !byte.is_ascii_whitespace());
        let is_json = match (marks.next(), marks.next()) {
            (Some(b'{'), second) => second != Some(&b'\''),
            (first, second) => (first, second) == (Some(&b'['), Some(&b'{')),
        };
        let mut documents = serde_json::Deserializer::from_slice(&self.0).into_iter::<IgnoredAny>();
        is_json && self.0.len() as u64 == HEAD_BYTES && !matches!(documents.next(), Some(Ok(_)))
    }
}

/// Keeps what it reads, so that the start can be read again.
struct Rewindable<R> {
    source: R,
    kept: Vec<u8>,
    position: usize,
}

impl<R: Read> Rewindable<R> {
    fn head(&mut self, max_bytes: u64) -> io::Result<Head> {
        self.position = 0;
        match kerntime_trace::read_text(self as &mut dyn Read, max_bytes) {
            Err(Error::Io(error)) => Err(error),
            text => Ok(Head(text.unwrap_or_default())),
        }
    }
}

impl<R: Read> Read for Rewindable<R> {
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
