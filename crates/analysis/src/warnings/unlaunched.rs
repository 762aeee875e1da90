//! Steps whose kernels have no launch, and so cannot be told from another step's.

use kerntime_joined::{Gpu, GpuWindow, Joined, JoinedWork};
use kerntime_notice::Code;

use super::{counted, warning};
use crate::{StepSource, Warning};

/// A smaller share of the steps' kernel time moves no result by much.
const THRESHOLD_PERCENT: u128 = 1;

pub(crate) fn of_unlaunched(gpu: &Gpu, window: &GpuWindow, joined: &Joined) -> Option<Warning> {
    // These steps are in GPU time, and need no launch.
    if window.step_source? == StepSource::KernelPeriod {
        return None;
    }
    // Nor does a trace that was recorded without calls, if its one step holds all the work.
    if let [(_, only)] = window.steps[..]
        && only.hull(gpu.span) == only
        && joined.launches.lowest_correlation.is_none()
    {
        return None;
    }
    let lacks_launch =
        |work: JoinedWork| work.launch_id().is_none() && !work.is_from_before_capture;
    if !gpu.work().any(lacks_launch) {
        return None;
    }
    let (mut count, mut unlaunched_ns, mut all_ns) = (0, 0, 0);
    for (kernel, time) in crate::tables::timed_kernels(gpu, &window.union) {
        all_ns += u128::from(time.in_window_ns);
        if lacks_launch(kernel) {
            count += time.in_window_count;
            unlaunched_ns += u128::from(time.in_window_ns);
        }
    }
    (unlaunched_ns * 100 > all_ns * THRESHOLD_PERCENT).then(|| {
        let (kernels, percent) = (counted(count, "kernel", "kernels"), unlaunched_ns * 100 / all_ns);
        let message = format!(
            "No launch was recorded for {kernels} in the steps of GPU {}, with {percent}% of their kernel time. Such a kernel counts in the step during which it ran, and the idle time before it has no known cause.",
            gpu.device
        );
        warning(Code::WorkWithoutLaunch, count, message)
    })
}
