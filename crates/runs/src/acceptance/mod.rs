//! A published summary of a cluster's acceptance: `one_gib`, with the repeats of each scenario and
//! collective at one size, and `dcgm`, with each attempt at the diagnostic.

mod audit;
mod export;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::audit::audit;
pub use self::export::export;
use crate::collectives::{DEFAULT_SIZE_BYTES, gate};
use crate::diagnostics::Status;
use crate::words::is_like;
use crate::{Attempt, Log, Measurement, Options, Runs, Verdict, json};

/// What a summary states, and where it contradicts itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct AcceptanceSummary {
    /// The file, named as a trace would be.
    pub file: String,
    /// The size of the file as stored.
    pub size_bytes: u64,
    /// The hash of the file as stored.
    pub sha256: String,
    /// The cluster, in its author's words.
    pub hardware: Option<String>,
    /// Its `one_gib` table.
    pub collectives: Vec<StatedCollective>,
    /// Its `dcgm` table.
    pub diagnostics: Vec<StatedDiagnostic>,
    /// Its peaks of telemetry, by quantity and node.
    pub observation: BTreeMap<String, BTreeMap<String, f64>>,
    /// The failed attempts that it counts, and that no row accounts for.
    pub other_failures: u64,
    /// How many of its numbers do not follow from the others.
    pub contradictions: usize,
    /// What `verify` would point out, for people.
    pub warnings: Vec<String>,
}

/// The repeats of one scenario and collective, as stated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct StatedCollective {
    /// The set-up's name.
    pub scenario: String,
    /// Such as `all_reduce`.
    pub collective: String,
    /// How many rounds there were.
    pub repeats: u64,
    /// In GB/s; null if no round was complete.
    pub busbw_gbs_median: Option<f64>,
    /// In microseconds.
    pub latency_us_median: Option<f64>,
    /// Each round's bus bandwidth.
    pub busbw_gbs_rounds: Vec<f64>,
    /// Each round's time.
    pub latency_us_rounds: Vec<f64>,
    /// Wrong values; null if they were not counted.
    pub wrong: Option<u64>,
    /// From `--ranks`, or from a summary that kerntime wrote.
    pub ranks: Option<u64>,
    /// The size of the row, in a summary that kerntime wrote; otherwise it is 1 GiB.
    pub size_bytes: Option<u64>,
    /// Attempts that reported an error, in a summary that kerntime wrote.
    #[serde(default)]
    pub failed_attempts: u64,
    /// Attempts that hung or were cut off, likewise.
    #[serde(default)]
    pub incomplete_attempts: u64,
}

/// One attempt at the diagnostic, as stated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct StatedDiagnostic {
    /// The node's name.
    pub node_alias: String,
    /// Such as `level1`.
    pub suite: Option<String>,
    /// Its number among the attempts at this suite on this node.
    pub attempt: Option<u64>,
    /// Such as `PASS`, `FAIL` or `TIMEOUT`.
    pub status: String,
    /// The exit status of dcgmi.
    pub returncode: Option<i64>,
    /// The hash of its output.
    pub raw_sha256: Option<String>,
    /// How often that output has each verdict.
    #[serde(default)]
    pub status_field_counts: BTreeMap<String, u64>,
}

impl StatedCollective {
    fn subject(&self) -> String {
        format!("{} {}", self.scenario, self.collective)
    }
}

impl StatedDiagnostic {
    fn subject(&self) -> String {
        let suite = self.suite.as_deref().unwrap_or("diagnostic");
        let attempt = self.attempt.map(|number| format!(" #{number}")).unwrap_or_default();
        format!("{} {suite}{attempt}", self.node_alias)
    }

    fn verdicts(&self) -> Vec<Status> {
        let counted = self.status_field_counts.iter().filter(|&(_, &count)| count > 0);
        counted.map(|(word, _)| Status::of(word)).collect()
    }

