//! What the kernels did with their time: families, rates, and the roofline.

use std::collections::BTreeMap;

use kerntime_analysis::{Analysis, Device, Roofline, RooflineRow};

use super::Align::{Left, Right};
use super::chart::{Axis, Chart, Dot, Plot, Series};
use super::{Block, Cell, GpuId, Table, targets};
use crate::units::{self, UNKNOWN, count, duration, percent, percent_of};

const FAMILIES_NAMED: usize = 4;
/// A row is drawn if it has this part of the covered time.
const SMALLEST_DRAWN: u64 = 400;
/// With less of the kernels' time covered, the utilisation says too little.
const MOSTLY_COVERED: f64 = 0.8;
/// Below this share of kernel time, the table is not worth a line of the summary.
const HARDLY_COVERED: f64 = 0.05;

/// The summary's lines on the kernels.
pub(super) fn in_brief(device: &Device, analysis: &Analysis, is_text: bool) -> Vec<Block> {
    let all_ns = device.families.iter().map(|it| it.total_ns).fold(0, u64::saturating_add);
    let named = device.families.iter().take(FAMILIES_NAMED).filter(|it| it.total_ns > all_ns / 200);
    let named = Vec::from_iter(
        named.map(|it| format!("{} {:.0}%", it.family, it.total_ns as f64 * 100.0 / all_ns as f64)),
    );
    let families = (!named.is_empty()).then(|| format!("Kernel time: {}.", named.join(", ")));
    let is_in_graphs = device
        .graph_kernels
        .as_ref()
        .is_some_and(|it| it.capture_count == 0 && it.count * 2 > device.in_file.kernel_count);
    let flops = match device.roofline.as_ref().map(|it| (it.covered_share, it.flops_utilization)) {
        _ if is_in_graphs => Some(
            "FLOPs are unknown, since CUDA graphs hide the operators. Record their capture too, and give that trace to --graph-capture."
                .to_owned(),
        ),
        Some((covered @ MOSTLY_COVERED.., Some(used))) => {
            let [used, covered] = [used, covered].map(|it| percent(Some(it)));
            Some(format!("FLOPs: {used} of the GPU's peak. They are known for {covered} of kernel time."))
        }
        Some((..HARDLY_COVERED, _)) => None,
        Some((covered, _)) => Some(format!(
            "{} has figures for {} of kernel time.",
            if is_text { "--table roofline" } else { "The roofline" },
            percent(Some(covered))
        )),
        None => (analysis.has_pytorch_profiler() && !has_shapes(device))
            .then(|| "For FLOPs, record with record_shapes=True.".to_owned()),
    };
    families.into_iter().chain(flops).chain(graphs(device)).map(Block::Note).collect()
}

fn has_shapes(device: &Device) -> bool {
    device.operators.iter().any(|it| !it.shapes.is_empty())
}

pub(super) fn graphs(device: &Device) -> Option<String> {
    let kernels = device.graph_kernels.as_ref().filter(|it| it.capture_count > 0)?;
    let doubt = match (kernels.matched_count, kernels.has_other_shapes) {
        (0, _) => " No capture has their kernels and their batch size, or several differ.",
        (_, true) => " Its shapes are too large for their times, and give no figures.",
        (_, false) => "",
    };
    Some(format!(
        "{} of {} kernels in graphs were matched to their capture.{doubt}",
        count(kernels.matched_count),
        count(kernels.count)
    ))
}

pub(super) fn families(device: &Device) -> Table {
    let all_ns = device.families.iter().map(|it| it.total_ns).fold(0, u64::saturating_add);
    let rows = device.families.iter().map(|row| {
        let covered =
            device.roofline.iter().flat_map(|it| &it.families).find(|it| it.family == row.family);
        let rate = |amount: u64, ns: u64| tera(amount as f64 / ns as f64 * 1e9);
        let has_flops = device
            .roofline
            .iter()
            .flat_map(|it| &it.rows)
            .any(|it| it.family == row.family && counts_flops(it));
        [
            row.family.clone(),
            count(row.count),
            duration(row.total_ns),
            percent_of(row.total_ns, all_ns),
            covered.filter(|_| has_flops).map_or(String::new(), |it| rate(it.flops, it.total_ns)),
            covered.map_or(String::new(), |it| rate(it.size_bytes, it.total_ns)),
        ]
        .map(Cell::from)
    });
    Table::new(
        [
            ("Family", Left),
            ("Kernels", Right),
            ("Total", Right),
            ("Share", Right),
            ("TFLOP/s", Right),
            ("TB/s", Right),
        ],
        rows,
    )
}

