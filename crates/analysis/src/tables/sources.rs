//! From a kernel's name to its operators, modules and source.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kerntime_joined::{Gpu, Joined, JoinedWork, Origin, Union, demangle, short_name};

use super::operators::tidy_shapes;
use super::sorted;
use crate::{GraphKernels, KernelSource, OperatorCalls};

/// Of the window's kernels whose name contains `text`, in any case. It may be a name as a table
/// shows it, with `…` for what was cut and a tag that tells it from its namesakes.
pub(crate) fn kernel_sources(
    gpu: &Gpu,
    window: &Union,
    joined: &Joined,
    text: &str,
) -> Vec<KernelSource> {
    let (text, mut names) = (text.trim().to_lowercase(), HashMap::default());
    let tagged = text.strip_suffix(']').and_then(|it| it.rsplit_once(" ["));
    let is_in = |name: &String| {
        let mut pieces = tagged.map_or(&*text, |(bare, _)| bare).split('…');
        let after = pieces.try_fold(&**name, |rest, piece| Some(rest.split_once(piece)?.1));
        after.is_some()
    };
    let mut totals = BTreeMap::<KernelSource, (u64, u64)>::new();
    for kernel in gpu.work().filter(|it| it.is_kernel() && window.contains(it.span.start_ns)) {
        let name = joined.trace.names.get(kernel.name);
        let short_name = names.entry(kernel.name).or_insert_with(|| {
            let short = short_name(name);
            let spellings =
                [name, &short, &demangle(name).unwrap_or_default()].map(str::to_lowercase);
            spellings.iter().any(is_in).then_some(short)
        });
        if let Some(short_name) = short_name {
            let (count, total_ns) =
                totals.entry(kernel_source(kernel, short_name, joined)).or_default();
            (*count, *total_ns) = (*count + 1, total_ns.saturating_add(kernel.span.len_ns()));
        }
    }
    let rows =
        totals.into_iter().map(|(row, (count, total_ns))| KernelSource { count, total_ns, ..row });
    sorted(rows, |row| (row.total_ns, &row.name))
}

/// Where one kernel comes from, for kerntime's other crates. It is not stable.
pub fn kernel_source(kernel: JoinedWork, short_name: &str, joined: &Joined) -> KernelSource {
    let (origin, trace) = (joined.origin(kernel), &joined.trace);
    let operator = |origin: Origin| Some(origin.joined.host.label(origin.operator()?.name));
    let shapes =
        |origin: Origin| origin.operator().map(|it| tidy_shapes(origin.joined.trace.shapes(it)));
    let config =
        kernel.row().launch_config.map(|id| trace.launch_configs[id].clone()).unwrap_or_default();
    let [grid, block] =
        [config.grid, config.block].map(|it| it.map(|[x, y, z]| format!("{x}×{y}×{z}")));
    KernelSource {
        name: trace.names.get(kernel.name).to_owned(),
        short_name: short_name.to_owned(),
        operator: origin.and_then(operator),
        shapes: origin.and_then(shapes).filter(|it| !it.is_empty()),
        forward_operator: origin.and_then(Origin::forward).and_then(operator),
        module: origin.and_then(Origin::module_path),
        source: origin.and_then(Origin::source).map(|frame| format!("{frame:.256}")),
        grid,
        block,
        registers_per_thread: config.registers_per_thread,
        shared_memory_bytes: config.shared_memory_bytes,
        count: 0,
        total_ns: 0,
    }
}

pub(crate) fn graph_kernels(
    gpu: &Gpu,
    joined: &Joined,
    calls: &OperatorCalls,
) -> Option<GraphKernels> {
    let kernels = gpu.work().filter(|&work| joined.is_of_graph(work));
    let matched_count =
        kernels.clone().filter(|&work| joined.graph_kernels.is_matched(work)).count() as u64;
    let traces = joined.settings.graph_captures.iter().map(|it| &**it).chain([joined]);
    let capture_count = traces.map(|it| it.launches.captured.len() as u64).sum();
    Some(GraphKernels {
        count: kernels.count() as u64,
        matched_count,
        capture_count,
        has_other_shapes: calls.has_wrong_capture,
    })
    .filter(|it| it.count > 0)
}
