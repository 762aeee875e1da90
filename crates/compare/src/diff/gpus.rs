//! What changed on one GPU: its metrics, and the rows that moved by more than noise.

use std::collections::{BTreeMap, BTreeSet};

use kerntime_analysis::{Device, Finding, KernelTime, is_about_kernels};
use kerntime_notice::{Code, Notice};
use kerntime_report::TraceReport;

use super::kernel_keys::Rows;
use super::{DeviceDiff, MetricChange, RowChange, host_calls, kernel_keys};
use crate::Metric;
use crate::pair::Pair;
use crate::side::Gpu;

/// A row is listed if it moved by this share of a step, and by `MIN_OWN_SHARE` of itself.
const MIN_STEP_SHARE: f64 = 0.005;
const MIN_OWN_SHARE: f64 = 0.02;
/// Graphs hide operators if they hold over this fraction of the kernels.
const HIDDEN_DIVISOR: u64 = 10;

/// Without steps, nothing says whether both sides did as much work.
pub(super) fn unequal_windows(before: &Gpu, after: &Gpu) -> Option<Notice> {
    let [old, new] = [before, after].map(|gpu| gpu.first().in_window.window_ns);
    let has_no_steps = before.first().steps.is_empty() || after.first().steps.is_empty();
    (has_no_steps && old.abs_diff(new) > old / 10).then(|| Notice::once(Code::DifferentWindows, "The windows differ in length and have no steps, so one side may just have run for longer. --step-marker can name the steps."))
}

/// Whether many of its kernels ran in CUDA graphs, and so under no operator.
fn hides_operators(run: &Device) -> bool {
    let hidden =
        run.graph_kernels.as_ref().map_or(0, |it| it.count.saturating_sub(it.matched_count));
    hidden > run.in_file.kernel_count / HIDDEN_DIVISOR
}

pub(super) fn of_gpu(before: &Gpu, after: &Gpu) -> DeviceDiff {
    let (old, new) = (before.devices(), after.devices());
    let pairs = Metric::of_traces()
        .iter()
        .filter_map(|it| Pair::from_gpus(it, [&before.runs, &after.runs]));
    let metrics = Vec::from_iter(pairs.map(MetricChange::from));
    let per_step = old.iter().chain(&new).all(|run| !run.steps.is_empty());
    let in_window =
        |name: String, time: &KernelTime| (name, time.in_window_ns, time.in_window_count);
    let kernels = tally([before, after], per_step, |_, run| {
        run.kernels
            .iter()
            .map(|row| in_window(kernel_keys::stable(&row.short_name), &row.time))
            .collect()
    });
    let operators = tally([before, after], per_step, |_, run| {
        run.operators.iter().map(|row| in_window(row.name.clone(), &row.time)).collect()
    });
    let unknown = unknown_costs([before, after]);
    let findings = tally([before, after], per_step, |trace, run| {
        let costs = costs(trace, run).into_iter();
        let known = costs.filter(|(code, _)| !unknown.contains(code));
        known.map(|(code, cost_ns)| (code, cost_ns, 0)).collect()
    });

    let step_ns: f64 =
        old.iter().map(|run| run.in_window.window_ns as f64 * weight(before, run, per_step)).sum();
    // Rows have no spread of their own on record, so each is as noisy as the part that it is in.
    let part = |name: &str| metrics.iter().find(|row| row.metric == name).map(|row| row.change);
    let own_share = part("per_step.compute")
        .and_then(|part| Some(part.noise? / part.before.max(part.after)))
        .unwrap_or(0.0)
        .max(MIN_OWN_SHARE);
    let list = |rows, has_counts| changes(rows, has_counts, step_ns * MIN_STEP_SHARE, own_share);
    let if_all_have = |rows_of: fn(&Device) -> Vec<(String, u64, u64)>| {
        let is_known = old.iter().chain(&new).all(|run| !rows_of(run).is_empty());
        if is_known {
            list(tally([before, after], per_step, |_, run| rows_of(run)), true)
        } else {
            Vec::new()
        }
    };
    let mut findings = list(findings, false);
    findings.retain(|row| {
        let name = match row.name.as_str() {
            "exposed_comm" => "per_step.exposed_comm",
            "exposed_copy" | "pageable_copy" => "per_step.exposed_copy",
            code if is_about_kernels(code) => "per_step.compute",
            _ => "per_step.idle",
        };
        row.difference_ns().abs() > part(name).and_then(|part| part.noise).unwrap_or(0.0)
    });
    let is_predicted = [before, after].iter().any(|gpu| gpu.runs[0].0.analysis.predicted);
    let firsts = is_predicted.then(|| [before.first(), after.first()]);
    let paths =
        |[old, new]: [&Device; 2]| Some([old.critical_path.clone()?, new.critical_path.clone()?]);
    let mut diff = DeviceDiff {
        window_ns: firsts.map(|devices| devices.map(|it| it.in_window.window_ns)),
        critical_path: firsts.and_then(paths),
        subject: if before.label() == after.label() {
            after.label()
        } else {
            format!("{} and {}", before.label(), after.label())
        },
        runs: [old.len(), new.len()],
        per_step,
        metrics,
        kernels: list(kernel_keys::match_leftovers(kernels), true),
        operators: list(operators, true),
        families: if_all_have(|run| {
            run.families.iter().map(|it| (it.family.clone(), it.total_ns, it.count)).collect()
        }),
        shapes: if_all_have(|run| {
            let rows = run.roofline.iter().flat_map(|it| &it.rows);
            rows.map(|it| {
                (
                    format!("{} {}", kernel_keys::stable(&it.operator), it.shapes),
                    it.total_ns,
                    it.count,
                )
            })
            .collect()
        }),
        modules: if_all_have(|run| {
            run.module_tree
                .iter()
                .map(|it| (it.path.clone(), it.time.in_window_ns, it.time.in_window_count))
                .collect()
        }),
        host_calls: host_calls::changes(&old, &new),
        findings,
        findings_not_compared: Vec::from_iter(
            reported([before, after]).intersection(&unknown).cloned(),
        ),
        operators_not_compared: hides_operators(before.first()) != hides_operators(after.first()),
    };
    // They would all seem to have come or gone.
    if diff.operators_not_compared {
        (diff.operators, diff.shapes, diff.modules, diff.host_calls) = Default::default();
        diff.findings.retain(|row| !is_about_kernels(&row.name));
    }
    diff
}

