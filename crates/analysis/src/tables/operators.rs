//! GPU time by the host events around each launch: operators, annotations and modules.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kerntime_joined::{Gpu, Joined, JoinedWork, Union};
use kerntime_statistics::integer_median;
use kerntime_trace::{ApiCall, HostKind, NameId, Span};

use super::{sorted, timed, timed_kernels};
use crate::{KernelTime, NamedTime, OperatorRow};

const MODULE_FRAME: &str = "nn.Module: ";
const AUTOGRAD: &str = "autograd::engine";

/// What a piece of work is booked under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Named(NameId),
    Outside,
    NoLaunch,
}

impl Owner {
    fn label(self, kind: &str, joined: &Joined) -> String {
        match self {
            Self::Named(name) => joined.host.label(name),
            Self::Outside => format!("(no {kind})"),
            Self::NoLaunch => "(no launch)".to_owned(),
        }
    }
}

/// The work of one operator with one set of inputs.
#[derive(Default)]
struct Tally {
    time: KernelTime,
    /// In the file, and in the window.
    copy_ns: [u64; 2],
    /// The CPU's time in each call.
    calls: Vec<Span>,
}

pub(crate) fn operators(gpu: &Gpu, window: &Union, joined: &Joined) -> Vec<OperatorRow> {
    // A capture numbers its names apart, so the text's place in memory stands for it.
    let (mut places, mut by_inputs) = (HashMap::default(), Vec::new());
    let mut latest = None;
    for work in gpu.work() {
        let operator = joined.operator_of(work);
        // Most work has the operator of the work before it.
        let owner = (operator.map(|it| std::ptr::from_ref(it.1)), work.launch_id().is_some());
        let at =
            latest.filter(|&(known, _)| known == owner).map(|(_, at)| at).unwrap_or_else(|| {
                let texts =
                    operator.map(|(own, it)| (own.trace.names.get(it.name), own.trace.shapes(it)));
                let key = texts.map(|(name, shapes)| (name.as_ptr(), name.len(), shapes.as_ptr()));
                *places.entry((key, owner.1)).or_insert_with(|| {
                    by_inputs.push((owner.1, texts, Tally::default()));
                    by_inputs.len() - 1
                })
            });
        latest = Some((owner, at));
        let (tally, time) = (&mut by_inputs[at].2, timed(work, window));
        match work.is_kernel() {
            true => tally.time.add(time),
            false => tally.add_copies([time.total_ns, time.in_window_ns]),
        }
        let call = work
            .operator()
            .filter(|it| it.kind == HostKind::Operator && !joined.graph_kernels.is_matched(work));
        tally.calls.extend(
            call.map(|it| it.span)
                .filter(|it| time.in_window_count > 0 && tally.calls.last() != Some(it)),
        );
    }

    let mut by_name = BTreeMap::<String, (Tally, BTreeMap<String, KernelTime>)>::new();
    for (has_launch, texts, own) in by_inputs {
        let unnamed =
            || if has_launch { Owner::Outside } else { Owner::NoLaunch }.label("operator", joined);
        let (tally, by_shapes) =
            by_name.entry(texts.map_or_else(unnamed, |it| format!("{:.256}", it.0))).or_default();
        tally.time.add(own.time);
        tally.add_copies(own.copy_ns);
        tally.calls.extend(own.calls);
        if let Some((_, shapes)) = texts.filter(|it| !it.1.is_empty() && own.time.count > 0) {
            by_shapes.entry(tidy_shapes(shapes)).or_default().add(own.time);
        }
    }
    let rows = by_name.into_iter().map(|(name, (tally, shapes))| OperatorRow {
        name,
        time: tally.time,
        copy_ns: tally.copy_ns[0],
        in_window_copy_ns: Some(tally.copy_ns[1]),
        host_median_ns: integer_median(&mut Vec::from_iter(
            tally.calls.iter().map(|it| it.len_ns()),
        )),
        shapes: named_times(shapes),
    });
    sorted(rows, |row| (row.time.total_ns, &row.name))
}

impl Tally {
    fn add_copies(&mut self, more_ns: [u64; 2]) {
        self.copy_ns = [0, 1].map(|at| self.copy_ns[at].saturating_add(more_ns[at]));
    }
}

