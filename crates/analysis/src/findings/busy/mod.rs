//! What a busy GPU could do faster.
//!
//! Each rule says of some kernels what share of their time they would need. A kernel's time is the cost
//! of the first rule that names it, and `docs/thresholds.md` states them.

mod attention;
mod fusion;
mod operators;
mod wording;

use std::collections::BTreeMap;

use foldhash::HashMap;
use kerntime_joined::{Class, Gpu, Joined, JoinedWork, Union};
use kerntime_trace::NameId;

use crate::operator_calls::OperatorCalls;

/// A finding's kernels fill this much of the window, and could save this much of it.
const COST_PERCENT: u64 = 5;
const SAVING_PERCENT: u64 = 2;
/// It must gain this much of a step. If it saves `LARGE_PERCENT`, it is told even behind another limit.
const GAIN_PERCENT: u64 = 3;
const LARGE_PERCENT: u64 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Code {
    UnalignedGemm,
    NoTensorCores,
    UnfusedAttention,
    UnfusedElementwise,
    SmallGrid,
    SlowOperator,
}

impl Code {
    /// In the order in which they claim kernels.
    pub const ALL: [(Self, &str); 6] = [
        (Self::UnalignedGemm, "unaligned_gemm"),
        (Self::NoTensorCores, "no_tensor_cores"),
        (Self::UnfusedAttention, "unfused_attention"),
        (Self::UnfusedElementwise, "unfused_elementwise"),
        (Self::SmallGrid, "small_grid"),
        (Self::SlowOperator, "slow_operator"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// Whether findings of this code are about kernels that ran, and not about time without them.
pub fn is_about_kernels(code: &str) -> bool {
    Code::ALL.iter().any(|it| it.1 == code)
}

/// A compute kernel.
#[derive(Clone, Copy)]
struct Kernel<'a> {
    /// The position in its GPU's work.
    position: u32,
    /// Whether it is in the window, and no earlier rule has it.
    is_own: bool,
    /// Kernels that share the GPU are slower than they would be alone, and may be small by design.
    runs_alone: bool,
    work: JoinedWork<'a>,
    traits: Traits,
}

/// What a kernel's name shows.
#[derive(Clone, Copy)]
struct Traits {
    /// One of PyTorch's own for a single elementwise operator, reduction or concatenation.
    is_eager: bool,
    /// A product or convolution on the plain FP32 units.
    is_simt: bool,
}

/// One rule's kernels, each with the share of its time that it would need.
pub(super) struct Saving<'a> {
    pub code: Code,
    factors: Vec<(Kernel<'a>, f64)>,
    pub cost_ns: u64,
    saved_ns: u64,
}

pub(super) struct Busy<'a> {
    joined: &'a Joined,
    gpu: &'a Gpu,
    calls: &'a OperatorCalls,
    /// Each in order.
    streams: BTreeMap<Option<i64>, Vec<Kernel<'a>>>,
}

impl<'a> Busy<'a> {
    pub fn new(joined: &'a Joined, gpu: &'a Gpu, calls: &'a OperatorCalls) -> Self {
        let mut traits = HashMap::<NameId, Traits>::default();
        let mut all = gpu.work().enumerate().filter(|(_, work)| work.is_kernel()).peekable();
        let (mut streams, mut busy_until_ns) = (BTreeMap::<_, Vec<_>>::new(), i64::MIN);
        while let Some((at, work)) = all.next() {
            let (span, name) = (work.span, work.name);
            let next = all.peek().and_then(|(_, next)| next.span.overlap(span));
            let before_ns = busy_until_ns.clamp(span.start_ns, span.end_ns).abs_diff(span.start_ns);
            let runs_alone = before_ns.max(next.map_or(0, |it| it.len_ns())) < span.len_ns() / 4;
            busy_until_ns = busy_until_ns.max(span.end_ns);
            if work.class == Class::Compute {
                let traits = *traits
                    .entry(name)
                    .or_insert_with(|| Traits::new(joined.trace.names.get(name)));
                streams.entry(work.row().stream.get()).or_default().push(Kernel {
                    position: at as u32,
                    is_own: false,
                    runs_alone,
                    work,
                    traits,
                });
            }
        }
        Self { joined, gpu, calls, streams }
    }

