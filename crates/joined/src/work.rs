//! One kernel, copy or fill, with its launch, its operator and its class.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::Arc;

use kerntime_trace::{ApiCall, HostEvent, NameId, Span, StoredTrace, ThreadId, Work};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Compute,
    Comm,
    Copy,
}

/// What is stored of it. Most passes need no more, and their time is that of reading these.
#[derive(Clone, Copy)]
pub struct Links {
    pub span: Span,
    /// The position in the trace's `work`.
    pub position: u32,
    pub name: NameId,
    /// The position in [`Tables::launches`], or beyond them.
    pub(crate) launch: u32,
    pub class: Class,
    /// Whether its correlation is below that of every call, so that its launch preceded the capture.
    pub is_from_before_capture: bool,
}

/// Positions in the calls and events of one thread.
#[derive(Clone, Copy)]
pub struct LaunchId {
    pub thread: ThreadId,
    pub call: u32,
    /// How many of the thread's events had begun by the middle of the call.
    pub(crate) events_begun: u32,
    /// The position of the operator around the call, plus one.
    pub(crate) operator: u32,
}

/// What [`Links`] point into.
pub(crate) struct Tables {
    pub trace: Arc<StoredTrace>,
    /// The kernels of a graph share one.
    pub launches: Vec<LaunchId>,
}

/// [`Links`] with what they point into.
#[derive(Clone, Copy)]
pub struct JoinedWork<'a> {
    pub(crate) links: &'a Links,
    pub(crate) tables: &'a Tables,
}

impl Deref for JoinedWork<'_> {
    type Target = Links;

    fn deref(&self) -> &Links {
        self.links
    }
}

impl<'a> JoinedWork<'a> {
    #[inline]
    pub fn row(self) -> &'a Work {
        &self.tables.trace.work[self.position as usize]
    }

    #[inline]
    pub fn launch_id(self) -> Option<LaunchId> {
        self.tables.launches.get(self.launch as usize).copied()
    }

    #[inline]
    pub fn launch(self) -> Option<&'a ApiCall> {
        let LaunchId { thread, call, .. } = self.launch_id()?;
        Some(&self.tables.trace.threads[thread.index()].calls[call as usize])
    }

    /// The innermost operator around the launch, or else the innermost annotation.
    #[inline]
    pub fn operator(self) -> Option<&'a HostEvent> {
        let LaunchId { thread, operator, .. } = self.launch_id()?;
        Some(&self.tables.trace.threads[thread.index()].events[operator.checked_sub(1)? as usize])
    }

    /// It may say no for work that others part in the trace's order.
    #[inline]
    pub fn shares_launch_with(self, other: Self) -> bool {
        self.launch == other.launch
    }

    #[inline]
    pub fn is_kernel(self) -> bool {
        self.class != Class::Copy
    }

    /// Sorts the work that was launched first to the front, and work without a launch to the back.
    pub fn launch_order(self) -> impl Ord + use<> {
        let span = self.launch().map(|launch| launch.span);
        span.map_or((i64::MAX, Reverse(0)), |span| (span.start_ns, Reverse(span.end_ns)))
    }
}
