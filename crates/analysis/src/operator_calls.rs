//! Which call of an operator each kernel belongs to, and what that call has to do.
//!
//! A kernel belongs to its innermost operator if that passes over memory, and else to the outermost
//! product, attention, convolution or embedding around it. So nested operators count once.

use std::collections::hash_map::Entry;
use std::num::NonZeroU32;

use foldhash::HashMap;
use kerntime_joined::{Class, Gpu, Joined, JoinedWork, Origin, family, short_name};
use kerntime_roofline::{Bound, Cost, Element, Family, Limits, type_in_kernel};
use kerntime_trace::{HostEvent, HostKind, NameId};

const MAX_SHAPES_CHARS: usize = 256;
/// Fragments of the lower-case names of kernels that round FP32 for tensor cores.
const TF32_WORDS: [&str; 3] = ["tf32", "xf32", "s1688"];

/// The operators of one GPU's kernels, for kerntime's other crates. It is not stable.
pub struct OperatorCalls {
    pub(crate) limits: Option<Limits>,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) calls: Vec<Call>,
    /// By position in the GPU's work.
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) families: Vec<&'static str>,
    pub(crate) has_wrong_capture: bool,
}

/// An operator with certain inputs.
pub(crate) struct Kind {
    pub operator: String,
    pub shapes: String,
    pub cost: Cost,
    pub precision: &'static str,
    call_count: u64,
    total_ns: u64,
}

pub(crate) struct Call {
    pub kind: u32,
    /// Of all its kernels.
    pub total_ns: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    /// That of its operator, or else a guess from its name: a position in the list of those met.
    pub family: u16,
    /// Its position, plus one.
    call: Option<NonZeroU32>,
}

impl Kernel {
    pub fn call(self) -> Option<u32> {
        Some(self.call?.get() - 1)
    }
}

/// Names and inputs are numbered within a trace.
fn trace_of(origin: Origin) -> usize {
    std::ptr::from_ref(origin.joined).addr()
}

impl OperatorCalls {
    /// `gpu` is one of `joined`.
    pub fn new(gpu: &Gpu, joined: &Joined) -> Self {
        let limits = joined.trace.metadata.device_name(gpu.device).and_then(Limits::of_gpu);
        let mut all = Self {
            limits,
            kinds: Vec::new(),
            calls: Vec::new(),
            kernels: Vec::with_capacity(gpu.work().count()),
            families: Vec::new(),
            has_wrong_capture: false,
        };
        let (mut families, mut names) = (HashMap::default(), HashMap::default());
        let (mut kinds, mut calls, mut types) =
            <(HashMap<_, _>, HashMap<_, _>, HashMap<_, _>)>::default();
        for work in gpu.work() {
            let &mut (guess, is_tf32) = names.entry(work.name).or_insert_with(|| {
                let name = joined.trace.names.get(work.name);
                let lower = name.to_ascii_lowercase();
                (family(&short_name(name)), TF32_WORDS.iter().any(|word| lower.contains(word)))
            });
            let origin = (work.class == Class::Compute).then(|| joined.origin(work)).flatten();
            let owner = origin.and_then(|origin| Some((origin, owner(origin, &mut families)?)));
            let call = owner.and_then(|(origin, (event, _))| {
                // Each replay of a graph calls its operators again.
                let replay =
                    joined.graph_kernels.is_matched(work).then(|| work.row().correlation.get());
                let call = match calls.entry((std::ptr::from_ref(event).addr(), replay)) {
                    Entry::Occupied(call) => *call.get(),
                    Entry::Vacant(call) => {
                        let has_types =
                            origin.joined.trace.operator_inputs[event.inputs?].has_types();
                        let kernel = (!has_types).then_some(work.name);
                        let element = kernel.and_then(|kernel| {
                            let name = joined.trace.names.get(kernel);
                            let named = || type_in_kernel(origin.name(event), name);
                            *types
                                .entry((trace_of(origin), event.name, kernel))
                                .or_insert_with(named)
                        });
                        let kind =
                            kinds.entry((trace_of(origin), event.name, event.inputs?, element));
                        let kind = (*kind.or_insert_with(|| all.add_kind(origin, event, element)))?;
                        *call.insert(all.add_call(kind))
                    }
                };
                all.add_kernel(call, work, is_tf32);
                Some(call)
            });
            let guess = if work.class == Class::Comm { "communication" } else { guess };
            let family = owner.map_or(guess, |it| it.1.1.name());
            let known = all.families.iter().position(|&it| it == family);
            all.families.extend(known.is_none().then_some(family));
            all.kernels.push(Kernel {
                family: known.unwrap_or(all.families.len() - 1) as u16,
                call: call.map(|call| NonZeroU32::MIN.saturating_add(call)),
            });
        }
        // Nothing is faster than its peak, so such kernels use tensor cores whatever they are called.
        let fp32_rate = limits.and_then(|it| it.flops_per_second(Element::FP32.name));
        for kind in all.kinds.iter_mut().filter(|it| it.is_plain_fp32()) {
            if fp32_rate.is_some_and(|peak| kind.rate() > peak) {
                kind.precision = "tf32";
            }
        }
        // Nor is any product, so a capture that says otherwise had other shapes than its replay.
        let is_captured = |at: usize| joined.graph_kernels.is_matched(gpu.work_at(at));
        let is_impossible = |kind: &Kind| {
            let peak = limits.and_then(|it| it.flops_per_second(kind.precision));
            kind.cost.family.multiplies_matrices() && peak.is_some_and(|it| kind.rate() > it)
        };
        let captured = Vec::from_iter((0..all.kernels.len()).filter(|&at| is_captured(at)));
        if captured.iter().filter_map(|&at| all.kind_of(at)).any(is_impossible) {
            captured.into_iter().for_each(|at| all.kernels[at].call = None);
            all.has_wrong_capture = true;
        }
        all
    }

