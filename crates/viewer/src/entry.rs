//! One file that was given, and what it turned out to hold.

use std::io::Read;

use kerntime_analysis::{Analysis, Options, Trace};
use kerntime_evidence::{Evidence, MAX_DOCUMENT_BYTES};
use kerntime_report::{Content, Refusal, Report, TraceReport};
use kerntime_runs::Runs;

const HEAD_BYTES: u64 = 64 << 10;
/// Anything larger must say at its start that it is ours, or it is not read whole.
const UNMARKED_BYTES: u64 = 32_000_000;

/// The means to read a file from its start, any number of times. An error is the cause, in words.
pub trait Source: Send {
    fn bytes(&self) -> Result<Box<dyn Read + '_>, String>;

    /// Reads it as if it were found in a folder. A trace's hash may be left out unless `hashes`.
    fn content(&self, hashes: bool) -> Result<Content, Refusal>;
}

pub struct File {
    /// What the report calls it.
    pub name: String,
    /// The folder that was given, if it was found in one.
    pub folder: Option<String>,
    pub size_bytes: u64,
    pub source: Box<dyn Source>,
}

/// The results of one file.
pub enum Results {
    /// With the trace itself, if it is at hand; else it is read again for its timeline.
    Trace(Box<Analysis>, Option<Box<Trace>>),
    Runs(Runs),
}

impl Results {
    pub fn of(content: Content, options: &Options) -> Result<Self, Refusal> {
        match content {
            Content::Runs(runs) => Ok(Self::Runs(runs)),
            Content::Trace(trace) => match trace.analyse(options) {
                Ok(analysis) => Ok(Self::Trace(Box::new(analysis), Some(trace))),
                Err(error) => Err(Refusal::Failed(error.to_string())),
            },
        }
    }
}

pub(crate) struct Entry {
    pub id: u32,
    pub file: File,
    pub holding: Holding,
    pub evidence: Option<Evidence>,
}

pub(crate) enum Holding {
    /// What a trace or a log gave.
    Results(Box<Report>),
    /// A report that was written earlier, alone or in evidence.
    Stored(Box<Report>),
    Nothing(Refusal),
}

impl Entry {
    pub fn of_trace(id: u32, file: File, analysis: Analysis) -> Self {
        let traces = vec![TraceReport { file: file.name.clone(), analysis }];
        let holding = Holding::Results(Box::new(Report { traces, ..Report::default() }));
        Self { id, file, holding, evidence: None }
    }

    /// What is no trace may be a report or evidence, and a published result is evidence too.
    pub fn of_other(
        id: u32,
        file: File,
        runs: Result<Runs, Refusal>,
        options: &kerntime_runs::Options,
    ) -> Self {
        let document = document(&file).unwrap_or_default();
        let evidence = Evidence::parse_with(&document, options);
        let text = |max_bytes| kerntime_trace::read_text(&document[..], max_bytes).ok();
        let is_ours = text(HEAD_BYTES).is_some_and(|head| Report::may_start(&head));
        let stored = is_ours.then(|| Report::from_stored(&text(MAX_DOCUMENT_BYTES)?)).flatten();
        let holding = match (runs, stored, &evidence) {
            (Ok(runs), ..) => Holding::Results(Box::new(Report { runs, ..Report::default() })),
            (_, Some(Ok(report)), _) => Holding::Stored(Box::new(report)),
            (_, Some(Err(error)), _) => Holding::Nothing(Refusal::Failed(error.to_string())),
            (_, None, Err(error)) if is_ours || file.name.ends_with("SHA256SUMS") => {
                Holding::Nothing(Refusal::Failed(error.to_string()))
            }
            (Err(refusal), None, _) => Holding::Nothing(refusal),
        };
        Self { id, file, holding, evidence: evidence.ok() }
    }

    pub fn results(&self) -> Option<&Report> {
        if let Holding::Results(report) = &self.holding { Some(report) } else { None }
    }

    pub fn stored(&self) -> Option<&Report> {
        if let Holding::Stored(report) = &self.holding { Some(report) } else { None }
    }

    pub fn part(&self) -> Option<&Report> {
        self.stored().filter(|report| report.shard.is_some())
    }

    /// Its name, with its folder's.
    pub fn path(&self) -> String {
        let folder = self.file.folder.as_ref().map(|it| format!("{}/", it.trim_end_matches('/')));
        folder.unwrap_or_default() + &self.file.name
    }

    /// Two runs may both have written `trace.json`, so results that differ are both kept.
    pub fn is_replaced_by(&self, later: &Entry) -> bool {
        let differ = self.results().zip(later.results()).is_some_and(|(old, new)| old != new);
        self.path() == later.path() && (!differ || self.evidence.is_some())
    }
}

/// All of a file that may be a report or evidence.
fn document(file: &File) -> Option<Vec<u8>> {
    let head = kerntime_trace::read_text(file.source.bytes().ok()?, HEAD_BYTES).ok()?;
    let limit = if Report::may_start(&head) { MAX_DOCUMENT_BYTES } else { UNMARKED_BYTES };
    let mut bytes = Vec::new();
    if file.size_bytes <= limit {
        file.source.bytes().ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    }
    Some(bytes)
}
