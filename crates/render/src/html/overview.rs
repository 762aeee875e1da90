//! A whole report: one trace in detail, or many at a glance.

use kerntime_report::{FullReport, TraceReport};
use maud::{Markup, html};

use super::blocks;
use super::links::Links;
use super::trace;
use crate::page::layout::Detail;
use crate::page::{self, Align, Block, Cell, Table, Target, View};

/// With more traces than this, a file leaves out their tables.
const TRACES_IN_FULL: usize = 8;

pub(super) fn of_report(report: &FullReport, links: Links) -> Markup {
    let view = View { scrolls: true, ..View::default() };
    let in_file = links != Links::Timeline;
    let detail = match report.traces.len() {
        _ if !in_file => Detail::Summary,
        ..=TRACES_IN_FULL => Detail::Tables,
        _ => Detail::Brief,
    };
    html! {
        // The page says so itself, and names the file.
        @if report.as_stated && in_file { (blocks::draw(&page::as_stated(), links)) }
        (blocks::draw_all(&page::lost_files(report, &view), links))
        @if let [only] = &report.traces[..] {
            (blocks::draw_all(&page::job::each(&report.jobs, &report.traces, &view), links.within_trace()))
            (trace::draw(only, 0, detail, links.within_trace()))
            (blocks::draw_all(&page::beside_traces(report, &view), links))
        } @else {
            (blocks::draw_all(&page::results(report, &view), links))
            @if !in_file && !report.traces.is_empty() {
                h3 { "Each trace" }
                (each_trace(report))
            } @else if !report.traces.is_empty() {
                h3 { "Each trace" }
                @for (position, each) in by_rank(report) {
                    details {
                        summary { (trace::name(each)) }
                        div id=[(links == Links::Sections).then(|| format!("trace-{position}"))] {
                            (trace::body(each, position, detail, Links::None))
                        }
                    }
                }
            }
        }
    }
}

/// Each trace with its position: the ranks of each job by their number, and then the others.
pub fn by_rank<'a>(report: &'a FullReport) -> Vec<(usize, &'a TraceReport)> {
    let mut places = vec![(usize::MAX, 0); report.traces.len()];
    for (at, job) in report.jobs.iter().enumerate() {
        job.ranks.iter().for_each(|it| places[it.trace] = places[it.trace].min((at, it.rank)));
    }
    let mut traces = Vec::from_iter(report.traces.iter().enumerate());
    traces.sort_by_key(|&(position, _)| places[position]);
    traces
}

/// Leads to each trace's own overview in the page.
fn each_trace(report: &FullReport) -> Markup {
    let traces = by_rank(report);
    let cells = traces
        .iter()
        .map(|(_, it)| [Cell::Name(it.file.clone(), 0), Cell::Name(it.analysis.sha256.clone(), 0)]);
    let table = Table::new([("File", Align::Left), ("SHA-256", Align::Left)], cells);
    let targets = traces.iter().map(|&(trace, _)| Some(Target::Overview { trace })).collect();
    blocks::draw(&Block::Table(Table { targets, ..table }), Links::Timeline)
}
