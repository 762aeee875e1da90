//! Holds results against budgets and a baseline. It fails closed: what cannot be trusted or
//! decided does not pass.

mod guards;
mod rules;

use serde::Serialize;

pub use self::guards::Doubt;
pub use self::rules::{Comparison, Requirement, Rules, Tolerance};
pub use crate::noise::Change;
use crate::side::{self, Gpu};
use crate::{Given, Metric, Unit};

/// What `kerntime check --format json` writes.
#[derive(Clone, Debug, Serialize)]
pub struct Gate {
    pub schema: &'static str,
    /// The worst status of any check.
    pub verdict: Status,
    pub simulated: bool,
    pub checks: Vec<Check>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A doubt that the rules allow.
    Allowed,
    Pass,
    /// The data is too noisy or too short to tell.
    Inconclusive,
    Fail,
    /// An input cannot be trusted.
    Unusable,
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// A GPU or a file.
    pub subject: String,
    /// The rule, or the name of the doubt.
    pub claim: String,
    pub status: Status,
    pub unit: Option<Unit>,
    /// The budget, or the baseline's value.
    pub expected: Option<f64>,
    pub found: Option<f64>,
    /// Against a baseline: half the width of a 95% interval around the difference.
    pub noise: Option<f64>,
    /// For people; the wording may change.
    pub message: Option<String>,
}

impl Check {
    fn bare(subject: String, claim: String, status: Status, message: impl Into<String>) -> Self {
        Self {
            subject,
            claim,
            status,
            unit: None,
            expected: None,
            found: None,
            noise: None,
            message: Some(message.into()),
        }
    }
}

pub fn check(inputs: &[Given], baseline: &[Given], rules: &Rules) -> Gate {
    let (gpus, baseline_gpus) = (side::gpus(inputs), side::gpus(baseline));
    let mut checks = guards::of_side(inputs, "", rules);
    checks.extend(guards::of_side(baseline, "baseline ", rules));
    for gpu in &gpus {
        checks
            .extend(rules.requirements.iter().map(|requirement| against_budget(gpu, requirement)));
    }
    if !baseline.is_empty() {
        checks.extend(guards::of_pairing(inputs, &gpus, &baseline_gpus, rules));
        for gpu in &gpus {
            if let Some(before) = side::counterpart(gpu, gpus.len(), &baseline_gpus) {
                checks.extend(
                    rules.gated().map(|tolerance| against_baseline(before, gpu, &tolerance)),
                );
            }
        }
    }
    if !gpus.is_empty() && checks.iter().all(|check| check.status == Status::Allowed) {
        let why = "no GPU could be compared with the baseline";
        checks.push(Check::bare(
            "inputs".to_owned(),
            "compared".to_owned(),
            Status::Inconclusive,
            why,
        ));
    }
    Gate {
        schema: "kerntime.check/1",
        verdict: checks
            .iter()
            .map(|check| check.status)
            .max()
            .unwrap_or(Status::Unusable)
            .max(Status::Pass),
        simulated: side::traces(inputs)
            .chain(side::traces(baseline))
            .any(|trace| trace.analysis.simulated),
        checks,
    }
}

/// Every run must meet a budget, so the worst is judged.
fn against_budget(gpu: &Gpu, requirement: &Requirement) -> Check {
    let Requirement { metric, comparison, limit, .. } = *requirement;
    let values =
        gpu.runs.iter().filter_map(|&(trace, device)| Some((metric.of(device)?, &trace.file)));
    let is_complete = values.clone().count() == gpu.runs.len();
    let badness = |value: f64| if comparison.is_upper_bound() { value } else { -value };
    let worst = values.max_by(|a, b| badness(a.0).total_cmp(&badness(b.0)));
    let (status, message) = match worst {
        Some((value, file)) if !comparison.holds(value, limit) => {
            (Status::Fail, Some(format!("in {file}")))
        }
        _ if !is_complete => (Status::Inconclusive, Some(why_undefined(metric).to_owned())),
        _ => (Status::Pass, None),
    };
    let (subject, claim) = (gpu.label(), requirement.text.clone());
    Check {
        subject,
        claim,
        status,
        unit: Some(metric.unit),
        expected: Some(limit),
        found: worst.map(|(value, _)| value),
        noise: None,
        message,
    }
}

/// A breach is past the tolerance and beyond the noise. A pass is within the tolerance, on data
/// that is precise enough to rule out twice as much.
fn against_baseline(before: &Gpu, after: &Gpu, tolerance: &Tolerance) -> Check {
    let Tolerance { metric, percent } = *tolerance;
    let (old, new) = (before.devices(), after.devices_not_in(before));
    let runs = if old.len() + new.len() > 2 {
        format!(", {} runs to {}", new.len(), old.len())
    } else {
        String::new()
    };
    let (subject, claim) =
        (after.label() + &runs, format!("{} within {percent}% of the baseline", metric.name));
    let Some(change) = Change::of(metric, &old, &new) else {
        return Check::bare(subject, claim, Status::Inconclusive, why_undefined(metric));
    };
    let worse_by = if metric.higher_is_better { -change.difference() } else { change.difference() };
    let allowed = change.before.abs() * percent / 100.0;
    let (status, message) = match change.noise {
        None => (
            Status::Inconclusive,
            Some("too short to tell; record three steps or more, or give several runs"),
        ),
        Some(noise) if worse_by > allowed.max(noise) => (Status::Fail, None),
        Some(noise) if worse_by <= allowed && worse_by + noise <= 2.0 * allowed => {
            (Status::Pass, None)
        }
        Some(_) => (
            Status::Inconclusive,
            Some("too noisy to tell; give more steps or runs, or a wider --tolerance"),
        ),
    };
    let (expected, found, message) =
        (Some(change.before), Some(change.after), message.map(str::to_owned));
    Check {
        subject,
        claim,
        status,
        unit: Some(metric.unit),
        expected,
        found,
        noise: change.noise,
        message,
    }
}

fn why_undefined(metric: &Metric) -> &'static str {
    if metric.unit == Unit::Bytes {
        "no memory was recorded; record with profile_memory=True"
    } else {
        "too few steps; call `prof.step()` in the loop, or name a range with --step-marker"
    }
}
