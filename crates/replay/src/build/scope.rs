//! Which work goes into a graph: that of one process, in all of the trace or in a few steps.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use kerntime_joined::{GpuWindow, Joined, JoinedWork, StepSource};
use kerntime_statistics::integer_median;
use kerntime_trace::{ApiCall, Span, ThreadId};

/// A sample has this many steps, which is enough for their median to ignore a few odd ones,
const SAMPLED_STEPS: usize = 9;
/// or fewer, down to this many, where they hold more than so many kernels.
const FEWEST_STEPS: usize = 3;
const SAMPLED_KERNELS: u64 = 50_000;

/// The positions of the GPUs of each process, the busiest first.
pub fn gpus_by_process(joined: &Joined) -> Vec<Vec<usize>> {
    let (mut all, mut positions) = (Vec::<Vec<usize>>::new(), HashMap::default());
    for (at, gpu) in joined.gpus.iter().enumerate() {
        match *positions.entry(gpu.process).or_insert(all.len()) {
            new if new == all.len() => all.push(vec![at]),
            known => all[known].push(at),
        }
    }
    for gpus in &mut all {
        gpus.sort_by_key(|&at| Reverse(joined.gpus[at].is_busiest_of_process));
    }
    all
}

/// A run of steps that stands for those at the positions `like`; `None` if that would be all.
pub fn sample(window: &GpuWindow, like: &[usize], kernels_per_step: u64) -> Option<Range<usize>> {
    let affordable = (SAMPLED_KERNELS / kernels_per_step.max(1)).min(SAMPLED_STEPS as u64) as usize;
    let count = affordable.max(FEWEST_STEPS).min(like.len());
    let median_ns = |positions: &[usize]| {
        let lengths = positions.iter().map(|&at| window.steps[at].1.len_ns());
        integer_median(&mut Vec::from_iter(lengths)).unwrap_or(0)
    };
    let (typical_ns, runs) = (median_ns(like), like.windows(count.max(1)).enumerate());
    // Of the runs with the fewest other steps among them, the most typical, and then the most central.
    let (_, run) = runs.min_by_key(|&(at, run)| {
        let from_middle = (2 * at + count).abs_diff(like.len());
        (run[count - 1] - run[0], median_ns(run).abs_diff(typical_ns), from_middle)
    })?;
    let run = run[0]..run[count - 1] + 1;
    (run.len() < window.steps.len()).then_some(run)
}

/// Positions in the trace's GPUs, and in that GPU's work.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub gpu: u32,
    pub at: u32,
}

impl Member {
    pub fn work(self, joined: &Joined) -> JoinedWork<'_> {
        joined.gpus[self.gpu as usize].work_at(self.at as usize)
    }
}

pub(super) struct Scope {
    /// On the CPU.
    pub span: Span,
    /// The chosen steps, as marked.
    pub sample: Option<Span>,
    /// By thread and call, and then by start.
    pub launched: Vec<Member>,
    /// Each with the time at which it must have been in its queue.
    pub unlaunched: Vec<(i64, Member)>,
}

impl Scope {
    pub fn new(joined: &Joined, gpus: &[usize], steps: Option<Range<usize>>) -> Self {
        let window = joined.windows().ok().map(|windows| &windows[gpus[0]]);
        let chosen = steps.zip(window).map(|(steps, window)| {
            let [first, last] = [steps.start, steps.end - 1].map(|at| window.steps[at]);
            let is_on_host = window.step_source != Some(StepSource::KernelPeriod);
            (first.0.span.hull(last.0.span), first.1.hull(last.1), is_on_host)
        });
        let holds = |span: Span, time_ns| (span.start_ns..span.end_ns).contains(&time_ns);
        let is_chosen = |work: JoinedWork| {
            chosen.is_none_or(|(marked, measured, is_on_host)| {
                holds(measured, work.span.start_ns)
                    || (is_on_host
                        && work.span.start_ns >= marked.start_ns
                        && work.launch().is_some_and(|call| holds(marked, call.span.start_ns)))
            })
        };
        let sample = chosen.map(|(marked, ..)| marked);
        let mut scope = Self {
            span: sample.unwrap_or(joined.extent),
            sample,
            launched: Vec::new(),
            unlaunched: Vec::new(),
        };
        for &gpu in gpus {
            let chosen = joined.gpus[gpu].work().zip(0..).filter(|&(work, _)| is_chosen(work));
            scope.add(joined, Vec::from_iter(chosen.map(|(_, at)| Member { gpu: gpu as u32, at })));
        }
        scope.launched.sort_by_cached_key(|member| {
            let work = member.work(joined);
            (work.launch_id().map(|id| (id.thread.index(), id.call)), work.span.start_ns)
        });
        scope
    }

    /// Those of one thread, with their positions.
    pub fn calls<'a>(
        &self,
        joined: &'a Joined,
        thread: ThreadId,
    ) -> impl Iterator<Item = (u32, &'a ApiCall)> + use<'a> {
        let (first, calls) = self.slice(joined, thread);
        (first as u32..).zip(calls)
    }

    /// The same, with the position of the first.
    pub fn slice<'a>(&self, joined: &'a Joined, thread: ThreadId) -> (usize, &'a [ApiCall]) {
        let calls = &joined.trace.threads[thread.index()].calls;
        let first = calls.partition_point(|call| call.span.start_ns < self.span.start_ns);
        let end = calls.partition_point(|call| call.span.start_ns <= self.span.end_ns);
        (first, &calls[first..end])
    }

    /// `members` are of one GPU, in order of start.
    fn add(&mut self, joined: &Joined, members: Vec<Member>) {
        // Work without a launch was queued before any that followed it on its stream.
        let mut next_launches = HashMap::default();
        let (first_launched, first_unlaunched) = (self.launched.len(), self.unlaunched.len());
        for member in members.into_iter().rev() {
            let work = member.work(joined);
            let next_ns = next_launches.entry(work.row().stream.get()).or_insert(i64::MAX);
            if let Some(call) = work.launch() {
                *next_ns = call.span.start_ns.min(*next_ns);
                self.span = self.span.hull(call.span);
                self.launched.push(member);
            } else {
                let latest_ns =
                    if work.is_from_before_capture { i64::MIN } else { work.span.start_ns };
                *next_ns = latest_ns.min(*next_ns);
                self.unlaunched.push((*next_ns, member));
            }
        }
        self.launched[first_launched..].reverse();
        self.unlaunched[first_unlaunched..].reverse();
    }
}
