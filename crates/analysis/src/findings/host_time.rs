//! Idle time before the next launch returned: what was the CPU doing instead?

use kerntime_trace::{ApiCall, HostEvent, HostKind, Span, ThreadId};

use super::clues::SLOW_CALL_NS;
use super::gaps::{Gap, Walk, is_tiny};
use super::{Code, LATENCY_NS, Slice, Subject};
use crate::calls::Role;

/// A gap this long is not the cost of launching one kernel.
const LONG_GAP_NS: u64 = 1_000_000;
/// Staging pageable memory is slow, but not slower than 200 MB a second.
const STAGING_NS_PER_BYTE: u64 = 5;
/// Without steps, it takes this many releases to tell churn from a job's first allocations.
const CHURN_FREES: usize = 50;

/// A CPU that is still behind after this many tiny kernels is bound by their launches.
const GAPS_TO_CATCH_UP: u32 = 8;

/// How far ahead the CPU would be had it not waited for the GPU, and the call in which it did.
/// Idle time up to that much is the fault of that call.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    ns: u64,
    gaps_left: u32,
    subject: Subject,
    origin: (ThreadId, i64),
}

impl Walk<'_, '_> {
    /// Looks for a call that blocked until the GPU ran dry, at the start of `gap`.
    pub(super) fn note_lost_lead(&mut self, gap: &Gap) {
        let drained_ns = gap.span.start_ns;
        let just_before = Span::new(drained_ns - LATENCY_NS as i64, drained_ns);
        let calls =
            gap.threads().flat_map(|thread| self.clues.of(thread).calls.within(just_before));
        let blocking = calls
            .map(|(_, &(call, _))| call)
            .filter(|call| self.context.roles.of(call).may_block());
        // Only a wait for work that the trace shows; any other is unexplained.
        let waited = |call: &ApiCall| {
            let activity = self
                .timeline
                .activity(&[Span::new(call.span.start_ns, call.span.end_ns.min(drained_ns))]);
            activity.window_ns - activity.idle_ns
        };
        // An asynchronous copy returns at once, and is only a launch.
        let has_waited = |call: &&ApiCall| {
            self.context.roles.of(call) == Role::Synchronise || call.span.len_ns() > LATENCY_NS
        };
        if let Some(call) = blocking.filter(has_waited).max_by_key(|call| waited(call))
            && gap.previous.is_some()
            && self.lead.is_none_or(|lead| lead.ns < waited(call) || waited(call) > LATENCY_NS)
            && self.last_blocking != Some(call.span)
        {
            self.last_blocking = Some(call.span);
            self.lead = Some(Lead {
                ns: waited(call),
                gaps_left: GAPS_TO_CATCH_UP,
                subject: self.caller_of(call),
                origin: (call.thread, call.span.middle_ns()),
            });
        }
    }

    pub(super) fn explain_host_time(&mut self, gap: &Gap, span: Span) {
        self.open(span);
        let clues = self.clues;
        let named = |thread| {
            move |_: &Self, span, &(code, name): &(Code, _)| {
                Some(Slice::new(code, Subject::Host(name), span, thread))
            }
        };
        self.claim(&clues.overheads, named(gap.threads().next()));
        for thread in gap.threads() {
            self.claim(&clues.of(thread).calls, |walk, span, &(call, is_first)| {
                walk.judge_call(gap, span, call, is_first)
            });
            self.claim(&clues.of(thread).events, named(Some(thread)));
        }
        for index in 0..self.unclaimed.len() {
            self.explain_ordinary(gap, self.unclaimed[index]);
        }
    }

    /// What the `aten::` operator that the user called, or else the call itself, is named.
    pub(super) fn caller_of(&self, call: &ApiCall) -> Subject {
        let operators =
            self.context.host.stack_around(call).filter(|event| event.kind == HostKind::Operator);
        let outermost = operators
            .clone()
            .filter(|event| self.context.trace.names.get(event.name).starts_with("aten::"))
            .last();
        Subject::Host(
            outermost
                .or_else(|| operators.clone().next())
                .map_or(call.name, |operator| operator.name),
        )
    }

    /// `span` is idle time inside `call`.
    fn judge_call(&self, gap: &Gap, span: Span, call: &ApiCall, is_first: bool) -> Option<Slice> {
        let pageable = call.correlation.get().and_then(|id| self.clues.pageable.get(&id));
        let staging_ns = |bytes: Option<u64>| {
            bytes.map_or(u64::MAX, |bytes| bytes.saturating_mul(STAGING_NS_PER_BYTE))
        };
        let own_name = Subject::Host(call.name);
        let (code, subject) = match (self.context.roles.of(call), pageable) {
            (Role::Copy, Some(&(copy, bytes))) if span.len_ns() <= staging_ns(bytes) => {
                (Code::PageableCopy, Subject::Work(copy))
            }
            (Role::Copy | Role::Synchronise, _) if span.len_ns() <= LATENCY_NS => return None,
            (Role::Copy | Role::Synchronise, _) if self.are_others_busy(span) => {
                (Code::HostSync, self.caller_of(call))
            }
            (Role::Copy | Role::Synchronise, _) => (Code::UnexplainedWait, own_name),
            (Role::Allocate | Role::Free, _)
                if self.has_steps || self.clues.of(call.thread).free_count >= CHURN_FREES =>
            {
                (Code::Allocator, own_name)
            }
            (Role::Allocate | Role::Free | Role::SetUp, _) => (Code::WarmUp, own_name),
            // A launch that waited for room in the queue ends as the GPU catches up.
            _ if span.len_ns() < SLOW_CALL_NS => return None,
            (Role::KernelLaunch | Role::GraphLaunch, _) if gap.next_is_new => {
                (Code::WarmUp, own_name)
            }
            _ if is_first || gap.previous.is_none() => (Code::WarmUp, own_name),
            _ => (Code::HostCompute, own_name),
        };
        Some(Slice::new(code, subject, span, Some(call.thread)))
    }

