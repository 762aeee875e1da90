//! Each cause's advice as a change to replay. It changes the program, and so all GPUs of its process.

use kerntime_joined::{Class, Gpu, GpuWindow, Joined, JoinedWork, Role, Union};
use kerntime_replay::{Change, Graph};
use kerntime_trace::{Direction, HostKind, Span, ThreadId};

use super::busy::Speedups;
use super::cause::{Code, Slice, Subject};
use super::clues::Clues;
use super::exposed::copy_code;
use super::ledger::Total;
use crate::{Step, odd_steps};

/// Of the CPU's time in operators that are fused, this much stays, to launch what replaces them.
const FUSED_HOST: f64 = 0.25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remedy {
    Usual,
    /// Not to make the copies at all, in place of overlapping them.
    Avoid,
}

impl Remedy {
    pub fn can_avoid(code: Code) -> bool {
        matches!(code, Code::PageableCopy | Code::ExposedCopy)
    }
}

pub(super) struct Remedies<'a> {
    pub joined: &'a Joined,
    pub clues: &'a Clues<'a>,
    pub graph: &'a Graph<'a>,
    pub process: usize,
    /// The share that stays of the time that a remedy takes away.
    pub factor: f64,
    pub gpu: &'a Gpu,
    pub window: &'a GpuWindow,
    pub steps: &'a [Step],
    /// Those within the graph's steps.
    pub slices: &'a [Slice],
}

