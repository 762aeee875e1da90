//! Kernels by name.

use foldhash::HashMap;
use kerntime_joined::{Class, Gpu, Joined, Union, family, short_name};
use kerntime_statistics::ratio;
use kerntime_trace::NameId;

use super::{sorted, timed_kernels};
use crate::statistics::spread;
use crate::{KernelRow, KernelTime};

#[derive(Default)]
struct Tally {
    time: KernelTime,
    /// Outside the window, and inside.
    durations: [Vec<u64>; 2],
    is_comm: bool,
}

pub(crate) fn kernels(gpu: &Gpu, window: &Union, joined: &Joined) -> Vec<KernelRow> {
    let mut tallies = HashMap::<NameId, Tally>::default();
    let mut all = KernelTime::default();
    for (kernel, time) in timed_kernels(gpu, window) {
        let tally = tallies.entry(kernel.name).or_default();
        tally.time.add(time);
        tally.durations[time.in_window_count as usize].push(time.total_ns);
        tally.is_comm |= kernel.class == Class::Comm;
        all.add(time);
    }
    let rows = tallies.into_iter().filter_map(|(name, Tally { time, durations, is_comm })| {
        let in_window = (!durations[0].is_empty()).then(|| spread(durations[1].clone())).flatten();
        let [outside, mut all_ns] = durations;
        all_ns.extend(outside);
        let (name, durations) = (joined.trace.names.get(name), spread(all_ns)?);
        let short_name = short_name(name);
        Some(KernelRow {
            name: name.to_owned(),
            family: if is_comm { "communication" } else { family(&short_name) }.to_owned(),
            short_name,
            time,
            median_ns: durations.median,
            p95_ns: durations.p95,
            in_window_median_ns: in_window.as_ref().map(|it| it.median),
            in_window_p95_ns: in_window.map(|it| it.p95),
            share: ratio(time.total_ns, all.total_ns),
        })
    });
    sorted(rows, |row| (row.time.total_ns, &row.name))
}