    /// dcgmi exits alike whether a test failed or none could run; the verdicts tell which.
    pub fn verdict(&self) -> (Verdict, &'static str) {
        match (&*self.status.trim().to_ascii_uppercase(), self.verdicts().into_iter().max()) {
            (_, Some(Status::Fail)) => (Verdict::Failed, "a test failed"),
            ("PASS", Some(Status::Pass) | None) => (Verdict::Passed, "it passed"),
            ("TIMEOUT", _) => (Verdict::NoResult, "it timed out"),
            (_, None) => (Verdict::NoResult, "it could not run"),
            _ => (Verdict::NoResult, "it did not pass"),
        }
    }
}

/// The two tables, and the whole document.
struct Stated {
    root: Value,
    collectives: Vec<StatedCollective>,
    diagnostics: Vec<StatedDiagnostic>,
}

impl Stated {
    fn of(log: &Log, options: &Options) -> Result<Self, String> {
        let document = json::documents(&log.text).into_iter().find(|it| is_summary(&it.value));
        let Some(json::Document { value: root, is_cut: false }) = document else {
            return Err(
                "it is an acceptance summary whose JSON is invalid or breaks off; get it again"
                    .to_owned(),
            );
        };
        let mut collectives: Vec<StatedCollective> = table(&root, "one_gib")?;
        for row in &mut collectives {
            // Of several patterns that fit, the longest says most.
            let given = options.scenario_ranks.iter().filter(|(it, _)| is_like(&row.scenario, it));
            let given = given.max_by_key(|(pattern, _)| pattern.replace('*', "").len());
            row.ranks = given.map(|(_, &ranks)| ranks).or(row.ranks);
        }
        let fits = |pattern: &&String| collectives.iter().any(|it| is_like(&it.scenario, pattern));
        if let Some(pattern) = options.scenario_ranks.keys().find(|it| !fits(it)) {
            return Err(format!("--ranks names `{pattern}`, and it has no such scenario"));
        }
        Ok(Self { diagnostics: table(&root, "dcgm")?, collectives, root })
    }

    fn other_failures(&self) -> u64 {
        let all = json::whole(&self.root["infrastructure_failures_preserved"]).unwrap_or(0);
        let rows =
            self.collectives.iter().flat_map(|it| [it.failed_attempts, it.incomplete_attempts]);
        rows.fold(all, u64::saturating_sub)
    }
}

fn table<T: for<'a> Deserialize<'a>>(root: &Value, key: &str) -> Result<Vec<T>, String> {
    let row = |(at, row)| {
        T::deserialize(with_whole_numbers(row))
            .map_err(|why| format!("{key}[{at}] is not as in an acceptance summary: {why}"))
    };
    json::list(&root[key]).iter().enumerate().map(row).collect()
}

/// Data frames write `3` as `3.0`.
fn with_whole_numbers(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| (key, with_whole_numbers(it))).collect()
        }
        Value::Number(_) => json::whole(value).map_or_else(|| value.clone(), Value::from),
        _ => value.clone(),
    }
}

/// A node that has no number for a quantity is left out of it.
fn peaks(observation: &Value) -> BTreeMap<String, BTreeMap<String, f64>> {
    let quantities = observation.as_object().into_iter().flatten().map(|(name, nodes)| {
        let nodes = nodes.as_object().into_iter().flatten();
        let peaks = nodes.filter_map(|(node, peak)| Some((node.clone(), json::number(peak)?)));
        (name.clone(), peaks.collect())
    });
    quantities.collect()
}

fn is_summary(root: &Value) -> bool {
    root["one_gib"].is_array() || root["dcgm"][0].get("node_alias").is_some()
}

pub(crate) fn recognises(head: &str, _: &Options) -> bool {
    (head.contains("\"one_gib\"") || head.contains("\"node_alias\""))
        && json::documents(head).iter().any(|document| is_summary(&document.value))
}

