//! What the profiler failed to record, or recorded oddly.

use kerntime_trace::{Fault, Trace};

use super::{counted, warning};
use crate::Warning;
use crate::launches::Launches;
use crate::work::WorkByDevice;

pub(crate) fn of_capture(
    trace: &Trace,
    launches: &Launches,
    devices: &WorkByDevice,
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if devices.is_empty() {
        warnings.push(warning("no_gpu_work", 1, why_no_work(trace)));
    }
    if launches.unanswered > 0 {
        let subject = counted(launches.unanswered, "kernel launch has", "kernel launches have");
        let consequence = if devices.is_empty() {
            "so the capture failed; the GPU was not idle."
        } else {
            "so the ratios are too low. The profiler lost records, or stopped before the GPU finished."
        };
        let message = format!("{subject} no kernel, {consequence}");
        warnings.push(warning("launches_without_kernels", launches.unanswered, message));
    }
    if launches.contested > 0 {
        let subject = counted(launches.contested, "correlation id occurs", "correlation ids occur");
        let message = format!(
            "{subject} in several processes, as in traces merged without renumbering. Steps and idle causes may be wrong; pass the separate files."
        );
        warnings.push(warning("ambiguous_launches", launches.contested, message));
    }
    let early = (devices.values().flatten())
        .filter(|piece| {
            piece.launch.is_some_and(|launch| piece.span.start_ns < launch.span.start_ns)
        })
        .count() as u64;
    if early > 0 {
        let subject = counted(
            early,
            "kernel or copy starts before its launch",
            "kernels or copies start before their launch",
        );
        let message = format!(
            "{subject}: the CPU and GPU clocks disagree. Times were kept as recorded, so idle causes are approximate."
        );
        warnings.push(warning("work_before_launch", early, message));
    }
    warnings
}

fn why_no_work(trace: &Trace) -> String {
    let was = |fault| trace.damage.count(fault) > 0;
    let reason = if trace.has_counter_ranges {
        "CUPTI's range profiler was on, which collects counters instead of kernel times. Record again without it."
    } else if was(Fault::CutText) {
        "PyTorch writes GPU events after the CPU's, so they were probably in the part that is cut off."
    } else if was(Fault::Untimed) || was(Fault::NoDevice) {
        "It may be among the events that were dropped."
    } else if !trace.calls.is_empty() {
        "The GPU's API was called, so either nothing was launched or the GPU's records were lost: another profiler may hold CUPTI, or it may not match the driver."
    } else if !trace.host_events.is_empty() {
        "The job ran on the CPU, or the profiler lacked ProfilerActivity.CUDA or could not load CUPTI."
    } else if trace.event_count == 0 {
        "The trace has no events at all; the profiler's schedule may never have become active."
    } else {
        return "This Chrome trace has none of the events that PyTorch's profiler writes. kerntime finds GPU work only in those, so it can say nothing about the GPU.".to_owned();
    };
    format!("No GPU work was recorded. {reason}")
}