impl Remedies<'_> {
    /// Work that is to overlap leaves the graph. Returns how long it still takes in a step.
    pub fn apply(&self, total: &Total, change: &mut Change) -> u64 {
        let (code, span) = (total.code, self.graph.processes()[self.process].span);
        let slices = || self.slices.iter().filter(|slice| slice.code == code);
        match code {
            Code::ExposedComm => return self.overlap_comm(change),
            Code::PageableCopy | Code::ExposedCopy => return self.overlap_copies(code, change),
            Code::LaunchBound => _ = change.use_cuda_graphs(self.process),
            Code::HostSync => change.unblock(self.process, &self.waits_like(&total.example, span)),
            Code::DataLoading => {
                change.scale_host(self.process, self.factor, |thread| {
                    let events = self.clues.thread(thread).events.within(span);
                    events.filter(|(_, (told, _))| *told == code).map(|(span, _)| span)
                });
            }
            Code::Allocator => {
                let mut all = Vec::new();
                change.scale_host(self.process, self.factor, |thread| {
                    let own = Vec::from_iter(self.allocations(thread, span));
                    all.extend(&own);
                    own
                });
                change.unblock(self.process, &Union::new(all));
            }
            // The GPU was probably at work, and recording that makes it no faster.
            Code::UnexplainedWait => {}
            Code::StreamWait => {
                let idle = slices().filter(|slice| slice.subject != Subject::UnrecordedWork);
                change.drop_unexplained(self.process, &Union::new(idle.map(|slice| slice.span)));
            }
            Code::HostCompute
            | Code::WarmUp
            | Code::SlowStep
            | Code::ProfilerOverhead
            | Code::BetweenRequests => {
                let spans = Union::new(slices().map(|slice| self.with_its_range(slice)));
                change.scale_host(self.process, self.factor, |_| spans.spans().iter().copied());
                if self.factor == 0.0 {
                    change.drop_unexplained(self.process, &spans);
                }
            }
        }
        0
    }

    fn overlap_comm(&self, change: &mut Change) -> u64 {
        change.scale_work(self.process, self.factor, |_, work| work.class == Class::Comm);
        let all = Vec::from_iter(0..self.steps.len());
        odd_steps::median_of(self.steps, &all, |step| step.activity.comm_ns)
            .unwrap_or_else(|| self.gpu.timeline.activity(self.window.union.spans()).comm_ns)
    }

    fn overlap_copies(&self, code: Code, change: &mut Change) -> u64 {
        let is_meant = |work: JoinedWork| work.row().copy.and_then(copy_code) == Some(code);
        let mut calls = Vec::new();
        change.scale_work(self.process, self.factor, |_, work| {
            // A blocking copy is a call and a wait, inside one operator.
            let around =
                work.operator().filter(|it| it.kind == HostKind::Operator).map(|it| it.span);
            calls.extend(around.or(work.launch().map(|call| call.span)).filter(|_| is_meant(work)));
            is_meant(work)
        });
        change.unblock(self.process, &Union::new(calls));
        // Each direction has an engine of its own.
        let busy_ns = [Direction::HostToDevice, Direction::DeviceToHost].map(|direction| {
            let own = self.gpu.work().filter(|work| !work.is_kernel() && is_meant(*work));
            let own =
                own.filter(|work| work.row().copy.is_some_and(|it| it.direction == direction));
            Union::new(
                own.map(|work| work.span).filter(|it| self.window.union.contains(it.start_ns)),
            )
            .len_ns()
        });
        busy_ns[0].max(busy_ns[1]) / self.steps.len().max(1) as u64
    }

    /// Where the CPU is no longer to wait: before each step's last kernel if the example lies there,
    /// since most loops need the wait at a step's end. Otherwise everywhere.
    fn waits_like(&self, example: &Slice, whole: Span) -> Union {
        let launches = self.gpu.work().filter(|it| it.is_kernel()).filter_map(|it| it.launch());
        let mut launches = Vec::from_iter(launches.map(|call| call.span.start_ns));
        launches.sort_unstable();
        let within_steps = Union::new(self.window.steps.iter().filter_map(|(mark, _)| {
            let last_ns =
                launches[..launches.partition_point(|&it| it < mark.span.end_ns)].last()?;
            mark.span.overlap(Span::new(i64::MIN, *last_ns))
        }));
        let is_within = example.origin.is_some_and(|(_, time_ns)| within_steps.contains(time_ns));
        if is_within { within_steps } else { Union::new([whole]) }
    }

    fn allocations(&self, thread: ThreadId, span: Span) -> impl Iterator<Item = Span> {
        let calls = self.clues.thread(thread).calls.within(span);
        calls
            .filter(|(_, (call, _))| {
                matches!(self.joined.roles.role(call), Role::Allocate | Role::Free)
            })
            .map(|it| it.0)
    }

    /// A slice is only the part of a range in which the GPU was idle. All of the range can go, if it
    /// asks nothing of the GPU.
    fn with_its_range(&self, slice: &Slice) -> Span {
        let (Subject::Host(name), Some((thread, time_ns))) = (slice.subject, slice.origin) else {
            return slice.span;
        };
        let calls = &self.joined.trace.threads[thread.index()].calls;
        let has_no_call = |range: &Span| {
            let next = calls.get(calls.partition_point(|call| call.span.start_ns < range.start_ns));
            next.is_none_or(|call| call.span.start_ns >= range.end_ns)
        };
        let range = self.joined.host.stack(thread, time_ns).find(|event| event.name == name);
        range
            .map(|event| event.span)
            .filter(has_no_call)
            .map_or(slice.span, |range| range.hull(slice.span))
    }
}

/// The remedy of findings about kernels. `factor` is the share that stays of what it takes away.
pub(super) fn speed_up(change: &mut Change, process: usize, speedups: &Speedups, factor: f64) {
    let partly = |reachable: f64| reachable + (1.0 - reachable) * factor;
    let (joined, mut operators) = (change.graph().processes()[process].joined, Vec::new());
    change.scale_each(process, |work| {
        let own = speedups.get(&work.position)?;
        if let Some(call) = work.launch().filter(|_| own.is_fused) {
            let around = joined.host.stack_of(work).take_while(|it| it.kind == HostKind::Operator);
            let of_aten = around.filter(|it| joined.trace.names.get(it.name).starts_with("aten::"));
            operators.extend(of_aten.last().map(|it| (call.thread, it.span)));
        }
        Some(partly(own.factor))
    });
    change.scale_host(process, partly(FUSED_HOST), |thread| {
        operators.iter().filter(move |it| it.0 == thread).map(|it| it.1)
    });
}
