//! What each CPU thread was in the middle of, at any instant.

use std::cmp::Reverse;

use foldhash::HashMap;
use kerntime_trace::{ApiCall, HostEvent, HostKind, NameId, ThreadId, Trace};

use crate::finger::Finger;
use crate::steps::is_profiler_step;

/// A stack is followed no further, so that no nesting can make a query slow.
const MAX_STACK_DEPTH: usize = 1024;
/// Names of host events are repeated for each step and device, so results cut them here.
const MAX_LABEL_CHARS: usize = 256;
const NO_PARENT: u32 = u32::MAX;

/// Frames that are not the user's own code.
const LIBRARY_FRAMES: [&str; 6] =
    ["<", "nn.Module: ", "torch/", "threading.py", "contextlib.py", "runpy.py"];

pub(crate) struct Host<'a> {
    pub trace: &'a Trace,
    /// For each thread and event, the event that was open when it began.
    parents: Vec<(Vec<u32>, Finger)>,
    /// By process.
    main_threads: HashMap<NameId, ThreadId>,
    is_profiler_step: Vec<bool>,
}

impl<'a> Host<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let is_profiler_step = Vec::from_iter(trace.names.iter().map(is_profiler_step));
        // The thread that marks steps, or else the one that most is known of.
        let mut ranked = Vec::from_iter(trace.thread_ids().map(|id| {
            let thread = &trace.threads[id.index()];
            let marks_steps =
                thread.events.iter().any(|event| is_profiler_step[event.name.index()]);
            (
                (marks_steps, thread.events.len(), Reverse(trace.names.get(thread.id))),
                (thread.process, id),
            )
        }));
        ranked.sort_unstable_by_key(|&(rank, _)| rank);
        Self {
            trace,
            parents: trace
                .threads
                .iter()
                .map(|thread| (parents(&thread.events), Finger::default()))
                .collect(),
            main_threads: ranked.into_iter().map(|(_, entry)| entry).collect(),
            is_profiler_step,
        }
    }

    pub fn main_thread(&self, process: NameId) -> Option<ThreadId> {
        self.main_threads.get(&process).copied()
    }

    /// The events that are open at `time_ns`, the innermost first, without `ProfilerStep`.
    pub fn stack(
        &self,
        thread: ThreadId,
        time_ns: i64,
    ) -> impl Iterator<Item = &'a HostEvent> + Clone {
        let (events, (parents, finger)) =
            (&self.trace.threads[thread.index()].events, &self.parents[thread.index()]);
        let begun = finger.partition_point(events, |event| event.span.start_ns <= time_ns);
        let parent =
            |&index: &usize| (parents[index] != NO_PARENT).then_some(parents[index] as usize);
        let chain = std::iter::successors(begun.checked_sub(1), parent).take(MAX_STACK_DEPTH);
        chain.map(|index| &events[index]).filter(move |event| {
            event.span.end_ns > time_ns && !self.is_profiler_step[event.name.index()]
        })
    }

    /// By its middle, since times in whole microseconds blur the ends.
    pub fn stack_around(&self, call: &ApiCall) -> impl Iterator<Item = &'a HostEvent> + Clone {
        self.stack(call.thread, call.span.middle_ns())
    }

    /// The innermost Python function of the user's own that is open at `time_ns`.
    pub fn source(&self, thread: ThreadId, time_ns: i64) -> Option<NameId> {
        let is_own = |name: &str| {
            !LIBRARY_FRAMES.iter().any(|start| name.starts_with(start)) && !name.contains("/torch/")
        };
        let frames = self.stack(thread, time_ns).filter(|event| event.kind == HostKind::Frame);
        frames.map(|frame| frame.name).find(|&name| is_own(self.trace.names.get(name)))
    }

    pub fn label(&self, name: NameId) -> String {
        self.trace.names.get(name).chars().take(MAX_LABEL_CHARS).collect()
    }
}

/// The innermost operator of a stack, or else its innermost annotation.
pub(crate) fn operator_in<'a>(
    mut stack: impl Iterator<Item = &'a HostEvent> + Clone,
) -> Option<&'a HostEvent> {
    (stack.clone().find(|event| event.kind == HostKind::Operator))
        .or_else(|| stack.find(|event| event.kind == HostKind::Annotation))
}

fn parents(events: &[HostEvent]) -> Vec<u32> {
    let mut open: Vec<u32> = Vec::new();
    let parents = events.iter().zip(0..).map(|(event, index)| {
        while open.pop_if(|top| events[*top as usize].span.end_ns <= event.span.start_ns).is_some()
        {
        }
        let parent = open.last().copied().unwrap_or(NO_PARENT);
        open.push(index);
        parent
    });
    parents.collect()
}