/// One shape can be spelled with any white space. It is for kerntime's other crates, and not stable.
pub fn tidy_shapes(shapes: &str) -> String {
    let text = shapes.chars().filter(|character| !character.is_whitespace());
    String::from_iter(text.take(256)).replace(',', ", ")
}

/// Annotations and modules. A kernel counts under each that encloses its launch.
pub(crate) fn scopes(
    gpu: &Gpu,
    window: &Union,
    joined: &Joined,
) -> (Vec<NamedTime>, Vec<NamedTime>) {
    let mut tallies = [(); 2].map(|()| HashMap::<Owner, KernelTime>::default());
    let mut enclosing = [Vec::new(), Vec::new()];
    let mut kernels = timed_kernels(gpu, window).peekable();
    while let Some((kernel, mut time)) = kernels.next() {
        while let Some((_, more)) = kernels.next_if(|(next, _)| next.shares_launch_with(kernel)) {
            time.add(more);
        }
        enclosing.iter_mut().for_each(Vec::clear);
        if let Some(launch) = kernel.launch() {
            find_enclosing(kernel, launch, joined, &mut enclosing);
        }
        for (tally, names) in tallies.iter_mut().zip(&mut enclosing) {
            names.sort_unstable_by_key(|name| name.index());
            names.dedup();
            let none = names.is_empty().then_some(if kernel.launch().is_some() {
                Owner::Outside
            } else {
                Owner::NoLaunch
            });
            names
                .iter()
                .map(|&name| Owner::Named(name))
                .chain(none)
                .for_each(|owner| tally.entry(owner).or_default().add(time));
        }
    }
    let rows = |tally: &HashMap<Owner, KernelTime>, kind| {
        let mut by_name = BTreeMap::<String, KernelTime>::new();
        if tally.keys().any(|owner| matches!(owner, Owner::Named(_))) {
            for (owner, time) in tally {
                by_name
                    .entry(owner.label(kind, joined).trim_start_matches(MODULE_FRAME).to_owned())
                    .or_default()
                    .add(*time);
            }
        }
        named_times(by_name)
    };
    (rows(&tallies[0], "annotation"), rows(&tallies[1], "module"))
}

/// The rows of the table of annotations that a kernel counts in.
pub(super) fn annotations_around(kernel: JoinedWork, joined: &Joined) -> Vec<String> {
    let mut enclosing = [Vec::new(), Vec::new()];
    let none = kernel.launch().map_or(Owner::NoLaunch, |launch| {
        find_enclosing(kernel, launch, joined, &mut enclosing);
        Owner::Outside
    });
    let owners = enclosing[0].iter().map(|&name| Owner::Named(name));
    let owners = owners.chain(enclosing[0].is_empty().then_some(none));
    owners.map(|owner| owner.label("annotation", joined)).collect()
}

fn find_enclosing(
    kernel: JoinedWork,
    launch: &ApiCall,
    joined: &Joined,
    [annotations, modules]: &mut [Vec<NameId>; 2],
) {
    let Joined { host, trace, .. } = joined;
    let mut is_backward = false;
    for event in host.stack_of(kernel) {
        match event.kind {
            HostKind::Annotation => annotations.push(event.name),
            HostKind::Frame if trace.names.get(event.name).starts_with(MODULE_FRAME) => {
                modules.push(event.name)
            }
            HostKind::Operator => is_backward |= trace.names.get(event.name).starts_with(AUTOGRAD),
            HostKind::Frame | HostKind::Step => {}
        }
    }
    // The backward pass runs on a thread of its own, while the main one waits in its annotation.
    if let Some(main) = host.main_thread(trace.process_of(launch)).filter(|_| is_backward) {
        let waiting = host
            .stack(main, launch.span.middle_ns())
            .filter(|event| event.kind == HostKind::Annotation);
        annotations.extend(waiting.map(|event| event.name));
    }
}

fn named_times(by_name: BTreeMap<String, KernelTime>) -> Vec<NamedTime> {
    sorted(by_name.into_iter().map(|(name, time)| NamedTime { name, time }), |row| {
        (row.time.total_ns, &row.name)
    })
}
