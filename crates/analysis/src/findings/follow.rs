//! One finding's advice as a change to a whole trace, for `whatif`.

use kerntime_replay::Change;

use super::busy::{self, Busy};
use super::cause::Code;
use super::remedies::{Remedies, speed_up};
use super::{Diagnosis, is_about_kernels};
use crate::{OperatorCalls, device};

/// Why advice cannot be followed.
#[derive(Debug, PartialEq, Eq)]
pub enum AdviceError {
    /// The process lost no time to such a cause.
    NoSuchCause,
    /// It is followed wholly or not at all.
    TakesNoFactor,
}

/// Whether the advice of findings with this code can be followed in part.
pub fn takes_a_factor(code: &str) -> bool {
    let whole = [Code::LaunchBound, Code::HostSync, Code::StreamWait, Code::Allocator];
    whole.iter().all(|it| it.name() != code)
}

/// Follows it in one process, for kerntime's other crates. It is not stable.
///
/// `factor` is the share of the cause that stays. Work that is to overlap leaves the graph, so this returns
/// how long that work still takes in a step.
pub fn follow_advice(
    change: &mut Change,
    process: usize,
    code: &str,
    factor: f64,
) -> Result<u64, AdviceError> {
    if factor != 0.0 && !takes_a_factor(code) {
        return Err(AdviceError::TakesNoFactor);
    }
    let graph = change.graph();
    let (joined, gpus) = (graph.processes()[process].joined, &graph.processes()[process].gpus);
    let windows = joined.windows().map_err(|_| AdviceError::NoSuchCause)?;
    let gpus = gpus.iter().map(|&at| (&joined.gpus[at], &windows[at]));
    if is_about_kernels(code) {
        let calls = Vec::from_iter(gpus.clone().map(|(gpu, _)| OperatorCalls::new(gpu, joined)));
        let savings = gpus.zip(&calls).flat_map(|((gpu, window), calls)| {
            Busy::new(joined, gpu, calls).savings(&window.union)
        });
        let savings = Vec::from_iter(savings.filter(|it| it.code.name() == code && it.cost_ns > 0));
        speed_up(change, process, &busy::speedups(savings.iter()), factor);
        return savings.first().map(|_| 0).ok_or(AdviceError::NoSuchCause);
    }
    // A remedy changes the program, so it is applied once: for the GPU that lost most.
    let diagnosis = Diagnosis::new(joined);
    let losses = gpus.filter_map(|(gpu, window)| {
        let steps = device::steps(gpu, window, joined);
        let (totals, slices) = diagnosis.ledger(gpu, window, &steps, joined.extent).0.close();
        let total = totals.into_iter().find(|it| it.code.name() == code && it.cost_ns > 0)?;
        Some((total, slices, steps, gpu, window))
    });
    let (total, slices, steps, gpu, window) =
        losses.max_by_key(|it| it.0.cost_ns).ok_or(AdviceError::NoSuchCause)?;
    let (clues, steps, slices) = (&diagnosis.clues, &steps[..], &slices[..]);
    let remedies = Remedies { joined, clues, graph, process, factor, gpu, window, steps, slices };
    Ok(remedies.apply(&total, change))
}
