//! The what-if view: what can be changed, and what a change would come to.

use kerntime_analysis::{Analysis, Device, takes_a_factor};
use kerntime_compare::diff::{DeviceDiff, Diff};
use kerntime_statistics::median;
use maud::html;
use serde::Serialize;

use super::blocks::draw_all;
use super::links::Links;
use crate::elide::elide;
use crate::escape::printable;
use crate::page::{Block, Cell, TableName, View, tables};
use crate::units::{duration, relative};

/// Of each table. Any other row has a link of its own.
const ROWS_OFFERED: usize = 20;
const NAME_CHARS: usize = 70;

#[derive(Serialize)]
pub struct Choice {
    group: &'static str,
    label: String,
    selector: String,
    /// Where to begin; `None` if it can only be 0.
    factor: Option<f64>,
}

/// Of the findings of all GPUs, and of the rows of one.
pub fn choices(analysis: &Analysis, device: &Device) -> Vec<Choice> {
    let mut all = Vec::<Choice>::new();
    for finding in &analysis.findings {
        let selector = format!("finding:{}", finding.code);
        if all.iter().all(|it| it.selector != selector) {
            let factor = takes_a_factor(&finding.code).then_some(0.0);
            all.push(Choice { group: "Findings", label: finding.code.clone(), selector, factor });
        }
    }
    let half = |group, label: &str, selector: &str| Choice {
        group,
        label: elide(&printable(label), NAME_CHARS),
        selector: selector.to_owned(),
        factor: Some(0.5),
    };
    let kinds = [
        ("compute", "All compute kernels", device.in_window.compute_ns > 0),
        ("comm", "All communication", device.in_window.comm_ns > 0),
        ("copy", "All copies", !device.copies.is_empty()),
        ("host", "The CPU's own time", device.launches.is_some()),
    ];
    all.extend(
        kinds.iter().filter(|it| it.2).map(|(selector, label, _)| half("Kinds", label, selector)),
    );
    let offered = [
        TableName::Families,
        TableName::Kernels,
        TableName::Operators,
        TableName::Modules,
        TableName::Annotations,
    ];
    for (name, group) in TableName::ALL.into_iter().filter(|(name, _)| offered.contains(name)) {
        let table = tables::linked(name, device, 0);
        let rows = table.rows.iter().enumerate().filter_map(|(at, row)| {
            let (Cell::Name(label, _) | Cell::Text(label)) = &row[0] else { return None };
            Some(half(group, label, table.target(at)?.selector()?.1))
        });
        all.extend(rows.take(ROWS_OFFERED));
    }
    all
}

/// The step before and after, and the command that says the same.
pub fn summary(diff: &Diff, command: &str) -> String {
    let times =
        |device: &DeviceDiff| match device.metric("step_time.median").filter(|_| device.per_step) {
            Some(row) => Some([row.change.before, row.change.after]),
            None => Some(device.window_ns?.map(|ns| ns as f64)),
        };
    let all =
        Vec::from_iter(diff.devices.iter().filter_map(|device| Some((device, times(device)?))));
    let most = all
        .iter()
        .rev()
        .max_by(|(_, a), (_, b)| (a[0] - a[1]).abs().total_cmp(&(b[0] - b[1]).abs()));
    let middle = |side: usize| median(&Vec::from_iter(all.iter().map(|(_, times)| times[side])));
    let change = |[before, after]: [f64; 2]| {
        format!("{} → {}", duration(before.round() as u64), duration(after.round() as u64))
    };
    let piece = html! {
        @if let (Some((device, own)), Some(before), Some(after)) = (most, middle(0), middle(1)) {
            div.outcome {
                p.value {
                    (change([before, after]))
                    @if before > 0.0 { " " span.tag.pass[after < before].fail[after > before] { (relative(before, after)) } }
                }
                p.quiet {
                    @if device.per_step { "The median step" } @else { "The window" }
                    ", recorded and predicted"
                    @if all.len() > 1 {
                        ", in the median of " (all.len()) " GPUs; " (printable(&device.subject))
                        " changes most, " (change(*own))
                    }
                    @if diff.simulated { "; the recording is simulated" }
                }
            }
        }
        div.command { code #command { (printable(command)) } button.button #copy type="button" { "Copy" } }
        (draw_all(&warnings(diff), Links::None))
    };
    piece.into_string()
}

fn warnings(diff: &Diff) -> Vec<Block> {
    diff.warnings.iter().map(|warning| Block::Warning(warning.message.clone())).collect()
}

/// The rest of what `kerntime whatif` prints.
pub fn tables(diff: &Diff) -> String {
    let mut blocks =
        crate::diff::blocks(diff, &View { full: diff.devices.len() < 2, ..View::default() });
    blocks.retain(|block| !matches!(block, Block::Title(..) | Block::Warning(_)));
    draw_all(&blocks, Links::None).into_string()
}