fn findings_of<'a>(trace: &'a TraceReport, run: &Device) -> impl Iterator<Item = &'a Finding> {
    trace.analysis.findings.iter().filter(|finding| finding.device == run.device)
}

/// By cause. A run without measured costs has only those of its findings.
fn costs(trace: &TraceReport, run: &Device) -> BTreeMap<String, u64> {
    let listed = || findings_of(trace, run).map(|it| (it.code.clone(), it.cost_ns)).collect();
    run.costs_ns.clone().unwrap_or_else(listed)
}

/// The causes that some run has, and whose cost in another is not known.
fn unknown_costs(sides: [&Gpu; 2]) -> BTreeSet<String> {
    let runs = || sides.into_iter().flat_map(|gpu| &gpu.runs);
    let is_unknown = |code: &String| {
        runs().any(|(trace, run)| {
            run.costs_ns.is_none() && findings_of(trace, run).all(|finding| finding.code != *code)
        })
    };
    let all = BTreeSet::from_iter(runs().flat_map(|(trace, run)| costs(trace, run).into_keys()));
    all.into_iter().filter(is_unknown).collect()
}

/// The causes that are a finding in some run.
fn reported(sides: [&Gpu; 2]) -> BTreeSet<String> {
    let runs = sides.into_iter().flat_map(|gpu| &gpu.runs);
    runs.flat_map(|(trace, run)| findings_of(trace, run)).map(|it| it.code.clone()).collect()
}

/// What one run's totals count for in a mean over runs, and over steps.
fn weight(gpu: &Gpu, run: &Device, per_step: bool) -> f64 {
    1.0 / (gpu.runs.len() * if per_step { run.steps.len() } else { 1 }) as f64
}

/// `rows_of` gives a run's names, each with its nanoseconds and count.
fn tally(
    sides: [&Gpu; 2],
    per_step: bool,
    rows_of: impl Fn(&TraceReport, &Device) -> Vec<(String, u64, u64)>,
) -> [Rows; 2] {
    sides.map(|gpu| {
        let mut rows = Rows::new();
        for &(trace, run) in &gpu.runs {
            let weight = weight(gpu, run, per_step);
            for (name, ns, count) in rows_of(trace, run) {
                let row = rows.entry(name).or_default();
                *row = (row.0 + ns as f64 * weight, row.1 + count as f64 * weight);
            }
        }
        rows
    })
}

fn changes(
    [before, after]: [Rows; 2],
    has_counts: bool,
    min_ns: f64,
    min_own_share: f64,
) -> Vec<RowChange> {
    let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let mut rows = Vec::from_iter(names.into_iter().filter_map(|name| {
        let [old, new] = [&before, &after].map(|rows| rows.get(name).copied().unwrap_or_default());
        ((new.0 - old.0).abs() > min_ns.max(old.0.max(new.0) * min_own_share)).then(|| RowChange {
            name: name.clone(),
            before_ns: old.0.round() as u64,
            after_ns: new.0.round() as u64,
            before_count: has_counts.then_some(old.1),
            after_count: has_counts.then_some(new.1),
        })
    }));
    rows.sort_by(|a, b| b.difference_ns().abs().total_cmp(&a.difference_ns().abs()));
    rows
}