pub(super) fn table(device: &Device) -> Table {
    let rows = device.roofline.iter().flat_map(|it| &it.rows).map(|row| {
        let is_cached = row.share_of_limit.is_some_and(|share| share > 1.0);
        [
            Cell::Name(row.operator.trim_start_matches("aten::").to_owned(), 24),
            Cell::Name(inputs(row), 32),
            Cell::Number(count(row.count), row.count),
            Cell::Number(duration(row.total_ns), row.total_ns),
            if counts_flops(row) { tera(row.flops_per_second) } else { String::new() }.into(),
            tera(row.bytes_per_second).into(),
            if is_cached { "cache" } else { row.bound.as_deref().unwrap_or(UNKNOWN) }.into(),
            percent(row.share_of_limit).into(),
        ]
    });
    let columns = [
        ("Operator", Left),
        ("Inputs", Left),
        ("Calls", Right),
        ("Total", Right),
        ("TFLOP/s", Right),
        ("TB/s", Right),
        ("Bound", Left),
        ("Of limit", Right),
    ];
    Table::new(columns, rows)
}

/// How much is covered, and how to cover more.
pub(crate) fn coverage(device: &Device, analysis: &Analysis) -> Vec<Block> {
    let share = device.roofline.as_ref().map(|it| it.covered_share);
    let covered = share
        .map(|share| format!("These have {} of the compute kernels' time.", percent(Some(share))));
    let is_unknown = device.roofline.as_ref().is_some_and(|it| it.peak_bytes_per_second.is_none());
    let peaks = is_unknown.then(|| "The peaks of this GPU are not known.".to_owned());
    let has_unmatched =
        device.graph_kernels.as_ref().is_some_and(|it| it.matched_count * 2 < it.count);
    let how = match (has_unmatched, has_shapes(device), analysis.has_pytorch_profiler()) {
        (true, ..) => Some(
            "Kernels in CUDA graphs have no operators. Record the graphs' capture with shapes, and give that trace with --graph-capture.",
        ),
        (_, false, true) => Some("No shapes were recorded: record with record_shapes=True."),
        (_, false, false) => Some(
            "FLOPs need the operators' shapes: use `kerntime record --operators`, or have PyTorch's profiler record shapes.",
        ),
        _ => share
            .is_none()
            .then_some("No operator in the window has a formula and the inputs for it."),
    };
    covered
        .into_iter()
        .chain(peaks)
        .chain(graphs(device))
        .chain(how.map(str::to_owned))
        .map(Block::Note)
        .collect()
}

pub(crate) fn chart(device: &Device, trace: usize) -> Option<Block> {
    let Roofline { rows, peak_bytes_per_second, covered_ns, .. } = device.roofline.as_ref()?;
    let drawn = Vec::from_iter(rows.iter().filter(|it| {
        it.flops > 0 && it.size_bytes > 0 && it.total_ns > covered_ns / SMALLEST_DRAWN
    }));
    let intensity = |row: &RooflineRow| row.flops as f64 / row.size_bytes as f64;
    let dots = drawn.iter().map(|row| Dot {
        group: row.family.clone(),
        name: format!("{} {}: {}", row.operator, row.shapes, duration(row.total_ns)),
        place: (intensity(row), row.flops_per_second / 1e12),
        weight: row.total_ns as f64,
        target: Some(targets::roofline(GpuId { trace, device: device.device }, row)),
    });
    let (least, most) = drawn
        .iter()
        .map(|it| (intensity(it), intensity(it)))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let peaks = BTreeMap::from_iter(
        drawn.iter().filter_map(|it| Some((&it.precision, it.peak_flops_per_second?))),
    );
    let roof = |(precision, peak): (&String, f64)| {
        let (bandwidth, ridge) = ((*peak_bytes_per_second)?, peak / (*peak_bytes_per_second)?);
        let points = [least.min(ridge / 2.0), ridge, most.max(ridge * 2.0)]
            .map(|it| (it, peak.min(it * bandwidth) / 1e12));
        Some(Series { name: format!("{precision} roof"), points: points.into() })
    };
    let plot = Plot::Dots {
        x: Axis { title: "FLOPs for a byte".to_owned(), label: units::significant, doubles: true },
        y: Axis { title: "TFLOP/s".to_owned(), label: units::significant, doubles: true },
        lines: peaks.into_iter().filter_map(roof).collect(),
        dots: dots.collect(),
    };
    Some(Block::Chart(Chart { title: "Roofline".to_owned(), plot }))
}

/// Shapes that repeat stand once.
fn inputs(row: &RooflineRow) -> String {
    let mut shapes = Vec::from_iter(row.shapes.split(", "));
    shapes.dedup();
    format!("{} {}", row.precision, shapes.join(", "))
}

/// The other families' FLOPs are nominal.
fn counts_flops(row: &RooflineRow) -> bool {
    matches!(&*row.family, "gemm" | "attention" | "convolution")
}

fn tera(per_second: f64) -> String {
    units::significant(per_second / 1e12)
}
