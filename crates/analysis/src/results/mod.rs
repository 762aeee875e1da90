//! The results. Their field names are the JSON's, and their comments the JSON Schema's.

mod collectives;
mod finding;
mod kernels;
mod steps;
mod tables;

use std::collections::BTreeMap;

pub use kerntime_joined::{Activity, Batch, Idle, StepSource, WindowSource};
pub use kerntime_notice::Notice as Warning;
pub use kerntime_replay::{CriticalPath, PathKernel, PathOperator, PathParts, PathRank, PathStep};
use serde::{Deserialize, Serialize};

pub use self::collectives::*;
pub use self::finding::*;
pub use self::kernels::*;
pub use self::steps::*;
pub use self::tables::*;

/// Everything that is known of one trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Analysis {
    /// The size of the input as stored.
    pub size_bytes: u64,
    /// The SHA-256 of the input as stored, as `sha256sum` prints it.
    pub sha256: String,
    /// Who wrote the trace: `kineto`, `nsys`, `xla` (JAX and TensorFlow 2), `tf1`, `rpd` or `rocprofv3`.
    pub producer: Option<String>,
    /// True if `kerntime record` wrote it, whose format is `kineto`; else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recording: bool,
    /// The rank in a distributed job, if the trace says.
    pub rank: Option<u64>,
    /// The number of ranks in that job, if the trace says.
    pub world_size: Option<u64>,
    /// The host of a rank, if the trace says. It is not serialised: only the view of a job has
    /// cause to repeat it.
    #[serde(skip)]
    pub host: Option<String>,
    /// Whether the trace says that it comes from kerntime's simulator.
    pub simulated: bool,
    /// True if `kerntime whatif` predicted its times; else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub predicted: bool,
    /// Why a recording has no NVML samples.
    pub nvml_unavailable: Option<String>,
    /// All that was repaired, dropped, missing or doubtful.
    pub warnings: Vec<Warning>,
    /// The events that no result depends on, the most numerous first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_events: Vec<IgnoredEvents>,
    /// Why the GPUs waited, and what they could do faster, by `gain_per_step_ns` and then by cost, most first. A healthy trace has none.
    pub findings: Vec<Finding>,
    /// Each GPU that did work, in ascending order. Empty, with a warning, if none did.
    pub devices: Vec<Device>,
}

impl Analysis {
    /// Whether advice may name the options of PyTorch's profiler.
    #[doc(hidden)]
    pub fn has_pytorch_profiler(&self) -> bool {
        self.producer.as_deref() == Some("kineto") && !self.recording
    }
}

/// The results of one GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Device {
    /// The device's number in the trace.
    pub device: i64,
    /// The rank that drove it: the `rank` argument of its work in a merged file, else the trace's.
    pub rank: Option<u64>,
    /// The model, if the trace says.
    pub name: Option<String>,
    /// How the window was chosen.
    pub window_source: WindowSource,
    /// How the steps were found.
    pub step_source: Option<StepSource>,
    /// Totals over the entire file, whatever the window.
    pub in_file: FileTotals,
    /// What the device did within the window.
    pub in_window: Activity,
    /// Time from the first step to the last that is in no step, and so not in the window.
    pub between_steps_ns: Option<u64>,
    /// The work that is in no step. Absent if the window is not made of steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside_window: Option<OutsideWindow>,
    /// What each cause cost, by the code of its finding, however little. Absent in a report of
    /// release 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs_ns: Option<BTreeMap<String, u64>>,
    /// What acting on all its findings together is predicted to gain in the median step. Absent if it
    /// has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gain_per_step_ns: Option<u64>,
    /// The median step, predicted as if communication took no time. Absent if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_without_comm_ns: Option<u64>,
    /// Of up to nine ordinary steps. Absent in a report of release 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub critical_path: Option<CriticalPath>,
    /// Statistics of the steps' lengths; for a server, of the first of `step_groups`.
    pub step_time: StepTime,
    /// A server's steps by phase and batch size, the most numerous first.
    pub step_groups: Vec<StepGroup>,
    /// The steps in time order. Empty if the window is not made of steps.
    pub steps: Vec<Step>,
    /// Kernels by name. Their `total_ns` add up to `kernel_sum_ns`.
    pub kernels: Vec<KernelRow>,
    /// Work by the operator that launched it. Their `total_ns` add up to `kernel_sum_ns`.
    pub operators: Vec<OperatorRow>,
    /// Kernels by each annotation around their launch; nested ones overlap.
    pub annotations: Vec<NamedTime>,
    /// Kernels by each `nn.Module` around their launch, if the trace has stacks.
    pub modules: Vec<NamedTime>,
    /// The same as a tree of classes, each before those within it. Absent if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub module_tree: Vec<ModuleRow>,
    /// The window's kernels by family. Absent in a report of release 0.1.0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub families: Vec<FamilyTime>,
    /// Absent if no operator of the window has a formula and its inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roofline: Option<Roofline>,
    /// Where the kernels that `--kernel` names come from. Absent without any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kernel_sources: Vec<KernelSource>,
    /// Absent if no graph ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graph_kernels: Option<GraphKernels>,
    /// The next three tables, of the work that starts in the window. Absent if all does, and in a report of
    /// release 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window_tables: Option<WindowTables>,
    /// Copies and fills by direction.
    pub copies: Vec<CopyRow>,
    /// Work by stream.
    pub streams: Vec<StreamRow>,
    /// Launch latency and queue depth, if any launch was recorded.
    pub launches: Option<LaunchStatistics>,
    /// Memory peaks, if they were recorded.
    pub memory: Option<Memory>,
    /// NVML's samples, if the trace has them.
    pub nvml: Option<Nvml>,
    /// Memory and NVML's gauges over time, for charts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<History>,
    /// Its communication kernels, if any ran. Without a rank, only a process's busiest GPU has them.
    pub collectives: Option<Collectives>,
}

impl Device {
    /// What gains come off: the median step, or without steps the window.
    pub fn step_ns(&self) -> u64 {
        self.step_time.median_ns.unwrap_or(self.in_window.window_ns)
    }
}

/// GPU work that is in no step. Work that was launched before the capture does not count, and steps
/// that the options leave out count as steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OutsideWindow {
    /// Time outside the steps in which a kernel or copy ran.
    pub work_ns: u64,
    /// `work_ns` over itself and the same time within the steps.
    pub share: f64,
}

/// A device's totals over the entire file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileTotals {
    /// The number of kernels.
    pub kernel_count: u64,
    /// Time in which some kernel ran.
    pub kernel_active_ns: u64,
    /// The kernels' durations, added without merging.
    pub kernel_sum_ns: u64,
    /// From the first start to the last end of GPU work, copies included.
    pub gpu_span_ns: u64,
    /// `kernel_active_ns / gpu_span_ns`; null if the span is empty.
    pub gpu_span_activity_ratio: Option<f64>,
}
