//! One device's results within its window.

use std::cmp::Reverse;

use kerntime_joined::{Gpu, GpuWindow, Joined, batch_of, tokens_of};
use kerntime_statistics::ratio;
use kerntime_trace::Span;

use crate::statistics::{self};
use crate::{Device, FileTotals, Step, StepGroup, StepSource, collectives, outside, tables};
use crate::{gpu_facts::GpuFacts, odd_steps};

/// One GPU's results over any window, for kerntime's other crates. It is not stable.
pub fn measure(gpu: &Gpu, window: &GpuWindow, joined: &Joined) -> Device {
    of(&GpuFacts::new(gpu, window, joined))
}

/// Its calls are asked for last, since another thread may still be finding them.
pub(crate) fn of(facts: &GpuFacts) -> Device {
    let (GpuFacts { gpu, window, joined, .. }, steps) = (facts, facts.steps().to_vec());
    let mut step_groups = groups(&steps);
    let step_time = step_groups
        .first()
        .map_or_else(|| statistics::step_time(Vec::new()), |most| most.step_time.clone());
    step_groups.retain(|group| group.batch.phase.is_some());
    let steps_hull = window.steps.iter().map(|&(_, span)| span).reduce(Span::hull);
    let (annotations, modules) = tables::scopes(gpu, &window.union, joined);
    let rank = gpu.rank();
    Device {
        device: gpu.device,
        rank,
        name: joined.trace.metadata.device_name(gpu.device).map(str::to_owned),
        window_source: window.source,
        step_source: window.step_source,
        in_file: file_totals(gpu),
        in_window: gpu.timeline.activity(window.union.spans()),
        between_steps_ns: steps_hull.map(|hull| hull.len_ns() - window.union.len_ns()),
        outside_window: outside::measure(gpu, window),
        costs_ns: None,
        gain_per_step_ns: None,
        step_without_comm_ns: None,
        critical_path: None,
        step_time,
        step_groups,
        steps,
        kernels: tables::kernels(gpu, &window.union, joined),
        operators: tables::operators(gpu, &window.union, joined),
        annotations,
        modules,
        module_tree: tables::module_tree(gpu, &window.union, joined),
        kernel_sources: (joined.settings.kernel.as_ref())
            .map_or(Vec::new(), |text| tables::kernel_sources(gpu, &window.union, joined, text)),
        window_tables: tables::window_tables(gpu, &window.union),
        copies: tables::copies(gpu.work()),
        streams: tables::streams(gpu.work()),
        launches: tables::launches(gpu.work()),
        memory: tables::memory(gpu.device, joined),
        nvml: tables::nvml(gpu.device, &joined.trace),
        history: tables::history(gpu.device, joined),
        collectives: collectives::summarise(gpu, rank, joined),
        families: tables::families(gpu, &window.union, facts.calls()),
        roofline: tables::roofline(gpu, &window.union, facts.calls()),
        graph_kernels: tables::graph_kernels(gpu, joined, facts.calls()),
    }
}

pub(crate) fn steps(gpu: &Gpu, window: &GpuWindow, joined: &Joined) -> Vec<Step> {
    let steps = window.steps.iter().zip(window.positions()).map(|(&(mark, span), position)| Step {
        name: mark
            .name
            .map_or_else(|| format!("period {position}"), |name| joined.host.label(name)),
        batch: mark
            .name
            .and_then(|name| batch_of(joined.trace.names.get(name)))
            .unwrap_or_default(),
        start_ns: joined.offset_ns(span.start_ns),
        host_time_ns: (window.step_source != Some(StepSource::KernelPeriod))
            .then(|| mark.span.len_ns()),
        tokens: mark.name.and_then(|name| tokens_of(joined.trace.names.get(name))),
        activity: gpu.timeline.activity(&[span]),
    });
    steps.collect()
}

/// The most numerous first.
fn groups(steps: &[Step]) -> Vec<StepGroup> {
    let mut groups =
        Vec::from_iter(odd_steps::like_steps(steps).into_iter().map(|(batch, positions)| {
            let tokens =
                positions.iter().try_fold(0_u64, |all, &at| all.checked_add(steps[at].tokens?));
            let all_ns = positions
                .iter()
                .map(|&at| steps[at].activity.window_ns)
                .fold(0, u64::saturating_add);
            StepGroup {
                tokens,
                tokens_per_second: tokens.and_then(|tokens| Some(ratio(tokens, all_ns)? * 1e9)),
                batch: batch.clone(),
                count: positions.len() as u64,
                step_time: statistics::step_time(
                    positions.iter().map(|&position| steps[position].activity.window_ns).collect(),
                ),
            }
        }));
    groups.sort_by_key(|group| Reverse(group.count));
    groups
}

fn file_totals(gpu: &Gpu) -> FileTotals {
    let durations =
        || gpu.work().filter(|work| work.is_kernel()).map(|kernel| kernel.span.len_ns());
    let kernel_active_ns = gpu.timeline.activity(&[gpu.span]).kernel_active_ns;
    FileTotals {
        kernel_count: durations().count() as u64,
        kernel_active_ns,
        kernel_sum_ns: durations().fold(0, u64::saturating_add),
        gpu_span_ns: gpu.span.len_ns(),
        gpu_span_activity_ratio: ratio(kernel_active_ns, gpu.span.len_ns()),
    }
}
