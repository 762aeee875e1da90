//! Hardware diagnostics, from `dcgmi diag`. `Info` texts and serial numbers are left behind.

pub(crate) mod document;
pub(crate) mod table;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::words::quoted;
use crate::{Attempt, Log, Measurement, Outcome, RunMetric, Runs, Unit, Verdict, scenario};

/// A GPU's serial number has this many digits.
const SERIAL_DIGITS: usize = 13;
/// Tests named in a message.
const NAMED: usize = 4;

const fn tests(name: &'static str, higher_is_better: bool) -> RunMetric {
    let if_missing = "the diagnostic did not reach its end";
    RunMetric { name, unit: Unit::Count, higher_is_better, is_gated: false, if_missing }
}

pub(crate) static METRICS: [&RunMetric; 3] =
    [&tests("tests.passed", true), &tests("tests.failed", false), &tests("tests.skipped", false)];

/// One run of the diagnostic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Diagnostic {
    /// The file, named as a trace would be.
    pub file: String,
    /// The size of the file as stored.
    pub size_bytes: u64,
    /// The hash of the file as stored.
    pub sha256: String,
    /// Its position among the file's runs, from 1.
    pub run: usize,
    /// The host, where pdsh or clush put it before each line. DCGM names none.
    pub host: Option<String>,
    /// The version of DCGM.
    pub version: Option<String>,
    /// The version of the GPU driver.
    pub driver_version: Option<String>,
    /// How many GPUs it found.
    pub gpus: Option<usize>,
    /// `failed` only if a test failed; `incomplete` if the hardware was not judged.
    pub outcome: Outcome,
    /// The verdict in more detail.
    pub overall: Overall,
    /// What went wrong or was skipped, for people.
    pub message: Option<String>,
    /// DCGM's code for a runtime error, such as -30.
    pub error_code: Option<i64>,
    /// How often each verdict is printed, for GPUs and for whole tests alike.
    pub status_counts: BTreeMap<String, u64>,
    /// The tests, in their order.
    pub tests: Vec<Test>,
}

/// What a run of the diagnostic came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Overall {
    /// A test passed, and the others passed or were skipped.
    Pass,
    /// A test warned, and none failed.
    Warn,
    /// A test failed.
    Fail,
    /// DCGM could not run, which says nothing of the hardware.
    RuntimeError,
    /// Every test was skipped.
    Skipped,
    /// A verdict is a word that this release does not know, or the tests do not explain it.
    Unknown,
    /// The output breaks off.
    Cut,
    /// It was killed before it printed anything.
    Killed,
}

/// One test of a diagnostic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Test {
    /// Such as `Hardware`.
    pub category: Option<String>,
    /// As DCGM names it.
    pub name: String,
    /// The worst of its verdicts.
    pub status: Status,
    /// The verdicts that name a GPU or CPU, by names such as `GPU0`.
    pub entities: BTreeMap<String, Status>,
    /// DCGM's warnings and errors, for people.
    pub warnings: Vec<String>,
}

/// A verdict, from the least to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Skipped, or not run.
    Skip,
    /// Passed.
    Pass,
    /// Passed with a warning.
    Warn,
    /// A word that this release does not know.
    Unknown,
    /// Failed.
    Fail,
}

impl Status {
    pub(crate) fn of(word: &str) -> Self {
        match &*word.trim().trim_end_matches(" - All").to_ascii_lowercase() {
            "pass" => Self::Pass,
            "fail" | "failed" => Self::Fail,
            "warn" => Self::Warn,
            "skip" | "skipped" | "not run" | "not_run" => Self::Skip,
            _ => Self::Unknown,
        }
    }
}

impl Diagnostic {
    pub(crate) fn new(log: &Log) -> Self {
        Self {
            file: log.file.clone(),
            size_bytes: log.size_bytes,
            sha256: log.sha256.clone(),
            run: 0,
            host: None,
            version: None,
            driver_version: None,
            gpus: None,
            outcome: Outcome::Incomplete,
            overall: Overall::Cut,
            message: None,
            error_code: None,
            status_counts: BTreeMap::new(),
            tests: Vec::new(),
        }
    }

    fn start_test(&mut self, category: Option<&str>, name: &str) {
        self.tests.push(Test {
            category: category.map(quoted),
            name: quoted(name),
            status: Status::Skip,
            entities: BTreeMap::new(),
            warnings: Vec::new(),
        });
    }

    /// One verdict of the latest test.
    fn add_verdict(&mut self, word: &str, entities: impl IntoIterator<Item = String>) {
        let Some(test) = self.tests.last_mut() else { return };
        let status = Status::of(word);
        test.status = test.status.max(status);
        for entity in entities {
            let known = test.entities.entry(entity).or_insert(status);
            *known = status.max(*known);
        }
        *self.status_counts.entry(redacted(word)).or_default() += 1;
    }

    fn set_error(&mut self, error: &str) {
        let code = error.split_once("Return: (").and_then(|(_, rest)| rest.split_once(')'));
        self.error_code = code.and_then(|(code, _)| code.parse().ok());
        self.message = Some(redacted(error.trim_start_matches("Error: ")));
    }