    /// One for each code.
    pub fn savings(&self, window: &Union) -> Vec<Saving<'a>> {
        let mut is_claimed = vec![false; self.calls.kernels.len()];
        let saving = |(code, _)| {
            let mut factors = match code {
                Code::UnalignedGemm => self.each(Self::if_aligned),
                Code::NoTensorCores => self.each(Self::on_tensor_cores),
                Code::UnfusedAttention => self.fused_attention(),
                Code::UnfusedElementwise => self.fused_elementwise(&is_claimed),
                Code::SmallGrid => self.each(Self::on_all_multiprocessors),
                Code::SlowOperator => self.each(Self::near_its_roofline),
            };
            // Fused attention replaces its products too, whoever has their time.
            factors
                .retain(|(kernel, _)| code == Code::UnfusedAttention || !is_claimed[kernel.at()]);
            let (mut cost_ns, mut saved_ns) = (0_u64, 0.0);
            for (kernel, factor) in &mut factors {
                let was_claimed = std::mem::replace(&mut is_claimed[kernel.at()], true);
                if window.contains(kernel.work.span.start_ns) {
                    kernel.is_own = !was_claimed;
                    saved_ns += kernel.ns() * (1.0 - *factor);
                    cost_ns = cost_ns
                        .saturating_add(kernel.work.span.len_ns() * u64::from(kernel.is_own));
                }
            }
            Saving { code, factors, cost_ns, saved_ns: saved_ns as u64 }
        };
        Code::ALL.into_iter().map(saving).collect()
    }

    fn each(&self, factor: fn(&Self, Kernel) -> Option<f64>) -> Vec<(Kernel<'a>, f64)> {
        self.streams()
            .flatten()
            .filter_map(|&kernel| Some((kernel, factor(self, kernel)?)))
            .collect()
    }

    fn streams(&self) -> impl Iterator<Item = &[Kernel<'a>]> {
        self.streams.values().map(Vec::as_slice)
    }
}

impl<'a> Saving<'a> {
    fn own(&self) -> impl Iterator<Item = Kernel<'a>> {
        self.factors.iter().map(|it| it.0).filter(|it| it.is_own)
    }

    pub fn is_notable(&self, window_ns: u64) -> bool {
        let percent_ns = window_ns / 100;
        self.cost_ns > 0
            && self.cost_ns.max(self.saved_ns) >= percent_ns * COST_PERCENT
            && self.saved_ns >= percent_ns * SAVING_PERCENT
    }

    pub fn is_worth_it(&self, gain_ns: Option<u64>, step_ns: u64, window_ns: u64) -> bool {
        gain_ns.is_none_or(|ns| ns >= step_ns / 100 * GAIN_PERCENT)
            || self.saved_ns >= window_ns / 100 * LARGE_PERCENT
    }
}

/// What becomes of a kernel.
#[derive(Clone, Copy)]
pub(super) struct Speedup {
    pub factor: f64,
    /// Whether its operator goes, and the CPU's time in that.
    pub is_fused: bool,
}

/// By position in the trace's work.
pub(super) type Speedups = HashMap<u32, Speedup>;

/// The most that any of `savings` does for each kernel.
pub(super) fn speedups<'s>(savings: impl Iterator<Item = &'s Saving<'s>>) -> Speedups {
    let mut best = Speedups::default();
    for Saving { code, factors, .. } in savings {
        for &(kernel, factor) in factors {
            let own =
                best.entry(kernel.work.position).or_insert(Speedup { factor, is_fused: false });
            own.factor = factor.min(own.factor);
            own.is_fused |= matches!(code, Code::UnfusedAttention | Code::UnfusedElementwise);
        }
    }
    best
}

impl Kernel<'_> {
    fn at(self) -> usize {
        self.position as usize
    }

    fn ns(self) -> f64 {
        self.work.span.len_ns() as f64
    }
}

impl Traits {
    fn new(name: &str) -> Self {
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        Self {
            is_eager: has_any(&["at::native", "at6native"])
                && has_any(&["elementwise_kernel", "reduce_kernel", "CatArrayBatchedCopy"]),
            is_simt: has_any(&["sgemm", "_ffma", "scudnn"])
                && !has_any(&["tf32", "tensorop", "s1688", "s884"]),
        }
    }
}
