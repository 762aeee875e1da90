//! One clock for a job, to draw its ranks together. No result depends on it.
//!
//! A collective ends at the same moment on all its ranks, so its ends say how their clocks differ.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kerntime_analysis::Operation;
use kerntime_statistics::low_median;

use crate::instances::{self, Instance, Part};
use crate::members::Member;
use crate::{TraceReport, captures, groups, lanes_of, steps};

pub struct LineUp {
    /// In order of rank.
    pub ranks: Vec<RankClock>,
    pub collectives: Vec<Matched>,
    /// How far apart the ends of a collective lie on that clock, in the median.
    pub disagreement_ns: Option<u64>,
}

pub struct RankClock {
    pub rank: u64,
    pub trace: usize,
    pub device: i64,
    /// Added to a time from the start of its trace, it gives the job's time.
    pub shift_ns: i64,
    /// Whether collectives tie it to the first rank that has any. Else a step's start does.
    pub is_tied: bool,
}

/// One collective, on all its ranks.
pub struct Matched {
    pub operation: Operation,
    pub size_bytes: Option<u64>,
    /// The shortest duration.
    pub transfer_ns: u64,
    pub may_be_start_skew: bool,
    /// In order of arrival.
    pub parts: Vec<MatchedPart>,
}

pub struct MatchedPart {
    /// A position in [`LineUp::ranks`].
    pub member: usize,
    /// Among its GPU's communication kernels.
    pub position: u32,
    /// From the start of its own trace.
    pub start_ns: i64,
    pub duration_ns: u64,
    /// How long before the last rank it arrived.
    pub early_ns: u64,
}

/// Of the job at this position among [`crate::jobs`].
pub fn line_up(traces: &[TraceReport], job: usize) -> Option<LineUp> {
    let mut members = captures::captures(traces).into_iter().nth(job)?.members;
    let (step_keys, _) = steps(&mut members);
    let lanes = lanes_of(&members, &step_keys);
    let groups = groups::find(&lanes, &members);
    let of_group = |(at, group)| instances::find(group, at, members.len());
    let instances = Vec::from_iter(groups.iter().enumerate().flat_map(of_group));

    let differences = differences(&instances);
    let shifts = shifts(&members, &differences);
    let errors = differences.iter().flat_map(|(&[first, other], all)| {
        let shift_ns = shifts[other].0.saturating_sub(shifts[first].0);
        all.iter().map(move |ns| ns.abs_diff(shift_ns))
    });
    let rank = |(member, &(shift_ns, is_tied)): (&Member, _)| RankClock {
        rank: member.rank,
        trace: member.trace,
        device: member.device.device,
        shift_ns,
        is_tied,
    };
    Some(LineUp {
        disagreement_ns: low_median(errors.collect()),
        ranks: members.iter().zip(&shifts).map(rank).collect(),
        collectives: instances.iter().map(matched).collect(),
    })
}

/// For two members: what the first one's clock read less the other's, at each moment that they shared.
type Differences = BTreeMap<[usize; 2], Vec<i64>>;

fn differences(instances: &[Instance]) -> Differences {
    let moment = |part: &Part| part.call().start_ns - part.arrival_ns;
    let mut all = Differences::new();
    for Instance { parts, .. } in instances {
        let Some(first) = parts.iter().min_by_key(|part| part.lane.member) else { continue };
        for other in parts.iter().filter(|part| part.lane.member != first.lane.member) {
            let pair = [first, other].map(|part| part.lane.member);
            all.entry(pair).or_default().push(moment(first) - moment(other));
        }
    }
    all
}

/// Each member's, and whether it is tied. The pairs that shared most moments are followed first.
fn shifts(members: &[Member], differences: &Differences) -> Vec<(i64, bool)> {
    let mut ties = vec![Vec::new(); members.len()];
    for (&[first, other], all) in differences {
        let ns = low_median(all.clone()).unwrap_or(0);
        ties[first].push((all.len(), Reverse(other), ns));
        ties[other].push((all.len(), Reverse(first), -ns));
    }
    let main = differences.keys().next().map(|pair| pair[0]);
    let mut shifts = vec![None; members.len()];
    for root in main.into_iter().chain(0..members.len()) {
        let start_ns = by_steps(&members[main.unwrap_or(0)], &members[root]);
        let mut next = std::collections::BinaryHeap::from([(0, Reverse(root), start_ns)]);
        while let Some((_, Reverse(member), shift_ns)) = next.pop() {
            if shifts[member].is_none() {
                shifts[member] = Some((shift_ns, Some(root) == main));
                let onwards = ties[member].iter();
                next.extend(
                    onwards.map(|&(count, to, ns)| (count, to, shift_ns.saturating_add(ns))),
                );
            }
        }
    }
    shifts.into_iter().flatten().collect()
}

/// The shift at which the last step that both have starts together. The first may hold start skew.
fn by_steps(reference: &Member, member: &Member) -> i64 {
    let start_ns = |of: &Member, key| {
        let step = of.device.steps.get(of.step_keys.binary_search(key).ok()?)?;
        i64::try_from(step.start_ns).ok()
    };
    let mut keys = member.step_keys.iter().rev();
    keys.find_map(|key| Some(start_ns(reference, key)? - start_ns(member, key)?)).unwrap_or(0)
}

fn matched(instance: &Instance) -> Matched {
    let part = |part: &Part| MatchedPart {
        member: part.lane.member,
        position: part.call().position,
        start_ns: part.call().start_ns,
        duration_ns: part.call().duration_ns() as u64,
        early_ns: instance.last().arrival_ns.abs_diff(part.arrival_ns),
    };
    Matched {
        operation: instance.operation(),
        size_bytes: instance.parts.iter().filter_map(|part| part.call().kind.size_bytes).max(),
        transfer_ns: instance.transfer_ns,
        may_be_start_skew: instance.may_be_start_skew,
        parts: instance.parts.iter().map(part).collect(),
    }
}
