//! Launches that no kernel answers. Not all mean that kernels were lost: some were still queued
//! when the capture ended, and some have a kernel that lacks their correlation.

use foldhash::HashMap;
use kerntime_joined::{GpuWindow, Joined, Role};
use kerntime_notice::Code;
use kerntime_trace::{ApiCall, NameId, Producer};

use super::{counted, warning};
use crate::{StepSource, Warning};

/// A GPU works to the end if it stops within this fraction of the window's length before it.
const END_DIVISOR: u64 = 100;
/// A kernel may seem to start this long before its launch, where the clocks disagree.
const SKEW_NS: i64 = 1_000_000;

/// `windows` are those of `devices`.
pub(super) fn of_launches(joined: &Joined, windows: &[GpuWindow]) -> Option<Warning> {
    let Joined { trace, launches, roles, .. } = joined;
    if launches.unanswered.is_empty() {
        return None;
    }
    let endings = endings(joined, windows);
    let mut lost = launches.unanswered.clone();
    lost.retain(|call| !endings.get(&trace.process_of(call)).is_some_and(|it| it.explains(call)));
    drop_those_with_a_kernel(&mut lost, joined);
    let first = lost.first()?;

    let is_past = |window: &GpuWindow| window.end_ns() <= first.span.start_ns;
    let consequence = if joined.gpus.is_empty() {
        "so the GPU had work that this trace does not show."
    } else if windows.iter().all(is_past) {
        "so work after the window is missing from the trace."
    } else {
        "so the ratios are too low."
    };
    let has_graphs = lost.iter().any(|call| roles.role(call) == Role::GraphLaunch);
    let cause = match trace.producer {
        _ if joined.gpus.is_empty() => "",
        Producer::NsightSystems if has_graphs => {
            " Record graphs with `nsys profile --cuda-graph-trace=node`."
        }
        _ => " The profiler lost records, or stopped before the GPU finished.",
    };
    let count = lost.len() as u64;
    let subject = counted(count, "kernel launch has", "kernel launches have");
    let message = format!("{subject} no kernel, {consequence}{cause}");
    Some(warning(Code::LaunchesWithoutKernels, count, message))
}

/// How the capture ended for one process.
struct Ending {
    last_answered_ns: i64,
    /// Whether each of its GPUs worked to the end.
    is_busy: bool,
    /// Launches from then on are past the steps that the program or the user chose.
    steps_end_ns: i64,
}

impl Ending {
    fn explains(&self, launch: &ApiCall) -> bool {
        let time_ns = launch.span.start_ns;
        time_ns > self.last_answered_ns && (self.is_busy || time_ns >= self.steps_end_ns)
    }
}

fn endings(joined: &Joined, windows: &[GpuWindow]) -> HashMap<NameId, Ending> {
    let Joined { trace, launches, .. } = joined;
    let last_unanswered = HashMap::from_iter(
        launches.unanswered.iter().map(|call| (trace.process_of(call), call.span.start_ns)),
    );
    let mut endings = HashMap::default();
    for (gpu, window) in joined.gpus.iter().zip(windows) {
        let Some(process) = gpu.process else { continue };
        let Some(&last_launch_ns) = last_unanswered.get(&process) else { continue };
        let is_marked = matches!(
            window.step_source,
            Some(
                StepSource::ProfilerStep
                    | StepSource::Marker
                    | StepSource::Framework
                    | StepSource::Server
            )
        );
        // Any other window ends where the records do, however early that is.
        let steps_end_ns = is_marked.then(|| {
            window.unrecorded.iter().map(|step| step.span.end_ns).fold(window.end_ns(), i64::max)
        });
        let end_ns = steps_end_ns.unwrap_or(window.end_ns().max(last_launch_ns));
        let slack_ns = window.union.len_ns() / END_DIVISOR;
        let answered = gpu.work().filter(|it| it.is_kernel()).filter_map(|it| it.launch());

        let ending = endings.entry(process).or_insert(Ending {
            last_answered_ns: i64::MIN,
            is_busy: true,
            steps_end_ns: i64::MIN,
        });
        ending.last_answered_ns =
            answered.map(|launch| launch.span.start_ns).fold(ending.last_answered_ns, i64::max);
        ending.is_busy &= gpu.span.end_ns.saturating_add_unsigned(slack_ns) >= end_ns;
        ending.steps_end_ns = ending.steps_end_ns.max(steps_end_ns.unwrap_or(i64::MAX));
    }
    endings
}

/// Pairs each launch with the next kernel that has no launch, as RCCL's have in some releases.
fn drop_those_with_a_kernel(lost: &mut Vec<ApiCall>, joined: &Joined) {
    // No launch is known to have gone to the others.
    let driven = joined.gpus.iter().filter(|gpu| gpu.process.is_some() || joined.gpus.len() == 1);
    let unlaunched = driven
        .flat_map(|gpu| gpu.work())
        .filter(|work| work.is_kernel() && work.launch().is_none() && !work.is_from_before_capture);
    let mut starts = Vec::from_iter(unlaunched.map(|kernel| kernel.span.start_ns));
    starts.sort_unstable();
    let mut starts = starts.into_iter();
    lost.retain(|launch| !starts.any(|start_ns| start_ns >= launch.span.start_ns - SKEW_NS));
}
