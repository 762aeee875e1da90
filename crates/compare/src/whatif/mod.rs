//! `kerntime whatif`: the diff of a recording and of its replay with some changes.

mod changes;

use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Arc;

use kerntime_analysis::{Analysis, CriticalPath, Device, WindowSource, analyse};
use kerntime_joined::{Class, Joined};
use kerntime_notice::{Code, Notice};
use kerntime_ranks::Job;
use kerntime_replay::{Change, Graph, Process, Replay, Retiming, SelectorError, Steps};
use kerntime_report::{Given, Report, TraceReport};

pub use self::changes::{Changes, Scale};
use crate::diff::{self, Diff};
use crate::side;

/// Events of all traces together. They are in memory at once, at up to 150 bytes each with the graph.
pub const MAX_EVENTS: u64 = 100_000_000;
/// With a smaller share of its communication kernels matched, a job's waiting is not known.
const MOSTLY_MATCHED: f64 = 0.5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Selector(#[from] SelectorError),
    #[error("--rank {0} matches nothing: {1}")]
    NoSuchRank(u64, String),
    #[error("--cuda-graphs matches nothing: no two launches follow each other within a step")]
    NothingToGraph,
    #[error("{0} and {1} are of different programs, and would be averaged; give one at a time")]
    Unrelated(String, String),
    #[error("the prediction would last for decades; use smaller factors")]
    OutOfRange,
    #[error("{0}: the predicted trace cannot be measured: {1}")]
    Unmeasurable(String, kerntime_analysis::Error),
    #[error("{0}")]
    NoDiff(String),
}

/// The rank of each GPU, by its trace and its number.
type Ranks = BTreeMap<(usize, i64), u64>;

/// `traces` are those of `recorded`, in order. `keep` is given each predicted trace, with its results.
pub fn predict(
    mut recorded: Given,
    traces: Vec<Arc<Joined>>,
    changes: &Changes,
    mut keep: impl FnMut(Joined, &Analysis),
) -> Result<Diff, Error> {
    refuse_unrelated(&recorded)?;
    let jobs = kerntime_ranks::jobs(&recorded.report.traces);
    let ranks = ranks(&recorded.report.traces, &jobs);
    let mut graph = Graph::whole(traces.iter().map(|it| &**it));
    let matched = graph.join_ranks(kerntime_ranks::arrivals(&recorded.report.traces));
    let mut warnings = Vec::from_iter(jobs.into_iter().flat_map(|job| job.warnings));
    warnings.extend(limits(&graph, matched));

    let (change, overlapped_ns) = changes.to(&graph, &ranks)?;
    let before = paths(&graph, &Change::new(&graph).replay(), &recorded.report, &ranks);
    let replay =
        Some(change.replay()).filter(|it| !it.is_out_of_range()).ok_or(Error::OutOfRange)?;
    let mut after = paths(&graph, &replay, &recorded.report, &ranks);
    let retimings = Vec::from_iter((0..traces.len()).map(|trace| replay.retiming(trace)));
    drop((replay, change));
    drop(graph);

    let mut predicted = Report::default();
    for (at, (joined, retiming)) in traces.into_iter().zip(retimings).enumerate() {
        let TraceReport { file, analysis: earlier } = &mut recorded.report.traces[at];
        let joined = Retiming::predicted(retiming, joined);
        let mut analysis =
            analyse(&joined).map_err(|error| Error::Unmeasurable(file.clone(), error))?;
        // The page hashes a file once, and not when it reads its events again.
        analysis.sha256.clone_from(&earlier.sha256);
        keep(joined, &analysis);
        // What is wrong with a prediction is what is wrong with its recording.
        analysis.warnings.clear();
        for (old, new) in earlier.devices.iter_mut().zip(&mut analysis.devices) {
            old.critical_path = before.get(&(at, old.device)).cloned();
            new.critical_path = after.remove(&(at, new.device));
        }
        predicted.traces.push(TraceReport { file: file.clone(), analysis });
    }
    warnings.extend(cannot_overlap(overlapped_ns, &predicted));
    let predicted = Given {
        label: "prediction".to_owned(),
        is_folder: false,
        files: Vec::new(),
        report: predicted,
    };
    let mut diff = diff::checked(&recorded, &predicted).map_err(Error::NoDiff)?;
    // A window without steps is the same work on both sides, however long it takes.
    diff.warnings
        .retain(|warning| !warning.is(Code::DifferentWindows) && !warning.is(Code::DifferentSteps));
    diff.warnings.extend(warnings);
    let mut seen = BTreeSet::new();
    diff.warnings.retain(|warning| seen.insert(warning.message.clone()));
    Ok(Diff { changes: Some(changes.as_typed()), ..diff })
}

