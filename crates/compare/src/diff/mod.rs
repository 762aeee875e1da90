//! What changed between two results, and what it cost in each step.

mod gpus;
mod host_calls;
mod kernel_keys;
mod runs;

use std::collections::BTreeSet;

use kerntime_analysis::{CriticalPath, METHOD};
use kerntime_logs::Unit;
use kerntime_notice::{Code, Message, Notice};
use kerntime_report::Given;
use serde::{Serialize, Serializer};

pub use self::runs::RunDiff;
use crate::noise::Change;
use crate::pair::Pair;
use crate::side;

const SCHEMA: &str = "kerntime.diff/1";

/// What `kerntime diff --format json` writes.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Diff {
    #[cfg_attr(feature = "schema", schemars(extend("const" = SCHEMA)))]
    pub schema: &'static str,
    pub before: String,
    pub after: String,
    pub simulated: bool,
    /// True if the times of a side are predicted; else absent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub predicted: bool,
    /// The flags that `kerntime whatif` predicted `after` with. Absent in other diffs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<String>>,
    /// True if a side was taken from evidence as stated, and not recomputed; else absent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub as_stated: bool,
    #[serde(serialize_with = "without_counts")]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<Uncounted>"))]
    pub warnings: Vec<Notice>,
    /// The GPUs that both sides have.
    pub devices: Vec<DeviceDiff>,
    /// The results of logs that both sides have. Absent if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<RunDiff>,
}

/// A notice as a diff writes it, which is without its count.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Warning"))]
struct Uncounted<'a> {
    code: &'a str,
    message: &'a str,
}

fn without_counts<S: Serializer>(notices: &[Notice], serializer: S) -> Result<S::Ok, S::Error> {
    let uncounted = notices.iter().map(|it| Uncounted { code: &it.code, message: &it.message });
    serializer.collect_seq(uncounted)
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DeviceDiff {
    pub subject: String,
    /// Before and after.
    pub runs: [usize; 2],
    /// Whether the rows are per step. Otherwise they are over the whole window.
    pub per_step: bool,
    /// Those that both sides define.
    pub metrics: Vec<MetricChange>,
    /// The length of the window, before and after, in the first run. Only in a diff with a prediction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_ns: Option<[u64; 2]>,
    /// Before and after, in the first run. Only in a diff with a prediction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub critical_path: Option<[CriticalPath; 2]>,
    pub kernels: Vec<RowChange>,
    pub operators: Vec<RowChange>,
    /// Kernels by family, which compares GPUs that share no kernel. Empty unless both sides have them.
    pub families: Vec<RowChange>,
    /// The roofline's rows, by operator and shapes, likewise.
    pub shapes: Vec<RowChange>,
    /// By the path of their classes, likewise.
    pub modules: Vec<RowChange>,
    /// The CPU's time in one median call: of a launch, and of each operator that both sides have.
    pub host_calls: Vec<RowChange>,
    /// By measured cost, whether or not that is enough for a finding in the report.
    pub findings: Vec<RowChange>,
    /// The findings whose cost some run does not give: a report of release 0.1.0 has only those
    /// over the threshold. Absent if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings_not_compared: Vec<String>,
    /// Only one side has its kernels in CUDA graphs that name no operators. So `operators`, `shapes`,
    /// `modules` and `host_calls` are empty, and findings about kernels are left out. Absent if false.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub operators_not_compared: bool,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MetricChange {
    pub metric: &'static str,
    pub unit: Unit,
    #[serde(flatten)]
    pub change: Change,
    /// Whether the difference is beyond the noise; null if the data is too short to tell.
    pub significant: Option<bool>,
}

/// A kernel, operator or finding whose time changed by more than noise, the largest change first.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RowChange {
    /// A `*` stands for the part of a kernel's name that differs.
    pub name: String,
    pub before_ns: u64,
    pub after_ns: u64,
    /// Kernels; null for a finding.
    pub before_count: Option<f64>,
    pub after_count: Option<f64>,
}

