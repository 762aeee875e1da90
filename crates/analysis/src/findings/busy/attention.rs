//! Attention that is written by hand: a softmax between batched products, over the scores of both.

use kerntime_roofline::{Cost, Family};

use super::{Busy, Kernel};

/// FlashAttention-2 reaches this share of an H100's peak (Shah and others, "FlashAttention-3", 2024).
const FUSED: f64 = 0.35;
/// Calls between a softmax and a product: scaling, masks, casts, dropout, and copies of the operands.
const MOST_BETWEEN: usize = 12;

impl<'a> Busy<'a> {
    pub(super) fn fused_attention(&self) -> Vec<(Kernel<'a>, f64)> {
        let mut found = Vec::new();
        let has_softmax = self.calls.kinds.iter().any(|it| it.cost.family == Family::Softmax);
        for stream in self.streams().filter(|_| has_softmax) {
            let call_of = |kernel: &Kernel| self.calls.kernels[kernel.at()].call();
            let calls = stream.chunk_by(|a, b| call_of(a) == call_of(b));
            let calls = Vec::from_iter(
                calls.filter_map(|kernels| Some((kernels, self.calls.kind_of(kernels[0].at())?))),
            );
            let mut free = 0;
            for (at, (_, softmax)) in
                calls.iter().enumerate().filter(|it| it.1.1.cost.family == Family::Softmax)
            {
                let scores = softmax.cost.largest;
                // Each product has two gradients.
                let wanted = if softmax.operator.contains("backward") { 2 } else { 1 };
                let costs = |at: usize| (at, &calls[at].1.cost);
                let before = side((free..at).rev().map(costs), scores, wanted);
                let Some((before, after)) =
                    before.zip(side((at + 1..calls.len()).map(costs), scores, wanted))
                else {
                    continue;
                };
                free = after[after.len() - 1] + 1;
                let parts =
                    Vec::from_iter(before.into_iter().chain([at]).chain(after).map(|at| calls[at]));
                let time_ns = |kernels: &[Kernel]| kernels.iter().map(|it| it.ns()).sum::<f64>();
                let products = parts.iter().filter(|it| it.1.cost.product.is_some());
                // It recomputes the scores for the gradient, and takes no longer than the products did.
                let recomputing = if wanted == 2 { 1.25 } else { 1.0 };
                let fused_ns = products.map(|(kernels, kind)| {
                    let rate = self.calls.limits.and_then(|it| it.flops_per_second(kind.precision));
                    let at_rate_ns =
                        rate.map(|rate| kind.cost.flops * recomputing / (rate * FUSED) * 1e9);
                    let scores_bytes = scores * f64::from(kind.cost.element.size_bytes);
                    let for_operands_ns =
                        time_ns(kernels) * (1.0 - scores_bytes / kind.cost.size_bytes);
                    at_rate_ns.unwrap_or(f64::MAX).max(for_operands_ns).min(time_ns(kernels))
                });
                let factor = fused_ns.sum::<f64>()
                    / parts.iter().map(|it| time_ns(it.0)).sum::<f64>().max(1.0);
                found.extend(parts.iter().flat_map(|it| it.0).map(|&kernel| (kernel, factor)));
            }
        }
        found
    }
}

/// The calls that touch the `scores`, from a softmax outwards to the `wanted` products.
fn side<'c>(
    calls: impl Iterator<Item = (usize, &'c Cost)>,
    scores: f64,
    wanted: usize,
) -> Option<Vec<usize>> {
    let (mut members, mut products) = (Vec::new(), 0);
    for (at, cost) in calls.take(MOST_BETWEEN) {
        match cost.product {
            Some(product) if product.is_batched && product.counts.contains(&scores) => {
                products += 1
            }
            _ if cost.family.multiplies_matrices() || cost.family == Family::Softmax => {
                return None;
            }
            _ if cost.largest == scores => {}
            _ => continue,
        }
        members.push(at);
        if products == wanted {
            return Some(members);
        }
    }
    None
}
