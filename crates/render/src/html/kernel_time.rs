//! Where one GPU's kernel time goes: the flame graph, the roofline, and memory at its peak.

use kerntime_analysis::{Analysis, Device, Flame};
use maud::{Markup, html};

use super::blocks::{self, draw_all};
use super::links::Links;
use crate::escape::printable;
use crate::page::flame::Zoomed;
use crate::page::{
    Block, GpuId, Table, TableName, Target, device_charts, roofline, sources, tables,
};

const ROWS_LISTED: usize = 8;

/// What only a trace's events can tell.
pub struct FromEvents<'a> {
    pub flame: &'a Flame,
    /// The timeline's id for the allocation that reached the peak, and for the largest of each row of
    /// `live_at_peak`.
    pub peak: Option<String>,
    pub live: Vec<Option<String>>,
}

/// `stack` is that of the frame to zoom to.
pub fn draw(
    analysis: &Analysis,
    device: &Device,
    trace: usize,
    events: Option<FromEvents>,
    stack: &str,
) -> String {
    let gpu = GpuId { trace, device: device.device };
    let piece = html! {
        @match &events {
            Some(events) if events.flame.count > 0 => (flame(&Zoomed::new(events.flame, stack, gpu))),
            Some(_) => p.quiet { "No kernel starts in the window." },
            None => p.quiet { "A stored report has no flame graph; add its trace to see one." },
        }
        h3 { "How near the GPU's limits" }
        (draw_all(&against_the_roof(analysis, device, trace), Links::Timeline))
        h3 { "Memory at its peak" }
        (memory(analysis, device, gpu, events))
    };
    piece.into_string()
}

fn flame(zoomed: &Zoomed) -> Markup {
    let (work, table) = (zoomed.target(), zoomed.table(ROWS_LISTED));
    let what_if = work.as_ref().and_then(Target::what_if);
    let onwards = [("What if", &what_if), ("Show in timeline", &work)];
    html! {
        p.cost.focus {
            span { (printable(&zoomed.summary())) }
            (blocks::onwards(onwards.into_iter().filter_map(|(words, it)| Some((words, it.as_ref()?))), Links::Timeline))
        }
        div #flame { (blocks::draw(&Block::Chart(zoomed.chart()), Links::Timeline)) }
        @if !table.rows.is_empty() { (blocks::draw(&Block::Table(table), Links::Timeline)) }
    }
}

fn against_the_roof(analysis: &Analysis, device: &Device, trace: usize) -> Vec<Block> {
    let mut blocks = roofline::coverage(device, analysis);
    blocks.extend(roofline::chart(device, trace));
    blocks.extend(first_rows(
        tables::linked(TableName::Roofline, device, trace),
        "The other operators",
    ));
    blocks
}

fn memory(analysis: &Analysis, device: &Device, gpu: GpuId, events: Option<FromEvents>) -> Markup {
    let (peak, live) = events.map_or((None, Vec::new()), |it| (it.peak, it.live));
    let event = |id: Option<String>| Some(Target::Event { gpu, id: id?, in_job: false });
    // The first row is what was allocated before the capture.
    let targets = [None].into_iter().chain(live).map(event).collect();
    let live =
        first_rows(Table { targets, ..sources::live_memory(device) }, "The other allocations");
    let lack = match (&device.memory, analysis.has_pytorch_profiler()) {
        _ if !live.is_empty() => None,
        (Some(_), _) => Some("The trace does not say which allocations were live."),
        (None, true) => Some("No memory events: record with profile_memory=True."),
        (None, false) => Some("No memory events were recorded."),
    };
    html! {
        @if let Some(peak) = event(peak) {
            p { (blocks::onwards([("Show the peak in the timeline", &peak)].into_iter(), Links::Timeline)) }
        }
        (draw_all(&Vec::from_iter(device_charts::memory(device).into_iter().chain(live)), Links::Timeline))
        @if let Some(lack) = lack { p.quiet { (lack) } }
    }
}

/// With the other rows in a fold of this title.
fn first_rows(mut table: Table, title: &'static str) -> Vec<Block> {
    let rest = Table {
        columns: table.columns.clone(),
        rows: table.rows.split_off(ROWS_LISTED.min(table.rows.len())),
        targets: table.targets.split_off(ROWS_LISTED.min(table.targets.len())),
    };
    let first = (!table.rows.is_empty()).then_some(Block::Table(table));
    first.into_iter().chain((!rest.rows.is_empty()).then_some(Block::Folded(title, rest))).collect()
}