    /// Judges it and adds it to `runs`. `ending` is what kept it from its end, if anything did.
    pub(crate) fn finish(mut self, ending: Option<Overall>, runs: &mut Runs) {
        let warnings = self.tests.iter_mut().flat_map(|test| &mut test.warnings);
        warnings.for_each(|warning| *warning = redacted(warning));
        let worst = self.tests.iter().map(|test| test.status).max();
        let with = |status| self.tests_with(status).unwrap_or_default();
        let (overall, message) = match (worst, ending) {
            (Some(Status::Fail), _) => (Overall::Fail, format!("it failed {}", with(Status::Fail))),
            (_, Some(Overall::RuntimeError)) => {
                let why = self.message.as_deref().unwrap_or_default();
                (Overall::RuntimeError, format!("it could not run: {why}"))
            }
            (_, Some(Overall::Killed)) => {
                (Overall::Killed, "it was killed, and left no output".into())
            }
            (_, Some(Overall::Unknown)) => {
                (Overall::Unknown, "its overall result is no pass, and no test says why".into())
            }
            (_, Some(ending)) => (ending, "it hung, or its output was cut off".into()),
            (Some(Status::Unknown), _) => {
                (Overall::Unknown, format!("no known verdict for {}", with(Status::Unknown)))
            }
            (Some(Status::Warn), _) => {
                (Overall::Warn, format!("it warns of {}", with(Status::Warn)))
            }
            (Some(Status::Pass), _) => {
                let skipped = self.tests_with(Status::Skip).map(|it| format!("it skipped {it}"));
                // DCGM can record an error, such as memory that it could not test, and still pass.
                let mut passed = self.tests.iter().filter(|test| test.status == Status::Pass);
                let doubted = passed.find_map(|test| {
                    Some(format!("{} passed, but warns: {}", test.name, test.warnings.first()?))
                });
                (Overall::Pass, Vec::from_iter(skipped.into_iter().chain(doubted)).join("; "))
            }
            (Some(Status::Skip) | None, _) => (Overall::Skipped, "it ran no test".into()),
        };
        self.outcome = match overall {
            Overall::Pass | Overall::Warn => Outcome::Complete,
            Overall::Fail => Outcome::Failed,
            _ => Outcome::Incomplete,
        };
        (self.overall, self.message) = (overall, (!message.is_empty()).then_some(message));
        self.run = runs.diagnostics.len() + 1;
        runs.diagnostics.push(self);
    }

    /// The tests that have this verdict for anything, in words.
    fn tests_with(&self, status: Status) -> Option<String> {
        let described = self.tests.iter().filter_map(|test| {
            let entities = test.entities.iter().filter(|&(_, &own)| own == status);
            let entities = Vec::from_iter(entities.map(|(name, _)| name.as_str()));
            let is_all = entities.len() == test.entities.len() && entities.len() != 1;
            match entities[..] {
                [] if test.status != status => None,
                [_, ..] if !is_all => Some(format!("{} on {}", test.name, entities.join(" "))),
                _ => Some(test.name.clone()),
            }
        });
        let described = Vec::from_iter(described);
        let more = if described.len() > NAMED { " and more" } else { "" };
        let named = &described[..described.len().min(NAMED)];
        (!named.is_empty()).then(|| named.join(", ") + more)
    }

    /// The host or else the path, which may name it.
    fn subject(&self) -> String {
        let place = self.host.clone().or_else(|| scenario::of(&self.file, &[], &[]));
        format!("{} diagnostic", place.as_ref().unwrap_or(&self.file))
    }

    pub fn count(&self, status: Status) -> usize {
        self.tests.iter().filter(|test| test.status == status).count()
    }
}

fn redacted(text: &str) -> String {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let kept = runs.flat_map(|run| match run.len() {
        SERIAL_DIGITS if run[0].is_ascii_digit() => b"[serial]",
        _ => run,
    });
    quoted(&String::from_utf8_lossy(&Vec::from_iter(kept.copied())))
}

pub(crate) fn measurements(diagnostics: &[Diagnostic]) -> Vec<Measurement> {
    let of_run = |run: &Diagnostic| {
        [(0, Status::Pass), (1, Status::Fail), (2, Status::Skip)].map(|(at, status)| Measurement {
            subject: run.subject(),
            kind: "a diagnostic".to_owned(),
            metric: METRICS[at],
            value: (run.overall != Overall::Cut).then(|| run.count(status) as f64),
            noise: Some(0.0),
            file: run.file.clone(),
        })
    };
    diagnostics.iter().flat_map(of_run).collect()
}

pub(crate) fn attempts(diagnostics: &[Diagnostic]) -> Vec<Attempt> {
    let mut seen = BTreeSet::new();
    let distinct = diagnostics.iter().filter(|it| seen.insert((&it.file, &it.sha256, it.run)));
    let attempt = |diagnostic: &Diagnostic| Attempt {
        subject: diagnostic.subject(),
        file: diagnostic.file.clone(),
        hosts: diagnostic.host.iter().cloned().collect(),
        verdict: match diagnostic.overall {
            Overall::Warn => Verdict::NoResult,
            _ => diagnostic.outcome.into(),
        },
        message: diagnostic.message.clone(),
    };
    distinct.map(attempt).collect()
}
