//! A trace in memory: one compact table per class of event, in file order.

use std::collections::BTreeMap;

use crate::{Damage, NameId, Names, Span};

/// What the analysis needs of a trace.
#[derive(Debug, Default)]
pub struct Trace {
    pub work: Vec<Work>,
    pub calls: Vec<ApiCall>,
    pub host_events: Vec<HostEvent>,
    pub names: Names,
    pub metadata: Metadata,
    pub damage: Damage,
    /// Entries of the event list, kept or not.
    pub event_count: u64,
    /// Whether any entry has the `ph` key that makes it a Chrome trace event.
    pub has_chrome_events: bool,
    /// Whether CUPTI's range profiler ran, which turns kernel timing off.
    pub has_counter_ranges: bool,
}

/// A kernel, copy or fill on a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub span: Span,
    pub correlation: Correlation,
    pub device: i64,
    pub name: NameId,
    pub kind: WorkKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkKind {
    Kernel,
    /// A kernel that the producer marked as a collective.
    CollectiveKernel,
    Copy,
}

/// A call into the CUDA or HIP runtime or driver.
#[derive(Clone, Copy, Debug)]
pub struct ApiCall {
    pub span: Span,
    pub correlation: Correlation,
    pub name: NameId,
    /// The `pid` as text, since producers write numbers and strings.
    pub process: NameId,
}

/// An operator or annotation on the CPU.
#[derive(Clone, Copy, Debug)]
pub struct HostEvent {
    pub span: Span,
    pub name: NameId,
    pub process: NameId,
}

/// The id that joins GPU work to its launch: an `Option<i64>` in eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Correlation(i64);

impl Correlation {
    const NONE: i64 = i64::MIN;

    pub(crate) fn new(id: Option<i64>) -> Self {
        Self(id.unwrap_or(Self::NONE))
    }

    pub fn get(self) -> Option<i64> {
        (self.0 != Self::NONE).then_some(self.0)
    }
}

/// The top-level facts that we understand. The rest can identify people, and is never kept.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    pub rank: Option<u64>,
    pub device_names: BTreeMap<i64, String>,
    pub simulated: bool,
}

impl Trace {
    /// Adds the events that another thread scanned from the text that follows ours.
    pub(crate) fn append_events(&mut self, part: Trace) {
        let ids: Vec<NameId> =
            (part.names.iter()).map(|name| self.names.intern(name.as_bytes())).collect();
        self.work
            .extend(part.work.iter().map(|work| Work { name: ids[work.name.index()], ..*work }));
        self.calls.extend(part.calls.iter().map(|call| ApiCall {
            name: ids[call.name.index()],
            process: ids[call.process.index()],
            ..*call
        }));
        self.host_events.extend(part.host_events.iter().map(|event| HostEvent {
            name: ids[event.name.index()],
            process: ids[event.process.index()],
            ..*event
        }));
        self.damage.add(&part.damage);
        self.event_count += part.event_count;
        self.has_chrome_events |= part.has_chrome_events;
        self.has_counter_ranges |= part.has_counter_ranges;
    }
}
