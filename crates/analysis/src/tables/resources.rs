//! A device's memory, and what NVML saw of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kerntime_joined::{Joined, Origin};
use kerntime_trace::{MemorySample, Trace};

use super::live_memory::{allocating_operator, at_peak};
use crate::statistics::spread;
use crate::{Gauge, Memory, Nvml};

pub(super) const GAUGES: [&str; 11] = [
    "gpu_utilization_percent",
    "memory_utilization_percent",
    "memory_used_bytes",
    "power_milliwatts",
    "sm_clock_mhz",
    "memory_clock_mhz",
    "temperature_celsius",
    "sm_activity_percent",
    "sm_occupancy_percent",
    "tensor_activity_percent",
    "memory_bandwidth_percent",
];
const THROTTLE_MASK: &str = "throttle_reasons";
/// By bit of NVML's mask, from bit 1. Bit 0 only says that the GPU was idle.
const THROTTLE_REASONS: [&str; 8] = [
    "application_clocks",
    "power_cap",
    "hardware_slowdown",
    "sync_boost",
    "software_thermal",
    "hardware_thermal",
    "power_brake",
    "display_clocks",
];

pub(crate) fn memory(device: i64, joined: &Joined) -> Option<Memory> {
    let Joined { trace, host, .. } = joined;
    let samples = || trace.memory.iter().filter(|sample| sample.device == device);
    let (stated_allocated, stated_reserved) =
        trace.metadata.capture.torch_memory.get(&device).copied().unwrap_or_default();
    let stated_peak = stated_peak(device, trace);
    let (peak, sampled) =
        stated_peak.or_else(|| peak_of_changes(samples().collect(), trace)).unzip();
    let peak = peak.filter(|_| sampled >= stated_allocated);
    let operator =
        peak.and_then(|peak| allocating_operator(Origin::at(joined, peak.thread, peak.time_ns)));
    let memory = Memory {
        peak_allocated_bytes: sampled.max(stated_allocated),
        peak_reserved_bytes: samples()
            .filter_map(|sample| sample.reserved_bytes.unsigned())
            .chain(stated_reserved)
            .max(),
        operator_at_peak: operator.map(|operator| host.label(operator.name)),
        is_lower_bound: stated_peak.is_none() && sampled > stated_allocated,
        live_at_peak: peak.and_then(|peak| at_peak(peak, joined)),
    };
    memory.peak_allocated_bytes.or(memory.peak_reserved_bytes).map(|_| memory)
}

/// The first sample with the highest total, and that total.
pub(super) fn stated_peak(device: i64, trace: &Trace) -> Option<(&MemorySample, u64)> {
    let peak = trace.memory.iter().filter(|it| it.device == device).max_by_key(|sample| {
        (
            sample.allocated_bytes.unsigned(),
            Reverse(sample.time_ns),
            trace.names.get(trace.threads[sample.thread.index()].id),
        )
    })?;
    Some((peak, peak.allocated_bytes.unsigned()?))
}

/// From the lowest running total of allocations and releases to the highest. The true peak is higher
/// by all that was held throughout, which the trace does not say.
fn peak_of_changes<'a>(
    mut samples: Vec<&'a MemorySample>,
    trace: &Trace,
) -> Option<(&'a MemorySample, u64)> {
    samples.retain(|sample| sample.change_bytes.get().is_some());
    samples.sort_by_key(|sample| {
        (
            sample.time_ns,
            sample.change_bytes.get(),
            trace.names.get(trace.threads[sample.thread.index()].id),
        )
    });
    let (mut total, mut lowest, mut highest) = (0_i128, 0, 0);
    let mut peak = *samples.first()?;
    // The order within one microsecond is not known, so only its net change counts.
    for moment in samples.chunk_by(|a, b| a.time_ns == b.time_ns) {
        total += moment
            .iter()
            .filter_map(|sample| sample.change_bytes.get())
            .map(i128::from)
            .sum::<i128>();
        lowest = lowest.min(total);
        if total > highest {
            (highest, peak) = (total, moment[moment.len() - 1]);
        }
    }
    Some((peak, (highest - lowest).try_into().ok()?))
}

pub(crate) fn nvml(device: i64, trace: &Trace) -> Option<Nvml> {
    let mut values = BTreeMap::<&str, Vec<u64>>::new();
    for sample in trace.nvml.iter().filter(|sample| sample.device == device) {
        values.entry(trace.names.get(sample.gauge)).or_default().push(sample.value);
    }
    let throttle_reasons = values.remove(THROTTLE_MASK).map(|masks| {
        let seen = masks.into_iter().fold(0, |seen, mask| seen | mask);
        THROTTLE_REASONS
            .iter()
            .zip(1..)
            .filter(|&(_, bit)| seen >> bit & 1 == 1)
            .map(|(reason, _)| (*reason).to_owned())
            .collect()
    });
    let gauges = BTreeMap::from_iter(
        values.into_iter().filter(|(name, _)| GAUGES.contains(name)).filter_map(
            |(name, values)| {
                let samples = values.len() as u64;
                let mean = values.iter().map(|&value| u128::from(value)).sum::<u128>() as f64
                    / samples as f64;
                spread(values).map(|spread| {
                    (name.to_owned(), Gauge { samples, mean, p95: spread.p95, peak: spread.peak })
                })
            },
        ),
    );
    (!gauges.is_empty() || throttle_reasons.is_some()).then_some(Nvml { gauges, throttle_reasons })
}
