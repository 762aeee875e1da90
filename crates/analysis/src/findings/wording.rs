//! What to say of each cause.

use kerntime_notice::Message;

use super::cause::{Code, Subject};
use super::gaps::TinyKernels;
use super::ledger::Total;
use crate::Evidence;

pub(super) fn describe(
    total: &Total,
    evidence: &Evidence,
    tiny: Option<TinyKernels>,
    has_stacks: bool,
) -> Message {
    let subject = total.example.subject;
    let name = evidence.operator.as_deref().unwrap_or_default();
    // Says so when the subject is only the largest of several.
    let mostly = match total.subject_ns {
        part if part >= total.cost_ns - total.cost_ns / 10 => "",
        part if part >= total.cost_ns / 2 => "mostly ",
        _ => "partly ",
    };
    let quoting = |words| Message::own(format!("{mostly}{words} `")).operator(name).words("`");
    let place = match subject {
        Subject::Within(_) => quoting("in code directly inside"),
        Subject::Host(_) | Subject::Work(_) | Subject::FirstWait(_) => quoting("in"),
        Subject::GraphCapture => Message::own(format!("{mostly}while a graph was captured")),
        Subject::LongerKernels => Message::own(format!("{mostly}in more or longer kernels")),
        _ => Message::own(format!("{mostly}in code that the trace does not show")),
    };
    let around_place = |before, after| Message::own(before).then(&place).words(after);
    match total.code {
        Code::DataLoading => around_place("The GPU waited for the next batch, ", "."),
        Code::LaunchBound => {
            let TinyKernels { count, median_ns } = tiny.unwrap_or_default();
            let micros = median_ns.div_ceil(1000).max(1);
            let said = Message::own(format!(
                "{count} tiny kernels, of typically {micros} µs, run faster than the CPU can launch them"
            ));
            let said =
                if evidence.operator.is_some() { said.words(", ").then(&place) } else { said };
            said.words(if has_stacks {
                ". Recording stacks slows the CPU, and inflates this."
            } else {
                "."
            })
        }
        Code::HostSync => around_place(
            "The CPU waited for the GPU ",
            ", so the GPU then had to wait for the CPU.",
        ),
        Code::HostCompute => around_place("The GPU waited for the CPU, ", "."),
        Code::PageableCopy => {
            around_place("Copies of pageable memory held up the CPU and the GPU, ", ".")
        }
        Code::ExposedCopy => {
            around_place("No kernel ran while data moved between host and GPU, ", ".")
        }
        Code::ExposedComm => around_place(
            "Communication ran with no compute beside it, ",
            ". That includes waiting for other ranks.",
        ),
        Code::Allocator => {
            around_place("The GPU waited while memory was allocated or freed, ", ".")
        }
        Code::WarmUp if subject == Subject::LongerKernels => {
            around_place("The start was slower than the later steps. The extra time was ", ".")
        }
        Code::WarmUp => {
            around_place("The GPU waited for set-up, such as loading, compiling or tuning, ", ".")
        }
        Code::SlowStep => {
            Message::default().name(evidence.step.as_deref().unwrap_or_default()).then(
                &around_place(" took much longer than the median step. The extra time was ", "."),
            )
        }
        Code::StreamWait => stream_wait(subject, mostly),
        Code::ProfilerOverhead => around_place("The profiler itself held the GPU up, ", "."),
        Code::UnexplainedWait if matches!(subject, Subject::FirstWait(_)) => around_place(
            "The CPU waited ",
            " before the GPU shows any work. The GPU was being set up, or ran work from before the capture.",
        ),
        Code::UnexplainedWait => around_place(
            "The CPU waited for the GPU ",
            " while the GPU shows no work. It probably ran work that was not recorded.",
        ),
        Code::BetweenRequests => {
            "Time between the server's steps. It may just be a lack of requests.".into()
        }
    }
}

fn stream_wait(subject: Subject, mostly: &str) -> Message {
    let why = match subject {
        Subject::OtherGpu(device) => format!("{mostly}waiting for work on GPU {device}"),
        Subject::Event(Some(stream)) => {
            format!("{mostly}waiting for an event on stream {stream}, which shows no work then")
        }
        Subject::Event(None) => {
            format!("{mostly}waiting for an event on another stream, which shows no work then")
        }
        Subject::UnrecordedWork => format!("{mostly}behind work that was not recorded"),
        _ => "behind another stream, another process or unrecorded work; the trace does not show which"
            .to_owned(),
    };
    Message::own(format!("Launched work stood in the queue of an idle GPU, {why}."))
}
