//! Where in the model a saving is, what to say of it, and what to try.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kerntime_joined::{Origin, short_name};
use kerntime_notice::Message;

use super::{Busy, Code, Kernel, Saving};
use crate::findings::advice::Adviser;
use crate::{Evidence, Finding, Step};

/// Steps repeat, so the place is that of the first so many kernels.
const KERNELS_PLACED: usize = 4096;

impl<'a> Busy<'a> {
    pub fn finding(
        &self,
        saving: &Saving<'a>,
        gain_ns: Option<u64>,
        (steps, window_ns): (&[Step], u64),
        adviser: Adviser,
    ) -> Finding {
        let (example, is_most) = self.example(saving);
        let origin = self.joined.origin(example.work);
        let kernel = short_name(self.joined.trace.names.get(example.work.name));
        let of_kind = self.calls.kind_of(example.at()).map(|it| format!("{:.256}", it.operator));
        let operator = self
            .optimizer(example)
            .map(|name| format!("{name:.256}"))
            .or(of_kind)
            .or_else(|| origin.and_then(|it| Some(it.joined.host.label(it.operator()?.name))));
        let [start_ns, end_ns] = [example.work.span.start_ns, example.work.span.end_ns]
            .map(|it| self.joined.offset_ns(it));
        let evidence = Evidence {
            operator: Some(operator.unwrap_or(kernel)),
            step: steps[..steps.partition_point(|it| it.start_ns <= start_ns)]
                .last()
                .map(|it| it.name.clone()),
            module: origin.and_then(Origin::module_path),
            source: origin.and_then(Origin::source).map(|frame| format!("{frame:.256}")),
            start_ns,
            end_ns,
        };
        let (message, parts) = self.describe(saving, example, &evidence, is_most).split();
        Finding {
            code: saving.code.name().to_owned(),
            device: self.gpu.device,
            gain_per_step_ns: gain_ns,
            gain_is_of_mean: false,
            cost_ns: saving.cost_ns,
            share: saving.cost_ns as f64 / window_ns as f64,
            message,
            advice: self.advice(saving.code, example, adviser).to_owned(),
            evidence,
            parts,
        }
    }

    /// The longest kernel of the place that has most time, and whether that has over half.
    fn example(&self, saving: &Saving<'a>) -> (Kernel<'a>, bool) {
        let mut places = BTreeMap::<_, (f64, Kernel)>::new();
        for kernel in saving.own().take(KERNELS_PLACED) {
            let module = self.joined.origin(kernel.work).and_then(Origin::module_path);
            let is_of_module = module.is_some()
                && matches!(saving.code, Code::UnfusedAttention | Code::UnfusedElementwise);
            let by_name = || self.joined.trace.names.get(kernel.work.name);
            let what = (!is_of_module)
                .then(|| self.calls.kind_of(kernel.at()).map_or_else(by_name, |it| &*it.operator));
            let what = self.optimizer(kernel).or(what);
            let (total_ns, longest) = places.entry((module, what)).or_insert((0.0, kernel));
            *total_ns += kernel.ns();
            *longest = if kernel.ns() > longest.ns() { kernel } else { *longest };
        }
        let all_ns: f64 = places.values().map(|it| it.0).sum();
        let most = places.into_values().min_by_key(|it| Reverse(it.0 as u64));
        most.map_or((saving.factors[0].0, true), |(own_ns, longest)| {
            (longest, 2.0 * own_ns > all_ns)
        })
    }

