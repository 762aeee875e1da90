//! Walks a device's idle gaps, and hands each part to the rules that can explain it.

use std::mem;

use foldhash::HashSet;
use kerntime_joined::{Cursor, Gpu, GpuWindow, Joined, JoinedWork, Role, Union};
use kerntime_statistics::integer_median;
use kerntime_trace::{NameId, Span, ThreadId};

use super::cause::{Slice, Subject};
use super::clues::{Clues, Track};
use super::ledger::Ledger;

/// It takes this many kernels, each shorter than that, to be bound by launches.
const MANY_KERNELS: usize = 20;
const TINY_KERNEL_NS: u64 = 100_000;

/// One stretch in which the device did nothing.
pub(super) struct Gap<'a> {
    pub span: Span,
    pub previous: Option<JoinedWork<'a>>,
    pub next: Option<JoinedWork<'a>>,
    /// Whether no kernel of the name of `next` ran before.
    pub next_is_new: bool,
    /// Those that launched `next` and `previous`, and the main one, without repeats.
    threads: [Option<ThreadId>; 3],
}

impl Gap<'_> {
    pub fn threads(&self) -> impl Iterator<Item = ThreadId> {
        self.threads.into_iter().flatten()
    }
}

/// How far the CPU was ahead when it last waited for the GPU.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub ns: u64,
    pub subject: Subject,
    pub origin: (ThreadId, i64),
    pub gaps_since: u32,
    pub ends_a_step: bool,
    /// Whether the call fetched or sent data, as opposed to a bare synchronisation.
    pub moves_data: bool,
}

/// The state of the walk. Its rules are in `host_time`, `lead` and `queued`.
pub(super) struct Walk<'a, 'b> {
    pub joined: &'a Joined,
    pub clues: &'a Clues<'a>,
    pub gpu: &'a Gpu,
    pub ledger: &'a mut Ledger<'b>,
    /// When the other devices of this process were busy.
    pub busy_devices: Option<&'a Track<()>>,
    pub step_names: HashSet<NameId>,
    /// Where the steps end on the CPU, in order.
    pub host_step_ends: Vec<i64>,
    pub has_tiny_kernels: bool,
    /// A server's steps, if the window has more than those.
    pub serving: Option<Union>,
    pub lead: Option<Lead>,
    /// The call behind `lead`, which must not grant it twice.
    pub last_blocking: Option<Span>,
    /// For each thread, where the last search of its calls ended.
    pub call_cursors: Vec<Cursor>,
    /// The parts of the current gap that no rule has claimed yet.
    pub unclaimed: Vec<Span>,
    spare: Vec<Span>,
}

pub(super) fn explain(
    gpu: &Gpu,
    window: &GpuWindow,
    has_tiny_kernels: bool,
    joined: &Joined,
    clues: &Clues,
    ledger: &mut Ledger,
) {
    let server_steps = joined.markers.server_steps(gpu);
    let mut walk = Walk {
        joined,
        clues,
        gpu,
        ledger,
        busy_devices: gpu.process.and_then(|process| clues.busy_devices.get(&process)),
        step_names: window.steps.iter().filter_map(|(mark, _)| mark.name).collect(),
        host_step_ends: window.steps.iter().map(|(mark, _)| mark.span.end_ns).collect(),
        has_tiny_kernels,
        serving: (window.steps.is_empty() && !server_steps.is_empty())
            .then(|| Union::new(server_steps.iter().map(|mark| mark.span))),
        lead: None,
        last_blocking: None,
        call_cursors: joined.trace.threads.iter().map(|_| Cursor::default()).collect(),
        unclaimed: Vec::new(),
        spare: Vec::new(),
    };
    let main_thread = gpu.process.and_then(|process| joined.host.main_thread(process));
    let mut seen = vec![false; joined.trace.names.iter().len()];
    let mut previous: Option<JoinedWork> = None;
    for next in gpu.work().filter(|work| !work.span.is_empty()).map(Some).chain([None]) {
        let next_is_new = next.is_some_and(|it| !mem::replace(&mut seen[it.name.index()], true));
        let start_ns = previous.map_or(joined.extent.start_ns, |previous| previous.span.end_ns);
        let end_ns = next.map_or_else(|| end_of_records(gpu, joined), |next| next.span.start_ns);
        if start_ns < end_ns {
            let [first, second] = [next, previous].map(|work| Some(work?.launch()?.thread));
            let threads = [
                first,
                second.filter(|_| second != first),
                main_thread.filter(|_| ![first, second].contains(&main_thread)),
            ];
            walk.explain(&Gap {
                span: Span::new(start_ns, end_ns),
                previous,
                next,
                next_is_new,
                threads,
            });
        }
        if next.is_some_and(|next| next.span.end_ns > start_ns) {
            previous = next;
        }
    }
}