    /// Time with no telling call or name in it.
    fn explain_ordinary(&mut self, gap: &Gap, mut span: Span) {
        if self.serving.as_ref().is_some_and(|serving| !serving.contains(span.middle_ns())) {
            return self.ledger.book(Slice::new(
                Code::BetweenRequests,
                Subject::Unknown,
                span,
                None,
            ));
        }
        let is_long = span.len_ns() >= LONG_GAP_NS;
        if let Some((thread, culprit)) = self.culprit(gap, span, is_long) {
            return self.ledger.book(Slice::new(
                Code::HostCompute,
                Subject::Host(culprit.name),
                span,
                Some(thread),
            ));
        }
        let is_launch_bound = self.is_launch_bound(gap) && !is_long;
        if let Some(lead) = self
            .lead
            .as_mut()
            .filter(|lead| lead.ns > 0 && (lead.gaps_left > 0 || !is_launch_bound))
        {
            lead.gaps_left = lead.gaps_left.saturating_sub(1);
            let part = Span::new(span.start_ns, span.start_ns + span.len_ns().min(lead.ns) as i64);
            self.ledger.book(Slice {
                span: part,
                code: Code::HostSync,
                subject: lead.subject,
                origin: Some(lead.origin),
            });
            lead.ns -= part.len_ns();
            span.start_ns = part.end_ns;
        }
        if span.is_empty() {
            return;
        }
        if is_launch_bound {
            return self.book_launch_bound(gap, span);
        }
        let around = gap.threads().find_map(|thread| {
            let mut stack = self.stack(thread, span);
            Some((
                thread,
                stack.find(|event| {
                    event.span.overlap(span).is_some_and(|part| part.len_ns() >= span.len_ns() / 2)
                })?,
            ))
        });
        let subject = around.map_or(Subject::Unknown, |(_, event)| Subject::Within(event.name));
        self.ledger.book(Slice::new(
            Code::HostCompute,
            subject,
            span,
            around.map(|(thread, _)| thread),
        ));
    }

    /// Before or within a graph there is no launch left to save.
    pub(super) fn is_launch_bound(&self, gap: &Gap) -> bool {
        let launch = gap.next.and_then(|next| next.launch);
        self.has_tiny_kernels
            && gap.previous.into_iter().chain(gap.next).any(is_tiny)
            && launch.is_none_or(|launch| self.context.roles.of(launch) != Role::GraphLaunch)
    }

    pub(super) fn book_launch_bound(&mut self, gap: &Gap, span: Span) {
        let subject = gap
            .next
            .and_then(|next| next.operator)
            .map_or(Subject::Unknown, |operator| Subject::Host(operator.name));
        let origin = gap
            .next
            .and_then(|next| next.launch)
            .map(|launch| (launch.thread, launch.span.middle_ns()));
        self.ledger.book(Slice { span, code: Code::LaunchBound, subject, origin });
    }

    /// The innermost event that fills most of `span`, and lies mostly within it. Unless the gap is
    /// long, it must do something other than launch the next work.
    fn culprit(&self, gap: &Gap, span: Span, is_long: bool) -> Option<(ThreadId, &HostEvent)> {
        if span.len_ns() < LATENCY_NS {
            return None;
        }
        let launch = gap.next.and_then(|next| next.launch);
        let is_culprit = |event: &&HostEvent| {
            let shared_ns = event.span.overlap(span).map_or(0, Span::len_ns);
            let launches = launch.is_some_and(|launch| event.span.end_ns > launch.span.start_ns);
            shared_ns >= span.len_ns().max(event.span.len_ns()) / 2 && (is_long || !launches)
        };
        gap.threads().find_map(|thread| Some((thread, self.stack(thread, span).find(is_culprit)?)))
    }

    /// The events open in the middle of `span`, other than the steps themselves. A thread that only
    /// waits for another has nothing to say.
    fn stack(&self, thread: ThreadId, span: Span) -> impl Iterator<Item = &HostEvent> {
        let is_waiting = self.clues.of(thread).waits.within(span).next().is_some();
        let stack =
            self.context.host.stack(thread, span.middle_ns()).take_while(move |_| !is_waiting);
        stack.filter(|event| !self.step_names.contains(&event.name))
    }
}
