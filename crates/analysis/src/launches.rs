//! Joins GPU work to the API call that launched it, by `correlation`.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};
use kerntime_trace::{ApiCall, NameId, Span, Trace, Work};

pub(crate) struct Launches<'a> {
    by_correlation: HashMap<i64, Option<&'a ApiCall>>,
    /// Work with a lower correlation was launched before the capture began.
    pub lowest_correlation: Option<i64>,
    /// Kernel launches that no GPU work answers.
    pub unanswered: u64,
    /// Correlations that calls of several processes claim.
    pub contested: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    KernelLaunch,
    BeginCapture,
    EndCapture,
    Other,
}

impl Role {
    fn of(name: &str) -> Self {
        if name.contains("Launch") && !name.contains("HostFunc") {
            Self::KernelLaunch
        } else if name.contains("StreamBeginCapture") {
            Self::BeginCapture
        } else if name.contains("StreamEndCapture") {
            Self::EndCapture
        } else {
            Self::Other
        }
    }
}

impl<'a> Launches<'a> {
    pub fn join(trace: &'a Trace) -> Self {
        let mut by_correlation = HashMap::with_capacity(trace.work.len());
        by_correlation
            .extend(trace.work.iter().filter_map(|work| Some((work.correlation.get()?, None))));

        let roles: Vec<Role> = trace.names.iter().map(Role::of).collect();
        let precedence = |call: &ApiCall| {
            (call.span.start_ns, Reverse(call.span.end_ns), trace.names.get(call.process))
        };
        let mut unanswered = Vec::new();
        let mut contested = Vec::new();
        for call in &trace.calls {
            let Some(correlation) = call.correlation.get() else { continue };
            match by_correlation.get_mut(&correlation) {
                Some(slot @ None) => *slot = Some(call),
                Some(Some(launch)) => {
                    if launch.process != call.process {
                        contested.push(correlation);
                    }
                    if precedence(call) < precedence(launch) {
                        *launch = call;
                    }
                }
                None if roles[call.name.index()] == Role::KernelLaunch => {
                    unanswered.push((correlation, call))
                }
                None => {}
            }
        }

        let unanswered = if unanswered.is_empty() {
            0
        } else {
            let captures = GraphCaptures::find(trace, &roles);
            unanswered.retain(|(_, call)| !captures.contain(call));
            count_distinct(unanswered.iter().map(|(correlation, _)| *correlation).collect())
        };
        Self {
            by_correlation,
            lowest_correlation: trace.calls.iter().filter_map(|call| call.correlation.get()).min(),
            unanswered,
            contested: count_distinct(contested),
        }
    }

    pub fn of(&self, work: &Work) -> Option<&'a ApiCall> {
        *self.by_correlation.get(&work.correlation.get()?)?
    }
}

fn count_distinct(mut ids: Vec<i64>) -> u64 {
    ids.sort_unstable();
    ids.dedup();
    ids.len() as u64
}

/// While a process captures a CUDA graph its launches only add nodes, so no kernel is missing.
struct GraphCaptures(HashMap<NameId, Vec<(Span, bool)>>);

impl GraphCaptures {
    fn find(trace: &Trace, roles: &[Role]) -> Self {
        let mut switches = HashMap::<_, Vec<_>>::new();
        for call in &trace.calls {
            let role = roles[call.name.index()];
            if matches!(role, Role::BeginCapture | Role::EndCapture) {
                switches
                    .entry(call.process)
                    .or_default()
                    .push((call.span, role == Role::BeginCapture));
            }
        }
        switches.values_mut().for_each(|switches| switches.sort_unstable());
        Self(switches)
    }

    fn contain(&self, call: &ApiCall) -> bool {
        self.0.get(&call.process).is_some_and(|switches| {
            match switches.partition_point(|(span, _)| span.start_ns <= call.span.start_ns) {
                // The trace began inside a capture if the first switch ends one.
                0 => !switches[0].1,
                after => switches[after - 1].1,
            }
        })
    }
}