/// Traces of one rank and GPU are runs of the same thing, so each has the other's longest kernel.
fn refuse_unrelated(recorded: &Given) -> Result<(), Error> {
    let has_longest = |own: &Device, other: &Device| {
        other
            .kernels
            .first()
            .is_none_or(|longest| own.kernels.iter().any(|it| it.name == longest.name))
    };
    for gpu in side::gpus(slice::from_ref(recorded)) {
        let (first, own) = gpu.runs[0];
        if let Some((other, _)) =
            gpu.runs.iter().find(|it| !has_longest(own, it.1) && !has_longest(it.1, own))
        {
            return Err(Error::Unrelated(first.file.clone(), other.file.clone()));
        }
    }
    Ok(())
}

/// As the traces name them, or as their job numbers them.
fn ranks(traces: &[TraceReport], jobs: &[Job]) -> Ranks {
    let named = traces.iter().enumerate().flat_map(|(at, trace)| {
        trace.analysis.devices.iter().filter_map(move |it| Some(((at, it.device), it.rank?)))
    });
    let of_jobs = jobs.iter().flat_map(|job| &job.ranks).map(|it| ((it.trace, it.device), it.rank));
    named.chain(of_jobs).collect()
}

/// What these traces cannot tell a replay.
fn limits(graph: &Graph, matched: Option<f64>) -> Vec<Notice> {
    let unmatched = matched.filter(|&share| share < MOSTLY_MATCHED).map(|_| {
        let why = "Without the other ranks of a collective, its waiting cannot be told from its transfer, \
                   so all of it keeps its length, or scales with `comm`. Give the traces of all ranks.";
        Notice::once(Code::CommIncludesWaiting, why)
    });
    let is_guessed = graph.processes().iter().filter(|it| !it.has_stream_waits).any(|process| {
        process.gpus.iter().any(|&gpu| {
            let mut streams = process.joined.gpus[gpu]
                .work()
                .map(|it| (it.class == Class::Comm, it.row().stream.get()));
            let first = streams.clone().find(|&(is_comm, _)| !is_comm);
            streams.any(|(is_comm, stream)| is_comm && first.is_some_and(|it| it.1 != stream))
        })
    });
    let guessed = is_guessed.then(|| {
        let why = "The trace has no call of cudaStreamWaitEvent, so compute is known to wait for \
                   communication only where it did. Communication that was hidden may come to the surface sooner than predicted.";
        Notice::once(Code::NoStreamWaits, why)
    });
    unmatched.into_iter().chain(guessed).collect()
}

/// Advice to overlap work takes it out of the replay, which may then be shorter than that work.
fn cannot_overlap(overlapped_ns: u64, predicted: &Report) -> Option<Notice> {
    let devices = predicted.traces.iter().flat_map(|it| &it.analysis.devices);
    let why = format!(
        "This prediction removes the finding's work. If you overlap that work with compute instead, \
         the result cannot be shorter than the work's own {:.2} ms.",
        overlapped_ns as f64 / 1e6
    );
    (devices.map(Device::step_ns).max()? < overlapped_ns)
        .then(|| Notice::once(Code::CannotOverlap, why))
}

/// Of each GPU, over the steps that its median is taken over.
fn paths(
    graph: &Graph,
    replay: &Replay,
    recorded: &Report,
    ranks: &Ranks,
) -> BTreeMap<(usize, i64), CriticalPath> {
    let rank = |process: &Process| {
        ranks.get(&(process.trace, process.joined.gpus[process.gpus[0]].device)).copied()
    };
    let of_processes = Vec::from_iter(graph.processes().iter().map(rank));
    let mut gpus = Vec::new();
    // A window of all events lasts until the last process of its trace is done.
    let mut extents_ns = vec![None; recorded.traces.len()];
    for (at, process) in graph.processes().iter().enumerate() {
        for &gpu in &process.gpus {
            let device = &recorded.traces[process.trace].analysis.devices[gpu];
            let mut steps = Steps::new(graph, at, gpu, |position| is_like_most(device, position));
            // A warm-up step would drown the rest.
            steps.prefer(|at| {
                device.steps.get(at).is_none_or(|it| it.activity.window_ns / 2 <= device.step_ns())
            });
            if device.window_source == WindowSource::Events {
                extents_ns[process.trace] = extents_ns[process.trace].max(steps.median_ns(replay));
            }
            gpus.push((process.trace, device, steps));
        }
    }
    let path = |(trace, device, steps): (usize, &Device, Steps)| {
        let length_ns = extents_ns[trace].filter(|_| device.window_source == WindowSource::Events);
        ((trace, device.device), replay.critical_path(&steps, &of_processes, |_| length_ns))
    };
    gpus.into_iter().map(path).collect()
}

fn is_like_most(device: &Device, position: usize) -> bool {
    device.step_groups.first().is_none_or(|most| device.steps[position].batch == most.batch)
}
