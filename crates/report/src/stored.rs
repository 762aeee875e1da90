//! Reports that were written earlier: telling them, reading them back, and when they count.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Report;
use crate::document::SCHEMA;

/// The most that a report or evidence may hold, since it is whole in memory while it is read.
/// The page's memory ends at 4 GB.
pub const MAX_STORED_BYTES: u64 = if usize::BITS < 64 { 1_000_000_000 } else { 16_000_000_000 };

const SCHEMA_FAMILY: &str = "kerntime.report/";
const STATEMENT_FAMILY: &str = "https://in-toto.io/Statement/";

/// Why a stored report cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error(
        "it is a report in the format {0:.40}, which this release does not know; upgrade kerntime"
    )]
    Newer(String),
    #[error(
        "it is a report whose lists were cut by `kerntime report --top`; make it again without that"
    )]
    Cut,
    #[error("it is a damaged report or evidence ({0}); make it again")]
    Damaged(#[from] serde_json::Error),
}

/// Just enough to tell what a document is.
#[derive(Deserialize)]
struct Outline<'a> {
    schema: Option<String>,
    #[serde(borrow)]
    predicate: Option<Predicate<'a>>,
    #[serde(borrow)]
    jobs: Option<&'a RawValue>,
    #[serde(default)]
    left_out: BTreeMap<String, u64>,
}

/// All that is read back of a job. A trace's own results do not repeat its host.
#[derive(Deserialize)]
struct StoredJob {
    ranks: Vec<StoredRank>,
}

#[derive(Deserialize)]
struct StoredRank {
    trace: usize,
    host: Option<String>,
}

#[derive(Deserialize)]
struct Predicate<'a> {
    #[serde(borrow)]
    report: Option<&'a RawValue>,
}

impl Report {
    /// Whether text that starts like this may be a report or evidence.
    pub fn may_start(head: &[u8]) -> bool {
        let head = String::from_utf8_lossy(head);
        head.contains(SCHEMA_FAMILY) || head.contains(STATEMENT_FAMILY)
    }

    /// Whether text that starts like this is a partial report as it was written.
    pub fn starts_as_part(head: &[u8]) -> bool {
        let head = String::from_utf8_lossy(head);
        let before_traces = head.split_once("\"traces\"").map_or("", |(before, _)| before);
        before_traces.contains(SCHEMA_FAMILY) && before_traces.contains("\"shard\"")
    }

    /// Reads a report, or the one in evidence, which it marks as stated; `None` for any other JSON.
    pub fn from_stored(json: &[u8]) -> Option<Result<Self, StoredError>> {
        match serde_json::from_slice(json) {
            Err(error) => Some(Err(error.into())),
            Ok(Outline { schema: Some(_), left_out, .. }) if !left_out.is_empty() => {
                Some(Err(StoredError::Cut))
            }
            Ok(Outline { schema: Some(schema), jobs, .. }) if schema == SCHEMA => {
                Some(Self::with_hosts(json, jobs).map_err(Into::into))
            }
            Ok(Outline { schema: Some(schema), .. }) => {
                schema.starts_with(SCHEMA_FAMILY).then_some(Err(StoredError::Newer(schema)))
            }
            Ok(Outline { predicate, .. }) => {
                let report = predicate?.report?.get().as_bytes();
                // One level only, however deep a file nests its predicates.
                serde_json::from_slice::<Outline>(report).ok()?.schema?;
                let stored = Self::from_stored(report)?;
                Some(stored.map(|report| Self { as_stated: true, ..report }))
            }
        }
    }

    /// The name and the SHA-256 of each trace and log behind its results.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        let traces = self.traces.iter().map(|it| (it.file.as_str(), it.analysis.sha256.as_str()));
        traces.chain(self.runs.sources())
    }

    pub fn hashes(&self) -> impl Iterator<Item = &str> {
        self.sources().map(|(_, sha256)| sha256)
    }

    fn with_hosts(json: &[u8], jobs: Option<&RawValue>) -> serde_json::Result<Self> {
        let mut report: Self = serde_json::from_slice(json)?;
        let jobs: Vec<StoredJob> = serde_json::from_str(jobs.map_or("[]", RawValue::get))?;
        let of_jobs = jobs.into_iter().flat_map(|job| job.ranks).map(|it| (it.trace, it.host));
        let of_part = report.shard.iter().flat_map(|part| part.hosts.iter().cloned()).enumerate();
        for (at, host) in of_jobs.chain(of_part) {
            if let Some(trace) = report.traces.get_mut(at) {
                trace.analysis.host = host;
            }
        }
        Ok(report)
    }
}
