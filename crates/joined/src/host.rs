//! What each CPU thread was in the middle of, at any instant.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use kerntime_trace::{
    ApiCall, AutogradLink, HostEvent, HostKind, NameId, Span, StoredTrace, ThreadId,
    is_profiler_step,
};

use crate::work::JoinedWork;

/// Fragments of the lower-case names of ranges that fetch the next batch.
pub const LOADER_WORDS: [&str; 8] = [
    "dataloader",
    "data_load",
    "data loading",
    "dataloading",
    "load_batch",
    "get_batch",
    "next_batch",
    "iteratorgetnext",
];

/// A stack is followed no further, so that no nesting can make a query slow.
const MAX_STACK_DEPTH: usize = 1024;
/// Names of host events are repeated for each step and device, so results cut them here.
const MAX_LABEL_CHARS: usize = 256;
const NO_EVENT: u32 = u32::MAX;

pub struct Host {
    trace: Arc<StoredTrace>,
    /// For each thread and event, the event that was open when it began.
    parents: Vec<Vec<u32>>,
    /// By process.
    main_threads: HashMap<NameId, ThreadId>,
    is_profiler_step: Vec<bool>,
    autograd_links: OnceLock<Vec<Link>>,
}

/// From a thread and time of the backward pass to those of the forward one.
type Link = ((usize, i64), (ThreadId, i64));

impl Host {
    pub fn new(trace: &Arc<StoredTrace>) -> Self {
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
            trace: trace.clone(),
            parents: trace.threads.iter().map(|thread| parents(&thread.events)).collect(),
            main_threads: ranked.into_iter().map(|(_, entry)| entry).collect(),
            is_profiler_step,
            autograd_links: OnceLock::new(),
        }
    }

    pub fn main_thread(&self, process: NameId) -> Option<ThreadId> {
        self.main_threads.get(&process).copied()
    }

    pub fn is_profiler_step(&self, name: NameId) -> bool {
        self.is_profiler_step[name.index()]
    }

    /// The events that are open at `time_ns`, the innermost first, without `ProfilerStep`.
    pub fn stack(
        &self,
        thread: ThreadId,
        time_ns: i64,
    ) -> impl Iterator<Item = &HostEvent> + Clone {
        let events = &self.trace.threads[thread.index()].events;
        let begun = events.partition_point(|event| event.span.start_ns <= time_ns);
        self.open_among(begun, thread, time_ns).map(|(_, event)| event)
    }

    /// By its middle, since times in whole microseconds blur the ends.
    pub fn stack_around(&self, call: &ApiCall) -> impl Iterator<Item = &HostEvent> + Clone {
        self.stack(call.thread, call.span.middle_ns())
    }

    /// The same around the launch of `work`, with no search.
    pub fn stack_of(&self, work: JoinedWork) -> impl Iterator<Item = &HostEvent> + Clone + use<'_> {
        let launch = work.launch().zip(work.launch_id());
        let place = launch.map(|(call, id)| (id.events_begun, call.thread, call.span.middle_ns()));
        let open = move |(begun, thread, time_ns)| self.open_among(begun as usize, thread, time_ns);
        place.into_iter().flat_map(open).map(|(_, event)| event)
    }

    /// Those of a thread's first `begun` events that are open at `time_ns`, with their positions.
    pub(crate) fn open_among(
        &self,
        begun: usize,
        thread: ThreadId,
        time_ns: i64,
    ) -> impl Iterator<Item = (usize, &HostEvent)> + Clone {
        let (events, parents) =
            (&self.trace.threads[thread.index()].events, &self.parents[thread.index()]);
        let parent = |&at: &usize| (parents[at] != NO_EVENT).then_some(parents[at] as usize);
        let chain = std::iter::successors(begun.checked_sub(1), parent).take(MAX_STACK_DEPTH);
        chain.map(|at| (at, &events[at])).filter(move |(_, event)| {
            event.span.end_ns > time_ns && !self.is_profiler_step[event.name.index()]
        })
    }

    /// Where the forward operator began, of the backward one that begins within `span`.
    pub(crate) fn forward_of(&self, thread: ThreadId, span: Span) -> Option<(ThreadId, i64)> {
        let links = self.autograd_links.get_or_init(|| autograd_links(&self.trace));
        let first = links.partition_point(|it| it.0 < (thread.index(), span.start_ns));
        links.get(first).filter(|it| it.0 < (thread.index(), span.end_ns)).map(|it| it.1)
    }

    pub fn label(&self, name: NameId) -> String {
        self.trace.names.get(name).chars().take(MAX_LABEL_CHARS).collect()
    }
}

/// The innermost operator of a stack, or else its innermost annotation.
pub fn operator_in<T>(
    mut stack: impl Iterator<Item = T> + Clone,
    kind: impl Fn(&T) -> HostKind,
) -> Option<T> {
    (stack.clone().find(|event| kind(event) == HostKind::Operator))
        .or_else(|| stack.find(|event| kind(event) == HostKind::Annotation))
}

fn autograd_links(trace: &StoredTrace) -> Vec<Link> {
    let key = |link: &AutogradLink| (trace.threads[link.thread.index()].process.index(), link.id);
    let mut ends = Vec::from_iter(&trace.autograd_links);
    ends.sort_unstable_by_key(|link| (key(link), link.time_ns, !link.is_forward));
    let pairs =
        ends.array_windows().filter(|[a, b]| key(a) == key(b) && a.is_forward && !b.is_forward);
    let mut links =
        Vec::from_iter(pairs.map(|[a, b]| ((b.thread.index(), b.time_ns), (a.thread, a.time_ns))));
    links.sort_unstable_by_key(|(backward, forward)| (*backward, forward.1));
    links
}

fn parents(events: &[HostEvent]) -> Vec<u32> {
    let mut open: Vec<u32> = Vec::new();
    let parents = events.iter().zip(0..).map(|(event, index)| {
        while open.pop_if(|top| events[*top as usize].span.end_ns <= event.span.start_ns).is_some()
        {
        }
        let parent = open.last().copied().unwrap_or(NO_EVENT);
        open.push(index);
        parent
    });
    parents.collect()
}
