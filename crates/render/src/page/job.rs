//! The view of a distributed job, on one screen however many ranks it has.

use std::collections::BTreeSet;

use kerntime_analysis::Device;
use kerntime_notice::Code;
use kerntime_ranks::{Job, Rank, SharedFinding, Straggler, rank_list};
use kerntime_report::TraceReport;

use super::findings::Baseline;
use super::{
    Block, Cause, GpuId, LATEST_ARRIVAL, Target, View, findings, job_tables, overview, path,
};
use crate::units::{self, duration, percent};

const STRAGGLERS_LISTED: usize = 1;
const CAUSES_NAMED: usize = 3;
const JOBS_LISTED: usize = 4;

/// Shows the jobs in place of the list of traces, if that leaves none out; says whether it did.
pub(super) fn lead(
    jobs: &[Job],
    traces: &[TraceReport],
    view: &View,
    blocks: &mut Vec<Block>,
) -> bool {
    let Some(main) = main_job(jobs, traces).filter(|_| !view.replaces_summary()) else {
        return false;
    };
    if view.full {
        jobs.iter().for_each(|job| describe(job, traces, view, blocks));
        return false;
    }
    describe(main, traces, view, blocks);
    if jobs.len() > 1 {
        blocks.extend(job_tables::jobs(jobs, JOBS_LISTED));
    }
    blocks.extend(super::device::most_outside_window(
        traces.iter().flat_map(|it| &it.analysis.devices),
    ));
    super::warn(warnings(main).chain(overview::warnings(traces)), view, blocks);
    true
}

/// After a list of traces, the jobs among them.
pub(super) fn trail(jobs: &[Job], traces: &[TraceReport], view: &View, blocks: &mut Vec<Block>) {
    if view.replaces_summary() || main_job(jobs, traces).is_some() {
        return;
    }
    blocks.extend(without_ranks(jobs, traces));
    if view.full {
        jobs.iter().for_each(|job| describe(job, traces, view, blocks));
    } else if let ([job], [_]) = (jobs, traces) {
        // The trace's own view has shown its GPUs.
        blocks.extend(stragglers(job, view));
        blocks.push(Block::Hint("--full shows its processes as the ranks of a job.".to_owned()));
    } else if !jobs.is_empty() {
        blocks.extend(job_tables::jobs(jobs, JOBS_LISTED));
        blocks.extend(
            jobs.iter().take(JOBS_LISTED).filter_map(|job| job_tables::heat_map(job, traces)),
        );
    }
}

/// Says why traces that communicate make no job.
fn without_ranks(jobs: &[Job], traces: &[TraceReport]) -> Option<Block> {
    let communicates =
        |device: &Device| device.kernels.iter().any(|it| it.family == "communication");
    let lacks_rank = |device: &Device| device.rank.is_none() && communicates(device);
    let unnamed = traces.iter().filter(|trace| trace.analysis.rank.is_none());
    let count = unnamed.filter(|trace| trace.analysis.devices.iter().any(lacks_rank)).count();
    let why = "These traces name no rank, and their collectives do not show that they ran together, \
               so no straggler was looked for. PyTorch names the rank once torch.distributed is \
               initialised.";
    (count > 1 && jobs.is_empty()).then(|| Block::Note(why.to_owned()))
}

/// The jobs alone, for HTML to put above a merged file.
pub(crate) fn each(jobs: &[Job], traces: &[TraceReport], view: &View) -> Vec<Block> {
    let mut blocks = Vec::new();
    for job in jobs {
        describe(job, traces, view, &mut blocks);
        super::warn(warnings(job), view, &mut blocks);
    }
    blocks
}

fn warnings(job: &Job) -> impl Iterator<Item = Block> {
    job.warnings.iter().map(|warning| Block::Warning(warning.message.clone()))
}

/// If the report is of one job: the capture with the most costly straggler, or else the first.
fn main_job<'a>(jobs: &'a [Job], traces: &[TraceReport]) -> Option<&'a Job> {
    let shown = BTreeSet::from_iter(jobs.iter().flat_map(|job| &job.ranks).map(|rank| rank.trace));
    let ranks = BTreeSet::from_iter(jobs.iter().flat_map(|job| &job.ranks).map(|rank| rank.rank));
    let first = jobs.first().filter(|first| first.captures == jobs.len())?;
    // No rank has a file of its own to show the rest, so the trace's own view stays.
    if first.has_inferred_ranks() && traces.len() == 1 {
        return None;
    }
    // A trace without GPU work, or a rank's further capture, is named in a warning.
    let is_accounted_for = |(at, TraceReport { analysis, .. }): (usize, &TraceReport)| {
        let is_spare = |rank| analysis.devices.is_empty() || ranks.contains(&rank);
        shown.contains(&at)
            || (analysis.world_size == first.world_size
                && analysis.rank.is_some_and(is_spare)
                && first
                    .warnings
                    .iter()
                    .any(|it| it.is(Code::LoneCaptures) || it.is(Code::MissingRanks)))
    };
    let cost = |job: &&Job| job.findings.first().map(|finding| finding.cost_ns);
    jobs.iter().rev().max_by_key(cost).filter(|_| traces.iter().enumerate().all(is_accounted_for))
}

