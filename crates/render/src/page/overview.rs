//! The view of many GPUs: one row for each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use kerntime_analysis::{Device, Finding, WindowSource};
use kerntime_report::TraceReport;

use super::Align::{Left, Right};
use super::{Block, Cell, Split, Table, Target, View, device, findings};
use crate::units::{self, UNKNOWN, duration, percent};

const ROWS_LISTED: usize = 16;
const FILES_NAMED: usize = 3;
const FILE_NAME_CHARS: usize = 22;

#[derive(Clone, Copy)]
struct Gpu<'a> {
    /// Tells its trace from the others.
    label: &'a str,
    trace: usize,
    rank: Option<u64>,
    device: &'a Device,
}

impl Gpu<'_> {
    fn by_compute(&self, other: &Self) -> std::cmp::Ordering {
        device::by_compute_ratio(self.device, other.device)
    }
}

/// The GPUs of one trace, and a closer look at the one that computes least.
pub(super) fn of_devices(
    position: usize,
    trace: &TraceReport,
    view: &View,
    blocks: &mut Vec<Block>,
) {
    let gpus = Vec::from_iter(gpus(position, trace, ""));
    let mut table = table(&gpus);
    table.columns.drain(..2);
    table.rows.iter_mut().for_each(|row| drop(row.drain(..2)));
    blocks.push(Block::Table(table));
    blocks.extend(notes(&gpus, "--full describes each GPU, with its kernels."));
    if let Some(least) = gpus.iter().min_by(|a, b| a.by_compute(b)) {
        blocks.push(device::heading(least.device, Some("the lowest compute ratio")));
        blocks.extend(device::breakdown(&least.device.in_window));
        blocks.extend(device::limit(least.device));
        blocks.extend(findings::of_device(position, &trace.analysis, least.device, view));
    }
}

pub(super) fn of_traces(traces: &[TraceReport], view: &View, blocks: &mut Vec<Block>) {
    let labels = labels(traces);
    let mut gpus = Vec::from_iter(
        traces
            .iter()
            .zip(&labels)
            .enumerate()
            .flat_map(|(at, (trace, label))| gpus(at, trace, label)),
    );
    if gpus.iter().all(|gpu| gpu.rank.is_some()) {
        gpus.sort_by_key(|gpu| gpu.rank);
    }
    let mut facts = vec![
        units::counted(gpus.len(), "GPU"),
        units::size(
            traces.iter().map(|trace| trace.analysis.size_bytes).fold(0, u64::saturating_add),
        ),
    ];
    let unmeasured = traces.iter().filter(|it| it.analysis.simulated || it.analysis.predicted);
    let origin = super::origin(
        traces.iter().any(|it| it.analysis.simulated),
        traces.iter().any(|it| it.analysis.predicted),
    );
    facts.extend(origin.map(|origin| format!("{} {origin}", unmeasured.count())));
    blocks.push(Block::Title(units::counted(traces.len(), "trace"), facts));
    if !gpus.is_empty() {
        blocks.push(Block::Table(table(&gpus)));
        blocks.push(Block::Legend);
        blocks
            .extend(notes(&gpus, "Pass one file, or --full, for idle causes, steps and kernels."));
    }
    blocks.extend(findings::list(worst_of_each_cause(traces, &labels), view));
    // HTML lists each trace, with its hash.
    if traces.len() <= ROWS_LISTED && !view.scrolls {
        let rows = traces.iter().map(|trace| [&trace.analysis.sha256, &trace.file].map(Cell::from));
        blocks.push(Block::Table(Table::new([("SHA-256", Left), ("File", Left)], rows)));
    }
    super::warn(warnings(traces), view, blocks);
}

fn gpus<'a>(
    position: usize,
    trace: &'a TraceReport,
    label: &'a str,
) -> impl Iterator<Item = Gpu<'a>> {
    trace.analysis.devices.iter().map(move |device| Gpu {
        label,
        trace: position,
        rank: device.rank.or(trace.analysis.rank),
        device,
    })
}