impl From<Pair<'_>> for MetricChange {
    fn from(Pair { metric, unit, change, .. }: Pair) -> Self {
        Self { metric, unit, change, significant: change.is_beyond_noise() }
    }
}

impl RowChange {
    pub fn difference_ns(&self) -> f64 {
        self.after_ns as f64 - self.before_ns as f64
    }
}

impl DeviceDiff {
    pub fn metric(&self, name: &str) -> Option<&MetricChange> {
        self.metrics.iter().find(|row| row.metric == name)
    }
}

/// The difference, or why there is none to show.
pub fn checked(before: &Given, after: &Given) -> Result<Diff, String> {
    for given @ Given { label, report, .. } in [before, after] {
        if let Some(error) = report.errors.first() {
            return Err(format!("{}: {}", given.path_of(&error.file), error.message));
        }
        if report.runs.is_empty()
            && report.traces.iter().all(|trace| trace.analysis.devices.is_empty())
        {
            return Err(format!(
                "{label}: it has no GPU work to compare; `kerntime report` says why"
            ));
        }
    }
    let diff = diff(before, after);
    let has_failure = diff.warnings.iter().any(|warning| warning.is(Code::AttemptNotPassed));
    if diff.devices.is_empty() && diff.runs.is_empty() && !has_failure {
        let (before, after) = (&before.label, &after.label);
        return Err(format!(
            "{before} and {after} have no rank or GPU in common, and no measured run; name one file of each"
        ));
    }
    Ok(diff)
}

fn diff(before: &Given, after: &Given) -> Diff {
    let sides = [before, after].map(std::slice::from_ref);
    let [old, new] = sides.map(side::gpus);
    let mut warnings = Vec::new();
    let mut devices = Vec::new();
    for gpu in &new {
        if let Some(earlier) = side::counterpart(gpu, new.len(), &old) {
            warnings.extend(
                earlier
                    .differences(gpu)
                    .into_iter()
                    .map(|(code, message)| Notice::once(code, message)),
            );
            warnings.extend(gpus::unequal_windows(earlier, gpu));
            devices.push(gpus::of_gpu(earlier, gpu));
        }
    }
    for (given, gpus) in [(before, &old), (after, &new)] {
        if given.report.method != METHOD {
            let message = format!(
                "{} was measured by method {}, not {METHOD}.",
                given.label, given.report.method
            );
            warnings.push(Notice::once(Code::DifferentMethods, message));
        }
        if gpus.len() > devices.len() {
            let message = format!(
                "{} of the GPUs in {} are not on the other side.",
                gpus.len() - devices.len(),
                given.label
            );
            warnings.push(Notice::once(Code::UnmatchedGpus, message));
        }
        for note in given.report.skipped.iter().filter(|note| note.unread) {
            let message = Message::default().path(&given.path_of(&note.file));
            let message = message.words(" may hold a result, but ").then(&note.message).words(".");
            warnings.push(Notice::once(Code::UnreadFiles, message));
        }
        let mut seen = BTreeSet::new();
        for trace in &given.report.traces {
            let fresh = trace.analysis.warnings.iter().filter(|warning| seen.insert(&warning.code));
            warnings.extend(fresh.map(|warning| {
                let file = Message::default().path(&trace.file).words(": ");
                warning.reworded(file.then(&warning.to_message()))
            }));
        }
    }
    let runs = runs::diff(before, after, &mut warnings);
    let mut seen = BTreeSet::new();
    warnings.retain(|warning| seen.insert(warning.message.clone()));
    Diff {
        schema: SCHEMA,
        before: before.label.clone(),
        after: after.label.clone(),
        simulated: sides.into_iter().flat_map(side::traces).any(|trace| trace.analysis.simulated),
        predicted: sides.into_iter().flat_map(side::traces).any(|trace| trace.analysis.predicted),
        changes: None,
        as_stated: before.report.as_stated || after.report.as_stated,
        warnings,
        devices,
        runs,
    }
}
