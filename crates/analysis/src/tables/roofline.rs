//! What the window's kernels did, by family and by operator, against what the GPU can do.

use std::collections::BTreeMap;

use kerntime_joined::{Class, Gpu, Union};
use kerntime_roofline::{Bound, Cost};
use kerntime_statistics::ratio;

use super::sorted;
use crate::operator_calls::{Kind, OperatorCalls};
use crate::{FamilyTime, Roofline, RooflineFamily, RooflineRow};

/// Calls, nanoseconds, FLOPs and bytes.
type Totals = [u64; 4];

fn add<const N: usize>(totals: &mut [u64; N], more: [u64; N]) {
    totals.iter_mut().zip(more).for_each(|(total, more)| *total = total.saturating_add(more));
}

pub(crate) fn families(gpu: &Gpu, window: &Union, calls: &OperatorCalls) -> Vec<FamilyTime> {
    let mut totals = vec![[0; 2]; calls.families.len()];
    for (work, kernel) in gpu.work().zip(&calls.kernels) {
        if work.is_kernel() && window.contains(work.span.start_ns) {
            add(&mut totals[usize::from(kernel.family)], [1, work.span.len_ns()]);
        }
    }
    let totals = calls.families.iter().zip(totals).filter(|(_, [count, _])| *count > 0);
    let rows = totals.map(|(&family, [count, total_ns])| FamilyTime {
        family: family.to_owned(),
        count,
        total_ns,
    });
    sorted(rows, |row| (row.total_ns, &row.family))
}

pub(crate) fn roofline(gpu: &Gpu, window: &Union, calls: &OperatorCalls) -> Option<Roofline> {
    let (mut in_window_ns, mut kernel_ns) = (vec![0_u64; calls.calls.len()], 0_u64);
    for (work, kernel) in gpu.work().zip(&calls.kernels) {
        if work.class == Class::Compute && window.contains(work.span.start_ns) {
            kernel_ns = kernel_ns.saturating_add(work.span.len_ns());
            if let Some(own_ns) = kernel.call().map(|call| &mut in_window_ns[call as usize]) {
                *own_ns = own_ns.saturating_add(work.span.len_ns());
            }
        }
    }
    let mut by_kind = vec![Totals::default(); calls.kinds.len()];
    for (call, ns) in calls.calls.iter().zip(in_window_ns).filter(|it| it.1 > 0) {
        let [flops, size_bytes] = calls.part_of(call, ns);
        add(&mut by_kind[call.kind as usize], [1, ns, flops, size_bytes]);
    }
    // Kinds that differ only in their strides or values are one row.
    let (mut by_row, mut by_family) =
        (BTreeMap::<_, (&Kind, Totals)>::new(), BTreeMap::<_, Totals>::new());
    for (kind, totals) in calls.kinds.iter().zip(by_kind).filter(|it| it.1[0] > 0) {
        add(
            &mut by_row
                .entry((&kind.operator, &kind.shapes, kind.precision))
                .or_insert((kind, [0; 4]))
                .1,
            totals,
        );
        add(by_family.entry(kind.cost.family.name()).or_default(), totals);
    }
    let rows = sorted(by_row.into_values().map(|(kind, totals)| row(kind, totals, calls)), |row| {
        (row.total_ns, &row.operator)
    });
    let at_peak = rows
        .iter()
        .filter(|row| row.bound.is_some())
        .filter_map(|row| Some(row.flops as f64 / row.peak_flops_per_second? * 1e9));
    let at_peak_ns = at_peak.reduce(|a, b| a + b);
    let families = by_family.into_iter().map(|(family, [_, total_ns, flops, size_bytes])| {
        RooflineFamily { family: family.to_owned(), flops, size_bytes, total_ns }
    });
    let covered_ns = rows.iter().map(|row| row.total_ns).fold(0, u64::saturating_add);
    Some(Roofline {
        covered_ns,
        covered_share: ratio(covered_ns, kernel_ns).filter(|_| !rows.is_empty())?,
        flops_utilization: at_peak_ns.map(|ns| ns / window.len_ns() as f64),
        peak_bytes_per_second: calls.limits.map(|it| it.bytes_per_second()),
        families: sorted(families, |row| (row.total_ns, &row.family)),
        rows,
    })
}

impl OperatorCalls {
    /// The one call that the kernel at this position of the GPU's work is a part of.
    pub fn roofline_of(&self, position: usize) -> Option<RooflineRow> {
        let call = &self.calls[self.kernels[position].call()? as usize];
        let [flops, size_bytes] = self.part_of(call, call.total_ns);
        let totals = [1, call.total_ns, flops, size_bytes];
        (call.total_ns > 0).then(|| row(&self.kinds[call.kind as usize], totals, self))
    }
}

fn row(
    kind: &Kind,
    [count, total_ns, flops, size_bytes]: Totals,
    calls: &OperatorCalls,
) -> RooflineRow {
    let all = Cost { flops: flops as f64, size_bytes: size_bytes as f64, ..kind.cost };
    let least = calls.limits.and_then(|limits| limits.least_ns(&all, kind.precision));
    let fits_in_cache =
        calls.limits.map(|it| all.size_bytes / count as f64 <= 2.0 * it.cache_bytes());
    // Past a roof that no cache explains, it did less than its shapes say.
    let least = least.filter(|&(ns, bound)| {
        ns <= total_ns as f64 || (bound == Bound::Memory && fits_in_cache == Some(true))
    });
    let limits = calls.limits.filter(|_| all.family.multiplies_matrices());
    RooflineRow {
        operator: format!("{:.256}", kind.operator),
        shapes: kind.shapes.clone(),
        family: all.family.name().to_owned(),
        precision: kind.precision.to_owned(),
        count,
        total_ns,
        flops,
        size_bytes,
        flops_per_second: all.flops / total_ns as f64 * 1e9,
        bytes_per_second: all.size_bytes / total_ns as f64 * 1e9,
        peak_flops_per_second: limits.and_then(|it| it.flops_per_second(kind.precision)),
        bound: least.map(|(_, bound)| {
            if bound == Bound::Compute { "compute" } else { "memory" }.to_owned()
        }),
        share_of_limit: least.map(|(ns, _)| ns / total_ns as f64),
        fits_in_cache,
    }
}
