//! What is allocated when memory peaks, by who allocated it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use kerntime_joined::{Joined, Origin, operator_in};
use kerntime_trace::{HostEvent, MemorySample, ThreadId};

use super::resources::stated_peak;
use super::sorted;
use crate::{LiveAllocations, LiveMemory};

/// When memory peaked and what was live then, for kerntime's other crates. It is not stable.
pub struct MemoryPeak {
    /// The allocation that reached it.
    pub peak: Allocation,
    /// In descending order of size.
    pub live: Vec<Allocation>,
}

/// One block of memory.
pub struct Allocation {
    /// As the row of `live_at_peak` has it.
    pub operator: String,
    /// Likewise.
    pub module: Option<String>,
    /// Its size.
    pub size_bytes: u64,
    /// Who asked for it.
    pub thread: ThreadId,
    /// When.
    pub time_ns: i64,
    /// The position of that operator in the thread's events.
    pub event: Option<usize>,
}

impl MemoryPeak {
    /// `None` where a report has no `live_at_peak`.
    pub fn new(device: i64, joined: &Joined) -> Option<Self> {
        let (peak, _) = stated_peak(device, &joined.trace)?;
        Some(Self { peak: allocation(peak, joined)?, live: live(peak, joined)? })
    }
}

fn allocation(sample: &MemorySample, joined: &Joined) -> Option<Allocation> {
    let MemorySample { thread, time_ns, .. } = *sample;
    let origin = Origin::at(joined, thread, time_ns);
    let operator = allocating_operator(origin);
    Some(Allocation {
        operator: operator.map_or("(no operator)".to_owned(), |it| joined.host.label(it.name)),
        module: origin.module_path(),
        size_bytes: sample.change_bytes.unsigned()?,
        thread,
        time_ns,
        event: operator
            .and_then(|it| joined.trace.threads[thread.index()].events.element_offset(it)),
    })
}

/// Every allocation is in an `aten::empty`; the operator that called that says more.
pub(super) fn allocating_operator(origin: Origin<'_>) -> Option<&HostEvent> {
    let is_telling = |event: &&HostEvent| {
        !["aten::empty", "aten::resize_"].iter().any(|it| origin.name(event).starts_with(it))
    };
    operator_in(origin.stack().filter(is_telling), |it| it.kind).or_else(|| origin.operator())
}

/// `None` if the samples have no addresses.
fn live(peak: &MemorySample, joined: &Joined) -> Option<Vec<Allocation>> {
    let trace = &joined.trace;
    let is_release = |sample: &MemorySample| sample.change_bytes.get() < Some(0);
    // A release in the peak's own microsecond came after it.
    let until_peak = trace.memory.iter().filter(|it| {
        it.device == peak.device && (it.time_ns, is_release(it)) <= (peak.time_ns, false)
    });
    let mut samples = Vec::from_iter(until_peak);
    samples.sort_by_key(|it| (it.time_ns, it.address.get(), it.change_bytes.get()));
    let mut live = HashMap::<i64, &MemorySample>::default();
    for own in samples.chunk_by(|a, b| (a.time_ns, a.address) == (b.time_ns, b.address)) {
        let (address, last) = (own[0].address.get()?, own[own.len() - 1]);
        let releases = own.iter().filter(|it| is_release(it)).count();
        let is_live = usize::from(live.contains_key(&address)) + own.len() - releases > releases;
        match (is_live, is_release(last)) {
            (true, false) => drop(live.insert(address, last)),
            _ => drop(live.remove(&address)),
        }
    }
    let mut live = Option::<Vec<_>>::from_iter(live.values().map(|it| allocation(it, joined)))?;
    live.sort_by_key(|it| (Reverse(it.size_bytes), it.time_ns));
    Some(live)
}

/// `None` if the samples have no addresses, or lack releases.
pub(super) fn at_peak(peak: &MemorySample, joined: &Joined) -> Option<LiveMemory> {
    let peak_bytes = peak.allocated_bytes.unsigned()?;
    let mut totals = BTreeMap::<_, (u64, u64)>::new();
    for own in live(peak, joined)? {
        let (count, size_bytes) = totals.entry((own.operator, own.module)).or_default();
        (*count, *size_bytes) = (*count + 1, size_bytes.checked_add(own.size_bytes)?);
    }
    let before_capture_bytes =
        totals.values().try_fold(peak_bytes, |rest, it| rest.checked_sub(it.1))?;
    let rows = totals.into_iter().map(|((operator, module), (count, size_bytes))| {
        LiveAllocations { operator, module, count, size_bytes }
    });
    Some(LiveMemory {
        before_capture_bytes,
        rows: sorted(rows, |row| (row.size_bytes, &row.operator)),
    })
}
