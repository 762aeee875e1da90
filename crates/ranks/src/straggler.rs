//! Which ranks are stragglers, and what each costs. `docs/thresholds.md` states the rules.

use std::cmp::Reverse;
use std::slice;

use kerntime_statistics::low_median;

use crate::explanation::Peers;
use crate::lateness::Lateness;
use crate::members::Member;
use crate::wait_table::{Entry, WaitTable};
use crate::{Straggler, gains};

/// A straggler causes this many times the waiting of the median other rank,
const STANDS_OUT: i128 = 2;
/// is late by this many standard deviations of the noise, which one rank in 30,000 is by chance,
const DEVIATIONS: f64 = 4.0;
/// and costs this share of the window.
const THRESHOLD_PERCENT: i128 = 3;
/// It takes more where the steps are too few to show the noise,
const THIN_THRESHOLD_PERCENT: i128 = 5;
/// and less if it loses this much of each of several steps.
const RECURRING_THRESHOLD_PERCENT: i128 = 1;
const RECURRING_STEP_PERCENT: i128 = 10;
/// The tests hold a cost to this much of the truth.
const COST_ACCURACY_PERCENT: u64 = 5;

struct Case {
    member: usize,
    caused_ns: i128,
    /// What it would cost in each step if all other ranks were typical.
    alone_ns: Vec<Option<i128>>,
    late_steps: usize,
    steps: usize,
}

impl Case {
    fn total_ns(&self) -> i128 {
        self.alone_ns.iter().flatten().sum()
    }

    /// In each step, how much later it was than the job's `pace_ns`.
    fn beyond(&self, pace_ns: &[i128]) -> impl Iterator<Item = i128> {
        self.alone_ns.iter().zip(pace_ns).map(|(ns, pace_ns)| (ns.unwrap_or(0) - pace_ns).max(0))
    }
}

/// `is_mostly_matched` says whether the table of waits covers most of the job's communication.
pub(super) fn find(
    members: &[Member],
    wait_table: &WaitTable,
    lateness: &Lateness,
    is_mostly_matched: bool,
) -> Vec<Straggler> {
    let windows = members.iter().map(|member| member.device.in_window.window_ns);
    let window_ns = i128::from(low_median(windows.collect()).unwrap_or(0));
    let matched = (0..members.len()).filter(|&member| wait_table.waiting[member].is_some());
    let mut cases = Vec::from_iter(matched.map(|member| case(member, wait_table, lateness)));
    cases.sort_by_key(|case| Reverse(case.caused_ns));
    // For a rank in the upper half, this is the median of the others.
    let usual_ns = cases.get(cases.len().div_ceil(2)).map_or(0, |case| case.caused_ns);
    let is_costly = |case: &Case, ns: i128| {
        let late_ns = window_ns * case.late_steps as i128 / case.steps.max(1) as i128;
        let is_recurring = case.late_steps > 1 && ns * 100 >= late_ns * RECURRING_STEP_PERCENT;
        let percent = match lateness.noise_ns {
            None => THIN_THRESHOLD_PERCENT,
            Some(_) if is_recurring => RECURRING_THRESHOLD_PERCENT,
            Some(_) => THRESHOLD_PERCENT,
        };
        ns * 100 >= window_ns * percent
    };
    let (mut cases, on_time): (Vec<_>, Vec<_>) = cases.into_iter().partition(|case| {
        let noise_ns = lateness.noise_ns.unwrap_or(0) as f64 * (case.steps as f64).sqrt();
        case.caused_ns > STANDS_OUT * usual_ns
            && case.total_ns() as f64 > DEVIATIONS * noise_ns
            && is_costly(case, case.total_ns())
    });
    let pace_ns = pace(&on_time, lateness);
    cases.retain(|case| is_costly(case, case.beyond(&pace_ns).sum()));

    let late = Vec::from_iter(cases.iter().map(|case| case.member));
    let Some(peers) = Peers::new(members, &late) else { return Vec::new() };
    let has_several_files = members.iter().any(|member| member.trace != members[0].trace);
    let finding = |(case, cost_ns): (&Case, u64)| {
        let member = &members[case.member];
        let suspect = case.late_steps < 2 || !is_mostly_matched || wait_table.is_pipeline_alone;
        let instead = peers.compare(member);
        let advice = match case.late_steps {
            _ if wait_table.is_pipeline_alone => {
                "If it is a stage of a pipeline, see whether it has more of the model than the rest."
            }
            0 | 1 => "Capture more steps on every rank, and see whether it stays the same one.",
            _ => instead.advice,
        };
        Straggler {
            code: "straggler",
            rank: member.rank,
            host: member.host(),
            device: member.device.device,
            gain_per_step_ns: None,
            cost_ns,
            share: cost_ns as f64 / window_ns.max(1) as f64,
            late_steps: case.late_steps,
            suspect,
            message: format!(
                "{} {}",
                accusation(member, case, suspect, has_several_files),
                instead.sentence
            ),
            advice: advice.to_owned(),
            instead: instead.code.map(str::to_owned),
        }
    };
    let costs = costs(&cases, &pace_ns, lateness);
    let mut findings = Vec::from_iter(cases.iter().zip(costs).map(finding));
    findings.sort_by_key(|finding| Reverse(finding.cost_ns));
    let caused_ns = |finding: &Straggler| {
        let member = members.partition_point(|member| member.rank < finding.rank);
        wait_table.waiting[member].as_ref().map(|own| own.caused_wait_ns)
    };
    put_worst_first(&mut findings, caused_ns);
    // Only the slowest rank gains anything alone.
    let slowest = gains::pace_setter(members).map(|member| member.rank);
    for finding in &mut findings {
        finding.gain_per_step_ns = match slowest {
            Some(rank) if rank == finding.rank => gains::of_all(members, slice::from_ref(finding)),
            known => known.map(|_| 0),
        };
    }
    findings.sort_by_key(|finding| Reverse(finding.gain_per_step_ns));
    findings
}