pub(crate) fn read(log: &Log, options: &Options, runs: &mut Runs) -> Result<(), String> {
    let stated = Stated::of(log, options)?;
    let claims = audit::claims(&stated, &log.file);
    let warnings = claims.iter().filter_map(|claim| {
        let (subject, name) = (&claim.subject, &claim.claim);
        match (claim.holds, &claim.note) {
            (Some(false), Some(note)) if claim.stated.is_null() => {
                Some(format!("{subject}: {note}."))
            }
            (Some(false), _) => {
                Some(format!("{subject}: {name} is {}, not {}.", claim.recomputed, claim.stated))
            }
            (_, Some(note)) if claim.is_notable && *subject != log.file => {
                Some(format!("{subject}: {note}."))
            }
            _ => None,
        }
    });
    runs.acceptance_summaries.push(AcceptanceSummary {
        file: log.file.clone(),
        size_bytes: log.size_bytes,
        sha256: log.sha256.clone(),
        hardware: json::text(&stated.root["hardware"]),
        other_failures: stated.other_failures(),
        observation: peaks(&stated.root["observation"]),
        contradictions: claims.iter().filter(|claim| claim.holds == Some(false)).count(),
        warnings: warnings.collect(),
        collectives: stated.collectives,
        diagnostics: stated.diagnostics,
    });
    Ok(())
}

/// Subjects are named as those of raw logs are, so a summary can be their baseline.
pub(crate) fn measurements(summaries: &[AcceptanceSummary]) -> Vec<Measurement> {
    let mut measurements = Vec::new();
    for summary in summaries {
        for row in &summary.collectives {
            // The size as it was chosen, before the log rounded it down.
            let size_bytes = row.size_bytes.unwrap_or(DEFAULT_SIZE_BYTES);
            let size_bytes = size_bytes
                .checked_next_power_of_two()
                .filter(|it| it - size_bytes < it / 1000)
                .unwrap_or(size_bytes);
            let rates =
                row.busbw_gbs_rounds.iter().map(|&it| (&gate::BUSBW, gate::bytes_per_second(it)));
            let times = row.latency_us_rounds.iter().map(|it| (&gate::LATENCY, (it * 1e3).round()));
            measurements.extend(rates.chain(times).map(|(metric, value)| Measurement {
                subject: row.subject(),
                kind: gate::kind(&row.collective, size_bytes, row.ranks),
                metric,
                value: Some(value),
                noise: None,
                file: summary.file.clone(),
            }));
        }
    }
    measurements
}

pub(crate) fn attempts(summaries: &[AcceptanceSummary]) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for summary in summaries {
        let mut add = |subject, host: Option<&String>, (verdict, why): (Verdict, &str)| {
            attempts.push(Attempt {
                subject,
                file: summary.file.clone(),
                hosts: host.into_iter().cloned().collect(),
                verdict,
                message: (verdict != Verdict::Passed).then(|| why.to_owned()),
            })
        };
        for row in &summary.collectives {
            let verdict = match (row.wrong, row.failed_attempts, row.incomplete_attempts) {
                (Some(1..), ..) => (Verdict::Failed, "it has wrong values"),
                (_, 1.., _) => (Verdict::Failed, "an attempt failed"),
                (.., 1..) => (Verdict::NoResult, "an attempt hung or was cut off"),
                _ if row.repeats == 0 => (Verdict::NoResult, "it has no rounds"),
                _ => (Verdict::Passed, ""),
            };
            add(row.subject(), None, verdict);
        }
        for row in &summary.diagnostics {
            add(row.subject(), Some(&row.node_alias), row.verdict());
        }
        if summary.other_failures > 0 {
            let why =
                format!("attempts that failed, and are in no row: {}", summary.other_failures);
            add("summary".to_owned(), None, (Verdict::NoResult, &why));
        }
        if summary.contradictions > 0 {
            let why = "it contradicts itself; `kerntime verify` says where";
            add("summary".to_owned(), None, (Verdict::Failed, why));
        }
    }
    attempts
}
