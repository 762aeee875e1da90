//! What a process did that others depend on, in the order in which it did so.

use std::ops::Range;

use kerntime_joined::{Joined, JoinedWork, Role};
use kerntime_trace::{ApiCall, Direction};

use super::chains::Thread;
use super::records::{Awaited, Records, StreamId};
use super::scope::{Member, Scope};
use super::unmarked;
use crate::graph::LATENCY_NS;

/// CUDA stages a smaller pageable upload at once, without waiting for its stream.
const INLINE_COPY_BYTES: u64 = 64 << 10;

pub(super) struct Action<'a> {
    pub time_ns: i64,
    /// Counted within the process. `None` for a thread that launches nothing.
    pub chain: Option<usize>,
    pub kind: Kind<'a>,
}

pub(super) enum Kind<'a> {
    Unlaunched(Member),
    /// With its work among the scope's `launched`.
    Launch {
        call: &'a ApiCall,
        work: Range<usize>,
        waits_for_it: bool,
    },
    /// A launch whose work the capture ended before, with the number of those so far.
    Unanswered {
        call: &'a ApiCall,
        count: usize,
    },
    /// A call that may have waited returns. A copy waited for its own work.
    Return {
        call: &'a ApiCall,
        awaited: Awaited,
        is_copy: bool,
    },
    Unmarked(unmarked::Wait),
    /// One stream, if it is known, is told to wait.
    StreamWait(Option<StreamId>, Awaited),
}

impl Action<'_> {
    pub fn is_stream_wait(&self) -> bool {
        matches!(self.kind, Kind::StreamWait(..))
    }
}

pub(super) fn in_order<'a>(
    joined: &'a Joined,
    scope: &Scope,
    threads: &[Thread],
    records: &Records,
) -> Vec<Action<'a>> {
    let unlaunched = scope.unlaunched.iter();
    let mut actions = Vec::from_iter(unlaunched.map(|&(time_ns, member)| Action {
        time_ns,
        chain: None,
        kind: Kind::Unlaunched(member),
    }));
    let mut has_call = vec![false; records.all.len()];
    for thread in threads {
        let mut add = |time_ns, kind| actions.push(Action { time_ns, chain: thread.chain, kind });
        let (mut next, mut covered_ns) = (thread.launched.start, i64::MIN);
        for wait in thread.chain.map_or(Vec::new(), |_| unmarked::find(joined, scope, thread.id)) {
            add(wait.call.span.end_ns, Kind::Unmarked(wait));
        }
        let mut unanswered = 0;
        for (position, call) in scope.calls(joined, thread.id) {
            let is_its =
                |it: &&Member| it.work(joined).launch_id().is_some_and(|id| id.call == position);
            let count = scope.launched[next..thread.launched.end].iter().take_while(is_its).count();
            if count > 0 {
                let first = scope.launched[next].work(joined);
                let waits_for_it = blocks(call, first, joined);
                let handed_ns = if waits_for_it { i64::MIN } else { first.span.start_ns };
                let launch = Kind::Launch { call, work: next..next + count, waits_for_it };
                add(handed_ns.clamp(call.span.start_ns, call.span.end_ns), launch);
                if waits_for_it {
                    add(
                        call.span.end_ns,
                        Kind::Return { call, awaited: Awaited::Unknown, is_copy: true },
                    );
                }
                (next, covered_ns) = (next + count, call.span.end_ns);
                continue;
            }
            let role = joined.roles.role(call);
            if next == thread.launched.end && thread.chain.is_some() && role.launches_kernels() {
                unanswered += 1;
                add(call.span.end_ns, Kind::Unanswered { call, count: unanswered });
            }
            let may_wait = match role {
                Role::Synchronise | Role::StreamWait => true,
                Role::Free => !is_asynchronous(call, joined),
                // Its copy was not recorded.
                Role::Copy => call.span.len_ns() > LATENCY_NS as u64,
                _ => false,
            };
            // A runtime call and the driver call inside it are one.
            if !may_wait || call.span.start_ns < covered_ns {
                continue;
            }
            covered_ns = call.span.end_ns;
            let record = records.position(call.correlation.get()).map(|at| {
                has_call[at] = true;
                records.all[at]
            });
            let awaited = record.map_or(Awaited::Unknown, |record| record.awaited);
            match role {
                Role::StreamWait => add(
                    call.span.start_ns,
                    Kind::StreamWait(record.and_then(|it| it.waiting), awaited),
                ),
                _ => add(call.span.end_ns, Kind::Return { call, awaited, is_copy: false }),
            }
        }
    }
    // Some profilers leave the cheap calls out, and keep their records.
    let alone =
        records.all.iter().zip(has_call).filter(|(it, has_call)| it.waiting.is_some() && !has_call);
    actions.extend(alone.map(|(record, _)| Action {
        time_ns: record.time_ns,
        chain: Some(0),
        kind: Kind::StreamWait(record.waiting, record.awaited),
    }));
    actions.sort_by_key(|action| action.time_ns);
    actions
}

fn is_asynchronous(call: &ApiCall, joined: &Joined) -> bool {
    joined.trace.names.get(call.name).contains("Async")
}

/// Whether `call` returns only once its copy is done, by the rules of CUDA's "API synchronization
/// behavior", or because it clearly did.
fn blocks(call: &ApiCall, work: JoinedWork, joined: &Joined) -> bool {
    let Some(copy) = work.row().copy.filter(|copy| copy.direction.crosses_to_host()) else {
        return false;
    };
    let is_inline = copy.direction == Direction::HostToDevice
        && work.row().bytes.unsigned().is_some_and(|bytes| bytes <= INLINE_COPY_BYTES);
    work.span.start_ns < call.span.end_ns
        && ((copy.is_pageable && !is_inline)
            || call.span.len_ns() > LATENCY_NS as u64
            || !is_asynchronous(call, joined))
}
