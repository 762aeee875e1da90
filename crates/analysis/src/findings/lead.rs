//! What a CPU loses by waiting for the GPU: its lead. Idle time that the lead would have covered is
//! the fault of the call that waited.

use kerntime_joined::Role;
use kerntime_trace::{ApiCall, HostKind, Span};

use super::cause::{Code, LATENCY_NS, Slice, Subject};
use super::gaps::{Gap, Lead, Walk};

/// Most loops wait once at the end of each step. A CPU that is still behind this many tiny kernels
/// later is bound by their launches.
const GAPS_TO_CATCH_UP: u32 = 8;

impl Walk<'_, '_> {
    /// Looks for a call that blocked until the GPU ran dry, at the start of `gap`.
    pub(super) fn note_lost_lead(&mut self, gap: &Gap) {
        if let Some(lead) = &mut self.lead {
            lead.gaps_since = lead.gaps_since.saturating_add(1);
        }
        let drained_ns = gap.span.start_ns;
        let asked_ns = gap
            .next
            .and_then(|next| next.launch())
            .map_or(gap.span.end_ns, |launch| launch.span.start_ns);
        let just_before = Span::new(drained_ns - LATENCY_NS as i64, drained_ns);
        let role = |call: &ApiCall| self.joined.roles.role(call);
        let calls = gap.threads().flat_map(|thread| {
            let cursor = &mut self.call_cursors[thread.index()];
            self.clues.thread(thread).calls.next_within(just_before, cursor)
        });
        let blocking = calls.map(|(_, &(call, _))| call).filter(|call| {
            // An asynchronous copy returns at once, and is only a launch.
            let has_waited = role(call) == Role::Synchronise
                || (role(call) == Role::Copy && call.span.len_ns() > LATENCY_NS);
            has_waited && call.span.end_ns <= asked_ns && asked_ns >= drained_ns
        });
        let Some(call) = blocking
            .max_by_key(|call| call.span.len_ns())
            .filter(|call| self.last_blocking != Some(call.span))
        else {
            return;
        };
        // Only a wait for work that the trace shows; any other is unexplained.
        if call.span.end_ns - drained_ns > LATENCY_NS as i64
            && !self.are_others_busy(gap.span)
            && role(call) == Role::Synchronise
        {
            self.lead = None;
            return;
        }
        let during = self
            .gpu
            .timeline
            .activity(&[Span::new(call.span.start_ns, call.span.end_ns.min(drained_ns))]);
        let subject = self.caller_of(call);
        let next_end = self
            .host_step_ends
            .get(self.host_step_ends.partition_point(|&end| end <= call.span.start_ns));
        self.last_blocking = Some(call.span);
        self.lead = Some(Lead {
            ns: (during.window_ns - during.idle_ns)
                .max(self.lead.filter(|lead| !lead.ends_a_step).map_or(0, |lead| lead.ns)),
            subject,
            origin: (call.thread, call.span.middle_ns()),
            gaps_since: 0,
            ends_a_step: next_end.is_some_and(|&end| end <= asked_ns),
            moves_data: role(call) == Role::Copy || subject != Subject::Host(call.name),
        });
    }

    /// Whether this is the gap right after the CPU fetched something in the middle of a step.
    pub(super) fn follows_a_fetch(&self) -> bool {
        self.lead.is_some_and(|lead| lead.gaps_since == 0 && lead.moves_data && !lead.ends_a_step)
    }

    /// Books the start of `span` to the call that waited, and returns the rest.
    pub(super) fn spend_lead(&mut self, span: Span, is_long: bool, is_launch_bound: bool) -> Span {
        let takes_all = self.follows_a_fetch() && !is_long;
        let Some(lead) = &mut self.lead else { return span };
        let is_excused = (is_launch_bound && lead.gaps_since >= GAPS_TO_CATCH_UP)
            || (is_long && !lead.moves_data);
        let spent_ns = if takes_all {
            span.len_ns()
        } else if lead.ends_a_step && is_excused {
            0
        } else {
            span.len_ns().min(lead.ns)
        };
        lead.ns = lead.ns.saturating_sub(spent_ns);
        let spent = Span::new(span.start_ns, span.start_ns + spent_ns as i64);
        self.ledger.book(Slice {
            span: spent,
            code: Code::HostSync,
            subject: lead.subject,
            origin: Some(lead.origin),
        });
        Span::new(spent.end_ns, span.end_ns)
    }

    /// The `aten::` operator that the user called, or else the call itself.
    pub(super) fn caller_of(&self, call: &ApiCall) -> Subject {
        let operators =
            self.joined.host.stack_around(call).filter(|event| event.kind == HostKind::Operator);
        let is_aten = |name| self.joined.trace.names.get(name).starts_with("aten::");
        let outermost = operators.clone().filter(|event| is_aten(event.name)).last();
        Subject::Host(
            outermost
                .or_else(|| operators.clone().next())
                .map_or(call.name, |operator| operator.name),
        )
    }
}
