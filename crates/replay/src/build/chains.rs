//! Which threads take turns, and so share one line of time.
//!
//! The main thread waits while autograd's runs, and a helper copies a batch when it is asked to. Only
//! a thread that launches kernels and waits for them by itself, while the main one goes on, has a pace
//! of its own.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use kerntime_joined::Joined;
use kerntime_trace::{Span, ThreadId};

use super::scope::{Member, Scope};
use crate::graph::LATENCY_NS;

/// Two threads run side by side if they launch while the other waits, once for this many launches.
const LAUNCHES_PER_OVERLAP: usize = 10;

pub(super) struct Thread {
    pub id: ThreadId,
    /// Its work among the scope's `launched`.
    pub launched: Range<usize>,
    /// Counted within the process. `None` for a thread that launches nothing, and is not the main one.
    pub chain: Option<usize>,
}

/// Those of the process, and any other that launched its work; in an order that the file's leaves alone.
pub(super) fn threads(joined: &Joined, gpus: &[usize], scope: &Scope) -> Vec<Thread> {
    let (trace, process) = (&joined.trace, joined.gpus[gpus[0]].process);
    let thread_of = |member: &Member| member.work(joined).launch_id().map(|id| id.thread);
    let (mut launched, mut start) = (HashMap::default(), 0);
    for own in scope.launched.chunk_by(|a, b| thread_of(a) == thread_of(b)) {
        launched.insert(thread_of(&own[0]), start..start + own.len());
        start += own.len();
    }
    let main = process.and_then(|process| joined.host.main_thread(process));
    let mut threads = Vec::from_iter(trace.thread_ids().filter_map(|id| {
        let launched = launched.remove(&Some(id)).unwrap_or_default();
        let chain = (!launched.is_empty() || Some(id) == main).then_some(0);
        let is_own = Some(trace.threads[id.index()].process) == process;
        (is_own || chain.is_some()).then_some(Thread { id, launched, chain })
    }));
    threads.sort_by_key(|thread| {
        let own = &trace.threads[thread.id.index()];
        let names = [own.process, own.id].map(|name| trace.names.get(name));
        (Some(thread.id) != main, Reverse(thread.launched.len()), names)
    });

    let mut launchers = threads.iter_mut().filter(|thread| !thread.launched.is_empty());
    let Some(first) = launchers.next().map(|thread| Turns::new(thread, joined, scope)) else {
        return threads;
    };
    let mut chain = 0;
    for thread in launchers {
        let own = Turns::new(thread, joined, scope);
        let overlaps = own.launches_while(&first) + first.launches_while(&own);
        if !own.waits.is_empty()
            && !own.launches.is_empty()
            && overlaps * LAUNCHES_PER_OVERLAP > own.launches.len()
        {
            chain += 1;
            thread.chain = Some(chain);
        }
    }
    threads
}

/// When a thread launched kernels, and when it waited for the GPU.
struct Turns {
    launches: Vec<i64>,
    waits: Vec<Span>,
}

impl Turns {
    fn new(thread: &Thread, joined: &Joined, scope: &Scope) -> Self {
        let work = scope.launched[thread.launched.clone()].iter().map(|it| it.work(joined));
        let launches = work.filter(|it| it.is_kernel()).filter_map(|it| it.launch());
        let calls = scope.calls(joined, thread.id).map(|(_, call)| call);
        let waits = calls.filter(|call| {
            call.span.len_ns() > LATENCY_NS as u64 && joined.roles.role(call).may_block()
        });
        Self {
            launches: launches.map(|call| call.span.start_ns).collect(),
            waits: waits.map(|call| call.span).collect(),
        }
    }

    fn launches_while(&self, other: &Self) -> usize {
        let before = |time_ns| self.launches.partition_point(|&launch| launch < time_ns);
        other.waits.iter().map(|wait| before(wait.end_ns) - before(wait.start_ns)).sum()
    }
}
