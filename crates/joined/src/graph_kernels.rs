//! Matches the kernels of CUDA graphs to the launches that were captured into them.
//!
//! A replay has one launch and no operators. The capture has a launch for each kernel, inside its
//! operators, but runs none. ROCm's launches name their kernels; CUDA's have only their order.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kerntime_trace::{ApiCall, NameId};

use crate::calls::Role;
use crate::joined::Joined;
use crate::kernel_names::{family, short_name};
use crate::origin::Origin;
use crate::steps::batch_of;
use crate::work::JoinedWork;

/// A graph with fewer of its kernels matched is another graph.
const MATCHED_PERCENT: usize = 90;

/// A position among the settings' captures, or `None` for the trace itself; and a call there.
type CapturedLaunch = (Option<usize>, ApiCall);

#[derive(Default)]
pub struct GraphKernels {
    /// By position in the trace's work.
    launches: HashMap<u32, CapturedLaunch>,
}

/// One captured graph.
struct Capture<'a> {
    source: Option<usize>,
    joined: &'a Joined,
    calls: &'a [ApiCall],
    /// Each launch's operator and its shapes.
    operators: Vec<(&'a str, &'a str)>,
    /// The commonest first dimension of those, which for a server is the batch that it was captured for.
    batch_size: Option<u64>,
}

/// For each kernel, a position in a capture's calls.
type Matching = Vec<Option<usize>>;

impl GraphKernels {
    pub(crate) fn new(joined: &Joined) -> Self {
        let given =
            joined.settings.graph_captures.iter().enumerate().map(|(at, it)| (Some(at), &**it));
        let is_of_this_rank = |other: &Joined| {
            other.trace.metadata.rank.zip(joined.trace.metadata.rank).is_none_or(|(a, b)| a == b)
        };
        let sources = [(None, joined)].into_iter().chain(given).filter(|it| is_of_this_rank(it.1));
        let captures = Vec::from_iter(sources.flat_map(|(source, joined)| {
            joined.launches.captured.iter().map(move |calls| Capture::new(source, joined, calls))
        }));
        let (mut all, mut known) = (Self::default(), HashMap::default());
        for kernels in if captures.is_empty() { Vec::new() } else { replays(joined) } {
            let mut around = joined.host.stack_of(kernels[0]);
            let batch_size =
                around.find_map(|it| batch_of(joined.trace.names.get(it.name))?.batch_size);
            let names = Vec::from_iter(kernels.iter().map(|it| it.name));
            let (twins, seen) = known
                .entry((names, batch_size))
                .or_insert_with_key(|(names, _)| (best(joined, names, batch_size, &captures), 0));
            // A model that is captured piece by piece has a graph for each of its like layers.
            let Some((capture, matching)) = twins.get(*seen % twins.len().max(1)) else { continue };
            *seen += 1;
            all.launches.extend(kernels.iter().zip(matching).filter_map(|(kernel, at)| {
                Some((kernel.position, (capture.source, capture.calls[(*at)?])))
            }));
        }
        all
    }

    pub(crate) fn captured_launch(&self, work: JoinedWork) -> Option<(Option<usize>, &ApiCall)> {
        self.launches.get(&work.position).map(|(source, call)| (*source, call))
    }

    pub fn is_matched(&self, work: JoinedWork) -> bool {
        self.launches.contains_key(&work.position)
    }

    pub fn uses_other_traces(&self) -> bool {
        self.launches.values().any(|it| it.0.is_some())
    }
}

impl Joined {
    pub fn is_of_graph(&self, work: JoinedWork) -> bool {
        work.is_kernel()
            && work.launch().is_some_and(|call| self.roles.role(call) == Role::GraphLaunch)
    }

    pub fn replays_graphs(&self) -> bool {
        self.gpus.iter().flat_map(|gpu| gpu.work()).any(|work| self.is_of_graph(work))
    }

    pub fn captures_graphs(&self) -> bool {
        !self.launches.captured.is_empty()
    }
}

/// The kernels of each graph launch.
fn replays(joined: &Joined) -> Vec<Vec<JoinedWork<'_>>> {
    let mut by_launch = BTreeMap::<_, Vec<_>>::new();
    for work in joined.gpus.iter().flat_map(|gpu| gpu.work()).filter(|&it| joined.is_of_graph(it)) {
        by_launch
            .entry((work.launch_order(), work.row().correlation.get()))
            .or_default()
            .push(work);
    }
    by_launch.into_values().collect()
}

