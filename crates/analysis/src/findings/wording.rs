//! Each cause's code, what to say of it, and one thing to try.

use super::gaps::tiny_kernels;
use super::ledger::Total;
use super::{Code, Subject, UNEXPLAINED_WAIT};
use crate::context::Context;
use crate::work::DeviceWork;
use crate::{Device, Evidence};

pub(super) fn describe(
    total: &Total,
    evidence: &Evidence,
    work: &DeviceWork,
    device: &Device,
    context: &Context,
) -> (&'static str, String, &'static str) {
    let subject = total.example.subject;
    let name = evidence.operator.as_deref().unwrap_or_default();
    let name = format!("`{name:.80}`");
    // Says so when the subject is only the largest of several.
    let mostly = match total.subject_ns {
        part if part >= total.cost_ns - total.cost_ns / 10 => "",
        part if part >= total.cost_ns / 2 => "mostly ",
        _ => "partly ",
    };
    let place = match subject {
        Subject::Within(_) => format!("{mostly}in unmarked code inside {name}"),
        Subject::Host(_) | Subject::Work(_) => format!("{mostly}in {name}"),
        Subject::LongerKernels => format!("{mostly}in extra kernel time"),
        _ => format!("{mostly}in code that the trace does not show"),
    };
    match total.code {
        Code::DataLoading => (
            "data_loading",
            format!("The GPU waited for the next batch, {place}."),
            "Raise the DataLoader's num_workers, and set pin_memory=True.",
        ),
        Code::LaunchBound => {
            let (count, median_ns) = tiny_kernels(work, context).unwrap_or_default();
            let micros = median_ns.div_ceil(1000).max(1);
            (
                "launch_bound",
                format!(
                    "{count} tiny kernels, of typically {micros} µs, run faster than the CPU can launch them."
                ),
                "Use CUDA graphs, torch.compile or a larger batch.",
            )
        }
        Code::HostSync => (
            "host_sync",
            format!("The CPU waited for the GPU {place}, so the GPU then had to wait for the CPU."),
            "Wait less often: fewer .item(), .cpu() and blocking copies.",
        ),
        Code::HostCompute if subject == Subject::Unknown => (
            "host_compute",
            format!("The GPU waited for the CPU, {mostly}in code that the trace does not show."),
            "Add annotations, or record Python stacks (with_stack=True), to see what it is.",
        ),
        Code::HostCompute => (
            "host_compute",
            format!("The GPU waited for the CPU, {place}."),
            "Make it cheaper, do it less often, or move it to another thread.",
        ),
        Code::PageableCopy => (
            "pageable_copy",
            format!("Copies of pageable memory held up the CPU and the GPU, {place}."),
            "Pin the memory (pin_memory=True) and copy with non_blocking=True.",
        ),
        Code::ExposedCopy => (
            "exposed_copy",
            format!("No kernel ran while data moved between host and GPU, {place}."),
            "Copy the next batch on a second stream while this one is computed.",
        ),
        Code::ExposedComm => (
            "exposed_comm",
            format!(
                "Communication ran with no compute beside it, {place}. That includes waiting for other ranks."
            ),
            "Look for a straggling rank; else overlap collectives with compute.",
        ),
        Code::Allocator => (
            "allocator",
            format!("The GPU waited while memory was allocated or freed, {place}."),
            "Remove empty_cache() from the loop and keep shapes steady, so that cached blocks are reused.",
        ),
        Code::WarmUp => (
            "warm_up",
            format!("The GPU waited for set-up, such as loading, compiling or tuning, {place}."),
            if device.steps.len() > 1 {
                "Leave the first steps out with --steps, or warm up before recording."
            } else {
                "Run the workload a few times before recording."
            },
        ),
        Code::SlowStep => (
            "slow_step",
            format!(
                "{:.60} took much longer than the median step. The extra time was {place}.",
                evidence.step.as_deref().unwrap_or_default()
            ),
            "Look for what happens only now and then: garbage collection, logging, a checkpoint, a new shape.",
        ),
        Code::StreamWait => stream_wait(subject, mostly),
        Code::ProfilerOverhead => (
            "profiler_overhead",
            format!("The profiler itself held the GPU up, {place}."),
            "Give the profiler warm-up steps, and record without stacks, shapes and memory.",
        ),
        Code::UnexplainedWait => (
            UNEXPLAINED_WAIT,
            format!(
                "The CPU waited for the GPU {place} while the GPU shows no work. It probably ran work that was not recorded."
            ),
            "Record again with graphs off or a newer profiler, and check for other processes on the GPU.",
        ),
        Code::BetweenRequests => (
            "between_requests",
            "Time between the server's steps. It may just be a lack of requests.".to_owned(),
            "Record under full load, or drop --window to measure the steps alone.",
        ),
    }
}

fn stream_wait(subject: Subject, mostly: &str) -> (&'static str, String, &'static str) {
    const REORDER: &str = "Start the work that is waited for earlier, or wait for it later.";
    const RECORD_MORE: &str =
        "Record again with more warm-up steps, and check for other processes on the GPU.";
    let (why, advice) = match subject {
        Subject::OtherGpu(device) => (format!("{mostly}waiting for work on GPU {device}"), REORDER),
        Subject::Event(Some(stream)) => (format!("{mostly}waiting for an event on stream {stream}, which shows no work then"), REORDER),
        Subject::Event(None) => (format!("{mostly}waiting for an event on another stream, which shows no work then"), REORDER),
        Subject::UnrecordedWork => (format!("{mostly}behind work that was not recorded"), RECORD_MORE),
        _ => ("behind another stream, another process or unrecorded work; the trace does not show which".to_owned(), RECORD_MORE),
    };
    ("stream_wait", format!("Launched work stood in the queue of an idle GPU, {why}."), advice)
}
