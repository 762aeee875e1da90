//! One thing to try for each cause, in the terms of the framework that ran and of the profiler that
//! recorded it.

use kerntime_trace::{Producer, Trace};

use super::cause::{Code, Subject};
use super::remedies::Remedy;

/// How the names of what `torch.compile` runs begin.
const COMPILED: [&str; 3] = ["triton_poi_", "Torch-Compiled Region", "CompiledFunction"];

#[derive(Clone, Copy)]
pub(super) struct Adviser {
    pub is_pytorch: bool,
    has_pytorch_profiler: bool,
    pub is_compiled: bool,
    /// Whether PyTorch's profiler followed every Python call.
    pub has_stacks: bool,
    is_xla: bool,
    is_nsight: bool,
    is_recording: bool,
}

impl Adviser {
    pub fn new(trace: &Trace) -> Self {
        let has_pytorch_profiler = trace.has_pytorch_profiler();
        let is_of_pytorch = |name: &str| name.starts_with("aten::") || name.contains("at::native");
        Self {
            is_pytorch: has_pytorch_profiler || trace.names.iter().any(is_of_pytorch),
            has_pytorch_profiler,
            is_compiled: trace
                .names
                .iter()
                .any(|name| COMPILED.iter().any(|start| name.starts_with(start))),
            has_stacks: has_pytorch_profiler
                && trace.names.iter().any(|name| name.starts_with("<built-in ")),
            is_xla: trace.producer == Producer::Xla,
            is_nsight: trace.producer == Producer::NsightSystems,
            is_recording: trace.metadata.capture.is_recording,
        }
    }

    pub fn advice(
        self,
        code: Code,
        remedy: Remedy,
        subject: Subject,
        step_count: usize,
    ) -> &'static str {
        match code {
            _ if remedy == Remedy::Avoid => {
                "Keep this data on the GPU, such as offloaded weights, or send less of it: the copies take too long to hide behind compute."
            }
            Code::DataLoading if self.is_pytorch => {
                "Raise the DataLoader's num_workers, and set pin_memory=True."
            }
            Code::DataLoading => "Load batches in parallel, and prefetch them.",
            Code::LaunchBound if self.is_compiled => {
                "Use CUDA graphs, as torch.compile does with mode=\"reduce-overhead\", or a larger batch."
            }
            Code::LaunchBound if self.is_pytorch => {
                "Use CUDA graphs, torch.compile or a larger batch."
            }
            Code::LaunchBound if self.is_xla => {
                "Compile more of the step as one function, or use a larger batch."
            }
            Code::LaunchBound => "Use CUDA graphs, fused kernels or a larger batch.",
            Code::HostSync if self.is_pytorch => {
                "Wait less often: fewer .item(), .cpu() and blocking copies."
            }
            Code::HostSync => "Wait less often: fetch fewer results, and copy without blocking.",
            Code::HostCompute if subject != Subject::Unknown => {
                "Make it cheaper, do it less often, or move it to another thread."
            }
            Code::HostCompute if self.has_pytorch_profiler => {
                "Add annotations, or record Python stacks (with_stack=True), to see what it is."
            }
            Code::HostCompute if self.is_recording => {
                "Record Python's stacks with `kerntime record --stacks`, or add NVTX ranges, to see what it is."
            }
            Code::HostCompute if self.is_nsight => "Add NVTX ranges to see what it is.",
            Code::HostCompute => "Add annotations to see what it is.",
            Code::PageableCopy if self.is_pytorch => {
                "Pin the memory (pin_memory=True), and copy ahead on a second stream with non_blocking=True."
            }
            Code::PageableCopy => {
                "Pin the memory, and copy ahead on a second stream without blocking."
            }
            Code::ExposedCopy => {
                "Copy the next batch on a second stream while this one is computed."
            }
            Code::ExposedComm => {
                "Look for a straggling rank; else overlap collectives with compute."
            }
            Code::Allocator if self.is_pytorch => {
                "Remove empty_cache() from the loop and keep shapes steady, so that cached blocks are reused."
            }
            Code::Allocator => "Allocate once, before the loop, and reuse the memory.",
            Code::WarmUp if subject == Subject::GraphCapture => {
                "Record after the graphs have been captured, while they are replayed."
            }
            Code::WarmUp if step_count > 1 => {
                "Leave the first steps out with --steps, or warm up before recording."
            }
            Code::WarmUp => "Run the workload a few times before recording.",
            Code::SlowStep => {
                "Look for what happens only now and then: garbage collection, logging, a checkpoint, a new shape."
            }
            Code::StreamWait if matches!(subject, Subject::OtherGpu(_) | Subject::Event(_)) => {
                "Start the work that is waited for earlier, or wait for it later."
            }
            Code::StreamWait => {
                "Record again with more warm-up steps, and check for other processes on the GPU."
            }
            Code::ProfilerOverhead if self.has_pytorch_profiler => {
                "Give the profiler warm-up steps, and record without stacks, shapes and memory."
            }
            Code::ProfilerOverhead => "Record fewer kinds of event, and leave the first steps out.",
            Code::UnexplainedWait if matches!(subject, Subject::FirstWait(_)) => {
                "Run the workload a few times and synchronise before recording."
            }
            Code::UnexplainedWait => {
                "Record again with graphs off or a newer profiler, and check for other processes on the GPU."
            }
            Code::BetweenRequests => {
                "Record under full load, or drop --window to measure the steps alone."
            }
        }
    }
}
