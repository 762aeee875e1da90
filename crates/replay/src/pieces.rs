//! The critical path as stretches of time, to be drawn.

use kerntime_joined::JoinedWork;
use kerntime_trace::{HostKind, NameId, Span, ThreadId};

use crate::graph::Graph;
use crate::results::PathParts;

/// In the order of the fields of [`PathParts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathKind {
    Host,
    Launch,
    Kernel,
    Gap,
    Copy,
    Comm,
    Unexplained,
}

#[derive(Clone, Copy, Debug)]
pub struct PathPiece {
    pub kind: PathKind,
    /// The caller's number for the trace on whose clock `span` is.
    pub trace: usize,
    /// The position of its process's busiest GPU in that trace.
    pub gpu: usize,
    pub span: Span,
    /// That of the kernel, or of the CPU's operator; else empty.
    pub name: NameId,
    pub place: PathPlace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathPlace {
    /// Positions in the trace's GPUs, and in that GPU's work.
    Work(usize, u32),
    Thread(ThreadId),
    /// On the way from one to another.
    Between,
}

impl PathKind {
    pub(crate) fn part_of(self, parts: &mut PathParts) -> &mut u64 {
        match self {
            Self::Host => &mut parts.host_ns,
            Self::Launch => &mut parts.launch_ns,
            Self::Kernel => &mut parts.kernel_ns,
            Self::Gap => &mut parts.gap_ns,
            Self::Copy => &mut parts.copy_ns,
            Self::Comm => &mut parts.comm_ns,
            Self::Unexplained => &mut parts.unexplained_ns,
        }
    }
}

impl Graph<'_> {
    /// Threads take turns on a chain. The turn is that of one which is in an operator, else the main one's.
    pub(crate) fn thread_at(
        &self,
        process: usize,
        launched: Option<JoinedWork>,
        time_ns: i64,
    ) -> Option<ThreadId> {
        let process = &self.processes[process];
        let launcher = launched.and_then(|work| work.launch()).map(|call| call.thread);
        let chains = &self.chains[process.chains.clone()];
        let own = chains.iter().find(|it| launcher.is_some_and(|own| it.threads.contains(&own)));
        let threads = &own.or(chains.first())?.threads;
        let is_busy = |thread: &ThreadId| {
            let calls = &process.joined.trace.threads[thread.index()].calls;
            let begun = &calls[..calls.partition_point(|it| it.span.start_ns <= time_ns)];
            begun.last().is_some_and(|call| call.span.end_ns > time_ns)
                || process
                    .joined
                    .host
                    .stack(*thread, time_ns)
                    .any(|it| it.kind == HostKind::Operator)
        };
        launcher
            .into_iter()
            .chain(threads.iter().copied())
            .find(is_busy)
            .or(threads.first().copied())
    }
}
