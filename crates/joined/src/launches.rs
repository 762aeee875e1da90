//! Joins GPU work to the API call that launched it, by `correlation`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};
use kerntime_trace::{ApiCall, NameId, Span, ThreadId, Trace, Work};

use crate::calls::{Role, Roles};
use crate::cursor::Cursor;

/// What did not join.
pub struct Launches {
    /// Work with a lower correlation was launched before the capture began.
    pub lowest_correlation: Option<i64>,
    /// The kernel launches that no GPU work answers, in time order.
    pub unanswered: Vec<ApiCall>,
    /// Those that only built a CUDA graph, for each capture, in time order.
    pub captured: Vec<Vec<ApiCall>>,
    /// Correlations that calls of several processes claim.
    pub contested: u64,
}

/// A thread, and a position in its calls.
type CallId = (ThreadId, u32);

pub(crate) struct LaunchIndex {
    /// Sorted. Ids come nearly in order, which a search exploits and a hash table would squander.
    by_correlation: Vec<(i64, Option<CallId>)>,
}

impl LaunchIndex {
    pub fn find(&mut self, work: &Work, cursor: &mut Cursor) -> Option<CallId> {
        *self.slot(work.correlation.get()?, cursor)?
    }

    /// `None` if no work has this correlation.
    fn slot(&mut self, correlation: i64, cursor: &mut Cursor) -> Option<&mut Option<CallId>> {
        let at = cursor.partition_point(&self.by_correlation, |it| it.0 < correlation);
        self.by_correlation.get_mut(at).filter(|it| it.0 == correlation).map(|it| &mut it.1)
    }
}

pub(crate) fn join(trace: &Trace, roles: &Roles) -> (Launches, LaunchIndex) {
    let launches = trace.work.chunk_by(|a, b| a.correlation == b.correlation);
    let mut by_correlation =
        Vec::from_iter(launches.filter_map(|work| Some((work[0].correlation.get()?, None))));
    by_correlation.sort_by_key(|&(correlation, _)| correlation);
    by_correlation.dedup_by_key(|&mut (correlation, _)| correlation);
    let (mut index, mut cursor) = (LaunchIndex { by_correlation }, Cursor::default());

    let precedence = |call: &ApiCall| {
        let thread = &trace.threads[call.thread.index()];
        let names = [thread.process, thread.id, call.name].map(|name| trace.names.get(name));
        (call.span.start_ns, Reverse(call.span.end_ns), names)
    };
    let (mut unanswered, mut contested) = (Vec::new(), Vec::new());
    for (call, position) in trace.threads.iter().flat_map(|thread| thread.calls.iter().zip(0..)) {
        let Some(correlation) = call.correlation.get() else { continue };
        match index.slot(correlation, &mut cursor) {
            Some(slot @ None) => *slot = Some((call.thread, position)),
            Some(Some(id)) => {
                let launch = &trace.threads[id.0.index()].calls[id.1 as usize];
                if trace.process_of(launch) != trace.process_of(call) {
                    contested.push(correlation);
                }
                if precedence(call) < precedence(launch) {
                    *id = (call.thread, position);
                }
            }
            None if roles.role(call).launches_kernels() => unanswered.push(*call),
            None => {}
        }
    }

    // A runtime call and the driver call inside it are one launch.
    unanswered.sort_unstable_by_key(|call| (call.correlation.get(), call.span));
    unanswered.dedup_by_key(|call| call.correlation);
    unanswered.sort_by_key(|call| call.span.start_ns);
    let mut captured = BTreeMap::<_, Vec<_>>::new();
    if !unanswered.is_empty() {
        let captures = GraphCaptures::find(trace, roles);
        unanswered.retain(|call| {
            let process = trace.process_of(call);
            let Some(start_ns) = captures.around(process, call) else { return true };
            captured.entry((start_ns, trace.names.get(process))).or_default().push(*call);
            false
        });
    }
    let captured = captured.into_values().collect();
    contested.sort_unstable();
    contested.dedup();
    let lowest_correlation = trace.calls().filter_map(|call| call.correlation.get()).min();
    (
        Launches { lowest_correlation, unanswered, captured, contested: contested.len() as u64 },
        index,
    )
}

/// While a process captures a CUDA graph its launches only add nodes, so no kernel is missing.
struct GraphCaptures(HashMap<NameId, Vec<(Span, bool)>>);

impl GraphCaptures {
    fn find(trace: &Trace, roles: &Roles) -> Self {
        let mut switches = HashMap::<_, Vec<_>>::new();
        for call in trace.calls() {
            let role = roles.role(call);
            if matches!(role, Role::BeginCapture | Role::EndCapture) {
                switches
                    .entry(trace.process_of(call))
                    .or_default()
                    .push((call.span, role == Role::BeginCapture));
            }
        }
        switches.values_mut().for_each(|switches| switches.sort_unstable());
        Self(switches)
    }

    /// The start of the capture that `call` is in.
    fn around(&self, process: NameId, call: &ApiCall) -> Option<i64> {
        let switches = self.0.get(&process)?;
        match switches.partition_point(|(span, _)| span.start_ns <= call.span.start_ns) {
            // The trace began inside a capture if the first switch ends one.
            0 => (!switches[0].1).then_some(i64::MIN),
            after => switches[after - 1].1.then_some(switches[after - 1].0.start_ns),
        }
    }
}
