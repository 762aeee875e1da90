//! Results that could mislead. Odd steps are pointed out, never left out.

use kerntime_joined::{GpuWindow, Joined};
use kerntime_notice::{Code, Message};

use super::warning;
use crate::findings::{Causes, UNEXPLAINED_WAIT};
use crate::odd_steps::{Oddity, oddities};
use crate::{Device, Warning};

/// Past this share of unexplained waiting, the ratios say little.
const UNEXPLAINED_SHARE: f64 = 0.2;
/// Past this share of work outside the steps, they do not stand for the job.
const OUTSIDE_SHARE: f64 = 0.5;

pub(crate) fn of_device(
    device: &Device,
    window: &GpuWindow,
    causes: &Causes,
    joined: &Joined,
) -> Vec<Warning> {
    let single = [of_waiting(device, causes), of_window(device, joined)];
    single.into_iter().flatten().chain(of_steps(device, window)).collect()
}

fn of_waiting(device: &Device, causes: &Causes) -> Option<Warning> {
    let id = device.device;
    let inside = causes.findings.iter().find(|finding| finding.code == UNEXPLAINED_WAIT);
    if let Some(finding) = inside.filter(|finding| finding.share > UNEXPLAINED_SHARE) {
        let percent = finding.share * 100.0;
        let message = format!(
            "For {percent:.0}% of the window the CPU waited for GPU {id}, which shows no work then. Kernels are probably missing, so the activity ratio is a lower bound."
        );
        return Some(warning(Code::RatioIsLowerBound, 1, message));
    }
    let before_ns = causes.unexplained_before_ns;
    (before_ns as f64 > device.in_window.window_ns as f64 * UNEXPLAINED_SHARE).then(|| {
        let millis = before_ns as f64 / 1e6;
        let message = format!("The first step began with {millis:.1} ms of {UNEXPLAINED_WAIT}: the CPU waited for GPU {id}, which shows no work then. That is taken for work from before the capture, and is not in the window. --window events includes it; that ratio is only a lower bound.");
        warning(Code::WaitBeforeWindow, 1, message)
    })
}

fn of_window(device: &Device, joined: &Joined) -> Option<Warning> {
    let id = device.device;
    let (code, message) = if device.in_file.kernel_count == 0 {
        (
            Code::NoKernels,
            format!(
                "GPU {id} has copies but no kernels. If the job ran kernels there, they were not recorded."
            ),
        )
    } else if device.in_window.kernel_count == 0
        && device.in_window.kernel_active_ns == 0
        && !device.steps.is_empty()
    {
        (
            Code::KernelsOutsideSteps,
            format!(
                "All the kernels of GPU {id} ran outside its steps. --window gpu measures the time in which they ran."
            ),
        )
    } else if device.step_time.median_ns == Some(0) {
        (
            Code::EmptySteps,
            format!(
                "Most steps of GPU {id} have no length, since earlier work outlasts them. --window host-steps measures them as the CPU saw them."
            ),
        )
    } else if let Some(outside) = &device.outside_window
        && outside.share > OUTSIDE_SHARE
    {
        let percent = outside.share * 100.0;
        (
            Code::WorkOutsideWindow,
            format!(
                "{percent:.0}% of the work of GPU {id} ran outside its steps, so the numbers describe only a part of the job. --window gpu measures all of it."
            ),
        )
    } else if !joined.markers.is_empty()
        && device.steps.is_empty()
        && joined.settings.window.is_none()
    {
        (
            Code::StepsInOtherProcess,
            format!(
                "The trace marks steps, but not in the process that drives GPU {id}, so that is measured over all events."
            ),
        )
    } else {
        return None;
    };
    Some(warning(code, 1, message))
}

fn of_steps<'a>(device: &'a Device, window: &GpuWindow) -> impl Iterator<Item = Warning> + use<'a> {
    let oddities = oddities(&device.steps);
    let advice = advice(&oddities, &Vec::from_iter(window.positions()));
    let kinds = [
        (Oddity::WarmUp, Code::WarmUpStep, "warm-up: over twice as long as the later steps"),
        (Oddity::Stub, Code::StubStep, "a stub: very short, with next to no kernels"),
    ];
    kinds.into_iter().filter_map(move |(kind, code, looks)| {
        let mut steps =
            device.steps.iter().zip(&oddities).filter(|(_, oddity)| **oddity == Some(kind));
        let (name, others) = (&steps.next()?.0.name, steps.count());
        let like = if others > 0 { format!(" (like {others} more)") } else { String::new() };
        let words = format!("{like} looks like {looks}. It is counted{advice}.");
        Some(Warning::new(code, others as u64 + 1, Message::default().name(name).words(words)))
    })
}

/// The selection that leaves warm-up and stubs out, if one range can.
fn advice(oddities: &[Option<Oddity>], positions: &[usize]) -> String {
    let is_kept = |oddity: &Option<Oddity>| matches!(oddity, None | Some(Oddity::Slow));
    match (oddities.iter().position(is_kept), oddities.iter().rposition(is_kept)) {
        (Some(first), Some(last)) if oddities[first..last].iter().all(is_kept) => {
            format!(
                "; --steps {}..{} keeps only the other steps",
                positions[first],
                positions[last] + 1
            )
        }
        _ => String::new(),
    }
}