    pub(crate) fn family(&self, position: usize) -> &'static str {
        self.families[usize::from(self.kernels[position].family)]
    }

    /// The FLOPs and bytes of the kernel at this position of the GPU's work: its share of its call's, by time.
    pub fn share(&self, position: usize, kernel: JoinedWork) -> Option<[u64; 2]> {
        let call = &self.calls[self.kernels[position].call()? as usize];
        Some(self.part_of(call, kernel.span.len_ns()))
    }

    pub(crate) fn part_of(&self, call: &Call, part_ns: u64) -> [u64; 2] {
        let Cost { flops, size_bytes, .. } = self.kinds[call.kind as usize].cost;
        let [part_ns, whole_ns] = [part_ns, call.total_ns.max(1)].map(u128::from);
        [flops, size_bytes].map(|whole| (u128::from(whole as u64) * part_ns / whole_ns) as u64)
    }

    pub(crate) fn kind_of(&self, position: usize) -> Option<&Kind> {
        Some(&self.kinds[self.calls[self.kernels[position].call()? as usize].kind as usize])
    }

    pub(crate) fn least_ns(&self, kind: &Kind) -> Option<(f64, Bound)> {
        self.limits?.least_ns(&kind.cost, kind.precision)
    }

    /// `element` is the type of all its tensors, where none were recorded.
    fn add_kind(
        &mut self,
        origin: Origin,
        event: &HostEvent,
        element: Option<&str>,
    ) -> Option<u32> {
        let (operator, mut inputs) =
            (origin.name(event), origin.joined.trace.operator_inputs[event.inputs?].inputs());
        if let Some(element) = element {
            inputs.iter_mut().for_each(|input| element.clone_into(&mut input.element_type));
        }
        let cost = kerntime_roofline::cost(operator, &inputs)?;
        let tensors = inputs.iter().flat_map(|input| &input.dims).filter(|dims| !dims.is_empty());
        let shapes = tensors.map(|dims| Vec::from_iter(dims.iter().map(i64::to_string)).join("×"));
        let shapes = format!("{:.MAX_SHAPES_CHARS$}", Vec::from_iter(shapes).join(", "));
        self.kinds.push(Kind {
            operator: operator.to_owned(),
            shapes,
            cost,
            precision: cost.element.name,
            call_count: 0,
            total_ns: 0,
        });
        Some(self.kinds.len() as u32 - 1)
    }

    fn add_call(&mut self, kind: u32) -> u32 {
        self.kinds[kind as usize].call_count += 1;
        self.calls.push(Call { kind, total_ns: 0 });
        self.calls.len() as u32 - 1
    }

    fn add_kernel(&mut self, call: u32, kernel: JoinedWork, is_tf32: bool) {
        let call = &mut self.calls[call as usize];
        let kind = &mut self.kinds[call.kind as usize];
        for total_ns in [&mut call.total_ns, &mut kind.total_ns] {
            *total_ns = total_ns.saturating_add(kernel.span.len_ns());
        }
        if is_tf32 && kind.is_plain_fp32() {
            kind.precision = "tf32";
        }
    }
}

impl Kind {
    pub fn mean_ns(&self) -> f64 {
        self.total_ns.max(1) as f64 / self.call_count as f64
    }

    /// In FLOPs a second.
    fn rate(&self) -> f64 {
        self.cost.flops / self.mean_ns() * 1e9
    }

    /// Whether it multiplies matrices without tensor cores.
    pub fn is_plain_fp32(&self) -> bool {
        self.precision == Element::FP32.name && self.cost.family.multiplies_matrices()
    }
}

fn owner<'a>(
    origin: Origin<'a>,
    families: &mut HashMap<(usize, NameId), Option<Family>>,
) -> Option<(&'a HostEvent, Family)> {
    let mut operators = origin.stack().filter(|it| it.kind == HostKind::Operator).map(|event| {
        let family = families.entry((trace_of(origin), event.name));
        Some((event, (*family.or_insert_with(|| kerntime_roofline::family(origin.name(event))))?))
    });
    match operators.next()? {
        Some((event, family)) if !family.encloses() => Some((event, family)),
        innermost => operators.flatten().filter(|it| it.1.encloses()).last().or(innermost),
    }
}
