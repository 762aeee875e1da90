//! The view of a distributed job, from the results of its traces alone.
//!
//! `captures` says which traces belong together, and `unranked` does for those that name no rank.
//! `lanes`, `align`, `groups` and `follow` match
//! collectives across ranks, and `instances` splits each into transfer and waiting. `blame` and
//! `wait_table` trace the waiting to its cause, `lateness` says what that cost, and `straggler` judges.
//! No two clocks are assumed to agree.

mod align;
mod blame;
mod captures;
mod explanation;
pub mod file_names;
mod follow;
mod gains;
mod groups;
mod instances;
mod lanes;
mod lateness;
mod line_up;
mod members;
mod number_lists;
mod results;
mod spread;
mod straggler;
mod traffic;
mod unranked;
mod wait_table;
mod warnings;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kerntime_analysis::Device;
use kerntime_replay::Arrival;

use self::captures::Capture;
use self::lanes::Lane;
use self::lateness::Lateness;
pub use self::line_up::{LineUp, Matched, MatchedPart, RankClock, line_up};
use self::members::Member;
pub use self::number_lists::{number_list, rank_list};
pub use self::results::*;
pub use self::traffic::{OwnTraffic, own_traffic};
use self::wait_table::WaitTable;
use self::warnings::Coverage;

const COLLECTIVES_LISTED: usize = 10_000;
const MISSING_LISTED: usize = 10_000;
/// If the ranks have this many times more step numbers than a typical one, the numbers mean nothing.
const MAX_STEP_SCATTER: usize = 8;

/// Each capture of each job that has two ranks or more.
pub fn jobs(traces: &[TraceReport]) -> Vec<Job> {
    jobs_listing(traces, COLLECTIVES_LISTED)
}

/// The same, with up to `limit` collectives listed in each.
pub fn jobs_listing(traces: &[TraceReport], limit: usize) -> Vec<Job> {
    captures::captures(traces).into_iter().map(|capture| job(capture, limit)).collect()
}

/// The matched collectives of all jobs, for a replay.
pub fn arrivals(traces: &[TraceReport]) -> Vec<Vec<Arrival>> {
    let mut all = Vec::new();
    for Capture { mut members, .. } in captures::captures(traces) {
        let (step_keys, _) = steps(&mut members);
        let lanes = lanes_of(&members, &step_keys);
        for (at, group) in groups::find(&lanes, &members).iter().enumerate() {
            all.extend(
                instances::find(group, at, members.len()).iter().map(|it| it.arrivals(&members)),
            );
        }
    }
    all
}

fn lanes_of<'a>(members: &[Member<'a>], step_keys: &[u64]) -> Vec<Lane<'a>> {
    members.iter().enumerate().flat_map(|(at, it)| lanes::find(at, it, step_keys)).collect()
}

fn job(mut capture: Capture, most_listed: usize) -> Job {
    let (step_keys, steps) = steps(&mut capture.members);
    let members = &capture.members[..];
    let lanes = lanes_of(members, &step_keys);
    let groups = groups::find(&lanes, members);
    let world_size = members[0].analysis.world_size.filter(|_| !capture.is_inferred);
    let size = world_size.unwrap_or(members[members.len() - 1].rank.saturating_add(1));
    let of_group = |(at, group)| instances::find(group, at, members.len());
    let instances = Vec::from_iter(groups.iter().enumerate().flat_map(of_group));
    let coverage = Coverage::new(&capture, &lanes, &groups, &instances);
    let wait_table = WaitTable::new(members, &lanes, &instances, &step_keys);
    let lateness = Lateness::new(&wait_table, &instances);

    let is_present = |rank: &u64| members.binary_search_by_key(rank, |member| member.rank).is_ok();
    let ratios =
        |ratio: fn(&Device) -> Option<f64>| spread::across_ranks(values(members, ratio), |it| it);
    let findings = straggler::find(members, &wait_table, &lateness, coverage.is_most());
    let pace_setter = gains::pace_setter(members).filter(|_| !instances.is_empty());
    let limit = pace_setter.and_then(|it| Some(it.device.critical_path.as_ref()?.limit.clone()));
    let mut job = Job {
        name: file_names::shared(members.iter().map(|member| member.file)),
        capture: capture.number,
        captures: capture.of,
        world_size,
        missing_count: size - members.partition_point(|member| member.rank < size) as u64,
        missing_ranks: (0..size).filter(|rank| !is_present(rank)).take(MISSING_LISTED).collect(),
        step_time_ns: spread::across_ranks(values(members, |it| it.step_time.median_ns), |ns| {
            ns as f64
        }),
        activity_ratio: ratios(|device| device.in_window.activity_ratio),
        compute_ratio: ratios(|device| device.in_window.compute_ratio),
        warnings: Vec::new(),
        limiting_rank: pace_setter
            .filter(|_| limit.as_deref() != Some("unexplained"))
            .and_then(|_| gains::limiting_rank(members)),
        limit,
        shared_findings: gains::shared(members),
        gain_per_step_ns: gains::of_all(members, &findings),
        findings,
        ranks: ranks(members, wait_table.waiting, &step_keys),
        collective_count: instances.len() as u64,
        traffic: traffic::totals(&instances),
        collectives: traffic::each(&instances, members, &steps, most_listed),
        steps,
    };
    job.warnings = warnings::warnings(&job, &capture, &groups, &coverage);
    job
}

/// The keys and the names of the job's steps.
fn steps(members: &mut [Member]) -> (Vec<u64>, Vec<String>) {
    let gather = |members: &[Member]| {
        let mut names = BTreeMap::new();
        for member in members {
            for (&key, step) in member.step_keys.iter().zip(&member.device.steps) {
                names.entry(key).or_insert_with(|| step.name.clone());
            }
        }
        names
    };
    let mut names = gather(members);
    let counts = members.iter().map(|member| Reverse(member.step_keys.len()));
    let most = kerntime_statistics::low_median(counts.collect())
        .map_or(0, |count| count.0 * MAX_STEP_SCATTER);
    if names.len() > most {
        for member in &mut *members {
            member.has_numbered_steps = false;
            member.step_keys = (0..member.step_keys.len().min(most) as u64).collect();
        }
        names = gather(members);
    }
    names.into_iter().unzip()
}

fn values<T>(members: &[Member], value: fn(&Device) -> Option<T>) -> Vec<(u64, T)> {
    members.iter().filter_map(|member| Some((member.rank, value(member.device)?))).collect()
}

fn ranks(members: &[Member], waiting: Vec<Option<Waiting>>, step_keys: &[u64]) -> Vec<Rank> {
    let rank = |(member, waiting): (&Member, _)| Rank {
        rank: member.rank,
        trace: member.trace,
        device: member.device.device,
        host: member.host(),
        waiting,
        step_positions: step_keys
            .iter()
            .map(|key| member.step_keys.binary_search(key).ok().map(|at| at as u32))
            .collect(),
    };
    let mut ranks = Vec::from_iter(members.iter().zip(waiting).map(rank));
    ranks.sort_by_key(|rank| Reverse(rank.waiting.as_ref().map(|own| own.caused_wait_ns)));
    ranks
}