/// Of costs too close to tell apart, that is the rank that caused the
/// most waiting, which also heads the table of ranks. `findings` are in order of cost.
fn put_worst_first(findings: &mut [Straggler], caused_ns: impl Fn(&Straggler) -> Option<u64>) {
    let Some(most_ns) = findings.first().map(|finding| finding.cost_ns) else { return };
    let least_ns = most_ns - most_ns / 100 * COST_ACCURACY_PERCENT;
    let close = findings.iter().take_while(|finding| finding.cost_ns >= least_ns);
    if let Some((at, _)) = close.enumerate().min_by_key(|(_, it)| Reverse(caused_ns(it))) {
        findings[..=at].rotate_right(1);
    }
}

fn case(member: usize, wait_table: &WaitTable, lateness: &Lateness) -> Case {
    let steps = || 0..wait_table.has_start.len();
    // Each of three measures can only overstate the cost.
    let bounds = |step: usize| {
        let (excess, waited) = (lateness.excess[member][step]?, lateness.waited[step]);
        let Entry { caused_ns, start_caused_ns, .. } = wait_table.entries[member][step];
        let settled_ns = excess.settled_ns.min(waited.settled_ns).min(caused_ns);
        let with_start_ns = excess.ns.min(waited.ns).min(caused_ns + start_caused_ns);
        Some((settled_ns, with_start_ns, excess.compute_ns))
    };
    let later = steps().filter(|&step| !wait_table.has_start[step]).filter_map(bounds);
    let usual_ns = low_median(later.map(|(ns, ..)| ns).collect()).unwrap_or(0);
    let alone_ns = Vec::from_iter(steps().map(|step| {
        // What may be start skew counts as far as the later steps, or its kernels, bear it out.
        let (settled_ns, with_start_ns, compute_ns) = bounds(step)?;
        Some(settled_ns.max(with_start_ns.min(usual_ns.max(compute_ns))))
    }));
    let worst_ns = alone_ns.iter().flatten().copied().max().unwrap_or(0);
    let is_late = |ns: &&i128| **ns > 2 * lateness.noise_ns.unwrap_or(0) && **ns * 10 >= worst_ns;
    Case {
        member,
        caused_ns: wait_table.entries[member].iter().map(|entry| entry.caused_ns).sum(),
        late_steps: alone_ns.iter().flatten().filter(is_late).count().max(1),
        steps: alone_ns.iter().flatten().count(),
        alone_ns,
    }
}

/// In each step, the lateness of the last of these ranks. Without its stragglers the job would
/// still wait for that one, and the more ranks there are, the later it is.
fn pace(on_time: &[Case], lateness: &Lateness) -> Vec<i128> {
    let last = |step: usize| on_time.iter().filter_map(|it| it.alone_ns[step]).fold(0, i128::max);
    (0..lateness.waited.len()).map(last).collect()
}

/// Ranks that are late at the same time share the waiting, so that costs can be added.
fn costs(cases: &[Case], pace_ns: &[i128], lateness: &Lateness) -> Vec<u64> {
    let beyond = Vec::from_iter(cases.iter().map(|case| Vec::from_iter(case.beyond(pace_ns))));
    let mut costs = vec![0; cases.len()];
    for (step, waited) in lateness.waited.iter().enumerate() {
        let alone = || beyond.iter().map(|own| own[step]);
        let claimed_ns: i128 = alone().sum();
        let lost_ns = alone().fold(waited.held_ns - pace_ns[step], i128::max);
        for (cost_ns, ns) in costs.iter_mut().zip(alone()) {
            *cost_ns += ns.min(ns.saturating_mul(lost_ns) / claimed_ns.max(1));
        }
    }
    // Steps in which it was last by chance are offset by those in which it was early.
    let net = |(ns, case): (i128, &Case)| ns.min(case.total_ns()).clamp(0, u64::MAX.into()) as u64;
    costs.into_iter().zip(cases).map(net).collect()
}

fn accusation(member: &Member, case: &Case, suspect: bool, has_several_files: bool) -> String {
    let host = member.host().map_or(String::new(), |host| format!("host {host}, "));
    // A number of our own does not say which of several files is meant.
    let is_unnamed = member.device.rank.or(member.analysis.rank).is_none();
    let file =
        if is_unnamed && has_several_files { format!("{}, ", member.file) } else { String::new() };
    let when = match (member.device.steps.len(), case.steps) {
        (0, _) => "in a capture without steps".to_owned(),
        (_, 1) => "in the one step matched".to_owned(),
        (_, steps) => format!("in {} of {steps} steps", case.late_steps),
    };
    format!(
        "Rank {} ({file}{host}GPU {}) kept the others waiting {when}{}.",
        member.rank,
        member.device.device,
        if suspect { ", and is only a suspect" } else { "" }
    )
}
