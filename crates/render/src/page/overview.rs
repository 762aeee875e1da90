//! The view of many GPUs: one row for each.

use std::collections::BTreeMap;

use kerntime_analysis::Device;
use kerntime_report::TraceReport;

use super::Align::{Left, Right};
use super::{Block, Cell, Detail, Part, Split, Table, device};
use crate::units::{self, UNKNOWN, duration, percent};

const ROWS_LISTED: usize = 16;
const FILE_NAME_CHARS: usize = 28;

type Gpu<'a> = (&'a TraceReport, &'a Device);

/// The GPUs of one trace, and a closer look at the one that computes least.
pub(super) fn of_devices(trace: &TraceReport, blocks: &mut Vec<Block>) {
    let gpus = Vec::from_iter(gpus(trace));
    let mut table = table(&gpus);
    table.columns.drain(..2);
    table.rows.iter_mut().for_each(|row| drop(row.drain(..2)));
    blocks.push(Block::Table(table));
    blocks.push(Block::Note(format!(
        "{}--full gives the steps and kernels of each GPU.",
        cut_note(&gpus)
    )));

    if let Some((_, least)) = gpus.iter().min_by(|a, b| by_compute(a, b)) {
        let mut heading = device::heading(least);
        if let Block::Heading(_, facts) = &mut heading {
            facts.push("the lowest compute ratio".to_owned());
        }
        blocks.push(heading);
        blocks.extend(device::breakdown(&least.in_window));
        blocks.extend(device::kernels(least, Detail::Summary));
    }
}

pub(super) fn of_traces(traces: &[TraceReport], blocks: &mut Vec<Block>) {
    let mut gpus = Vec::from_iter(traces.iter().flat_map(gpus));
    if traces.iter().all(|trace| trace.analysis.rank.is_some()) {
        gpus.sort_by_key(|(trace, _)| trace.analysis.rank);
    }
    let mut facts = vec![
        units::counted(gpus.len(), "GPU"),
        units::size(traces.iter().map(|trace| trace.analysis.size_bytes).sum()),
    ];
    match traces.iter().filter(|trace| trace.analysis.simulated).count() {
        0 => {}
        simulated => facts.push(format!("{simulated} simulated, not measured")),
    }
    blocks.push(Block::Title(units::counted(traces.len(), "trace"), facts));
    if !gpus.is_empty() {
        blocks.push(Block::Table(table(&gpus)));
        let legend = Part::ALL.map(|part| format!("{} {}", part.symbol(), part.label()));
        blocks.push(Block::Note(legend.join("  ")));
        blocks.push(Block::Note(format!(
            "{}Pass one file, or --full, for idle causes, steps and kernels.",
            cut_note(&gpus)
        )));
    }
    if traces.len() <= ROWS_LISTED {
        let rows =
            traces.iter().map(|trace| [trace.analysis.sha256.clone().into(), file_name(trace)]);
        blocks.push(Block::Table(Table::new([("SHA-256", Left), ("File", Left)], rows)));
    }
    blocks.extend(warnings(traces));
}

fn gpus(trace: &TraceReport) -> impl Iterator<Item = Gpu<'_>> {
    trace.analysis.devices.iter().map(move |device| (trace, device))
}

fn by_compute((_, a): &Gpu, (_, b): &Gpu) -> std::cmp::Ordering {
    let ratio = |device: &Device| device.in_window.compute_ratio.unwrap_or(0.0);
    ratio(a).total_cmp(&ratio(b))
}

fn file_name(trace: &TraceReport) -> Cell {
    Cell::Name(trace.file.clone(), FILE_NAME_CHARS)
}

fn table(gpus: &[Gpu]) -> Table {
    let mut shown = gpus.to_vec();
    if shown.len() > ROWS_LISTED {
        shown.sort_by(by_compute);
        shown.truncate(ROWS_LISTED);
    }
    let rows = shown.into_iter().map(|(trace, device)| {
        [
            file_name(trace),
            trace.analysis.rank.map_or(UNKNOWN.to_owned(), |rank| rank.to_string()).into(),
            device.device.to_string().into(),
            units::count(device.steps.len() as u64).into(),
            device.step_time.median_ns.map_or(UNKNOWN.to_owned(), duration).into(),
            percent(device.in_window.activity_ratio).into(),
            percent(device.in_window.compute_ratio).into(),
            Cell::Bar(Split::of(&device.in_window)),
        ]
    });
    let columns = [
        ("File", Left),
        ("Rank", Right),
        ("GPU", Right),
        ("Steps", Right),
        ("Step time", Right),
        ("Activity", Right),
        ("Compute", Right),
        ("", Left),
    ];
    Table::new(columns, rows)
}

fn cut_note(gpus: &[Gpu]) -> String {
    if gpus.len() <= ROWS_LISTED {
        return String::new();
    }
    format!(
        "These are the {ROWS_LISTED} lowest compute ratios of {}. ",
        units::counted(gpus.len(), "GPU")
    )
}

/// One warning of each kind, since the ranks of a job tend to share them.
fn warnings(traces: &[TraceReport]) -> impl Iterator<Item = Block> {
    let mut by_code = BTreeMap::<&str, (&str, Vec<&str>)>::new();
    for trace in traces {
        for warning in &trace.analysis.warnings {
            by_code
                .entry(&warning.code)
                .or_insert((&warning.message, Vec::new()))
                .1
                .push(&trace.file);
        }
    }
    by_code.into_values().map(|(message, files)| {
        let others = match &files[1..] {
            [] => String::new(),
            others @ ([_] | [_, _]) => format!(" Similar in {}.", others.join(" and ")),
            others => format!(" Similar in {} other traces; --full shows each.", others.len()),
        };
        Block::Warning(format!("{}: {message}{others}", files[0]))
    })
}
