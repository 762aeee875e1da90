//! Holds results against budgets and a baseline. It fails closed: what cannot be trusted or
//! decided does not pass.

mod baseline;
mod defect;
mod guards;
mod hosts;
mod limits;
mod rules;
mod runs;
mod same_run;
mod traces;
mod trust;

use std::collections::BTreeSet;

use kerntime_logs::Unit;
use kerntime_report::{Given, GivenFile};
use serde::Serialize;

pub use self::defect::Defect;
pub use self::hosts::parse_hosts;
pub use self::rules::{Comparison, Requirement, Rules, Tolerance};

const SCHEMA: &str = "kerntime.check/1";

/// What `kerntime check --format json` writes.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Gate {
    #[cfg_attr(feature = "schema", schemars(extend("const" = SCHEMA)))]
    pub schema: &'static str,
    /// The worst status of any check.
    #[cfg_attr(
        feature = "schema",
        schemars(with = "String", extend("enum" = ["pass", "inconclusive", "fail", "unusable"]))
    )]
    pub verdict: Status,
    pub simulated: bool,
    /// True if some results were taken from evidence as stated, and not recomputed; else absent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub as_stated: bool,
    /// The files whose results were judged.
    pub inputs: Vec<GivenFile>,
    /// The files that they were compared with.
    pub baseline: Vec<GivenFile>,
    /// The other files in the inputs' folders, which hold no result.
    pub bystanders: Vec<String>,
    /// The file of rules that was read, if any.
    pub budgets: Option<String>,
    pub checks: Vec<Check>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A defect that the rules allow.
    Allowed,
    Pass,
    /// The data is too noisy or too short to tell.
    Inconclusive,
    Fail,
    /// An input cannot be trusted.
    Unusable,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Check {
    /// A GPU, a file, a host or a group of runs.
    pub subject: String,
    /// The rule, or the name of the defect.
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
    /// The metric, if it is held against a baseline.
    #[serde(skip)]
    pub compared: Option<&'static str>,
}

impl Defect {
    fn raise(self, subject: String, why: &str, rules: &Rules) -> Check {
        let claim = self.name().to_owned();
        if rules.allowed.contains(&self) {
            return Check::bare(subject, claim, Status::Allowed, why);
        }
        let message = format!("{why} To accept that, add --allow {claim}.");
        Check::bare(subject, claim, Status::Unusable, message)
    }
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
            compared: None,
        }
    }
}

pub fn check(inputs: &[Given], baseline: &[Given], rules: &Rules) -> Gate {
    let mut checks = guards::of_side(inputs, "", rules);
    checks.extend(guards::of_side(baseline, "baseline ", rules));
    checks.extend(guards::of_predictions(inputs.iter().chain(baseline)));
    checks.extend(same_run::check(inputs, baseline, rules));
    checks.extend(traces::check(inputs, baseline, rules));
    checks.extend(runs::check(inputs, baseline, rules));
    // Without any result, every rule would only repeat that.
    if inputs.iter().any(|given| given.report.sources().next().is_some()) {
        checks.extend(unused_rules(&checks, !baseline.is_empty(), rules));
    }

    let files = |side: &[Given]| side.iter().flat_map(|given| given.files.clone()).collect();
    let folders = inputs.iter().filter(|given| given.is_folder && !given.is_stored());
    let skipped =
        folders.flat_map(|it| it.report.skipped.iter().map(|note| it.path_of(&note.file)));
    let subjects = BTreeSet::from_iter(checks.iter().map(|check| &check.subject));
    let bystanders = skipped.filter(|path| !subjects.contains(path)).collect();
    let both = || inputs.iter().chain(baseline).map(|given| &given.report);
    let worst = checks.iter().map(|check| check.status).max();
    Gate {
        schema: SCHEMA,
        verdict: worst.unwrap_or(Status::Unusable).max(Status::Pass),
        simulated: both().flat_map(|report| &report.traces).any(|trace| trace.analysis.simulated),
        as_stated: both().any(|report| report.as_stated),
        inputs: files(inputs),
        baseline: files(baseline),
        bystanders,
        budgets: rules.file.clone(),
        checks,
    }
}

/// A rule that holds nothing would pass whatever happened.
fn unused_rules(checks: &[Check], has_baseline: bool, rules: &Rules) -> Vec<Check> {
    let claims = BTreeSet::from_iter(checks.iter().map(|check| check.claim.as_str()));
    let compared = BTreeSet::from_iter(checks.iter().filter_map(|check| check.compared));
    // A run that broke off has no numbers, which is no fault of the rule's.
    let has_broken_run = checks.iter().any(|it| it.claim == "outcome" && it.status > Status::Pass);
    let unused = |claim: String, why: &str| {
        if has_broken_run {
            return Check::bare("inputs".to_owned(), claim, Status::Inconclusive, why);
        }
        Check::bare(
            "inputs".to_owned(),
            claim,
            Status::Unusable,
            format!("{why}; correct the rule, or remove it"),
        )
    };
    let mut found = Vec::new();
    for requirement in rules.requirements.iter().filter(|it| !claims.contains(it.text.as_str())) {
        found
            .push(unused(requirement.text.clone(), "no result has this metric and fits this rule"));
    }
    for &Tolerance { metric, percent, is_default } in &rules.tolerances {
        if !compared.iter().any(|&name| is_default || name == metric.name) {
            let claim = format!("{} within {percent}% of the baseline", metric.name);
            found.push(unused(claim, "no result on both sides has this metric"));
        }
    }
    let worst = checks.iter().chain(&found).map(|check| check.status).max();
    let is_none_judged = worst.is_none_or(|status| status == Status::Allowed);
    if is_none_judged || (worst == Some(Status::Pass) && has_baseline && compared.is_empty()) {
        let why = "nothing could be compared with the baseline";
        found.push(Check::bare(
            "inputs".to_owned(),
            "compared".to_owned(),
            Status::Inconclusive,
            why,
        ));
    }
    found
}

/// Every run must meet a budget, so the worst is judged. Each is its value and its file.
fn of_worst(
    subject: String,
    runs: &[(Option<f64>, &str)],
    requirement: &Requirement,
    if_missing: &str,
) -> Check {
    let Requirement { metric, comparison, limit, .. } = *requirement;
    let values = runs.iter().filter_map(|&(value, file)| Some((value?, file)));
    let is_complete = values.clone().count() == runs.len();
    let badness = |value: f64| if comparison.is_upper_bound() { value } else { -value };
    let worst = values.max_by(|a, b| badness(a.0).total_cmp(&badness(b.0)));
    let (status, message) = match worst {
        Some((value, file)) if !comparison.holds(value, limit) => {
            (Status::Fail, Some(format!("the worst run is {file}")))
        }
        _ if !is_complete => (Status::Inconclusive, Some(if_missing.to_owned())),
        _ => (Status::Pass, None),
    };
    Check {
        subject,
        claim: requirement.text.clone(),
        status,
        unit: Some(metric.unit),
        expected: Some(limit),
        found: worst.map(|(value, _)| value),
        noise: None,
        message,
        compared: None,
    }
}