/// File names; long ones without the start and end that all share, and twins with a number.
fn labels(traces: &[TraceReport]) -> Vec<String> {
    let words = Vec::from_iter(
        traces.iter().map(|trace| Vec::from_iter(trace.file.split_inclusive(['.', '_', '-', '/']))),
    );
    let is_long = traces.iter().any(|trace| trace.file.chars().count() > FILE_NAME_CHARS);
    let spare =
        if is_long { words.iter().map(Vec::len).min().unwrap_or(0).saturating_sub(1) } else { 0 };
    let head =
        (0..spare).take_while(|&at| words.iter().all(|name| name[at] == words[0][at])).count();
    let from_end = |name: &[&'_ str], at: usize| name[name.len() - 1 - at].to_owned();
    let tail = (0..spare - head)
        .take_while(|&at| words.iter().all(|name| from_end(name, at) == from_end(&words[0], at)))
        .count();
    let mut seen = BTreeMap::new();
    let labels = words.iter().map(|name| {
        let dots = |count| if count > 0 { "…" } else { "" };
        let label = format!(
            "{}{}{}",
            dots(head),
            name[head..name.len() - tail].concat().trim_end_matches('.'),
            dots(tail)
        );
        match *seen.entry(label.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => label,
            twin => format!("{label} ({twin})"),
        }
    });
    labels.collect()
}

fn table(gpus: &[Gpu]) -> Table {
    let mut shown = gpus.to_vec();
    if shown.len() > ROWS_LISTED {
        shown.sort_by(Gpu::by_compute);
        shown.truncate(ROWS_LISTED);
    }
    let targets = shown.iter().map(|gpu| Some(Target::Overview { trace: gpu.trace })).collect();
    let rows = shown.into_iter().map(|Gpu { label, rank, device, .. }| {
        let step_time = match device.step_time.median_ns {
            Some(median) => {
                format!("{} × {}", units::count(device.steps.len() as u64), duration(median))
            }
            None if device.window_source == WindowSource::Events => {
                format!("none [{}]", percent(device.in_file.gpu_span_activity_ratio))
            }
            None => UNKNOWN.to_owned(),
        };
        [
            Cell::Name(label.to_owned(), FILE_NAME_CHARS),
            rank.map_or(UNKNOWN.to_owned(), |rank| rank.to_string()).into(),
            device.device.to_string().into(),
            step_time.into(),
            percent(device.in_window.activity_ratio).into(),
            percent(device.in_window.compute_ratio).into(),
            Cell::Bar(Split::from_activity(&device.in_window)),
        ]
    });
    let table = Table::new(
        [
            ("File", Left),
            ("Rank", Right),
            ("GPU", Right),
            ("Steps", Right),
            ("Activity", Right),
            ("Compute", Right),
            ("", Left),
        ],
        rows,
    );
    Table { targets, ..table }
}

fn notes(gpus: &[Gpu], hint: &str) -> impl Iterator<Item = Block> {
    let has_no_steps = gpus.iter().any(|gpu| gpu.device.window_source == WindowSource::Events);
    let notes = [
        has_no_steps.then(|| {
            "Without steps, the ratios are over all events. In brackets is the activity from the GPU's first work to its last."
                .to_owned()
        }),
        (gpus.len() > ROWS_LISTED).then(|| {
            format!(
                "These are the {ROWS_LISTED} lowest compute ratios of {}.",
                units::counted(gpus.len(), "GPU")
            )
        }),
    ];
    let outside = device::most_outside_window(gpus.iter().map(|gpu| gpu.device));
    outside
        .into_iter()
        .chain(notes.into_iter().flatten().map(Block::Note))
        .chain([Block::Hint(hint.to_owned())])
}

fn worst_of_each_cause<'a>(
    traces: &'a [TraceReport],
    labels: &'a [String],
) -> impl Iterator<Item = (&'a Finding, usize, &'a Device, String)> {
    let of_trace =
        |(at, (TraceReport { analysis, .. }, label)): (usize, (&'a TraceReport, &'a String))| {
            analysis.findings.iter().filter_map(move |finding| {
                Some((
                    finding,
                    at,
                    analysis.devices.iter().find(|it| it.device == finding.device)?,
                    label,
                ))
            })
        };
    let mut all = Vec::from_iter(traces.iter().zip(labels).enumerate().flat_map(of_trace));
    all.sort_by_key(|(finding, ..)| Reverse((finding.gain_per_step_ns, finding.cost_ns)));
    let mut seen = BTreeSet::new();
    all.into_iter().filter(move |(finding, ..)| seen.insert(&finding.code)).map(
        |(finding, at, device, label)| (finding, at, device, format!(", at its worst in {label}")),
    )
}

/// One for all that differ only in their numbers, since the ranks of a job tend to share them.
pub(super) fn warnings(traces: &[TraceReport]) -> Vec<Block> {
    let mut alike = BTreeMap::<_, (&str, Vec<&str>)>::new();
    for trace in traces {
        for warning in &trace.analysis.warnings {
            let words = warning.message.replace(|character: char| character.is_ascii_digit(), "");
            alike
                .entry((&warning.code, words))
                .or_insert((&warning.message, Vec::new()))
                .1
                .push(&trace.file);
        }
    }
    let is_cut = alike.values().any(|(_, files)| files.len() > FILES_NAMED);
    let warnings = alike.into_values().map(|(message, files)| {
        let others = match files.len() {
            1 => String::new(),
            ..=FILES_NAMED => format!(" Likewise {}.", files[1..].join(" and ")),
            count => format!(" Likewise {} other traces.", count - 1),
        };
        Block::Warning(format!("{}: {message}{others}", files[0]))
    });
    warnings.chain(is_cut.then(|| Block::Hint("--full shows each.".to_owned()))).collect()
}
