//! The few places where integers become statistics.

use crate::StepTime;

/// Scales a median absolute deviation to the standard deviation of normal data.
const MAD_TO_SIGMA: f64 = 1.4826;

pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Sorts `values`, and returns their median rounded down.
pub(crate) fn median(values: &mut [u64]) -> Option<u64> {
    values.sort_unstable();
    let upper = *values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

pub(crate) fn step_time(mut times: Vec<u64>) -> StepTime {
    let Some(median_ns) = median(&mut times) else {
        return StepTime { median_ns: None, p95_ns: None, jitter: None };
    };
    let mut deviations: Vec<u64> = times.iter().map(|time| time.abs_diff(median_ns)).collect();
    let spread = median(&mut deviations).filter(|_| times.len() > 1);
    StepTime {
        median_ns: Some(median_ns),
        p95_ns: Some(times[(times.len() * 95).div_ceil(100) - 1]),
        jitter: spread.and_then(|spread| Some(MAD_TO_SIGMA * ratio(spread, median_ns)?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(times: &[u64]) -> (Option<u64>, Option<u64>, Option<f64>) {
        let StepTime { median_ns, p95_ns, jitter } = step_time(times.to_vec());
        (median_ns, p95_ns, jitter)
    }

    #[test]
    fn step_time_follows_its_definition() {
        assert_eq!(of(&[150, 100, 75]), (Some(100), Some(150), Some(1.4826 * 0.25)));
        assert_eq!(of(&[4, 1]).0, Some(2));
        assert_eq!(of(&Vec::from_iter(1..=20)).1, Some(19));
        assert_eq!(of(&Vec::from_iter(1..=21)).1, Some(20));
    }

    #[test]
    fn undefined_is_not_zero() {
        assert_eq!(of(&[]), (None, None, None));
        assert_eq!(of(&[7]), (Some(7), Some(7), None));
        assert_eq!(of(&[0, 0]), (Some(0), Some(0), None));
    }
}
