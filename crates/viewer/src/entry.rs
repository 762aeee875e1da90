//! One file that was given, and what it turned out to hold.

use std::cell::OnceCell;
use std::io::Read;
use std::sync::Arc;

use kerntime_analysis::{Analysis, Options, analyse};
use kerntime_evidence::signature::AllowedSigners;
use kerntime_evidence::{Evidence, Fingerprint, MAX_DOCUMENT_BYTES};
use kerntime_inputs::{Content, File, Holding, Refusal};
use kerntime_joined::Joined;
use kerntime_report::Report;
use kerntime_trace::Reading;

use crate::events::Outline;

const HEAD_BYTES: u64 = 64 << 10;
/// Anything larger must say at its start that it is ours, or it is not read whole.
const UNMARKED_BYTES: u64 = 32_000_000;

/// The means to read a file from its start, any number of times.
pub trait Source: Send {
    fn size_bytes(&self) -> u64;

    /// An error is the cause, in words.
    fn bytes(&self) -> Result<Box<dyn Read + '_>, String>;

    /// Reads it as `file`.
    fn content(
        &self,
        file: &File,
        reading: Reading,
        run_options: &kerntime_logs::Options,
    ) -> Result<Content, Refusal>;
}

/// How a file came to be open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// On the command line, where its place may mean something.
    Typed,
    Dropped,
    /// It leaves when a real file comes.
    Sample,
}

/// The results of one file.
pub struct Results {
    pub holding: Holding,
    /// Those of a trace, if they are at hand; else it is read again when they are needed.
    pub events: Option<Arc<Joined>>,
    pub(crate) outline: Option<Arc<Outline>>,
}

impl Results {
    pub fn new(content: Content, options: &Options) -> Result<Self, Refusal> {
        let mut events = None;
        let holding = content.map_trace(|trace| {
            let joined = events.insert(Arc::new(Joined::new(trace, options.settings())));
            analyse(joined).map(Box::new)
        })?;
        let outline = events.as_deref().map(Outline::new).map(Arc::new);
        Ok(Self { holding, events, outline })
    }
}

pub(crate) struct Entry {
    pub id: u32,
    /// Under the name that it was read with.
    pub file: File,
    pub arrival: Arrival,
    pub source: Box<dyn Source>,
    /// What it is by itself, whatever lies beside it.
    pub outcome: Result<Holding, Refusal>,
    pub outline: Option<Arc<Outline>>,
    pub evidence: Option<Evidence>,
    /// Why it is no evidence, though it looks like some.
    pub fault_as_evidence: Option<String>,
    /// Whether it has the form of a file of allowed signers.
    pub lists_signers: bool,
    sha256: OnceCell<Option<String>>,
}

impl Entry {
    /// It holds nothing until it is given its results.
    pub fn new(id: u32, file: File, source: Box<dyn Source>, arrival: Arrival) -> Self {
        Self {
            id,
            file,
            arrival,
            source,
            outcome: Err(Refusal::Unread("it was not read".into())),
            outline: None,
            evidence: None,
            fault_as_evidence: None,
            lists_signers: false,
            sha256: OnceCell::new(),
        }
    }

    /// What is no trace may be evidence, and a published result is evidence too.
    pub fn hold(&mut self, results: Result<Results, Refusal>, options: &kerntime_logs::Options) {
        self.outline = results.as_ref().ok().and_then(|it| it.outline.clone());
        self.outcome = results.map(|it| it.holding);
        let may_be_one = self.analysis().is_none() && !self.is_archive();
        let document = may_be_one.then(|| self.document()).flatten();
        self.lists_signers = self.outcome.is_err()
            && document.iter().flat_map(|it| AllowedSigners::parse(it)).any(|it| !it.is_empty());
        (self.evidence, self.fault_as_evidence) =
            match document.map(|bytes| Evidence::from_bytes(bytes, options)) {
                Some(Ok(evidence)) => (Some(evidence), None),
                Some(Err(error)) if self.is_of_sums() => (None, Some(error.to_string())),
                _ => (None, None),
            };
    }

    /// It is open only beside its files, and is no input itself.
    pub fn is_archive(&self) -> bool {
        self.file.archive.as_ref() == Some(&self.file.path)
    }

    pub fn is_of_sums(&self) -> bool {
        self.file.name.ends_with("SHA256SUMS")
    }

    pub fn analysis(&self) -> Option<&Analysis> {
        if let Ok(Holding::Trace(analysis)) = &self.outcome { Some(analysis) } else { None }
    }

    pub fn is_measured(&self) -> bool {
        matches!(self.outcome, Ok(Holding::Trace(_) | Holding::Runs(_)))
    }

    pub fn path(&self) -> String {
        self.file.path.clone()
    }

    /// `None` if it cannot be read.
    pub fn sha256(&self) -> Option<&str> {
        let hashed = || Some(Fingerprint::from_reader(self.source.bytes().ok()?).ok()?.sha256);
        self.analysis().map(|it| &*it.sha256).or_else(|| self.sha256.get_or_init(hashed).as_deref())
    }

    /// A browser tells no folder of a file that comes alone, and two runs may both have written
    /// `trace.json` or `report.json`. So only the same bytes replace a file, or any a broken one.
    pub fn is_replaced_by(&self, later: &Entry) -> bool {
        let is_broken = matches!(self.outcome, Err(Refusal::Failed(_))) && self.evidence.is_none();
        let is_alike = || {
            self.source.size_bytes() == later.source.size_bytes() && self.sha256() == later.sha256()
        };
        match self.arrival {
            Arrival::Sample => later.outcome.is_ok() || later.evidence.is_some(),
            _ => self.file.path == later.file.path && (is_broken || is_alike()),
        }
    }

    /// All of a file that may be evidence, a signature or a list of signers.
    pub fn document(&self) -> Option<Vec<u8>> {
        let source = &self.source;
        let head = kerntime_trace::read_text(source.bytes().ok()?, HEAD_BYTES).ok()?;
        let limit = if Report::may_start(&head) { MAX_DOCUMENT_BYTES } else { UNMARKED_BYTES };
        let mut bytes = Vec::new();
        if source.size_bytes() <= limit {
            source.bytes().ok()?.take(limit).read_to_end(&mut bytes).ok()?;
        }
        Some(bytes)
    }
}
