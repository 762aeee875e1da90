//! A verification: the verdict, then each file with its hash and its claims.

use std::collections::HashMap;

use kerntime_evidence::{Check, Status, Verdict, Verification};
use maud::{Markup, html};

use super::blocks::prose;
use crate::elide::elide;
use crate::escape::printable;
use crate::page::verification::{STATUSES, detail, unchecked};
use crate::svg::percent;
use crate::units::{self, counted};

const SUBJECTS_DRAWN: usize = 100;
/// Shared among the subjects.
const CHECKS_DRAWN: usize = 600;

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Failed,
    Incomplete,
    Passed,
}

impl Standing {
    pub fn new(verification: &Verification) -> Self {
        match verification.verdict {
            Verdict::Pass => Self::Passed,
            _ if verification.count(Status::Fail) > 0 => Self::Failed,
            _ => Self::Incomplete,
        }
    }

    /// Its class in the style sheets, and its word.
    pub fn words(self) -> (&'static str, &'static str) {
        [("fail", "Failed"), ("missing", "Incomplete"), ("pass", "Passed")][self as usize]
    }
}

pub(super) fn draw(verification: &Verification, summary: &str) -> Markup {
    let checks = &verification.checks;
    let (tone, verdict) = Standing::new(verification).words();
    let subjects = by_subject(checks);
    let shown = &subjects[..subjects.len().min(SUBJECTS_DRAWN)];
    let mut before = 0.0;
    let shares = STATUSES.map(|status| {
        let share = verification.count(status) as f64 / checks.len() as f64;
        before += share;
        (status, before - share, share)
    });
    html! {
        section.verification {
            div class={ "verdict " (tone) } {
                h2 { (verdict) @if let Some(unchecked) = unchecked(verification) { ", with " (unchecked) } small { " · " (printable(&verification.evidence)) " · " (counted(checks.len(), "check")) } }
                p { (printable(summary)) }
                svg.bar.thin aria-hidden="true" {
                    @for (status, from, share) in shares {
                        rect class=(word(status)) x=(percent(from)) width=(percent(share)) height="100%" {}
                    }
                }
            }
            @for of_subject in shown { (subject(of_subject, CHECKS_DRAWN / shown.len())) }
            @if shown.len() < subjects.len() {
                p.quiet { "The JSON has " (counted(subjects.len() - shown.len(), "more subject")) "." }
            }
        }
    }
}

/// What is wrong comes first, among the subjects and within each.
fn by_subject(checks: &[Check]) -> Vec<Vec<&Check>> {
    let (mut subjects, mut positions) = (Vec::<Vec<&Check>>::new(), HashMap::new());
    for check in checks {
        let position = *positions.entry(&check.subject).or_insert(subjects.len());
        subjects.resize_with(subjects.len().max(position + 1), Vec::new);
        subjects[position].push(check);
    }
    let urgency = |check: &Check| match check.status {
        Status::Fail => 0,
        Status::Missing => 1,
        Status::Pass if check.claim == "sha256" => 2,
        _ if check.is_notable => 3,
        _ => 4,
    };
    subjects.iter_mut().for_each(|checks| checks.sort_by_key(|check| urgency(check)));
    subjects.sort_by_key(|checks| urgency(checks[0]));
    subjects
}

fn subject(checks: &[&Check], room: usize) -> Markup {
    let count = |status| checks.iter().filter(|check| check.status == status).count();
    let is_wrong = |check: &&Check| matches!(check.status, Status::Fail | Status::Missing);
    let leading =
        checks.iter().take_while(|it| is_wrong(it) || it.is_notable || it.claim == "sha256");
    let (first, rest) = checks[..checks.len().min(room)].split_at(leading.count().min(room));
    html! {
        div.card.subject {
            h4 {
                span { (printable(&checks[0].subject)) }
                @for status in STATUSES.into_iter().filter(|&status| count(status) > 0) {
                    span class={ "tag " (word(status)) } { (units::count(count(status) as u64)) " " (word(status)) }
                }
            }
            (rows(first))
            @if !rest.is_empty() {
                details { summary { (counted(checks.len() - first.len(), "more check")) } (rows(rest)) }
            }
            @if checks.len() > room { p.quiet { "The JSON has all " (checks.len()) "." } }
        }
    }
}

fn rows(checks: &[&Check]) -> Markup {
    html! {
        ul.checks {
            @for check in checks {
                li {
                    span class={ "tag " (word(check.status)) } { (word(check.status)) }
                    code { (printable(&check.claim)) }
                    span.quiet { (prose(&elide(&detail(check), 600))) }
                }
            }
        }
    }
}

fn word(status: Status) -> &'static str {
    match status {
        Status::Pass => "pass",
        Status::Fail => "fail",
        Status::Missing => "missing",
        Status::Unchecked => "unchecked",
    }
}
