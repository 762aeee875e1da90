//! What the page builds its menus from.

use std::collections::HashMap;

use kerntime_inputs::Holding;
use kerntime_render::html::pieces;
use kerntime_render::printable;
use serde::Serialize;

use crate::Session;
use crate::compare::Side;
use crate::entry::Entry;
use crate::options::{Field, Values};

/// Of a hash, as the address has it.
const KEY_CHARS: usize = 8;

#[derive(Serialize)]
pub struct State {
    files: Vec<FileState>,
    traces: Vec<TraceState>,
    /// The positions of those, as a menu lists them.
    order: Vec<usize>,
    /// What to call each job.
    jobs: Vec<String>,
    /// What can be compared, and the two to begin with.
    sides: Vec<SideState>,
    pair: Option<[usize; 2]>,
    has_results: bool,
    has_evidence: bool,
    /// The view that these files most likely came for.
    start: &'static str,
    fields: Vec<Field>,
    options: Values,
    /// The name of the file of allowed signers.
    signers: Option<String>,
}

#[derive(Serialize)]
struct FileState {
    id: u32,
    name: String,
    folder: Option<String>,
    kind: &'static str,
    failure: Option<String>,
}

#[derive(Serialize)]
struct TraceState {
    name: String,
    /// It stays the same while other files come and go.
    key: String,
    devices: Vec<i64>,
    job: Option<usize>,
    ranks: Vec<u64>,
    warnings: usize,
}

#[derive(Serialize)]
struct SideState {
    name: String,
    key: String,
}

impl Session {
    pub(crate) fn state(&self) -> State {
        let files = self.entries.iter().map(|entry| FileState {
            id: entry.id,
            name: printable(&entry.path()),
            folder: entry.file.folder.clone(),
            kind: kind(entry),
            failure: self.failure(entry).map(printable),
        });
        let sides = self.sides();
        // A folder of results may hold evidence too, and is opened for its results.
        let came_to_verify = self.entries.iter().any(|entry| {
            entry.evidence.is_some() && !entry.is_measured() && entry.file.folder.is_none()
        });
        let jobs = self.report().jobs.iter().map(|job| {
            let capture = (job.captures > 1).then(|| format!("capture {}", job.capture));
            let facts = [(job.name != ".").then(|| job.name.clone()), capture];
            let ranks = format!("All {} ranks", job.ranks.len());
            Vec::from_iter([ranks].into_iter().chain(facts.into_iter().flatten())).join(" · ")
        });
        let side = |side: &Side| SideState { name: side.label.clone(), key: side.key() };
        State {
            files: files.collect(),
            traces: self.traces(),
            order: pieces::by_rank(self.report()).into_iter().map(|it| it.0).collect(),
            jobs: told_apart(jobs),
            start: match () {
                () if came_to_verify || !self.has_results() => "verify",
                () if sides.are_before_and_after(self.report()) => "compare",
                () => "overview",
            },
            pair: sides.pair(),
            sides: sides.all.iter().map(side).collect(),
            has_results: self.has_results(),
            has_evidence: self.has_evidence(),
            fields: self.fields(),
            options: self.values.clone(),
            signers: self.signers.as_ref().map(|it| printable(&it.name)),
        }
    }

    fn traces(&self) -> Vec<TraceState> {
        let traces = &self.report().traces;
        let names = told_apart(traces.iter().map(|trace| trace.file.clone()));
        let mut all = Vec::from_iter(traces.iter().zip(names).map(|(trace, name)| TraceState {
            name,
            key: key(&trace.analysis.sha256),
            devices: trace.analysis.devices.iter().map(|device| device.device).collect(),
            job: None,
            ranks: Vec::new(),
            warnings: trace.analysis.warnings.len(),
        }));
        for (at, job) in self.report().jobs.iter().enumerate() {
            for rank in &job.ranks {
                all[rank.trace].job.get_or_insert(at);
                all[rank.trace].ranks.push(rank.rank);
            }
        }
        all
    }
}

pub fn key(sha256: &str) -> String {
    format!("{sha256:.KEY_CHARS$}")
}

fn kind(entry: &Entry) -> &'static str {
    match &entry.outcome {
        Ok(Holding::Runs(_)) => "log",
        Ok(Holding::Trace(_)) => "trace",
        _ if entry.evidence.is_some() => "evidence",
        Ok(Holding::Stored(_)) => "report",
        Err(_) if entry.is_archive() => "archive",
        Err(_) if entry.lists_signers => "signers",
        Err(_) => "other",
    }
}

/// Numbers the names that came before.
pub fn told_apart(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashMap::new();
    let numbered = names.map(|name| {
        let name = printable(&name);
        match *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name} ({count})"),
        }
    });
    numbered.collect()
}