/// Once the CPU has launched work that the trace lacks, and none that it has, the GPU's idle time
/// is not known.
fn end_of_records(gpu: &Gpu, joined: &Joined) -> i64 {
    let Joined { trace, launches, extent, .. } = joined;
    let answered = gpu.work().filter(|work| work.is_kernel()).filter_map(|it| it.launch());
    let last_answered_ns = answered.map(|launch| launch.span.start_ns).max();
    let lost = launches.unanswered.iter().find(|call| {
        Some(call.span.start_ns) > last_answered_ns && Some(trace.process_of(call)) == gpu.process
    });
    lost.map(|call| call.span.start_ns).or(gpu.records_end_ns).unwrap_or(extent.end_ns)
}

pub(super) fn is_tiny(work: JoinedWork) -> bool {
    work.span.len_ns() < TINY_KERNEL_NS
}

/// The tiny kernels in the window that are launched one by one.
#[derive(Clone, Copy, Default)]
pub(super) struct TinyKernels {
    pub count: usize,
    pub median_ns: u64,
}

/// `None` unless the trace has many, and the window some.
pub(super) fn tiny_kernels(gpu: &Gpu, window: &Union, joined: &Joined) -> Option<TinyKernels> {
    let is_single = |work: &JoinedWork| {
        work.launch().is_some_and(|launch| joined.roles.role(launch) != Role::GraphLaunch)
    };
    let tiny = gpu.work().filter(|&work| work.is_kernel() && is_tiny(work)).filter(is_single);
    tiny.clone().nth(MANY_KERNELS - 1)?;
    let in_window = tiny.filter(|kernel| window.contains(kernel.span.start_ns));
    let mut durations = Vec::from_iter(in_window.map(|kernel| kernel.span.len_ns()));
    Some(TinyKernels { median_ns: integer_median(&mut durations)?, count: durations.len() })
}

impl<'a> Walk<'a, '_> {
    fn explain(&mut self, gap: &Gap) {
        self.note_lost_lead(gap);
        let asked_ns = match gap.next.map(|next| next.launch()) {
            Some(Some(launch)) => launch.span.end_ns,
            Some(None) => return self.explain_unlaunched(gap),
            None => gap.span.end_ns,
        };
        if let Some(span) = gap.span.overlap(Span::new(i64::MIN, asked_ns)) {
            self.explain_host_time(gap, span);
        }
        if let Some(span) = gap.span.overlap(Span::new(asked_ns, i64::MAX)) {
            self.explain_queued(gap, span);
        }
    }

    pub fn open(&mut self, span: Span) {
        self.unclaimed.clear();
        self.unclaimed.push(span);
    }

    /// Books the unclaimed time under each item of `track` that `judge` makes a slice of.
    pub fn claim<T>(
        &mut self,
        track: &'a Track<T>,
        judge: impl Fn(&Self, Span, &T) -> Option<Slice>,
    ) {
        let mut left = std::mem::take(&mut self.spare);
        left.clear();
        for index in 0..self.unclaimed.len() {
            let span = self.unclaimed[index];
            let mut from = span.start_ns;
            for (part, item) in track.within(span) {
                if let Some(slice) = judge(self, part, item) {
                    self.ledger.book(slice);
                    left.extend((from < part.start_ns).then_some(Span::new(from, part.start_ns)));
                    from = part.end_ns;
                }
            }
            left.extend((from < span.end_ns).then_some(Span::new(from, span.end_ns)));
        }
        self.spare = std::mem::replace(&mut self.unclaimed, left);
    }

    /// Whether the process's other devices were busy for most of `span`.
    pub fn are_others_busy(&self, span: Span) -> bool {
        let busy = self.busy_devices.into_iter().flat_map(|track| track.within(span));
        busy.map(|(part, _)| part.len_ns()).sum::<u64>() > span.len_ns() / 2
    }
}