fn describe(job: &Job, traces: &[TraceReport], view: &View, blocks: &mut Vec<Block>) {
    blocks.extend(title(job, traces));
    blocks.extend(job_tables::spread(job));
    blocks.extend(limit(job, traces));
    let [leading, lesser] = shared_findings(job, traces, view);
    blocks.extend(leading.into_iter().chain(stragglers(job, view)).chain(lesser));
    blocks.extend(job_tables::ranks(job, traces, view));
    blocks.extend(job_tables::heat_map(job, traces));
    blocks.extend(job_tables::traffic(job, view));
    if view.full {
        blocks.extend(warnings(job));
    }
}

fn limit(job: &Job, traces: &[TraceReport]) -> Option<Block> {
    let devices = job.ranks.iter().filter_map(|rank| device(traces, rank.trace, rank.device));
    let slowest =
        devices.max_by_key(|it| it.step_without_comm_ns).filter(|_| job.limit.is_some())?;
    let whose =
        job.limiting_rank.map_or(String::new(), |rank| format!("Rank {rank} sets the pace. "));
    Some(Block::Note(format!(
        "{whose}Limited by {}.",
        path::limit(slowest.critical_path.as_ref()?)
    )))
}

fn device(traces: &[TraceReport], trace: usize, number: i64) -> Option<&Device> {
    traces[trace].analysis.devices.iter().find(|it| it.device == number)
}

/// In full the one that most ranks have and that gains more than the stragglers do, and the next by name.
fn shared_findings(job: &Job, traces: &[TraceReport], view: &View) -> [Vec<Block>; 2] {
    let mut all = job.shared_findings.iter().peekable();
    let leads = |it: &&SharedFinding| {
        it.rank_count * 2 > job.ranks.len()
            && it.gain_per_step_ns > job.gain_per_step_ns.max(Some(0))
    };
    let first = all.next_if(leads).and_then(|shared| {
        let mut own = traces[shared.trace].analysis.findings.iter();
        let mut finding =
            own.find(|it| it.code == shared.code && it.device == shared.device)?.clone();
        finding.gain_per_step_ns = shared.gain_per_step_ns;
        let whose = format!(", in {}", units::counted(shared.rank_count, "rank"));
        let baseline = match job.step_time_ns.as_ref().filter(|_| !finding.gain_is_of_mean) {
            Some(spread) => Baseline::Median(spread.median),
            None => Baseline::of_device(
                device(traces, shared.trace, shared.device)?,
                finding.gain_is_of_mean,
            ),
        };
        let mut cause = findings::cause_against(&finding, shared.trace, baseline, &whose, view);
        for (_, target) in &mut cause.links {
            if let Target::WhatIf { alone, .. } = target {
                *alone = false;
            }
        }
        Some(cause)
    });
    let in_brief = |it: &SharedFinding| {
        let most = job.ranks.iter().find(|rank| (rank.trace, rank.device) == (it.trace, it.device));
        let whose = match (it.rank_count, most) {
            (1, Some(most)) => format!("rank {}", most.rank),
            (count, Some(most)) => {
                format!("{}, most in rank {}", units::counted(count, "rank"), most.rank)
            }
            (count, None) => units::counted(count, "rank"),
        };
        findings::in_brief(&format!("{} in {whose}", it.code), it.gain_per_step_ns)
    };
    let rest = Vec::from_iter(all.take(CAUSES_NAMED).map(in_brief));
    let mut blocks = Vec::new();
    if !rest.is_empty() {
        let gains = job.shared_findings.iter().filter(|it| it.gain_per_step_ns > Some(0)).count();
        let caution = if gains > 1 { " Gains do not add up." } else { "" };
        blocks.push(Block::Note(format!("Within ranks: {}.{caution}", rest.join("; "))));
        blocks.extend(
            (!view.full)
                .then(|| Block::Hint("Pass one rank's file, or --full, for these.".to_owned())),
        );
    }
    [Vec::from_iter(first.map(|cause| Block::Causes(vec![cause]))), blocks]
}