    /// The range of the optimizer's step around it.
    fn optimizer(&self, kernel: Kernel) -> Option<&'a str> {
        let origin = self.joined.origin(kernel.work)?;
        origin
            .stack()
            .map(|event| origin.name(event))
            .find(|name| name.starts_with("Optimizer.step"))
    }

    fn describe(
        &self,
        saving: &Saving,
        example: Kernel,
        evidence: &Evidence,
        is_most: bool,
    ) -> Message {
        let quoted =
            |words: &str, name: &str| Message::own(format!("{words}`")).operator(name).words("`");
        let operator = evidence.operator.as_deref().unwrap_or_default();
        // A `Linear` says little without the module that holds it.
        let module = evidence
            .module
            .as_deref()
            .map(|path| path.rmatch_indices('.').nth(1).map_or(path, |(at, _)| &path[at + 1..]));
        let within = module.map_or(Message::default(), |module| quoted(" in ", module));
        let mostly = if is_most { "mostly " } else { "partly " };
        let place = quoted(&format!("{mostly}in "), module.unwrap_or(operator));
        let subject = quoted("", operator).then(&within);
        let kind = self.calls.kind_of(example.at());
        let others = if is_most { "." } else { ", and others are alike." };
        match saving.code {
            Code::UnfusedAttention => Message::own("Attention is written as products and a softmax, which pass the scores through memory, ").then(&place).words("."),
            Code::UnfusedElementwise => Message::own(format!("{} elementwise kernels run back to back, each with its own pass over memory, ", saving.own().count())).then(&place).words("."),
            Code::UnalignedGemm => {
                let length = kind.and_then(|it| it.cost.product?.unaligned).unwrap_or_default();
                subject.words(format!(" gets a slow kernel, since rows of {length} elements are no multiple of 16 bytes{others}"))
            }
            Code::NoTensorCores => subject.words(format!(" multiplies in plain FP32, at a fraction of the tensor cores' rate{others}")),
            Code::SmallGrid => {
                let (blocks, multiprocessors) = self.grid(example).unwrap_or_default();
                subject.words(format!(" has a grid of {blocks} for {multiprocessors} multiprocessors{others}"))
            }
            Code::SlowOperator => {
                let percent = kind.and_then(|it| self.share_of_limit(it)).unwrap_or_default() * 100.0;
                subject.words(format!(" reaches {percent:.1}% of its roofline{others}"))
            }
        }
    }

    fn advice(&self, code: Code, example: Kernel, adviser: Adviser) -> &'static str {
        let is_of_cudnn =
            self.calls.kind_of(example.at()).is_some_and(|it| it.operator.contains("cudnn"));
        let is_amd = self
            .joined
            .trace
            .metadata
            .device_name(self.gpu.device)
            .is_some_and(|it| it.starts_with("AMD"));
        match (code, self.calls.family(example.at())) {
            (Code::UnfusedAttention, _) => {
                "Call scaled_dot_product_attention; in Transformers, set attn_implementation=\"sdpa\"."
            }
            (Code::UnfusedElementwise, _) if self.optimizer(example).is_some() => {
                "Give the optimizer fused=True, or foreach=True."
            }
            (Code::UnfusedElementwise, _) if adviser.is_compiled => {
                "Bring this into the compiled region: TORCH_LOGS=graph_breaks says what is left out."
            }
            (Code::UnfusedElementwise, _) => {
                "Fuse them with torch.compile, or use a fused kernel for this module."
            }
            (Code::UnalignedGemm, _) => {
                "Pad that dimension, such as a vocabulary or a sequence, to a multiple of 16."
            }
            (Code::NoTensorCores, _) if !adviser.is_pytorch => "Allow TF32, or compute in 16 bits.",
            (Code::NoTensorCores, "gemm") if self.tensor_precision() == Some("tf32") => {
                "Call torch.set_float32_matmul_precision(\"high\"), or use autocast."
            }
            (Code::NoTensorCores, _) => "Compute in 16 bits, with torch.autocast.",
            (Code::SmallGrid, "normalization") => {
                "Use channels_last or torch.compile: this kernel has a block for each channel or row."
            }
            (Code::SmallGrid, _) => {
                "Give it more work at once, such as a larger batch, or use a kernel that splits its work finer."
            }
            (Code::SlowOperator, "attention") if is_amd => {
                "Compare it with the kernels of CK or aiter for this shape."
            }
            (Code::SlowOperator, "attention") if is_of_cudnn => {
                "Compare it with FlashAttention for this shape; sdpa_kernel chooses the backend."
            }
            (Code::SlowOperator, "attention") => {
                "Compare it with cuDNN's for this shape; sdpa_kernel chooses the backend."
            }
            (Code::SlowOperator, "convolution") => {
                "Use channels_last, and set torch.backends.cudnn.benchmark = True."
            }
            (Code::SlowOperator, "gemm") => {
                "Let a tuner choose its kernel: TunableOp, or torch.compile with mode=\"max-autotune\"."
            }
            (Code::SlowOperator, _) if adviser.is_compiled => {
                "Make its inputs contiguous, or tune it with mode=\"max-autotune\"."
            }
            (Code::SlowOperator, _) => {
                "Make its inputs contiguous, or let torch.compile write its kernel."
            }
        }
    }
}
