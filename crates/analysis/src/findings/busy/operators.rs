//! Kernels that are slow by themselves. Each rule gives the share of its time that a kernel would need.

use kerntime_roofline::{Element, Family};

use super::{Busy, Kernel};
use crate::operator_calls::Kind;

/// The share of its roofline that a library's product reaches, and that any operator can.
const TUNED: f64 = 0.6;
const REACHABLE: f64 = 0.4;
/// An operator under this share of its roofline is slow.
const SLOW: f64 = 0.25;
/// Shorter kernels are mostly their own start and end, whatever they do.
const FLOOR_NS: f64 = 20_000.0;
/// A rule names no kernel that would keep more of its time than this.
const WORTHWHILE: f64 = 0.7;
/// Without shapes, nothing says when memory would limit a faster product.
const UNSHAPED_FACTOR: f64 = 0.4;

impl Busy<'_> {
    pub(super) fn if_aligned(&self, kernel: Kernel) -> Option<f64> {
        let kind = self.calls.kind_of(kernel.at()).filter(|it| !it.is_plain_fp32())?;
        kind.cost.product?.unaligned?;
        factor(self.calls.least_ns(kind)?.0 / TUNED, kind.mean_ns())
    }

    pub(super) fn on_tensor_cores(&self, kernel: Kernel) -> Option<f64> {
        let (limits, precision) = self.calls.limits.zip(self.tensor_precision())?;
        match self.calls.kind_of(kernel.at()) {
            Some(kind)
                if kind.is_plain_fp32()
                    && kind.cost.family != Family::Attention
                    && (kernel.traits.is_simt || kind.cost.family == Family::Gemm) =>
            {
                let [plain_ns, tensor_ns] =
                    [kind.precision, precision].map(|it| limits.least_ns(&kind.cost, it));
                // It stays as far from its roofline as it is, unless tensor cores cannot get that close.
                let reached = (plain_ns?.0 / kind.mean_ns()).min(TUNED);
                factor(tensor_ns?.0 / reached, kind.mean_ns())
            }
            None if kernel.traits.is_simt => {
                let speed_up = limits.flops_per_second(precision)?
                    / limits.flops_per_second(Element::FP32.name)?;
                factor(kernel.ns() * UNSHAPED_FACTOR.max(1.0 / (speed_up * TUNED)), kernel.ns())
            }
            _ => None,
        }
    }

    /// The nearest to FP32 that is much faster on this GPU.
    pub(super) fn tensor_precision(&self) -> Option<&'static str> {
        let limits = self.calls.limits?;
        let plain = limits.flops_per_second(Element::FP32.name)?;
        ["tf32", "bf16", "fp16"]
            .into_iter()
            .find(|it| limits.flops_per_second(it).is_some_and(|rate| rate > 1.9 * plain))
    }

    /// Its blocks, and the GPU's multiprocessors.
    pub(super) fn grid(&self, kernel: Kernel) -> Option<(u64, u64)> {
        let trace = &self.joined.trace;
        let [x, y, z] = trace.launch_configs[kernel.work.row().launch_config?].grid?;
        Some((
            x.checked_mul(y)?.checked_mul(z)?,
            trace.metadata.device_properties(self.gpu.device)?.multiprocessors?,
        ))
    }

    pub(super) fn on_all_multiprocessors(&self, kernel: Kernel) -> Option<f64> {
        let is_worth_a_look = kernel.runs_alone && kernel.ns() > FLOOR_NS;
        let (blocks, multiprocessors) = is_worth_a_look.then(|| self.grid(kernel))??;
        // Splitting work finer is taken to be half as efficient.
        let spread = 2.0 * blocks as f64 / multiprocessors as f64;
        let kind = self.calls.kind_of(kernel.at());
        let least = kind.and_then(|it| Some(self.calls.least_ns(it)?.0 / TUNED / it.mean_ns()));
        factor(kernel.ns() * spread.max(least.unwrap_or(0.0)), kernel.ns()).filter(|_| blocks > 0)
    }

    pub(super) fn near_its_roofline(&self, kernel: Kernel) -> Option<f64> {
        let kind = self.calls.kind_of(kernel.at())?;
        let share = self.share_of_limit(kind).filter(|&share| share < SLOW)?;
        factor(kind.mean_ns() * share / REACHABLE, kind.mean_ns()).filter(|_| kernel.runs_alone)
    }

    pub(super) fn share_of_limit(&self, kind: &Kind) -> Option<f64> {
        Some(self.calls.least_ns(kind)?.0 / kind.mean_ns())
    }
}

fn factor(reachable_ns: f64, now_ns: f64) -> Option<f64> {
    Some(reachable_ns.max(FLOOR_NS) / now_ns).filter(|&it| it <= WORTHWHILE)
}
