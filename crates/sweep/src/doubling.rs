//! When a doubling parameter stops.

use kerntime_runs::statistics::median;
use kerntime_runs::training::{Attempt, Ending, Measure};

/// Two doublings in a row that each gain less than this end the climb, as in SLMTrainBench.
const LEAST_GAIN: f64 = 0.01;

/// Why to go no further, given the attempts at each value so far.
pub(crate) fn reason_to_stop(rungs: &[Vec<Attempt>]) -> Option<&'static str> {
    let mut outcomes = rungs.last()?.iter().map(|attempt| attempt.outcome);
    if let Some(outcome) = outcomes.find(|&outcome| outcome != Ending::Complete) {
        return Some(outcome.in_words());
    }
    let last = rungs.last_chunk::<3>()?;
    // Steps per second fall as they grow, and say nothing of a gain.
    let measure = Measure::shared_by(&last.concat()).filter(|&it| it != Measure::StepsPerSecond)?;
    let [first, second, third] = last
        .each_ref()
        .map(|rung| median(&Vec::from_iter(rung.iter().filter_map(|attempt| measure.of(attempt)))));
    let is_flat = |before: f64, after: f64| after < before * (1.0 + LEAST_GAIN);
    (is_flat(first?, second?) && is_flat(second?, third?))
        .then_some("two doublings gained under 1%")
}