/// The captures that fit best, if nothing that matters tells them apart.
fn best<'c, 'a>(
    joined: &Joined,
    names: &[NameId],
    batch_size: Option<u64>,
    captures: &'c [Capture<'a>],
) -> Vec<(&'c Capture<'a>, Matching)> {
    let names = Vec::from_iter(names.iter().map(|&name| joined.trace.names.get(name)));
    let fitting = captures.iter().filter_map(|capture| {
        // A server pads a batch to the next size that it has captured, and has one for each doubling.
        let padded = batch_size.zip(capture.batch_size).filter(|&(own, _)| own > 0);
        let padding =
            padded.map_or(Some(0), |(own, size)| size.checked_sub(own).filter(|&it| it < own))?;
        let matching = capture.by_name(&names).or_else(|| capture.by_order(&names))?;
        let unmatched = matching.iter().filter(|it| it.is_none()).count();
        let is_enough = (names.len().max(capture.calls.len()) * MATCHED_PERCENT)
            <= (names.len() - unmatched) * 100;
        is_enough.then_some(((unmatched, padding), (capture, matching)))
    });
    let fitting = Vec::from_iter(fitting);
    let least = fitting.iter().map(|it| it.0).min();
    let twins = Vec::from_iter(fitting.into_iter().filter(|it| Some(it.0) == least).map(|it| it.1));
    if twins.iter().all(|it| it.0.operators == twins[0].0.operators) { twins } else { Vec::new() }
}

impl<'a> Capture<'a> {
    fn new(source: Option<usize>, joined: &'a Joined, calls: &'a [ApiCall]) -> Self {
        let operator = |call| {
            let origin = Origin::of_call(joined, call);
            origin
                .operator()
                .map(|it| (origin.name(it), joined.trace.shapes(it)))
                .unwrap_or_default()
        };
        let operators = Vec::from_iter(calls.iter().map(operator));
        let mut counts = BTreeMap::<u64, usize>::new();
        for (_, shapes) in &operators {
            let mut tensors =
                shapes.split('[').filter_map(|dims| dims.split_once(',')?.0.parse().ok());
            tensors.next().into_iter().for_each(|size| *counts.entry(size).or_default() += 1);
        }
        let batch_size = counts.into_iter().max_by_key(|it| it.1).map(|it| it.0);
        Self { source, joined, calls, operators, batch_size }
    }

    /// The kernels of one name keep their order, whatever the branches of a graph do to the rest.
    fn by_name(&self, names: &[&str]) -> Option<Matching> {
        let mut by_name = HashMap::<&str, [Vec<usize>; 2]>::default();
        for (at, call) in self.calls.iter().enumerate() {
            let name =
                self.joined.trace.kernel_named_by(call).map(|it| self.joined.trace.names.get(it));
            name.into_iter().for_each(|name| by_name.entry(name).or_default()[0].push(at));
        }
        let has_names = !by_name.is_empty();
        names
            .iter()
            .enumerate()
            .for_each(|(at, name)| by_name.entry(name).or_default()[1].push(at));
        let mut matching = vec![None; names.len()];
        for [calls, kernels] in
            by_name.into_values().filter(|[calls, kernels]| calls.len() == kernels.len())
        {
            kernels.into_iter().zip(calls).for_each(|(kernel, call)| matching[kernel] = Some(call));
        }
        has_names.then_some(matching)
    }

    /// One to one, if that gives like calls the same kernel, and each matrix product a kernel for one.
    fn by_order(&self, names: &[&str]) -> Option<Matching> {
        if names.len() != self.calls.len() {
            return None;
        }
        let (mut kernels, mut rest) = (HashMap::<_, Vec<&[&str]>>::default(), names);
        let event = |call: &ApiCall| {
            Origin::of_call(self.joined, call).operator().map(|it| (it.span, it.name, it.inputs))
        };
        for calls in self.calls.chunk_by(|a, b| event(a) == event(b)) {
            let own = rest.split_off(..calls.len())?;
            let with_shapes = event(&calls[0]).and_then(|(_, name, inputs)| Some((name, inputs?)));
            with_shapes.into_iter().for_each(|call| kernels.entry(call).or_default().push(own));
        }
        let agree = kernels.iter().all(|((operator, _), runs)| {
            let is_product = matches!(
                self.joined.trace.names.get(*operator),
                "aten::mm" | "aten::addmm" | "aten::bmm"
            );
            let may_multiply = |name: &&str| matches!(family(&short_name(name)), "gemm" | "other");
            let alike = runs.iter().filter(|run| **run == runs[0]).count();
            alike * 100 >= runs.len() * MATCHED_PERCENT
                && (!is_product || runs[0].iter().any(may_multiply))
        });
        agree.then(|| (0..names.len()).map(Some).collect())
    }
}
