//! What one rank knows of its collectives. Matching them across ranks needs nothing more.

use serde::{Deserialize, Serialize};

/// A device's communication kernels in order of start, over the entire file. The four columns
/// have an entry for each kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Collectives {
    /// The process groups that the kernels name.
    pub groups: Vec<ProcessGroup>,
    /// What the kernels do.
    pub kinds: Vec<CollectiveKind>,
    /// A position in `kinds`.
    pub kind: Vec<u32>,
    /// Counted from the start of the trace.
    pub start_ns: Vec<u64>,
    /// Transfer and waiting together.
    pub duration_ns: Vec<u64>,
    /// The part of that in which neither a compute kernel nor an earlier one of these ran.
    pub exposed_ns: Vec<u64>,
}

/// Ranks that communicate, as the trace describes them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProcessGroup {
    /// PyTorch's name for it, mostly a number.
    pub name: Option<String>,
    /// The list of its ranks, as text. PyTorch shortens a long one.
    pub ranks: Option<String>,
    /// The number of its ranks.
    pub size: Option<u64>,
}

/// What some communication kernels have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CollectiveKind {
    /// From the kernel's arguments, else the range around its launch, else its name.
    pub operation: Operation,
    /// A position in `groups`.
    pub group: Option<u32>,
    /// The stream that they ran on.
    pub stream: Option<i64>,
    /// The larger of input and output, which is the size that nccl-tests would give.
    pub size_bytes: Option<u64>,
    /// The rank at the other end of a send or a receive.
    pub peer: Option<u64>,
}

/// What a communication kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "these are NCCL's own names")]
pub enum Operation {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    Send,
    Recv,
    SendRecv,
    Unknown,
}

impl Operation {
    /// The name that the JSON uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AllReduce => "all_reduce",
            Self::AllGather => "all_gather",
            Self::ReduceScatter => "reduce_scatter",
            Self::AllToAll => "all_to_all",
            Self::Broadcast => "broadcast",
            Self::Reduce => "reduce",
            Self::Gather => "gather",
            Self::Scatter => "scatter",
            Self::Send => "send",
            Self::Recv => "recv",
            Self::SendRecv => "send_recv",
            Self::Unknown => "unknown",
        }
    }
}
