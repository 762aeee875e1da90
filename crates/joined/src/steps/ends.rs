//! A step lasts until its GPU work is done: moves the ends of steps from CPU time to GPU time.
//!
//! The rules are those of "Steps" in `docs/metrics.md`. Only compute kernels move an end, since a
//! waiting receive or a prefetch can span steps.

use kerntime_trace::Span;

use crate::gpu::Gpu;
use crate::work::Class;

/// First work that waits longer than this after its launch was behind work that was not recorded.
const BACKLOG_NS: i64 = 1_000_000;

pub struct StepEnds {
    /// By launch start: the latest end of the compute kernels launched up to then.
    done_by_launch: Vec<(i64, i64)>,
    /// Until then the device was busy with work from before the capture.
    backlog_end_ns: i64,
}

impl StepEnds {
    pub fn new(gpu: &Gpu, first_step: Span) -> Self {
        let compute = || gpu.work().filter(|work| work.class == Class::Compute);
        let mut done_by_launch = Vec::<(i64, i64)>::new();
        for kernel in compute() {
            let Some(launch_ns) = kernel.launch().map(|it| it.span.start_ns) else { continue };
            // The kernels of a graph have one launch.
            match done_by_launch.last_mut().filter(|last| last.0 == launch_ns) {
                Some((_, end_ns)) => *end_ns = kernel.span.end_ns.max(*end_ns),
                None => done_by_launch.push((launch_ns, kernel.span.end_ns)),
            }
        }
        done_by_launch.sort_unstable();
        let mut latest = i64::MIN;
        for (_, end) in &mut done_by_launch {
            latest = latest.max(*end);
            *end = latest;
        }

        let leftovers = compute().filter(|kernel| kernel.is_from_before_capture);
        let backlog_ends =
            leftovers.map(|kernel| kernel.span.end_ns).chain(delayed_start(gpu, first_step));
        Self { done_by_launch, backlog_end_ns: backlog_ends.max().unwrap_or(i64::MIN) }
    }

    pub fn moved(&self, step: Span) -> Span {
        Span::new(self.moved_end(step.start_ns), self.moved_end(step.end_ns))
    }

    fn moved_end(&self, time: i64) -> i64 {
        let launched = self.done_by_launch.partition_point(|&(launch, _)| launch < time);
        let done = self.done_by_launch[..launched].last().map_or(time, |&(_, end)| end);
        time.max(done).max(self.backlog_end_ns)
    }
}

/// The start of the first-launched work, if unrecorded work held it up.
fn delayed_start(gpu: &Gpu, first_step: Span) -> Option<i64> {
    // Of equals this is the one that starts first, since `work` is sorted by start.
    let first = gpu.work().min_by_key(|work| work.launch_order())?;
    let launch = first.launch()?.span;
    let is_delayed =
        launch.start_ns < first_step.end_ns && first.span.start_ns - launch.end_ns > BACKLOG_NS;
    is_delayed.then_some(first.span.start_ns)
}
