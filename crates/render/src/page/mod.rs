//! What people are shown of a report, as blocks that any format can draw.

pub(crate) mod benchmark;
mod block;
pub(crate) mod chart;
pub(crate) mod device;
pub(crate) mod device_charts;
mod findings;
pub(crate) mod flame;
pub(crate) mod job;
mod job_tables;
pub(crate) mod layout;
mod other_files;
mod overview;
pub(crate) mod path;
pub(crate) mod roofline;
mod runs;
pub(crate) mod scope;
pub(crate) mod sources;
mod split;
pub(crate) mod tables;
mod target;
pub(crate) mod targets;
pub(crate) mod verification;
mod view;

use kerntime_report::{FullReport, TraceReport};

pub(crate) use self::block::{Align, Block, Cause, Cell, Table, in_words};
use self::layout::{Detail, Gpu};
pub(crate) use self::split::{Part, Split};
pub(crate) use self::target::{GpuId, Target};
pub use self::target::{LATEST_ARRIVAL, named_selector};
pub use self::view::{TableName, View};
use crate::units;

pub(crate) fn blocks(report: &FullReport, view: &View) -> Vec<Block> {
    report.as_stated.then(as_stated).into_iter().chain(results(report, view)).collect()
}

/// Goes before any number that was taken from evidence.
pub(crate) fn as_stated() -> Block {
    let mark = "Numbers from evidence are shown as stated, not recomputed; `kerntime verify` \
                checks them.";
    Block::Paragraph(mark.to_owned())
}

pub(crate) fn results(report: &FullReport, view: &View) -> Vec<Block> {
    let mut blocks = Vec::new();
    // A sweep's own view sums up its traces.
    if report.unswept_traces().next().is_none() && !view.shows_each_device() {
        return beside_traces(report, view);
    }
    if !job::lead(&report.jobs, &report.traces, view, &mut blocks) {
        if report.traces.len() > 1 && !view.shows_each_device() {
            overview::of_traces(&report.traces, view, &mut blocks);
        } else {
            report.traces.iter().enumerate().for_each(|trace| one_trace(trace, view, &mut blocks));
        }
        job::trail(&report.jobs, &report.traces, view, &mut blocks);
    }
    blocks.extend(beside_traces(report, view));
    blocks
}

/// All that a report holds but its traces.
pub(crate) fn beside_traces(report: &FullReport, view: &View) -> Vec<Block> {
    let mut blocks = benchmark::blocks(report, view);
    runs::describe(&report.runs, view, &mut blocks);
    let [lost, skipped] = other_files::blocks(report, view);
    blocks.extend(lost.into_iter().filter(|_| !view.scrolls).chain(skipped));
    if report.redacted {
        blocks.push(Block::Paragraph("Redacted: hosts, users and paths are aliases.".to_owned()));
    }
    blocks
}

/// The warnings of files without a result, which a page that scrolls has at its top.
pub(crate) fn lost_files(report: &FullReport, view: &View) -> Vec<Block> {
    let [lost, _] = other_files::blocks(report, view);
    lost
}

/// Warnings go where the eye is: last in a terminal, and on a page that scrolls under the latest title.
fn warn(warnings: impl IntoIterator<Item = Block>, view: &View, blocks: &mut Vec<Block>) {
    let title =
        blocks.iter().rposition(|it| matches!(it, Block::Title(..))).filter(|_| view.scrolls);
    let at = title.map_or(blocks.len(), |at| at + 1);
    blocks.splice(at..at, warnings);
}

fn one_trace((position, trace): (usize, &TraceReport), view: &View, blocks: &mut Vec<Block>) {
    let analysis = &trace.analysis;
    blocks.push(Block::Title(trace.file.clone(), facts_of(trace)));
    blocks.push(Block::Sha256(analysis.sha256.clone()));
    if analysis.devices.len() > 1 && !view.shows_each_device() {
        overview::of_devices(position, trace, view, blocks);
    } else {
        for device in &analysis.devices {
            blocks.push(device::heading(device, None));
            blocks.extend(Gpu { analysis, trace: position, device }.blocks(view, Detail::Text));
        }
    }
    blocks.extend(ignored_events(trace).filter(|_| view.full));
    blocks.extend(remarks_on(trace));
}

pub(crate) fn facts_of(TraceReport { analysis, .. }: &TraceReport) -> Vec<String> {
    let facts = [
        Some(units::size(analysis.size_bytes)),
        analysis.rank.map(|rank| format!("rank {rank}")),
        origin(analysis.simulated, analysis.predicted),
    ];
    facts.into_iter().flatten().collect()
}

/// Marks what was not measured.
pub(crate) fn origin(is_simulated: bool, is_predicted: bool) -> Option<String> {
    let marks = [is_simulated.then_some("simulated"), is_predicted.then_some("predicted")];
    let marks = Vec::from_iter(marks.into_iter().flatten());
    (!marks.is_empty()).then(|| format!("{}, not measured", marks.join(" and ")))
}

pub(crate) fn ignored_events(TraceReport { analysis, .. }: &TraceReport) -> Option<Block> {
    let counts = Vec::from_iter(analysis.ignored_events.iter().map(|row| {
        let remark = if row.may_matter { " (may be GPU work or launches)" } else { "" };
        format!("{} {}{remark}", row.count, row.category)
    }));
    (!counts.is_empty())
        .then(|| Block::Paragraph(format!("Ignored events: {}.", counts.join(", "))))
}

pub(crate) fn remarks_on(TraceReport { analysis, .. }: &TraceReport) -> Vec<Block> {
    let nvml = analysis.nvml_unavailable.iter().map(|why| format!("NVML: unavailable ({why})"));
    let warnings = analysis.warnings.iter().map(|warning| Block::Warning(warning.message.clone()));
    nvml.map(Block::Paragraph).chain(warnings).collect()
}