fn title(job: &Job, traces: &[TraceReport]) -> Vec<Block> {
    let own = BTreeSet::from_iter(job.ranks.iter().map(|rank| rank.trace));
    let own = Vec::from_iter(own.into_iter().map(|at| &traces[at]));
    let present = units::counted(job.ranks.len(), "rank");
    let ranks = match job.world_size.filter(|_| job.missing_count > 0) {
        Some(size) => format!("{present} of {}", units::count(size)),
        None => present,
    };
    let bytes = own.iter().map(|trace| trace.analysis.size_bytes).fold(0, u64::saturating_add);
    let facts = [
        (job.name != ".").then(|| job.name.clone()),
        (job.captures > 1).then(|| format!("capture {} of {}", job.capture, job.captures)),
        (!job.steps.is_empty()).then(|| units::counted(job.steps.len(), "step")),
        Some(units::size(bytes)),
        super::origin(
            own.iter().any(|it| it.analysis.simulated),
            own.iter().any(|it| it.analysis.predicted),
        ),
    ];
    let mut blocks = vec![Block::Title(ranks, facts.into_iter().flatten().collect())];
    if let [merged] = own[..] {
        blocks.push(Block::Sha256(merged.analysis.sha256.clone()));
    }
    blocks
}

fn stragglers(job: &Job, view: &View) -> Vec<Block> {
    if job.findings.is_empty() {
        let verdict = Block::Paragraph(match job.steps.len() {
            1 => "No straggler is seen, but one step says little; capture more.".into(),
            _ => "No straggler: no one rank keeps the others waiting.".into(),
        });
        return Vec::from_iter(
            (job.collective_count > 0 && !job_tables::is_in_doubt(job)).then_some(verdict),
        );
    }
    let listed = if view.full { job.findings.len() } else { STRAGGLERS_LISTED };
    let (first, rest) = job.findings.split_at(listed);
    let mut blocks = vec![Block::Causes(first.iter().map(|it| cause(it, job)).collect())];
    if !rest.is_empty() {
        let mut ranks = Vec::from_iter(rest.iter().map(|finding| finding.rank));
        ranks.sort_unstable();
        let hosts = BTreeSet::from_iter(job.findings.iter().map(|finding| &finding.host));
        let host = first[0].host.as_ref().filter(|_| hosts.len() == 1);
        blocks.push(Block::Note(format!(
            "Also {}{}, at {} of the window together.",
            rank_list(&ranks, ranks.len() as u64),
            if host.is_some() { " on the same host" } else { "" },
            percent(Some(rest.iter().map(|finding| finding.share).sum()))
        )));
    }
    let together = gain(job.gain_per_step_ns, job).filter(|_| job.findings.len() > 1);
    blocks.extend(together.map(|gain| Block::Note(format!("All stragglers together: {gain}."))));
    blocks
}

fn gain(gain_ns: Option<u64>, job: &Job) -> Option<String> {
    Some(match &job.step_time_ns {
        Some(spread) => findings::gain(gain_ns?, Baseline::Median(spread.median)),
        None => format!("gains {} (predicted)", duration(gain_ns?)),
    })
}

fn cause(finding: &Straggler, job: &Job) -> Cause {
    let lead = gain(finding.gain_per_step_ns, job)
        .map_or_else(|| duration(finding.cost_ns) + ",", |gain| gain + ";");
    let own = job.ranks.iter().find(|rank| rank.rank == finding.rank);
    let links = |&Rank { trace, device, .. }: &Rank| {
        let (gpu, id) = (GpuId { trace, device }, LATEST_ARRIVAL.to_owned());
        // The overview of a file with all the ranks is the one that this stands in.
        let own = match job.ranks.iter().all(|it| it.trace == trace) {
            true => ("Its own kernels", Target::Frame { gpu, stack: String::new() }),
            false => ("Its own results", Target::Overview { trace }),
        };
        [own, ("Show in timeline", Target::Event { gpu, id, in_job: true })]
    };
    Cause {
        code: finding.code.to_owned(),
        cost: format!(
            "rank {}{}, {lead} {} of the window",
            finding.rank,
            if finding.suspect { " (suspect)" } else { "" },
            percent(Some(finding.share))
        ),
        message: finding.message.clone(),
        advice: finding.advice.clone(),
        links: own.into_iter().flat_map(links).collect(),
    }
}
