//! The report: the results of any number of inputs.

use std::borrow::Cow;
use std::ops::Deref;

use kerntime_analysis::METHOD;
use kerntime_logs::Runs;
use kerntime_logs::training::Benchmark;
use kerntime_notice::Message;
use kerntime_ranks::{Job, TraceReport};
use serde::{Deserialize, Serialize};

pub(crate) const SCHEMA: &str = "kerntime.report/1";

/// What `kerntime report --format json` writes. Later releases may add fields and enum values.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Report"))]
pub struct FullReport<'a> {
    #[serde(flatten)]
    report: Cow<'a, Report>,
    /// Each capture of each distributed job among the traces. Absent if there is none, and in a
    /// partial report.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Job>,
    /// Each sweep and published table, and the training logs. Absent if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub benchmarks: Vec<Benchmark>,
}

/// The results of each input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Report {
    /// The name and version of this format.
    #[cfg_attr(feature = "schema", schemars(extend("const" = SCHEMA)))]
    pub schema: String,
    /// The version of the metric definitions behind the numbers.
    pub method: u32,
    /// True if `--redact` has replaced the names of all its hosts, users and files; else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    /// True if some of its results were taken from evidence as stated, and not recomputed; else
    /// absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub as_stated: bool,
    /// Only in a partial report, which `--shard` writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Part>,
    /// The traces, in the order given; those of a folder sorted by path.
    pub traces: Vec<TraceReport>,
    #[serde(flatten, serialize_with = "Runs::serialize_summarised")]
    #[cfg_attr(feature = "schema", schemars(with = "kerntime_logs::Summarised"))]
    pub runs: Runs,
    /// Inputs that gave no result. With any, the exit status is 2.
    pub errors: Vec<FileNote>,
    /// Files in a folder that gave no result.
    pub skipped: Vec<FileNote>,
}

/// Which share of a larger run a partial report holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Part {
    /// Counted from 0.
    pub index: u64,
    /// The number of shards.
    pub count: u64,
    /// A digest of the names and sizes of the files of all shards.
    pub inputs: String,
    /// A digest of the options, and of the release that took them.
    pub options: String,
    /// The host of each of its traces, for the view of their job.
    pub hosts: Vec<Option<String>>,
}

/// Why a file has no results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FileNote {
    /// The file, named as a trace would be.
    pub file: String,
    /// The cause, for people. The wording may change.
    pub message: Message,
    /// True for a skipped file that may be a result or hold some, such as an archive; else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unread: bool,
}

impl FileNote {
    /// Of a trace that is used, though it is no run.
    pub const GRAPH_CAPTURE: &str = "it is the capture of CUDA graphs, and gives their operators to the trace that replays them";

    pub const OTHER_FORM: &str = "it is another form of a profile beside it, which is read instead";
    pub const PACKED_COPY: &str = "it is a packed copy of another input";

    /// Whether its result is in the report through another file.
    pub fn is_repeat(&self) -> bool {
        [Self::OTHER_FORM, Self::PACKED_COPY].contains(&self.message.as_str())
    }

    pub fn new(file: String, message: Message) -> Self {
        Self { file, message, unread: false }
    }
}

impl Default for Report {
    fn default() -> Self {
        Self {
            schema: SCHEMA.to_owned(),
            method: METHOD,
            redacted: false,
            as_stated: false,
            shard: None,
            traces: Vec::new(),
            runs: Runs::default(),
            errors: Vec::new(),
            skipped: Vec::new(),
        }
    }
}

impl<'a> FullReport<'a> {
    /// Works out what follows from several inputs together.
    pub fn new(report: Cow<'a, Report>) -> Self {
        // A part would show the ranks of the other parts as missing.
        let jobs =
            if report.shard.is_some() { Vec::new() } else { kerntime_ranks::jobs(&report.traces) };
        Self { benchmarks: report.benchmarks(), jobs, report }
    }
}

impl Deref for FullReport<'_> {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.report
    }
}

impl Report {
    pub fn in_full(&self) -> FullReport<'_> {
        FullReport::new(Cow::Borrowed(self))
    }

    /// Adds the results of `other`. One that followed another method, or is only stated, marks the
    /// whole.
    pub fn absorb(&mut self, other: Report) {
        if other.method != METHOD {
            self.method = other.method;
        }
        let is_empty = |report: &Self| {
            let Self { traces, runs, errors, skipped, .. } = report;
            traces.is_empty() && runs.is_empty() && errors.is_empty() && skipped.is_empty()
        };
        if !is_empty(&other) {
            self.redacted = other.redacted && (self.redacted || is_empty(self));
        }
        self.as_stated |= other.as_stated;
        self.traces.extend(other.traces);
        self.runs.append(other.runs);
        self.errors.extend(other.errors);
        self.skipped.extend(other.skipped);
    }
}
