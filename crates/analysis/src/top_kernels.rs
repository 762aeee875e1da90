//! The kernel names that take the most time.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};
use kerntime_trace::{NameId, Names};

use crate::intervals::Union;
use crate::statistics::ratio;
use crate::work::Piece;
use crate::{KernelTotal, kernel_name};

const NAMES_KEPT: usize = 10;

/// `work` is sorted by start.
pub(crate) fn within(window: &Union, work: &[Piece], names: &Names) -> Vec<KernelTotal> {
    let before = |time| work.partition_point(|piece| piece.span.start_ns < time);
    let starting =
        window.spans().iter().flat_map(|span| &work[before(span.start_ns)..before(span.end_ns)]);
    let mut totals = HashMap::<NameId, (u64, u64)>::new();
    for kernel in starting.filter(|piece| piece.is_kernel()) {
        let (count, total_ns) = totals.entry(kernel.name).or_default();
        *count += 1;
        *total_ns = total_ns.saturating_add(kernel.span.len_ns());
    }
    let all_ns = totals.values().map(|&(_, total_ns)| total_ns).fold(0, u64::saturating_add);

    let mut ranked =
        Vec::from_iter(totals.into_iter().map(|(name, totals)| (names.get(name), totals)));
    ranked.sort_unstable_by_key(|&(name, (_, total_ns))| (Reverse(total_ns), name));
    let top = ranked.into_iter().take(NAMES_KEPT).map(|(name, (count, total_ns))| KernelTotal {
        name: name.to_owned(),
        short_name: kernel_name::shorten(name),
        count,
        total_ns,
        share: ratio(total_ns, all_ns),
    });
    top.collect()
}
