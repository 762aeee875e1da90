//! Kernels by name.

use foldhash::HashMap;
use kerntime_trace::NameId;

use super::{family, shorten, sorted, timed_kernels};
use crate::context::Context;
use crate::intervals::Union;
use crate::statistics::{ratio, spread};
use crate::work::{Class, DeviceWork};
use crate::{KernelRow, KernelTime};

#[derive(Default)]
struct Tally {
    time: KernelTime,
    durations: Vec<u64>,
    is_comm: bool,
}

pub(crate) fn kernels(work: &DeviceWork, window: &Union, context: &Context) -> Vec<KernelRow> {
    let mut tallies = HashMap::<NameId, Tally>::default();
    let mut all = KernelTime::default();
    for (kernel, time) in timed_kernels(work, window) {
        let tally = tallies.entry(kernel.work.name).or_default();
        tally.time.add(time);
        tally.durations.push(time.total_ns);
        tally.is_comm |= kernel.class == Class::Comm;
        all.add(time);
    }
    let rows = tallies.into_iter().filter_map(|(name, Tally { time, durations, is_comm })| {
        let (name, durations) = (context.trace.names.get(name), spread(durations)?);
        let short_name = shorten(name);
        Some(KernelRow {
            name: name.to_owned(),
            family: if is_comm { "communication" } else { family::of(&short_name) }.to_owned(),
            short_name,
            time,
            median_ns: durations.median,
            p95_ns: durations.p95,
            share: ratio(time.total_ns, all.total_ns),
        })
    });
    sorted(rows, |row| (row.time.total_ns, &row.name))
}
