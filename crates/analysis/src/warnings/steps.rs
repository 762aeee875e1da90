//! Steps that would distort the statistics. They are pointed out, never left out.

use std::ops::Range;

use super::warning;
use crate::statistics::median;
use crate::{Device, Options, Step, Warning};

/// A stub has under this fraction of a typical step's time and of its kernels.
const STUB_DIVISOR: u64 = 10;
/// Leading steps this many times slower than the later ones look like warm-up.
const WARM_UP_FACTOR: u64 = 2;

/// One warning of each kind: it names the first case and counts those of all devices.
pub(crate) fn of_steps(devices: &[Device], options: &Options) -> Vec<Warning> {
    let first_position = options.steps.as_ref().map_or(0, |positions| positions.start);
    let mut warnings: Vec<Warning> = Vec::new();
    for device in devices {
        let steps = &device.steps;
        let is_stub = stubs(steps);
        let warm_up = warm_up_count(steps, &is_stub);
        let regular = warm_up..is_stub.iter().rposition(|stub| !stub).map_or(0, |last| last + 1);
        let advice = advice(regular, &is_stub, first_position);

        let stub_count = is_stub.iter().filter(|&&stub| stub).count();
        let first_stub = is_stub.iter().position(|&stub| stub).unwrap_or(0);
        for (code, count, example, looks) in [
            ("warm_up_step", warm_up, 0, "warm-up: over twice as long as the later steps"),
            ("stub_step", stub_count, first_stub, "a stub: very short, with next to no kernels"),
        ] {
            match warnings.iter_mut().find(|warning| warning.code == code) {
                Some(earlier) => earlier.count += count as u64,
                None if count > 0 => {
                    let others = if count > 1 {
                        format!(" (like {} more)", count - 1)
                    } else {
                        String::new()
                    };
                    let name = &steps[example].name;
                    let message =
                        format!("{name:.60}{others} looks like {looks}. It is counted{advice}.");
                    warnings.push(warning(code, count as u64, message));
                }
                None => {}
            }
        }
    }
    warnings
}

fn stubs(steps: &[Step]) -> Vec<bool> {
    // The upper median, so that of two steps the real one is typical.
    let typical = |measure: fn(&Step) -> u64| {
        let mut values = Vec::from_iter(steps.iter().map(measure));
        values.sort_unstable();
        values.get(values.len() / 2).copied().unwrap_or(0)
    };
    let time = typical(|step| step.activity.window_ns);
    let kernels = typical(|step| step.activity.kernel_count);
    let is_stub = |step: &Step| {
        step.activity.window_ns.saturating_mul(STUB_DIVISOR) < time
            && step.activity.kernel_count * STUB_DIVISOR < kernels
    };
    steps.iter().map(is_stub).collect()
}

fn warm_up_count(steps: &[Step], is_stub: &[bool]) -> usize {
    let time = |step: &Step| step.activity.window_ns;
    let later = steps.iter().zip(is_stub).skip(1).filter(|(_, stub)| !**stub);
    let Some(typical) = median(&mut Vec::from_iter(later.map(|(step, _)| time(step)))) else {
        return 0;
    };
    let is_slow = |step: &&Step| time(step) > typical.saturating_mul(WARM_UP_FACTOR);
    let count = steps.iter().take_while(is_slow).count();
    // If a later step is as slow, the steps are just uneven.
    let stands_out = steps[count..].iter().all(|step| time(step) < time(&steps[0]));
    if stands_out { count } else { 0 }
}

/// The selection that leaves the odd steps out, if one range can.
fn advice(mut regular: Range<usize>, is_stub: &[bool], first_position: usize) -> String {
    while is_stub.get(regular.start) == Some(&true) {
        regular.start += 1;
    }
    if regular.is_empty() || is_stub[regular.clone()].contains(&true) {
        return String::new();
    }
    format!(
        "; --steps {}..{} leaves it out",
        first_position + regular.start,
        first_position + regular.end
    )
}
