//! The rows of a trace's tables. They are small, since there are millions.

use crate::{Collective, CopyKind, GraphNode, Id, LaunchConfig, NameId, OperatorInputs, Span};

/// A kernel, copy or fill on a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub span: Span,
    /// The id that joins it to its launch.
    pub correlation: OptionalInt,
    pub device: i64,
    pub stream: OptionalInt,
    pub bytes: OptionalInt,
    pub name: NameId,
    /// See [`crate::Reading::keep_arguments`].
    pub arguments: NameId,
    pub collective: Option<Id<Collective>>,
    pub launch_config: Option<Id<LaunchConfig>>,
    pub graph_node: Option<Id<GraphNode>>,
    /// Of every copy in a finished trace.
    pub copy: Option<CopyKind>,
    pub kind: WorkKind,
}

impl Work {
    /// Work of which nothing more is known.
    pub fn new(kind: WorkKind, name: NameId, device: i64, span: Span) -> Self {
        let unknown = OptionalInt::from(None);
        let arguments = NameId::EMPTY;
        Self {
            span,
            correlation: unknown,
            device,
            stream: unknown,
            bytes: unknown,
            name,
            arguments,
            collective: None,
            launch_config: None,
            graph_node: None,
            copy: None,
            kind,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkKind {
    Kernel,
    /// A kernel that the producer marked as a collective.
    CollectiveKernel,
    Copy,
}

/// A call into a device's runtime or driver.
#[derive(Clone, Copy, Debug)]
pub struct ApiCall {
    pub span: Span,
    pub correlation: OptionalInt,
    pub name: NameId,
    pub thread: ThreadId,
}

/// The kernel that a call says it launches. While a graph is captured, nothing else tells.
#[derive(Clone, Copy, Debug)]
pub struct NamedLaunch {
    pub correlation: i64,
    pub kernel: NameId,
}

/// A range on a CPU thread.
#[derive(Clone, Copy, Debug)]
pub struct HostEvent {
    pub span: Span,
    pub name: NameId,
    pub inputs: Option<Id<OperatorInputs>>,
    /// See [`crate::Reading::keep_arguments`].
    pub arguments: NameId,
    pub kind: HostKind,
}

impl HostEvent {
    pub fn new(kind: HostKind, name: NameId, span: Span) -> Self {
        Self { span, name, inputs: None, arguments: NameId::EMPTY, kind }
    }
}

/// Whether `name` is that of the range with which PyTorch marks a step.
pub fn is_profiler_step(name: &str) -> bool {
    let number = name.trim().strip_prefix("ProfilerStep#").unwrap_or_default();
    !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
}

/// Of two events with the same span, the earlier kind encloses the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostKind {
    /// A range that TensorFlow or JAX marked as a step.
    Step,
    Annotation,
    /// A Python call. It explains time, and plays no part in any window.
    Frame,
    Operator,
}

/// A position in [`crate::Trace::threads`]. Like a [`NameId`], it depends on event order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(pub(crate) u32);

impl ThreadId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Time that the profiler or the driver took for itself.
#[derive(Clone, Copy, Debug)]
pub struct Overhead {
    pub span: Span,
    pub name: NameId,
}

/// A wait for a device, a stream or an event, or the record of an event.
#[derive(Clone, Copy, Debug)]
pub struct Synchronisation {
    pub span: Span,
    pub device: i64,
    /// The stream that is waited for, told to wait, or given the event.
    pub stream: OptionalInt,
    /// The id that joins it to its call.
    pub correlation: OptionalInt,
    pub event: OptionalInt,
    /// Where the awaited event was recorded, and the correlation of the call that did so.
    pub wait_on_stream: OptionalInt,
    pub wait_on_record: OptionalInt,
    /// Its `pid`, by which a file of several processes says whose it is.
    pub process: NameId,
    pub kind: SyncKind,
}

impl Synchronisation {
    /// Whether it names both the stream that waits and the one that is waited for.
    pub fn is_between_streams(&self) -> bool {
        self.stream.get().and(self.wait_on_stream.get()).is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncKind {
    Unknown,
    Event,
    StreamWaitEvent,
    Stream,
    Context,
    EventRecord,
}

impl SyncKind {
    /// With Kineto's names, in the order of CUPTI's numbers.
    pub const ALL: [(Self, &str); 6] = [
        (Self::Unknown, "Unknown Sync"),
        (Self::Event, "Event Sync"),
        (Self::StreamWaitEvent, "Stream Wait Event"),
        (Self::Stream, "Stream Sync"),
        (Self::Context, "Context Sync"),
        (Self::EventRecord, "cudaEvent"),
    ];
}

/// An annotation as the GPU ran it: from the first to the last work that was launched inside it.
#[derive(Clone, Copy, Debug)]
pub struct GpuAnnotation {
    pub span: Span,
    pub device: i64,
    pub stream: OptionalInt,
    pub name: NameId,
    /// One of XLA's rows, such as `XLA Ops`; empty for PyTorch's annotations.
    pub row: NameId,
}

/// An end of the arrow from a forward operator to its backward one. It lies where that begins.
#[derive(Clone, Copy, Debug)]
pub struct AutogradLink {
    /// Both ends have the same.
    pub id: i64,
    pub time_ns: i64,
    pub thread: ThreadId,
    pub is_forward: bool,
}

/// The allocator's totals after an allocation or a release on a GPU.
#[derive(Clone, Copy, Debug)]
pub struct MemorySample {
    pub time_ns: i64,
    pub device: i64,
    /// Negative for a release. Traces of 2021 have only this, and no totals.
    pub change_bytes: OptionalInt,
    pub allocated_bytes: OptionalInt,
    pub reserved_bytes: OptionalInt,
    pub address: OptionalInt,
    pub thread: ThreadId,
}

/// One reading of one of NVML's gauges.
#[derive(Clone, Copy, Debug)]
pub struct NvmlSample {
    pub time_ns: i64,
    pub device: i64,
    pub value: u64,
    pub gauge: NameId,
}

/// An `Option<i64>` in eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OptionalInt(i64);

impl OptionalInt {
    const NONE: i64 = i64::MIN;

    pub fn get(self) -> Option<i64> {
        (self.0 != Self::NONE).then_some(self.0)
    }

    /// The value, if it can be a size.
    pub fn unsigned(self) -> Option<u64> {
        self.0.try_into().ok()
    }
}

impl From<Option<i64>> for OptionalInt {
    fn from(value: Option<i64>) -> Self {
        Self(value.unwrap_or(Self::NONE))
    }
}
